"""Whatever slips into a log or a spec, the outcome is the right number, a refusal or a failed gate.

The claims only export their numbers, so that no printed value helps to catch a wrong one.
"""

import json
from copy import deepcopy
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from samples import start, write
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score

import studylock

HEADER = ["id", "note", "part", "lang", "truth", "choice", "p_1", "p_2", "p_3", "p_4"]
ID, NOTE, PART, LANG, TRUTH, CHOICE = range(6)


def simulated():
    """80 rows, of which 20 are for training. The first label is never chosen."""
    random, rows = np.random.default_rng(0), []
    for index in range(80):
        part = ["easy", "easy", "hard", "train"][index % 4]
        truth = int(random.choice(4, p=[0.1, 0.3, 0.3, 0.3]))
        right = truth and random.random() < (0.6 if part == "hard" else 0.95)
        choice = truth if right else int(random.integers(1, 4))
        p = (random.dirichlet(np.ones(4)) + 1.5 * np.eye(4)[choice]) / 2.5
        rows.append(
            [
                f"u{index}",
                "some text",
                part,
                "ensw"[index % 3 // 2 * 2 :][:2],
                str(truth + 1),
                str(choice + 1),
                *map(str, p),
            ]
        )
    return rows


ROWS = simulated()
PROTOCOL = {
    "format": 1,
    "title": "Simulated",
    "datasets": {"d": {"labels": ["1", "2", "3", "4"]}},
    "models": {
        "m": {
            "kind": "log",
            "path": "log.csv",
            "where": {"part": ["easy", "hard"]},
            "codes": {"choice": {"2": "2", "3": "3", "4": "4"}},
            "fields": {"unit": "id", "truth": "truth", "choice": "choice", "probabilities": "p_{label}", "attributes": ["lang"]},
        }
    },
    "scoring": {"macro_f1": {"classes": "all"}, "variants": {"some_f1": {"metric": "macro_f1", "label": ["2", "3"]}}},
}  # fmt: skip
CLAIMS = [
    {"id": "accuracy", "metric": "accuracy", "digits": 6},
    {"id": "f1", "model": "m", "metric": "some_f1", "digits": 6},
    {"id": "auc", "metric": "roc_auc", "scope": "benchmark", "digits": 6},
    {"id": "slice", "metric": "accuracy", "where": {"lang": ["en", "sw"]}, "digits": 6},
]


def right_numbers(rows):
    """An answer that is blank counts as wrong. No unit leaves any number."""
    kept = [(row, whole) for row, whole in zip(rows, ROWS, strict=True) if whole[PART] != "train"]
    truths, choices = [whole[TRUTH] for _, whole in kept], [row[CHOICE] for row, _ in kept]
    vectors = np.array([whole[6:] for _, whole in kept], float)
    accuracy, f1 = (
        accuracy_score(truths, choices),
        f1_score(truths, choices, labels=["2", "3"], average="macro"),
    )
    return [accuracy, f1, roc_auc_score(truths, vectors, multi_class="ovr"), accuracy]


def outcome(lines, protocol, claims):
    """The numbers that pass, or None."""
    study = Path(mkdtemp(dir="."))
    write(study / "log.csv", "\n".join(",".join(cells) for cells in lines) + "\n")
    write(study / "protocol.yaml", json.dumps(protocol))
    write(study / "claims.yaml", json.dumps({"claims": claims}))
    try:
        start(study)
        audit = studylock.audit(study)
    except studylock.InputError:
        return None
    assert audit.exit_code in (0, 1), audit.findings
    return [found.score.estimate for found in audit.outcomes] if audit.passed else None


def test_undamaged_it_passes_with_the_right_numbers():
    assert outcome([HEADER, *ROWS], PROTOCOL, CLAIMS) == pytest.approx(right_numbers(ROWS))


def drop(lines, start, stop, _):
    del lines[start:stop]


def repeat(lines, start, stop, _):
    lines += deepcopy(lines[start:stop])


def shift_codes(lines, start, _, column):
    for cells in lines[1:]:
        cells[CHOICE] = str(int(cells[CHOICE]) + (-1, 1)[start % 2])


def shift_cells(lines, start, _, column):
    lines[start][column:] = ["", *lines[start][column:-1]]


def quote(lines, start, stop, column):
    last = lines[min(stop, len(lines) - 1)]
    lines[start][column], last[column] = '"' + lines[start][column], last[column] + '"'


def blank(lines, start, stop, column):
    for cells in lines[start:stop]:
        cells[column] = ""


def unanswer(lines, start, stop, _):
    for cells in lines[start:stop]:
        cells[CHOICE:] = [""] * 5


def reorder(lines, start, stop, column):
    lines[:] = (
        lines[1:stop] + lines[:1] + lines[stop:]
        if column % 2
        else lines[:1] + lines[start:] + lines[1:start]
    )


DAMAGE = [drop, repeat, shift_codes, shift_cells, quote, blank, unanswer, reorder]


@settings(max_examples=80)
@given(
    st.sampled_from(DAMAGE),
    st.integers(1, 80),
    st.integers(1, 30),
    st.integers(0, len(HEADER) - 1),
    st.booleans(),
)
@example(quote, 9, 13, NOTE, False)
@example(shift_codes, 2, 1, 0, False)
@example(unanswer, 5, 30, 0, False)
@example(reorder, 10, 10, 1, False)
def test_a_damaged_log(damage, first, length, column, counted):
    lines, protocol = deepcopy([HEADER, *ROWS]), deepcopy(PROTOCOL)
    del protocol["models"]["m"]["codes"]
    damage(lines, first, first + length, column)
    # Only a count can show that rows never reached the file, or that their `part` says to leave them.
    if counted or damage is drop or (damage in (blank, shift_cells) and column <= PART):
        protocol["datasets"]["d"]["expected_units"] = 60
    answers = lines[1:] if damage in (blank, unanswer) else ROWS
    if damage is blank and column == LANG:  # those rows are then in a slice of their own
        return
    found = outcome(lines, protocol, CLAIMS)
    assert found is None or found == pytest.approx(right_numbers(answers))


def places(spec, path=()):
    items = (
        spec.items()
        if isinstance(spec, dict)
        else enumerate(spec)
        if isinstance(spec, list)
        else ()
    )
    for key, value in items:
        yield (*path, key)
        yield from places(value, (*path, key))


SPECS = {"protocol": PROTOCOL, "claims": CLAIMS}
PLACES = [path for path in places(SPECS) if len(path) > 1 and path[-1] != "digits"]
SLIPS = [
    lambda text: text + text[-1],
    lambda text: text[:-1] or "x",
    lambda text: text[1::-1] + text[2:],
    str.upper,
    lambda text: f"{text}, {text}",
    lambda text: f"{text}-9",
]
STRAYS = [
    ("across", "min"), ("k", 2), ("label", "9"), ("run", "0"), ("subject", "u1-u9"), ("spread", "sd"), ("weight", 0.5),
    ("relative", True), ("positive", "1"), ("indexed", "choice"), ("pooling", "subjects"), ("columns", "one"),
    ("threshold", 0.3), ("header", False), ("runs", "0..1"), ("extract", "(x)"), ("records", "rows"),
]  # fmt: skip


@settings(max_examples=150)
@given(
    st.sampled_from(PLACES),
    st.sampled_from(["key", "value", "joined", "stray"]),
    st.sampled_from(SLIPS),
    st.sampled_from(STRAYS),
)
@example(("protocol", "models", "m", "where", "part", 1), "value", SLIPS[2], STRAYS[0])
@example(("protocol", "models", "m", "kind"), "stray", SLIPS[0], ("positive", "1"))
@example(("protocol", "scoring", "macro_f1"), "stray", SLIPS[0], ("pooling", "subjects"))
def test_a_slip_in_a_protocol_or_a_claim(place, kind, slip, stray):
    specs = parent = deepcopy(SPECS)
    *outer, key = place
    for step in outer:
        parent = parent[step]
    if kind == "key" and isinstance(parent, dict):
        parent[slip(key)] = parent.pop(key)
    elif kind == "stray" and isinstance(parent, dict):
        parent.setdefault(*stray)
    elif isinstance(parent[key], list):
        parent[key] = (", " if kind == "joined" else "-").join(map(str, parent[key]))
    else:
        parent[key] = slip(str(parent[key]))
    found = outcome([HEADER, *ROWS], specs["protocol"], specs["claims"])
    assert found is None or found == pytest.approx(right_numbers(ROWS))
