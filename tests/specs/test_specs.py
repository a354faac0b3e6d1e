import json
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML
from samples import REPOSITORY, append, broken, cli, edit, log_study, refusal, snapshot, write

import studylock
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.document import Document
from studylock.specs.folder import BUNDLED, Folder


@pytest.fixture
def draft():
    return log_study(Path("study"))


def protocol_of(study):
    return Workspace.open(Folder.find(study)).written


def test_all_errors_come_at_once_with_line_and_nearest_name(draft):
    edit(draft / "protocol.yaml", "dataset: tickets", "dataset: ticket")
    edit(draft / "protocol.yaml", "subject:", "subjekt:")
    append(draft / "protocol.yaml", "scoring:\n  ece: {bins: many, closed: lefft}\ntitle: Again\n")
    before = snapshot()
    result = cli("freeze", draft)
    assert result.exit_code == 2
    for expected in (
        "protocol.yaml:9: models.router.dataset: unknown dataset 'ticket'; did you mean 'tickets'?",
        "protocol.yaml:13: models.router.fields.subjekt: unknown key; did you mean 'subject'?",
        "protocol.yaml:18: scoring.ece.bins: expected a valid integer",
        "did you mean 'left'?",
        "protocol.yaml:19: 'title' is repeated; see line 2",
    ):
        assert expected in result.stderr
    assert snapshot() == before


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("kind: log", "kind: logs", "did you mean 'log'?"),
        ("    kind: log\n", "", "the key 'kind'"),
        ("title: Ticket routing, simulated\n", "", "'title' is required"),
        ("[billing, outage, other]", "[billing, outage", "not valid YAML"),
        ("[billing, outage, other]", "[billing, Billing]", "differ only by case"),
        ("[billing, outage, other]", "[billing, billing]", "listed twice"),
        ("format: 1", "format: 2", "Upgrade studylock"),
        ("  router:", "  ../router:", "is not a name"),
        ("logs/router.jsonl", "../router.jsonl", "outside the study folder"),
        ("    kind: log", "\tkind: log", "not valid YAML"),
    ],
)
def test_bad_protocol(draft, old, new, message):
    edit(draft / "protocol.yaml", old, new)
    result = cli("freeze", draft)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    assert not (draft / "protocol.lock").exists()


def test_the_field_decides_the_type(draft):
    edit(draft / "protocol.yaml", "[billing, outage, other]", "[no, off, 010, 695e0514, null]")
    append(draft / "protocol.yaml", "scoring: {nll: {floor: 1e-6}}\n")
    protocol = protocol_of(draft)
    assert protocol.datasets["tickets"].labels == ["no", "off", "010", "695e0514", "null"]
    assert protocol.scoring.nll.floor == 1e-6


def test_estimator_parameters_get_types_unless_quoted(table):
    edit(
        table / "protocol.yaml",
        "{n_estimators: 5}",
        '{a: 5, b: 1.0, c: "5", d: sqrt, e: true, f: null, g: 1e-3}',
    )
    found = protocol_of(table).models["rf"].parameters
    assert repr(found) == repr(
        {"a": 5, "b": 1.0, "c": "5", "d": "sqrt", "e": True, "f": None, "g": 0.001}
    )


def test_a_misspelt_estimator_parameter_is_refused_before_it_is_frozen(table):
    edit(table / "protocol.yaml", "n_estimators", "n_estimator")
    result = cli("amend", table, "--reason", "x")
    assert result.exit_code == 2
    assert "did you mean 'n_estimators'?" in result.stderr


def test_a_protocol_cannot_name_arbitrary_code(table):
    edit(table / "protocol.yaml", "estimator: SVC", "estimator: os.system")
    assert "is not allowed" in refusal("audit", table)


def test_a_later_change_of_a_default_moves_nothing(log):
    workspace = Workspace.open(Folder.find(log))
    vars(workspace.written.scoring.ece)["bins"] = 15  # as a release with that default reads it
    assert workspace.changes == []
    assert workspace.protocol.scoring.ece.bins == 10


def test_removing_a_stated_value_is_a_change(draft):
    append(draft / "protocol.yaml", "scoring: {ece: {bins: 20}}\n")
    studylock.freeze(draft)
    edit(draft / "protocol.yaml", "bins: 20", "")
    assert Workspace.open(Folder.find(draft)).changes == [
        (("scoring", "ece", "bins"), 20, 10, False)
    ]


def test_extends_needs_each_difference_listed(draft):
    child = write(
        "child/protocol.yaml", "title: Mine\nextends: base\nscoring: {ece: {bins: 5}}\n"
    ).parent
    shutil.copytree(draft, child / "base")
    shutil.copytree(draft / "logs", child / "logs")
    assert "scoring.ece.bins: differs from base; list it" in refusal("freeze", child)
    append(
        child / "protocol.yaml",
        "deviations:\n  bins: {terms: [scoring.ece, models], reason: Few rows.}\n",
    )
    assert "models does not differ" in refusal("freeze", child)
    edit(child / "protocol.yaml", ", models]", "]")
    assert studylock.freeze(child).terms["scoring"]["ece"]["bins"] == 5
    studylock.run(child)
    assert studylock.audit(child).passed
    edit(child / "protocol.yaml", "bins: 5}", "bins: 5}, failures: dropped")
    assert broken(studylock.audit(child)) == {
        ("protocol", "matches_lock"),
        ("protocol", "deviations"),
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: " + "[" * 5000 + "]" * 5000, "limit of 32 levels"),
        ("a: &a [*a]", "limit of 32 levels"),
        (
            "a0: &a0 [x, x]\n"
            + "".join(f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]\n" for i in range(1, 12)),
            "200,000 values",
        ),
        ("a: [" + "1," * 200_001 + "]", "limit of 200,000 lines and commas"),
        ("#" * 2_000_001, "limit of 2,000,000 bytes"),
        ("extends: .", "a cycle"),
        ("title: café".encode("latin-1"), "not UTF-8"),
    ],
    ids=["nesting", "self-alias", "alias-bomb", "values", "size", "cycle", "encoding"],
)
def test_limits(text, message):
    Path("study").mkdir()
    Path("study/protocol.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    result = cli("freeze", "study")
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


def many(count):
    return f"[{', '.join(f'x{each}' for each in range(count))}]"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("kind: log", f"kind: log\n    runs: {many(1001)}", "at most 1000 items"),
        ("kind: log", "kind: log\n    runs: 0..1000", "at most 1000 items"),
        ("subject:", f"attributes: {many(101)}\n      subject:", "at most 100 items"),
        ("models:", f"representations: {{t: {{template: '{{a}}{'x' * 100_000}'}}}}\nmodels:", "at most 100000 characters"),
    ],
    ids=["runs", "range", "attributes", "template"],
)  # fmt: skip
def test_too_much_of_one_thing(draft, old, new, message):
    edit(draft / "protocol.yaml", old, new)
    result = cli("freeze", draft)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


def test_a_claims_n_that_no_integer_column_could_hold_is_refused(log):
    write(log / "claims.yaml", f"claims: [{{id: a, metric: accuracy, printed: 0.5, n: {2**64}}}]")
    result = cli("audit", log)
    assert (result.exit_code, "claims.yaml:1" in result.stderr) == (2, True), result.stderr


@given(st.text("ab:-[]{},&*!|>'\"#%@?~ \n\t1.\\<", max_size=40))
def test_any_text_is_a_document_or_a_clear_error(text):
    try:
        assert isinstance(Document.read(Path("fuzz.yaml"), text).data, dict)
    except studylock.InputError as error:
        assert str(error).startswith("fuzz.yaml")


def json_schema(name):
    return (REPOSITORY / f"docs/schemas/{name}.json").read_text(encoding="utf-8")


def test_published_schemas_are_current():
    subprocess.run([sys.executable, REPOSITORY / "docs/write_schemas.py", "."], check=True)
    for name in "protocol", "claims", "lock":
        assert Path(f"{name}.json").read_text(encoding="utf-8") == json_schema(name), "make docs"


@pytest.mark.parametrize(
    "path", sorted(BUNDLED.glob("*/*.yaml")), ids=lambda p: f"{p.parent.name}/{p.name}"
)
def test_an_editor_accepts_the_bundled_specs(path):
    data, schema = YAML(typ="safe", pure=True).load(path), json.loads(json_schema(path.stem))
    jsonschema.validate(data, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(data | {"titel": "x"}, schema)
