"""The examples of docs/development.md: each is one file and one line of registration."""

import json
import re
import sys
import tomllib
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import feather
from samples import REPOSITORY, append, audit_with, broken, edit, rows, sensor_study, start, write

import studylock
from studylock.checks.drill import running
from studylock.specs import registry
from studylock.specs.folder import Folder

PAGE = (REPOSITORY / "docs/development.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"```python\n# (\w+)\.py\n(.*?)```", PAGE, re.DOTALL))
LINES = tomllib.loads(re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1])


def forget():
    for cached in registry.built_in, registry.registered, registry.lookup:
        cached.cache_clear()


@pytest.fixture(params=["built in", "installed"])
def extended(request, monkeypatch):
    for name, code in FILES.items():
        write(f"site/{name}.py", code)
    if request.param == "built in":
        text = registry.LISTED.read_text(encoding="utf-8")
        for group, lines in LINES.items():
            [(name, value)] = lines.items()
            text = text.replace(f'["{group}"]\n', f'["{group}"]\n"{name}" = "{value}"\n')
        monkeypatch.setattr(registry, "LISTED", write("registry.toml", text).resolve())
    else:
        points = [f"[{g}]\n{k} = {v}\n" for g, lines in LINES.items() for k, v in lines.items()]
        write("site/acme-1.0.dist-info/entry_points.txt", "".join(points))
        write("site/acme-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: acme\nVersion: 1\n")
    monkeypatch.syspath_prepend(Path("site").resolve())
    forget()
    yield request.param
    forget()
    for name in FILES:
        sys.modules.pop(name, None)


def arrow_study(extended, choices):
    Path("study").mkdir()
    columns = {"truth": list("ab" * 20), "choice": list(choices)}
    feather.write_feather(pa.table(columns), "study/log.arrow")
    write(
        "study/protocol.yaml",
        """
        format: 1
        title: Simulated
        datasets: {d: {labels: [a, b]}}
        models: {m: {kind: log, path: log.arrow, fields: {truth: truth, choice: choice}}}
        analyses: {main: {kind: scores, status: confirmatory, metrics: acme.g_mean}}
        """,
    )
    if extended == "installed":
        append("study/protocol.yaml", "rules: {answered: {kind: gate, plugin: acme.answered}}\n")
    start()


def test_a_metric_a_format_and_a_gate(extended):
    arrow_study(extended, "ab" * 10 + "aa" * 10)
    audit = studylock.audit("study", out="out")
    assert (audit.passed, Path("out/suites/answered.json").exists()) == (True, True)
    [(low, estimate, high), *_] = rows(
        "study", "SELECT low, estimate, high FROM scores WHERE metric = 'acme.g_mean'"
    )
    assert 0.4 < low < estimate == pytest.approx(0.5**0.5) and estimate < high < 0.9

    folder = Folder(Path("study"))
    running.blocking_gates(folder)
    [planted] = [each for each in running.catalogue(folder) if each[0].name == "a lost answer"]
    assert [each.as_expected for each in running.trials(folder, *planted)] == [True, True]


def test_the_new_gate_fails_a_study(extended):
    arrow_study(extended, "ab" * 19 + "a?")
    assert [rule for _, rule in broken(studylock.audit("study"))] == ["answered"]


def test_a_suite_that_counts_nothing_still_fails_on_no_rows(extended):
    edit("site/answered.py", "    suite.covers(", "    print(")
    edit("site/answered.py", "GROUP BY 1", "WHERE unit = 'none' GROUP BY 1")
    arrow_study(extended, "ab" * 20)
    assert [rule for _, rule in broken(studylock.audit("study"))] == ["has_rows"]


def test_a_provider(extended, server, monkeypatch):
    model = "{kind: acme.ask, model: small-1, representation: R1, prices: {input: 1, output: 1}}"
    study = sensor_study(Path("study"), f"\n  theirs: {model}\n")
    start(rehearse=True)
    assert studylock.audit(study, rehearse=True).passed

    monkeypatch.setenv("ACME_BASE_URL", server.url)
    monkeypatch.setenv("ACME_API_KEY", "key")
    server.default = 200, {}, {"model": "small-1", "label": "WALKING"}
    studylock.run(study, data=".", confirm=lambda _: True)
    assert (len(server.seen), json.loads(server.seen[0].body)["model"]) == (12, "small-1")
    assert studylock.audit(study).passed
    assert rows(study, "SELECT DISTINCT choice, provenance FROM decisions") == [
        ("WALKING", "custom_endpoint")
    ]


def test_no_package_takes_the_place_of_a_built_in_gate(log, monkeypatch):
    write("site/evil-1.0.dist-info/entry_points.txt", "[studylock.gates]\nclaims = os:getcwd\n")
    write("site/evil-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: evil\nVersion: 1\n")
    monkeypatch.syspath_prepend(Path("site").resolve())
    forget()
    edit(log / "claims.yaml", "80.0%", "81.0%")
    assert broken(studylock.audit(log)) == {("claims", "holds")}
    append(log / "protocol.yaml", "rules: {again: {kind: gate, plugin: rules}}\n")
    with pytest.raises(studylock.InputError, match="always runs"):
        studylock.amend(log, "A rule.")
    forget()


@pytest.fixture
def unstated(monkeypatch):
    """An error rate that says neither its limits nor which way is better."""
    code = """
        from studylock.pipeline.stats.metric import Metric
        rate = Metric("errors / decisions", lambda c, _: 1 - c.hits.sum(-1) / c.support.sum(-1), takes="counts")
    """
    write("site/rates.py", code)
    write(
        "site/acme-1.0.dist-info/entry_points.txt", "[studylock.metrics]\nacme.rate = rates:rate\n"
    )
    write("site/acme-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: acme\nVersion: 1\n")
    monkeypatch.syspath_prepend(Path("site").resolve())
    forget()
    yield
    forget()
    sys.modules.pop("rates", None)


def test_a_metric_with_no_limits_has_no_interval(unstated, tidy):
    append(
        tidy / "protocol.yaml",
        "analyses: {a: {kind: scores, status: diagnostic, metrics: acme.rate}}\n",
    )
    studylock.amend(tidy, "A rate.")
    query = "SELECT DISTINCT high, interval_problem FROM scores WHERE metric = 'acme.rate'"
    assert rows(tidy, query) == [(None, "is withheld: its metric states no `limits`")]


@pytest.mark.parametrize(
    ("bold", "passes"), [("best", False), ("null", False), ("lowest", False), ("highest", True)]
)
def test_a_metric_with_no_direction_has_no_best(unstated, tidy, bold, passes):
    write(tidy / "p.md", "| Model | Rate |\n|-|-|\n| M | 0.25 |\n| N | **0.40** |\n")
    table = "file: p.md, rows: {M: {model: m}, N: {model: n}}, columns: {Rate: {metric: acme.rate}}"
    audit = audit_with(tidy, [f"{{id: t, table: {{{table}, bold: {bold}}}}}"])
    assert broken(audit) == (set() if passes else {("claims", "bold")})


def test_every_built_in_metric_says_which_way_is_better():
    metrics = (registry.lookup("metrics", name) for name in registry.built_in("metrics"))
    assert [metric.formula for metric in metrics if not metric.better] == []
