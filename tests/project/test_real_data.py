"""Against the real recordings and other people's logs, which stay outside the repository."""

import json
import re
import shutil
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from samples import REPOSITORY, append, cli, edit, rows, start, verdicts, write

import studylock
from studylock.pipeline.datasets.reading import read_dataset
from studylock.pipeline.har import pamap2
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.folder import Folder


def population(study, name, data):
    folder = Folder.find(study)
    return read_dataset(folder, Workspace.open(folder).protocol, name, data)


@pytest.mark.slow
def test_the_bundled_uci341_evidence_is_what_a_new_execution_gives(real_data):
    result = studylock.verify(
        "jev-har-replication", data=real_data, datasets=["uci341"], models=["rf", "svm"]
    )
    assert result.differences == []
    assert (
        result.compared["decisions/uci341/rf/native"]
        == result.compared["decisions/uci341/svm/native"]
        == 2579
    )


def test_always_answering_walking_gives_the_papers_collapsed_row():
    units = rows(
        "jev-har-replication",
        "SELECT subject, truth FROM units WHERE dataset = 'uci341' AND in_benchmark",
    )
    studylock.init(
        "study",
        from_log=write(
            "log.csv", "subject,truth,choice\n" + "".join(f"{s},{t},WALKING\n" for s, t in units)
        ),
    )
    append("study/protocol.yaml", "scoring: {intervals: {method: percentile}}\n")
    start()
    claims = {"accuracy": "0.1667 [0.1667, 0.1667]", "macro_f1": "0.0476 [0.0476, 0.0476]"}
    write(
        "study/claims.yaml",
        json.dumps({"claims": [{"id": m, "metric": m, "printed": p} for m, p in claims.items()]}),
    )
    assert studylock.audit("study").passed
    assert rows("study", "SELECT label FROM label_scores WHERE collapsed") == [("WALKING",)]


def test_wisdms_windows(real_data):
    counts = Counter(population("jev-har-replication", "wisdm", real_data).subjects)
    assert (len(counts), counts.total(), Counter(counts.values()).most_common(1)[0][0]) == (
        46,
        28_848,
        630,
    )
    assert [counts[each] for each in ("1607", "1616", "1618", "1642")] == [633, 595, 595, 560]


def test_uci_hars_windows(real_data):
    found = population("loso-normalisation", "uci_har", real_data)
    assert (found.signals.shape, len(set(found.subjects)), found.truths.count("LAYING")) == (
        (10_299, 128, 9),
        30,
        1944,
    )


def test_the_real_pamap2_file(real_data):
    name = "PAMAP2_Dataset/Protocol/subject109.dat"
    content = zipfile.ZipFile(real_data / "pamap2-subject109.zip").read(name)
    found = pamap2.read(
        Workspace.open(Folder.find("jev-har")).protocol.datasets["pamap2"], [(name, content)]
    )
    jumping = np.array(
        [line.split()[4:7] for line in content.splitlines() if line.split()[1] == b"24"], float
    )
    assert found.truths == ["rope jumping"] * ((len(jumping) - 1) // 500)
    assert found.cleaning["transient rows removed"] == 8477 - len(jumping)
    assert found.cleaning["missing triplets interpolated"] == np.isnan(jumping).any(1).sum()
    assert found.signals.mean((0, 1)) == pytest.approx(
        np.nanmean(jumping[: len(found.units) * 500], 0), abs=0.05
    )


IRIS = {"fields": {"truth": "target", "probabilities": "prediction_{label}"}, "indexed": "truth"}
CLIPPED = {"clipped": {"metric": "nll", "floor": 1e-6, "renormalise": True}}
THRESHOLDS = {
    "accuracy": 0.633529,
    "mcc": 0.633529,
    "f1": 0.297476,
    "precision": 0.831768,
    "recall": 0.0427254,
}
TRIAGE = {
    "fields": {
        "unit": "case_id",
        "truth": "expect.queue",
        "choice": "answers.queue.choice",
        "probabilities": "answers.queue.probabilities",
    }
}
SPECIES, QUEUES = (
    ["setosa", "versicolor", "virginica"],
    ["billing", "technical", "other", "unknown"],
)


def iris(model):
    return f"mljar/Iris_classification/AutoML_1/{model}/predictions_validation.csv"


# Each log's labels, model keys and variants, and the values that its source gives.
LOGS = {
    "imagenet/resnext101_32x8d.csv": (
        "0..999",
        {"fields": {"truth": "true_label", "choice": "pred_label", "confidence": "confidence"}},
        {"ece20": {"metric": "ece", "bins": 20, "closed": "right"}},
        {
            "accuracy": "0.79312",
            "correct": "39,656/50,000",
            "mean_confidence": "0.8737401799026132",
            "ece20": "0.08073629151433703",
            "ece": "0.0806920",
        },
    ),
    "jev-triage/predictions.jsonl": (
        QUEUES,
        TRIAGE,
        {},
        {"accuracy": "10/10", "brier": "0.00648", "macro_f1": "0.7500"},
    ),
    "jev-triage/predictions-run2.jsonl": (
        QUEUES,
        TRIAGE,
        {},
        {"accuracy": "10/10", "brier": "0.00800", "macro_f1": "0.7500"},
    ),
    iris("1_Baseline"): (
        SPECIES,
        IRIS,
        CLIPPED,
        {"clipped": "1.0986122886681098", "accuracy": "0.333333", "macro_f1": "0.166667"},
    ),
    iris("2_DecisionTree"): (
        SPECIES,
        IRIS,
        CLIPPED,
        {
            "clipped": "0.025674080761460934",
            "accuracy": "26/27",
            "macro_f1": "0.962848",
            "nll": "0.0256721",
        },
    ),
    iris("4_Default_RandomForest"): (
        SPECIES,
        IRIS,
        CLIPPED,
        {"clipped": "0.13841451662668633", "accuracy": "0.962963", "macro_f1": "0.962848"},
    ),
    "mljar/Income_classification/AutoML_1/2_DecisionTree/predictions_validation.csv": (
        "0..1",
        {"fields": {"truth": "target", "probability": "prediction"}},
        CLIPPED
        | {
            f"{name}_at": {"metric": name, "threshold": threshold}
            for name, threshold in THRESHOLDS.items()
        },
        {
            "clipped": "0.3655910192804364",
            "roc_auc": "0.848303",
            "accuracy_at": "0.844748",
            "mcc_at": "0.533833",
        }
        | {"f1_at": "0.62168", "precision_at": "0.987421", "recall_at": "1.0000", "f1": "0.598012"},
    ),
}


def claim(metric, printed):
    label = {"label": "1"} if metric.startswith(("f1", "precision", "recall")) else {}
    return {"id": metric, "metric": metric, "printed": printed, **label}


def logged_study(real_data, name):
    labels, model, variants, values = LOGS[name]
    logs = (real_data / "logs").resolve()
    model = {"kind": "log", "path": str(logs / name), **model}
    if model["fields"] is TRIAGE["fields"]:
        model["truth_file"] = {"path": str(logs / "jev-triage/cases.jsonl"), "unit": "id"}
    scoring = {"variants": variants, "bootstrap": {"replicates": 100}}
    write(
        "study/protocol.yaml",
        json.dumps(
            {
                "format": 1,
                "title": name,
                "datasets": {"d": {"labels": labels}},
                "models": {"m": model},
                "scoring": scoring,
            }
        ),
    )
    write("study/claims.yaml", json.dumps({"claims": [claim(*each) for each in values.items()]}))
    studylock.freeze("study", root=logs)
    studylock.run("study", root=logs)
    return logs


@pytest.mark.parametrize("name", LOGS)
def test_a_real_logs_published_values_hold_and_a_changed_digit_fails(real_data, name):
    root = logged_study(real_data, name)
    audit = studylock.audit("study", root=root)
    assert audit.passed, audit.findings
    changed = [
        claim(each.stated.claim.id, f"{each.score.estimate - 0.0001:.4f}")
        for each in audit.outcomes
    ]
    write("study/claims.yaml", json.dumps({"claims": changed}))
    assert set(verdicts(studylock.audit("study", root=root)).values()) == {"differs"}


def test_explain_names_the_convention_behind_the_iris_trees_log_loss(real_data):
    root = logged_study(real_data, iris("2_DecisionTree"))
    write("study/claims.yaml", "claims: [{id: loss, metric: nll, printed: 0.025674080761460934}]")
    assert cli("audit", "study", "--root", root).exit_code == 1
    assert (
        "scoring.nll.floor: 1e-06 with scoring.nll.renormalise: true"
        in cli("explain", "study", "loss", "--root", root).stdout
    )
    assert not Path("out/study/report.html").exists()


def test_tweeteval_is_read_where_it_lies(real_data):
    home = (real_data / "logs/tweeteval").resolve()
    sizes = {
        "emoji": 20,
        "emotion": 4,
        "hate": 2,
        "irony": 2,
        "offensive": 2,
        "sentiment": 3,
        "stance": 3,
    }
    topics = ["abortion", "atheism", "climate", "feminist", "hillary"]
    shared = {"kind": "log", "header": "false", "fields": {"truth": 1, "choice": 1}}
    models = {
        "roberta": shared | {
            "dataset": list(sizes)[:-1],
            "path": f"{home}/predictions/{{dataset}}.txt",
            "truth_file": {"path": f"{home}/datasets/{{dataset}}/test_labels.txt"},
        },
        "roberta_stance": shared | {
            "dataset": "stance",
            "path": [f"{home}/predictions/stance/{each}.txt" for each in topics],
            "truth_file": {"path": [f"{home}/datasets/stance/{each}/test_labels.txt" for each in topics]},
        },
    }  # fmt: skip
    datasets = {name: {"labels": f"0..{size - 1}"} for name, size in sizes.items()}
    terms = {"format": 1, "title": "TweetEval", "datasets": datasets, "models": models}
    write("study/protocol.yaml", json.dumps(terms))
    write(
        "study/claims.yaml",
        """
        claims:
          - {id: emoji, dataset: emoji, metric: macro_f1, printed: 31.55%, n: 50000}
          - {id: emotion, dataset: emotion, metric: macro_f1, printed: 79.83%, n: 1421}
          - {id: hate, dataset: hate, metric: macro_f1, printed: 55.47%, n: 2970}
          - {id: irony, dataset: irony, metric: f1, label: 1, printed: 62.48%, n: 784}
          - {id: offensive, dataset: offensive, metric: macro_f1, printed: 81.55%, n: 860}
          - {id: sentiment, dataset: sentiment, metric: macro_recall, printed: 72.86%, n: 12284}
          - {id: stance, dataset: stance, metric: macro_f1, label: [1, 2], printed: 72.44%, n: 1249}
          - {id: all, mean_of: [emoji, emotion, hate, irony, offensive, sentiment, stance], percent: true, printed: 65.17}
        """,
    )
    start(root=home)
    audit = studylock.audit("study", root=home)
    assert (audit.passed, set(verdicts(audit).values())) == (True, {"reproduced"})

    # The leaderboard names neither its metrics nor the model whose predictions these are.
    claims = studylock.bind("study", home / "leaderboard.md", root=home).text
    mean = "Emoji, Emotion, Hate, Irony, Offensive, Sentiment, Stance"
    for old, new in {
        "claims:": "published:",
        "metric: FILL_IN": "metric: macro_f1",
        "Retrained: FILL_IN": "Retrained: {}",
        "dataset: irony": "dataset: irony, metric: f1, label: 1",
        "dataset: sentiment": "dataset: sentiment, metric: macro_recall",
        "dataset: stance": "dataset: stance, label: [1, 2]",
        "ALL(TE): FILL_IN": f"ALL(TE): {{mean_of: [{mean}]}}",
        "FILL_IN": "null",
    }.items():
        assert old in claims
        claims = claims.replace(old, new)
    write("study/claims.yaml", claims)
    audit = studylock.audit("study", root=home)
    found = {name.rpartition(".")[2]: verdict for name, verdict in verdicts(audit).items()}
    assert (audit.passed, len(found)) == (True, 8)
    assert [name for name, verdict in found.items() if verdict == "reproduced"] == ["ALL(TE)"]
    assert "65.2 cannot be the mean of" in str(audit.findings)


@pytest.mark.parametrize(
    ("file", "choice", "accuracy"),
    [
        ("inspect/data_arc_qwen.json", None, 1 / 3),
        ("inspect/data_pubmedqa_gpt4o_mini.json", None, 1),
        ("inspect/tickets_mc.eval", None, 7 / 24),
        ("lm-eval/samples_tickets_mc_*", "acc", 0.275),
        ("lm-eval/samples_tickets_mc_*", "acc_norm", 0.25),
        ("lm-eval/samples_tickets_perq_*", "acc", 0.275),
        ("lm-eval/samples_tickets_perq_*", "acc_norm", 0.25),
        ("lm-eval/samples_tickets_gen_*", "strict", 0),
        ("lm-eval/samples_tickets_gen_*", "flexible", 0.4),
    ],
)
def test_a_tools_log_gives_its_own_score(real_data, file, choice, accuracy):
    [log] = (real_data / "logs").glob(file)
    studylock.init("study", from_log=log)
    if choice:
        edit("study/protocol.yaml", "FILL_IN", choice)
    start()
    query = "SELECT estimate FROM scores WHERE metric = 'accuracy' AND scope = 'benchmark'"
    assert rows("study", query) == [(pytest.approx(accuracy),)]
    assert studylock.audit("study", out="out").passed


def test_the_promptfoo_recipe_gives_its_own_count(real_data):
    recipe = re.findall(
        r"```yaml\n(.*?)```", (REPOSITORY / "docs/reference/tools.md").read_text(), re.DOTALL
    )
    write(
        "study/protocol.yaml", "format: 1\ntitle: t\n" + next(e for e in recipe if "promptfoo" in e)
    )
    shutil.copy(real_data / "logs/promptfoo/out.jsonl", "study/promptfoo.jsonl")
    start()
    query = "SELECT representation, sum(correct::INT), count(*) FROM decisions GROUP BY 1"
    assert {each[1:] for each in rows("study", query)} == {(8, 20)}
    assert studylock.audit("study").passed
