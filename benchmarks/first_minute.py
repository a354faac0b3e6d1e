"""`evaluate` beside the tools that people would pick instead, on simulated predictions."""

import sys
from pathlib import Path

import numpy as np
from timing import STUDYLOCK, call, report, side_by_side

import studylock

BIN = Path(sys.executable).parent


def answers(units, labels, *skills):
    random = np.random.default_rng(0)
    truth = random.integers(0, labels, units)
    guesses = random.integers(0, labels, (len(skills), units))
    return truth, *np.where(random.random(guesses.shape) < np.c_[[*skills]], truth, guesses)


def in_turns(name, ours, theirs, repeats=7):
    """After one call of each, which loads their modules."""
    times = [(call(ours)[0], call(theirs)[0]) for _ in range(repeats + 1)]
    report(name, *np.median(times[1:], axis=0))


def in_memory():
    from evalsuite import compare
    from sklearn.metrics import accuracy_score, f1_score

    truth, choices = answers(1_000_000, 10, 0.8)
    in_turns(
        "accuracy and macro-F1 of 1,000,000 rows",
        lambda: studylock.evaluate(truth, choices),
        lambda: (accuracy_score(truth, choices), f1_score(truth, choices, average="macro")),
    )
    truth, old, new = answers(20_000, 10, 0.8, 0.81)
    models = {"old": old, "new": new}
    in_turns(
        "two models on 20,000 rows",
        lambda: studylock.evaluate(truth, models),
        lambda: compare(
            truth, models, metrics=["accuracy", "f1"], metric_kwargs={"f1": {"average": "macro"}}
        ),
        repeats=3,
    )


def grades():
    for questions in 20_000, 2_000:
        truth, *models = answers(questions, 4, 0.7, 0.72)
        lines = (
            f"q{number},{name},{int(is_right)}\n"
            for name, choices in zip(("old", "new"), models, strict=True)
            for number, is_right in enumerate(choices == truth)
        )
        Path("grades.csv").write_text("question_id,model,score\n" + "".join(lines))
        side_by_side(
            f"two models' grades on {questions:,} questions",
            [*STUDYLOCK, "evaluate", "grades.csv"],
            [BIN / "errorbars", "compare", "grades.csv"],
        )


def bleu():
    random = np.random.default_rng(0)
    words = np.array(
        ["".join(random.choice(list("etaoinshrdlu"), random.integers(2, 9))) for _ in range(5_000)]
    )
    sentences = [words[random.zipf(1.3, random.integers(8, 35)) % len(words)] for _ in range(2_500)]
    for name, noise in ("reference", 0), ("old", 0.3), ("new", 0.28):
        lines = (
            np.where(random.random(len(one)) < noise, random.choice(words, len(one)), one)
            for one in sentences
        )
        Path(f"{name}.txt").write_text("".join(" ".join(line) + ".\n" for line in lines))
    side_by_side(
        "two systems' BLEU on 2,500 sentences",
        [
            *STUDYLOCK,
            "evaluate",
            "old.txt",
            "new.txt",
            "--truth",
            "reference.txt",
            "--metric",
            "bleu",
        ],
        [
            BIN / "sacrebleu",
            "reference.txt",
            "-i",
            "old.txt",
            "new.txt",
            "--paired-bs",
            "--format",
            "text",
        ],
    )


PARTS = in_memory, grades, bleu
