"""Claims over folds, weights and units, claims on each task, and `explain`'s usual causes."""

import json
import shutil
from pathlib import Path
from statistics import fmean, stdev

import numpy as np
import pytest
from samples import CASES, broken, cli, edit, refusal, rows, start, verdicts, write
from task_samples import DATASETS, task_rows, task_study, write_rows

import studylock
from studylock.checks.claims.explanation import explain
from studylock.checks.scored import Scored
from studylock.specs import libraries
from studylock.specs.folder import Folder

SHAPES = """
    format: 1
    title: Made-up logs
    datasets:
      folded: {labels: [0, 1]}
      folders: {labels: [ash, elm, oak]}
      subtasks: {labels: [A, B, C, D]}
      plain: {labels: [A, B, C, D]}
      relations: {labels: [none, RELATIONS]}
      top: {labels: [0, 1]}
      stars: {labels: 0..4}
      steps: {labels: [0, 1]}
      three: {labels: 0..2}
      weighted: {labels: [0, 1]}
      sets: {task: multi_label, labels: [red, green, blue]}
    models:
      folded: {kind: log, dataset: folded, path: mean-sd-over-folds.csv, folds: 0..3, fields: {unit: id, fold: fold, truth: y_true, choice: y_pred, probability: y_prob}}
      folders: {kind: log, dataset: folders, path: "fold-folders/{fold}/predictions.csv", folds: 0..3, fields: {truth: truth, choice: prediction}}
      subtasks: {kind: log, dataset: subtasks, path: subtasks-mean.csv, fields: {truth: gold, choice: pred, attributes: subtask}}
      plain: {kind: log, dataset: plain, path: standard-error.csv, fields: {truth: gold, choice: pred}}
      relations: {kind: log, dataset: relations, path: micro-f1-without-none.csv, fields: {truth: gold, choice: pred}}
      top: {kind: log, dataset: top, path: auc-from-choice-and-confidence.csv, fields: {truth: y_true, choice: y_pred, confidence: confidence}}
      stars: {kind: log, dataset: stars, path: quadratic-kappa.csv, fields: {truth: y_true, choice: y_pred}}
      steps: {kind: log, dataset: steps, path: trapezoid-pr-auc.csv, fields: {truth: y_true, probability: y_prob}}
      three: {kind: log, dataset: three, path: auc-weighted-by-support.csv, fields: {truth: y_true, probabilities: "p_{label}"}}
      weighted: {kind: log, dataset: weighted, path: sample-weights.csv, fields: {truth: y_true, choice: y_pred, probability: y_prob, sample_weight: sample_weight}}
      sets: {kind: log, dataset: sets, path: multi-label-cells.csv, fields: {truth: true_labels, prediction: pred_labels}}
    scoring:
      variants:
        qwk: {metric: kappa, weights: quadratic}
        lwk: {metric: kappa, weights: linear}
        pr_auc: {metric: average_precision, area: trapezoid}
        by_support: {metric: roc_auc, average: weighted}
    """
RIGHT = {
    "model: folded, metric: accuracy, among: folds": "0.829 ± 0.061",
    "model: folded, metric: roc_auc, among: folds": "0.981 ± 0.030",
    "model: folded, metric: accuracy": "0.833",
    "model: folders, metric: accuracy, among: folds, n: 48": "0.7917 ± 0.1076",
    "model: subtasks, metric: accuracy, among: subtask": "0.750",
    "model: plain, metric: accuracy, spread: se": "70.0 ± 7.3%",
    "model: plain, metric: accuracy, spread: population_se": "70.0 ± 7.2%",
    "model: plain, metric: accuracy, interval: normal": "70.0 ± 14.2%",
    "model: relations, metric: micro_f1, label: [RELATIONS]": "0.6667",
    "model: relations, metric: micro_precision, label: [RELATIONS]": "0.7143",
    "model: relations, metric: micro_recall, label: [RELATIONS]": "0.6250",
    "model: top, metric: roc_auc": "0.990",
    "model: stars, metric: qwk": "0.8850",
    "model: stars, metric: lwk": "0.7639",
    "model: steps, metric: pr_auc": "0.9333",
    "model: three, metric: by_support": "0.8273",
    "model: weighted, metric: accuracy": "0.9577",
    "model: weighted, metric: roc_auc": "0.9950",
    "model: sets, metric: accuracy": "0.8333",
    "model: sets, metric: micro_f1": "0.9296",
    "model: sets, metric: macro_f1": "0.9287",
}
CAUSES = [
    ("model: folded, metric: roc_auc", "0.981", "among: folds"),
    ("model: folded, metric: roc_auc, among: folds", "0.975", "the pooled score, with no `among`"),
    ("model: folded, metric: accuracy, among: folds", "0.829 ± 0.053", "spread: population_sd"),
    ("model: subtasks, metric: accuracy", "0.750", "among: subtask"),
    (
        "model: relations, metric: micro_f1",
        "0.6667",
        "micro_f1 without 'none': list the others under `label`",
    ),
    ("model: stars, metric: kappa", "0.8850", "scoring.kappa.weights: quadratic"),
    (
        "model: steps, metric: average_precision",
        "0.9333",
        "scoring.average_precision.area: trapezoid",
    ),
    ("model: three, metric: roc_auc", "0.8273", "scoring.roc_auc.average: weighted"),
    ("model: weighted, metric: accuracy", "0.9333", "scoring.sample_weights: ignored"),
]
REFUSED = [
    ("model: plain, metric: accuracy, among: runs", "0.70", "has no runs"),
    ("model: plain, metric: accuracy, among: folds", "0.70", "has no folds"),
    ("model: plain, metric: accuracy, among: subjects", "0.70", "has no subjects"),
    ("model: plain, metric: accuracy, among: fold", "0.70", "did you mean 'folds'"),
    ("model: plain, metric: accuracy", "0.70 ± 0.07", "Say what its ± is"),
    ("model: plain, metric: macro_f1, among: units", "0.70 ± 0.07", "no plain mean over units"),
    ("model: folded, metric: accuracy, fold: 5", "0.70", "has no fold '5'"),
    ("model: folded, metric: accuracy, among: folds", "0.83 [0.7, 0.9]", "has no interval here"),
    ("model: weighted, metric: accuracy", "28/30", "is not a count out of n"),
    ("model: weighted, metric: accuracy, interval: wilson", "0.96 [0.8, 1.0]", "count out of n"),
]


def claim(study, pairs):
    entries = (
        f"  - {{id: c{number}, {keys}, printed: '{printed}'}}"
        for number, (keys, printed, *_) in enumerate(pairs)
    )
    write(study / "claims.yaml", "\n".join(["claims:", *entries]).replace("RELATIONS", relations()))


def relations():
    truths = {
        line.split(",")[1]
        for line in (CASES / "shapes/micro-f1-without-none.csv").read_text().splitlines()[1:]
    }
    return ", ".join(sorted(truths - {"none"}))


def causes(study, count):
    with Scored.open(Folder(study)) as scored:
        return [explain(scored, f"c{number}").alternatives for number in range(count)]


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    study = shutil.copytree(CASES / "shapes", tmp_path_factory.mktemp("shapes") / "study")
    write(study / "protocol.yaml", SHAPES.replace("RELATIONS", relations()))
    start(study)
    return study


def test_each_number_that_papers_print_of_classifiers_is_one_claim(shapes):
    claim(shapes, RIGHT.items())
    audit = studylock.audit(shapes)
    assert (broken(audit), list(verdicts(audit).values())) == (set(), ["reproduced"] * len(RIGHT))
    for outcome in audit.outcomes:
        if "FROM claims" not in outcome.query:
            assert rows(shapes, outcome.query) == [(pytest.approx(outcome.score.estimate),)]


def test_explain_names_the_usual_cause(shapes):
    claim(shapes, CAUSES)
    for hints, (*_, cause) in zip(causes(shapes, len(CAUSES)), CAUSES, strict=True):
        assert cause in hints


def test_a_spread_or_a_part_that_is_not_there_is_refused(shapes):
    claim(shapes, REFUSED)
    details = rows(shapes, "SELECT verdict, detail FROM claims")
    for (verdict, detail), (*_, problem) in zip(details, REFUSED, strict=True):
        assert (verdict, problem in detail) == ("no_evidence", True), detail


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    fields = "unit: id, subject: who, fold: fold, attributes: site"
    study = task_study(
        tmp_path_factory.mktemp("tasks") / "study",
        fields=fields,
        keys="folds: 0..2",
        more="scoring: {variants: {small_bleu: {metric: bleu, scale: [0, 1]}}}",
    )
    start(study)
    return study


def errors(noise, **where):
    return [
        abs(row["prediction"] - row["truth"])
        for row in task_rows("regression", noise)
        if where.items() <= row.items()
    ]


def test_a_mean_and_its_spread_go_over_folds_subjects_slices_or_units(tasks):
    gains = np.subtract(errors(0.15), errors(0.35))
    parts = {
        "among: folds": [fmean(errors(0.15, fold=fold)) for fold in range(3)],
        "among: subjects": [fmean(errors(0.15, who=f"s{who}")) for who in range(12)],
        "among: site": [fmean(errors(0.15, site=site)) for site in ("north", "south")],
        "among: folds, where: {site: north}": [
            fmean(errors(0.15, fold=fold, site="north")) for fold in range(3)
        ],
        "among: units": errors(0.15),
        "among: units, fold: 1": errors(0.15, fold=1),
        "among: units, minus: {model: old_regression}": gains,
        "among: folds, minus: {model: old_regression}": [
            fmean(gains[fold::3]) for fold in range(3)
        ],
    }
    claim(
        tasks,
        [
            (
                f"model: new_regression, metric: mae, {keys}",
                f"{fmean(values):.8f} ± {stdev(values):.8f}",
            )
            for keys, values in parts.items()
        ],
    )
    assert rows(tasks, "SELECT verdict FROM claims") == [("reproduced",)] * len(parts)


def test_a_point_is_a_hundredth_only_where_the_metric_is_a_fraction(tasks):
    gains = dict(rows(tasks, "SELECT metric, estimate FROM differences"))
    printed = [
        ("text", "bleu", f"{gains['bleu']:.2f} points", "reproduced"),
        ("text", "bleu", f"{gains['bleu'] * 100:.0f} points", "differs"),
        ("text", "small_bleu", f"{gains['bleu'] / 100:.4f}", "reproduced"),
        ("text", "small_bleu", f"{gains['bleu']:.2f} points", "reproduced"),
        ("text", "token_f1", f"{gains['token_f1'] * 100:.2f} points", "reproduced"),
        ("graded", "mean_score", f"{gains['mean_score']:.3f} points", "reproduced"),
        ("graded", "mean_score", f"{gains['mean_score'] * 100:.1f}%", "no_evidence"),
        ("regression", "rmse", f"{gains['rmse'] * 100:.1f}%", "no_evidence"),
    ]
    claim(
        tasks,
        [
            (f"model: new_{task}, metric: {metric}, minus: {{model: old_{task}}}", text)
            for task, metric, text, _ in printed
        ],
    )
    assert rows(tasks, "SELECT verdict FROM claims") == [(verdict,) for *_, verdict in printed]


def test_explain_names_each_fields_own_conventions():
    study = task_study(Path("study"), ["regression", "spans", "text", "ranking"])
    texts = [
        row
        | {
            "truth": f"{row['truth']} Running, dogs.",
            "prediction": f"{row['prediction']} runs, Dog.",
        }
        for row in task_rows("text", size=12)
    ]
    for model in "old", "new":
        write_rows(study / f"{model}_text.jsonl", texts)
    changes = [
        ("regression", "r2", "definition: correlation", "r2"),
        ("spans", "micro_f1", "scheme: strict", "spans"),
        ("text", "rouge_1", "stemming: true", "rouge"),
        ("text", "bleu", "tokenize: none", "bleu"),
        ("text", "wer", "over: sentences", "wer"),
        ("ranking", "ndcg", "gain: exponential", "ranking"),
    ]
    variants = ", ".join(
        f"other_{metric}: {{metric: {metric}, {change}}}" for _, metric, change, _ in changes
    )
    edit(study / "protocol.yaml", "analyses:", f"scoring: {{variants: {{{variants}}}}}\nanalyses:")
    start(study)
    values = dict(rows(study, "SELECT metric, estimate FROM scores WHERE model LIKE 'old%'"))
    claim(
        study,
        [
            (f"model: old_{task}, metric: {metric}", f"{values[f'other_{metric}']:.7f}")
            for task, metric, *_ in changes
        ],
    )
    for hints, (*_, change, section) in zip(causes(study, len(changes)), changes, strict=True):
        assert f"scoring.{section}.{change}" in hints


def test_bind_reads_each_fields_headings_and_update_fixes_their_digits(tasks):
    study = shutil.copytree(tasks, Path("study"))
    (study / "claims.yaml").unlink(missing_ok=True)
    headings = {
        "regression": {"RMSE ↓": "rmse", "R²": "r2"},
        "text": {"BLEU": "bleu", "ROUGE-L": "rouge_l", "WER": "wer", "Token F1": "token_f1"},
        "ranking": {"nDCG@10": "ndcg", "P@5": "precision_at_k", "MRR": "mrr"},
    }
    tables = [
        f"Results on {task}{', mean ± sd over 3 folds' if task == 'regression' else ''}.\n\n| Model | {' | '.join(names)} |\n|{'-|' * (len(names) + 1)}\n| new_{task} |{' 12.34 ± 0.10 |' * len(names) if task == 'regression' else ' 12.34 |' * len(names)}\n"
        for task, names in headings.items()
    ]
    write(study / "paper.md", "\n".join(tables).replace("12.34 ± 0.10 |\n", "0.12 ± 0.10 |\n"))
    assert cli("bind", study, study / "paper.md", "--write").exit_code == 0
    assert "FILL_IN" not in (drafted := (study / "claims.yaml").read_text()), drafted
    assert "among: folds" in drafted
    assert cli("update", study, *(f"--claim=table{number}" for number in (1, 2, 3))).exit_code == 0
    audit = studylock.audit(study)
    targets = [outcome.pairs[0].target for outcome in audit.outcomes]
    assert (audit.passed, [target.metric for target in targets]) == (
        True,
        [name for names in headings.values() for name in names.values()],
    )
    assert [dict(target.parameters) for target in targets[-3:]] == [{"k": 10}, {"k": 5}, {}]
    assert 5 < float(audit.outcomes[4].printed) < 30  # a WER in percent


def test_a_tracked_log_of_any_task_says_what_was_fixed_and_what_broke():
    study = task_study(
        Path("study"), fields="unit: id, sample_weight: weight", keys="tracked: true"
    )
    start(study)
    for task in DATASETS:
        write_rows(study / f"old_{task}.jsonl", task_rows(task, 0.05))
        write_rows(study / f"new_{task}.jsonl", task_rows(task, 0.6))
    studylock.run(study)
    shares = rows(
        study,
        "SELECT model, count_if(direction = 'fixed') > count_if(direction = 'broken') FROM changes GROUP BY 1",
    )
    assert dict(shares) == {
        f"{model}_{task}": model == "old" for task in DATASETS for model in ("old", "new")
    }

    write_rows(study / "new_text.jsonl", [row | {"weight": 1} for row in task_rows("text", 0.6)])
    assert "45 with another weight" in refusal("run", study)


def test_an_empty_number_fails_until_the_protocol_drops_it_and_the_claim_says_so():
    study = Path("study")
    write(study / "log.csv", "t,p\n1,2\n2,\n3,3\n5,4\n")
    write(
        study / "protocol.yaml",
        "format: 1\ntitle: T\ndatasets: {d: {task: regression}}\nmodels: {m: {kind: log, path: log.csv, fields: {truth: t, prediction: p}}}\n",
    )
    claim(study, [("metric: mae", "0.667")])
    start(study)
    assert broken(studylock.audit(study)) == {("evidence", "answered"), ("claims", "holds")}
    assert rows(study, "SELECT max(abs(prediction - truth)) FROM decisions") == [(1,)]
    edit(study / "protocol.yaml", "title: T", "title: T\nscoring: {failures: dropped}")
    studylock.amend(study, "The model gives no number for one unit.")
    audit = studylock.audit(study)
    assert audit.passed
    assert any(
        "left out, by `failures: dropped`: 1 of" in finding.message for finding in audit.findings
    )


def test_two_logs_cannot_weigh_a_unit_differently():
    study = task_study(Path("study"), ["regression"], fields="unit: id, sample_weight: weight")
    write_rows(
        study / "old_regression.jsonl", [row | {"weight": 1} for row in task_rows("regression")]
    )
    start(study)
    assert broken(studylock.audit(study)) == {("evidence", "same_weights")}


def test_a_librarys_version_is_frozen_and_a_missing_one_gives_its_command(tasks, monkeypatch):
    (tasks / "claims.yaml").unlink(missing_ok=True)
    frozen = json.loads((tasks / "protocol.lock").read_text())["entries"][0]["terms"]["scoring"]
    assert (frozen["libraries"]["sacrebleu"], frozen["bleu"]["tokenize"]) == (
        libraries.version("sacrebleu"),
        "13a",
    )
    [(signature,)] = rows(tasks, "SELECT DISTINCT signature FROM scores WHERE metric = 'bleu'")
    assert (
        f"tokenize:13a|lowercase:false|smooth:exp|sacrebleu:{frozen['libraries']['sacrebleu']}"
        in signature
    )

    def absent(name):
        raise libraries.PackageNotFoundError(name)

    try:
        monkeypatch.setattr(libraries, "version", lambda _: "99")
        libraries.installed.cache_clear()
        assert broken(studylock.audit(tasks)) == {("protocol", "libraries")}
        monkeypatch.setattr(libraries, "version", absent)
        libraries.installed.cache_clear()
        assert 'pip install ".[text]"' in refusal("audit", tasks)
    finally:
        libraries.installed.cache_clear()


def test_a_rule_on_a_tiny_error_is_not_rounded_into_a_pass():
    write("study/log.csv", "t,p\n1e-13,4e-13\n2e-13,5e-13\n")
    rules = "rules: {tight: {kind: threshold, metric: mae, at_most: 2e-13}, exact: {kind: threshold, metric: mae, at_most: 3e-13}}"
    write(
        "study/protocol.yaml",
        f"format: 1\ntitle: T\ndatasets: {{d: {{task: regression}}}}\nmodels: {{m: {{kind: log, path: log.csv, fields: {{truth: t, prediction: p}}}}}}\n{rules}\n",
    )
    start()
    assert broken(studylock.audit("study")) == {("rules", "tight")}


def folded_logs(keys="", **folds):
    """Six units. Each model is off by 1 on the first, and by 2 on the others."""
    study, models = Path("study"), []
    for name, assigned in folds.items():
        lines = (
            f"u{n},{fold},{n},{n + 1 + (n > 0)},{'xy'[n > 2]}" for n, fold in enumerate(assigned)
        )
        write(study / f"{name}.csv", "\n".join(["id,f,t,p,site", *lines]))
        fields = "{unit: id, fold: f, truth: t, prediction: p, attributes: site}"
        models.append(
            f"{name}: {{kind: log, path: {name}.csv, folds: 0..1, fields: {fields}, {keys}}}"
        )
    datasets = "{d: {task: regression}}"
    write(
        study / "protocol.yaml",
        f"format: 1\ntitle: Folds\ndatasets: {datasets}\nmodels: {{{', '.join(models)}}}\n",
    )
    return study


@pytest.mark.parametrize("old, holds", [("000111", True), ("111000", False)])
def test_two_models_go_fold_by_fold_only_where_their_folds_have_the_same_units(old, holds):
    start(study := folded_logs(new="000111", old=old))
    claim(study, [("model: new, metric: mae, among: folds, minus: {model: old}", "0 ± 9")])
    with (study / "claims.yaml").open("a") as file:
        file.write("\n  - {id: less, model: new, metric: mae, fold: 0, below: {model: old}}\n")
    spread, comparison = studylock.audit(study).outcomes
    assert (spread.values[1] is not None) == bool(comparison.values) == holds


def test_a_number_on_folds_is_never_of_just_some_of_their_units():
    start(study := folded_logs(new="000111", old="011001"))
    claim(
        study,
        [
            ("model: new, metric: mae, fold: 0, minus: {model: old}", "0.00"),
            ("model: new, metric: mae, among: folds, where: {site: y}", "2.00"),
            ("model: new, metric: mae, fold: 1", "2.00 ms"),
        ],
    )
    assert [(outcome.verdict, outcome.detail) for outcome in studylock.audit(study).outcomes] == [
        ("no_evidence", "its sides have different units in that fold"),
        ("no_evidence", "one of its folds has no rows"),
        ("reproduced", None),
    ]


def test_a_tracked_log_keeps_its_folds():
    start(folded_logs("tracked: true", new="000111"))
    assert "2 in another fold" in refusal("run", folded_logs("tracked: true", new="011111"))


def test_taking_back_as_written_has_the_log_checked():
    study, lines = Path("study"), [f"word{n} and more{n}" for n in range(40)]
    write(study / "ref", "\n".join(lines))
    write(study / "hyp", "\n".join([*lines[1:], "end"]))
    model = "{kind: log, format: lines, path: hyp, truth_file: {path: ref}, as_written: true}"
    datasets = "{d: {task: text, metrics: [exact_match]}}"
    write(
        study / "protocol.yaml",
        f"format: 1\ntitle: Shifted\ndatasets: {datasets}\nmodels: {{m: {model}}}\n",
    )
    start(study)
    edit(study / "protocol.yaml", ", as_written: true", "")
    studylock.amend(study, "Tidier.")
    assert "fit their neighbours" in refusal("run", study)


def test_a_mean_of_the_graded_units_must_say_how_many_they_are():
    study = Path("study")
    write(study / "log.csv", "id,s\na,1\nb,0\nc,\nd,\n")
    model = "{kind: log, path: log.csv, fields: {unit: id, score: s}}"
    write(
        study / "protocol.yaml",
        f"format: 1\ntitle: Gaps\ndatasets: {{d: {{task: graded}}}}\nmodels: {{m: {model}}}\n",
    )
    start(study)
    claim(
        study, [(f"metric: mean_graded_score{size}", "0.50") for size in ("", ", n: 4", ", n: 2")]
    )
    assert list(verdicts(studylock.audit(study)).values()) == [
        "no_evidence",
        "differs",
        "reproduced",
    ]
