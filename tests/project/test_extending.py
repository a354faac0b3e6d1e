"""The examples of plug-ins in the docs: each is one file and one line of registration. All simulated."""

import json
import re
import shutil
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import feather
from samples import (
    REPOSITORY,
    append,
    audit_with,
    broken,
    edit,
    output_text,
    rows,
    sensor_study,
    start,
    verdicts,
    write,
)
from scipy import stats

import studylock
from studylock.checks.drill import running
from studylock.specs import registry
from studylock.specs.folder import Folder
from studylock.warehouse import contracts

PAGES = (REPOSITORY / "docs" / name for name in ("extend.md", "reference/plugins.md"))
PAGE = "".join(path.read_text(encoding="utf-8") for path in PAGES)
FILES = dict(re.findall(r"```python\n# (\w+)\.py\n(.*?)```", PAGE, re.DOTALL))
PROJECT = tomllib.loads("".join(re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)))["project"]
LINES = PROJECT["entry-points"]
FORECAST, READ_AND_LEARNT = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)


def forget():
    for cached in (
        registry.built_in,
        registry.registered,
        registry.lookup,
        contracts._schema,
    ):
        cached.cache_clear()


both_ways = pytest.mark.parametrize("extended", ["built in", "installed"], indirect=True)


@pytest.fixture
def extended(request, monkeypatch):
    way = getattr(request, "param", "installed")
    for name, code in FILES.items():
        write(f"site/{name}.py", code)
    if way == "built in":
        text = registry.LISTED.read_text(encoding="utf-8")
        for group, lines in LINES.items():
            [(name, value)] = lines.items()
            header, line = f'["{group}"]\n', f'"{name}" = "{value}"\n'
            text = text.replace(header, header + line) if header in text else text + header + line
        monkeypatch.setattr(registry, "LISTED", write("registry.toml", text).resolve())
    else:
        points = [f"[{g}]\n{k} = {v}\n" for g, lines in LINES.items() for k, v in lines.items()]
        write("site/acme-1.0.dist-info/entry_points.txt", "".join(points))
        write("site/acme-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: acme\nVersion: 1\n")
    monkeypatch.syspath_prepend(Path("site").resolve())
    forget()
    yield way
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


@both_ways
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


@both_ways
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


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (", limits=(0, 1)", "", "missing 1 required keyword-only argument: 'limits'"),
        (', better="higher"', "", "missing 1 required keyword-only argument: 'better'"),
        ('"higher"', '"bigger"', "`better` is 'higher', 'lower' or 'neither'"),
        ("(0, 1)", "None", "`limits` are its lowest and its highest"),
        ("studylock.plugins", "studylock.pipeline.scoring.metrics", "No module named"),
    ],
)
def test_a_metric_must_state_its_direction_and_its_limits(extended, old, new, cause):
    edit("site/g_mean.py", old, new)
    with pytest.raises(studylock.InputError, match=f"'acme.g_mean' could not be loaded: .*{cause}"):
        arrow_study(extended, "ab" * 20)


def forecasts(protocol=FORECAST, change=lambda log: log):
    random = np.random.default_rng(0)
    sold = random.integers(50, 100, 120)
    log = pd.DataFrame({"id": range(120), "shop": ["north", "south", "west"] * 40, "sold": sold})
    log["old"], log["new"] = (random.normal(sold, noise).round(1) for noise in (9, 4))
    write("study/protocol.yaml", protocol)
    change(log).to_csv("study/log.csv", index=False)
    start()
    return log


def rmse(log, model):
    return np.sqrt(((log[model] - log.sold) ** 2).mean())


def test_a_task_in_one_file_gets_intervals_a_test_slices_a_claim_a_rule_and_a_report(extended):
    log = forecasts()
    query = "SELECT low, estimate, high FROM scores WHERE metric = 'acme.rmse' AND model = 'new'"
    [(low, estimate, high)] = rows("study", query)
    squares = ((log.new - log.sold) ** 2).to_numpy()
    drawn = stats.bootstrap((squares,), lambda x, axis: np.sqrt(x.mean(axis)), rng=0)
    assert estimate == pytest.approx(rmse(log, "new"))
    assert (low, high) == pytest.approx(tuple(drawn.confidence_interval), abs=0.1)

    [(gain, top, p_value)] = rows("study", "SELECT estimate, high, p_value FROM differences")
    assert gain == pytest.approx(rmse(log, "new") - rmse(log, "old"))
    assert gain < top < 0 < p_value < 0.001
    by_shop = rows("study", "SELECT value, estimate FROM slice_scores WHERE model = 'old'")
    assert dict(by_shop) == pytest.approx(
        {shop: rmse(part, "old") for shop, part in log.groupby("shop")}
    )

    claims = [
        f"{{id: right, model: new, metric: acme.rmse, printed: '{estimate:.2f} [{low:.2f}, {high:.2f}]'}}",
        "{id: count, model: new, metric: decisions, printed: 120}",
    ]
    write("study/claims.yaml", "claims:\n" + "".join(f"  - {claim}\n" for claim in claims))
    audit = studylock.audit("study", out="out")
    assert (audit.passed, verdicts(audit)) == (True, {"right": "reproduced", "count": "reproduced"})
    assert rows("study", audit.outcomes[0].query) == [(pytest.approx(estimate),)]
    report = Path("out/report.md").read_text(encoding="utf-8")
    assert f"{estimate:.3f} [{low:.3f}, {high:.3f}]" in report and "RMSE" in report
    assert "Accuracy" not in report and Path("out/figures/scores-demand-acme.rmse.svg").exists()

    wrong = f"{{id: wrong, model: new, metric: acme.rmse, printed: {estimate + 0.01:.2f}}}"
    labelled = "{id: labelled, model: new, metric: accuracy, printed: 0.00}"
    audit = audit_with(Path("study"), [wrong, labelled])
    assert verdicts(audit) == {"wrong": "differs", "labelled": "no_evidence"} and not audit.passed


def test_a_task_that_is_ill_defined_is_refused(extended):
    edit("site/forecast.py", '("acme.rmse",)', '("rmse",)')
    with pytest.raises(studylock.InputError, match="`headline` lists some of its `metrics`"):
        forecasts()


def test_a_tasks_own_metric_may_have_a_built_in_name(extended):
    edit("site/forecast.py", '{"acme.rmse": rmse}', '{"acme.rmse": rmse, "accuracy": rmse}')
    error = rmse(forecasts(), "new")
    claim = f"{{id: own, model: new, metric: accuracy, printed: {error:.3f}}}"
    assert verdicts(audit_with(Path("study"), [claim])) == {"own": "reproduced"}


def test_a_tasks_rule_fails_a_worse_model(extended):
    forecasts(change=lambda log: log.rename(columns={"old": "new", "new": "old"}))
    assert broken(studylock.audit("study")) == {("rules", "better")}


def test_a_row_that_breaks_a_tasks_check_or_has_no_answer_cannot_pass(extended):
    with pytest.raises(studylock.InputError, match="7: demand is not negative"):
        forecasts(change=lambda log: log.assign(new=log.new.mask(log.id == 7, -1)))
    shutil.rmtree("study")
    log = forecasts(change=lambda log: log.assign(new=log.new.mask(log.id == 7)))
    gone = np.sqrt(((log.new - log.sold).drop(7) ** 2).mean())
    keys = f"model: new, metric: acme.rmse, printed: {gone:.3f}"
    claims = [f"{{id: bare, {keys}}}", f"{{id: stated, n: 119, {keys}}}"]
    audit = audit_with(Path("study"), claims)
    assert verdicts(audit) == {"bare": "no_evidence", "stated": "reproduced"}
    assert ("rules", "better") in broken(audit)
    assert rows("study", audit.outcomes[1].query) == [(pytest.approx(gone),)]


@pytest.mark.parametrize(
    ("query", "passes"),
    [
        ("FROM decisions WHERE NOT correct", False),
        ("FROM decisions WHERE abs(prediction::DOUBLE - truth::DOUBLE) > 100", False),
        ("FROM decisions WHERE prediction IS NOT NULL AND prediction::DOUBLE > 1000", True),
    ],
)
def test_sql_cannot_pass_over_a_tasks_missing_values(extended, query, passes):
    protocol = (
        FORECAST[: FORECAST.index("rules:")] + f"rules: {{r: {{kind: sql, query: '{query}'}}}}"
    )
    forecasts(protocol, lambda log: log.assign(new=log.new.mask(log.id == 7)))
    assert broken(studylock.audit("study")) == (set() if passes else {("rules", "r")})


def test_a_tasks_number_is_claimed_only_as_what_it_is(extended):
    error = rmse(forecasts(), "new")
    timed = f"{{id: timed, model: new, metric: acme.rmse, printed: {1000 * error:.0f} ms}}"
    audit = audit_with(Path("study"), [timed, "{id: labels, metric: labels, printed: 44}"])
    assert set(verdicts(audit).values()) == {"no_evidence"}
    assert "is not measured in ms" in str(audit.findings)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "prediction: new",
            "choice: new",
            "its logs give `truth` and `prediction`, and no `choice`",
        ),
        ("prediction: new", "prediction: shop", "'shop' should be a number"),
        ("prediction: new", "prediction: sold", "`truth` and `prediction` are the same field"),
        ("{task: acme.forecast}", "{task: acme.forecast, labels: [a, b]}", "takes no `labels`"),
        (
            "metrics: acme.rmse, test",
            "metrics: accuracy, test",
            "accuracy is no metric of this study's task",
        ),
        ("metric: acme.rmse", "metric: errors", "errors is no metric of this study's task"),
        (
            "rules:",
            "scoring: {failures: dropped}\nrules:",
            "acme.rmse would not follow it",
        ),
        ("acme.forecast}", "acme.forcast}", "unknown task 'acme.forcast'; did you mean"),
    ],
)
def test_a_log_that_does_not_fit_its_task_is_refused(extended, old, new, message):
    with pytest.raises(studylock.InputError, match=message):
        forecasts(FORECAST.replace(old, new))


def test_a_tasks_merit_tells_fixed_rows_from_broken_ones(extended):
    log = forecasts(FORECAST.replace("new: {kind: log,", "new: {kind: log, tracked: true,"))
    log.loc[0, "new"], log.loc[1, "new"] = log.sold[0], log.sold[1] + 15
    log.to_csv("study/log.csv", index=False)
    studylock.run("study")
    changes = rows("study", "SELECT unit, direction FROM changes ORDER BY unit")
    assert changes == [("0", "fixed"), ("1", "broken")]
    assert studylock.audit("study", out="out").passed
    assert "Earlier prediction" in Path("out/summary.md").read_text(encoding="utf-8")


def test_a_tasks_free_text_stays_out_of_reports_and_findings(extended):
    write(
        "site/forecast.py",
        """
        from studylock.plugins import Task, of_mean

        same = of_mean("exact matches", better="higher", limits=(0, 1))(lambda s, _: s.prediction == s.truth)
        TASK = Task(
            fields={"truth": "text", "prediction": "text"},
            metrics={"acme.rmse": same},
            headline=("acme.rmse",),
            merit="(prediction = truth)::INTEGER",
        )
        """,
    )
    protocol = FORECAST[: FORECAST.index("rules:")].replace(
        "new: {kind: log,", "new: {kind: log, tracked: true,"
    )
    words = {"sold": "secret truth", "old": "secret guess", "new": "secret truth"}
    log = forecasts(protocol, lambda log: log.assign(**words)).assign(**words)
    log.assign(new=log.new.mask(log.id < 30, "secret slip")).to_csv("study/log.csv", index=False)
    studylock.run("study")
    assert studylock.audit("study", out="out").passed
    query = "SELECT estimate FROM scores WHERE metric = 'acme.rmse' AND model = 'new'"
    assert (rows("study", query), "30 broken" in output_text("out")) == ([(0.75,)], True)
    assert "secret" not in output_text("out")

    append(
        "study/protocol.yaml",
        "rules: {r: {kind: sql, query: FROM decisions WHERE prediction <> truth}}\n",
    )
    studylock.amend("study", "A rule.")
    assert broken(studylock.audit("study", out="out")) == {("rules", "r")}
    assert "secret" not in output_text("out")


def test_a_reader_a_learner_and_two_rules(extended):
    groups = {"readers": "read", "models": "learn", "gates": "inspect", "schemas": "schema"}
    points = (
        f"[studylock.{group}]\nacme.{name} = acme_plugin:{name}\n" for group, name in groups.items()
    )
    write("site/acme-1.0.dist-info/entry_points.txt", "".join(points))
    write("study/protocol.yaml", READ_AND_LEARNT)
    start()
    assert broken(studylock.audit("study")) == set()
    assert rows("study", "SELECT count(*), count(DISTINCT fold) FROM decisions") == [(90, 3)]

    write("small/protocol.yaml", READ_AND_LEARNT.replace("size: 90", "size: 18"))
    start("small")
    assert broken(studylock.audit("small")) == {("rules", "enough"), ("rules", "sizes")}
