"""A small simulated log for each task, and a study of an old and a better new model on each."""

import json

import numpy as np
from samples import write

EMOTIONS = ["joy", "anger", "fear", "pride"]
WORDS = [
    a + b for a in ("ba", "ko", "mi", "ru", "te", "zo") for b in ("la", "nt", "x", "ven", "sh")
]
DATASETS = {
    "regression": "{task: regression}",
    "graded": "{task: graded, scale: [1, 10]}",
    "multi_label": f"{{task: multi_label, labels: [{', '.join(EMOTIONS)}]}}",
    "spans": "{task: spans}",
    "text": "{task: text}",
    "ranking": "{task: ranking}",
}


def answer_of(task, truths, noise, errors):
    """One unit's fields. `truths` and `errors` are generators, so that models share truths."""
    if task == "regression":
        truth = round(truths.normal(50, 10), 2)
        return {"truth": truth, "prediction": round(truth + errors.normal(0, 20 * noise), 2)}
    if task == "graded":
        return {
            "score": int(
                np.clip(round(truths.normal(8, 1.5) - errors.exponential(6 * noise)), 1, 10)
            )
        }
    if task == "multi_label":
        has = truths.random(len(EMOTIONS)) < 0.35
        chances = 1 / (1 + np.exp(-(2 * has - 1 + errors.normal(0, 4 * noise, len(has)))))
        return {
            "truth": np.array(EMOTIONS)[has].tolist(),
            "prediction": dict(zip(EMOTIONS, chances.round(3).tolist(), strict=True)),
        }
    if task == "spans":
        pieces = [["O"], ["O", "O"], ["B-PER", "I-PER"], ["B-LOC"], ["B-ORG", "I-ORG"]]
        tags = [
            tag for index in truths.integers(0, 5, truths.integers(2, 7)) for tag in pieces[index]
        ]
        return {
            "truth": tags,
            "prediction": [
                str(errors.choice(["O", "B-LOC", "I-PER"])) if errors.random() < noise / 2 else tag
                for tag in tags
            ],
        }
    if task == "text":
        words = truths.choice(WORDS, truths.integers(4, 12)).tolist()
        given = [str(errors.choice(WORDS)) if errors.random() < noise else word for word in words]
        return {"truth": " ".join(words), "prediction": " ".join(given)}
    grades = truths.choice(3, 12, p=[0.7, 0.2, 0.1])
    grades[0] = max(grades[0], 1)
    scores = (grades + errors.normal(0, 4 * noise, len(grades))).round(3)
    names = [f"doc-{number}" for number in truths.choice(1000, len(grades), replace=False)]
    return {
        "truth": dict(zip(names, grades.tolist(), strict=True)),
        "prediction": dict(zip(names, scores.tolist(), strict=True)),
    }


def task_rows(task, noise=0.2, size=60, seed=0):
    truths, errors = np.random.default_rng(7), np.random.default_rng([seed, int(1000 * noise)])
    return [
        {
            "id": f"u{unit}",
            "who": f"s{unit % 12}",
            "site": ["north", "south"][unit % 2],
            "fold": unit % 3,
            "weight": 1 + unit % 4,
        }
        | answer_of(task, truths, noise, errors)
        for unit in range(size)
    ]


def write_rows(path, rows):
    return write(path, "".join(json.dumps(row) + "\n" for row in rows))


def task_study(
    folder, tasks=tuple(DATASETS), fields="unit: id, attributes: site", keys="", more=""
):
    """A dataset for each task, named after it, with the models `old_TASK` and `new_TASK`."""
    lines = ["format: 1", "title: Simulated tasks", "datasets:"]
    lines += [f"  {task}: {DATASETS[task]}" for task in tasks]
    lines.append("models:")
    for task in tasks:
        answers = "score: score" if task == "graded" else "truth: truth, prediction: prediction"
        for model, noise in ("old", 0.35), ("new", 0.15):
            write_rows(folder / f"{model}_{task}.jsonl", task_rows(task, noise))
            lines.append(
                f"  {model}_{task}: {{kind: log, dataset: {task}, path: {model}_{task}.jsonl, fields: {{{answers}, {fields}}}, {keys}}}"
            )
    pairs = ", ".join(f"[new_{task}, old_{task}]" for task in tasks)
    lines += [
        "analyses:",
        f"  gain: {{kind: differences, status: confirmatory, pairs: [{pairs}], test: permutation}}",
    ]
    write(folder / "protocol.yaml", "\n".join([*lines, more, ""]))
    return folder
