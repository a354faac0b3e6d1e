"""Which columns hold probabilities, and whose."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import softmax

from studylock.pipeline.drafts.columns import Ask, Column, either
from studylock.pipeline.drafts.names import (
    CONFIDENCE,
    LOGITS,
    NEGATIVE,
    OF_PROBABILITIES,
    POSITIVE,
    PROBABILITY,
    TRUTH,
)
from studylock.pipeline.files.rows import Rows
from studylock.pipeline.metrics.curves import auroc
from studylock.pipeline.models.log.misreading import is_one_labels_probability, is_ranked
from studylock.pipeline.stats.sample import NONE, Array
from studylock.specs.datasets import label_key
from studylock.specs.models import Validity
from studylock.warehouse.lists import as_matrix

PREFIX = re.compile(
    r"(.*?(?:prediction|probability|logits?|proba|probs?|score|pred|p)(?:[_. -]|(?=[0-9])))(.+)",
    re.IGNORECASE,
)
Terms = dict[str, str | Ask]


@dataclass
class Vectors:
    field: str
    names: list[str]
    """In the log's own order. A plain list has none."""
    matrix: Array
    columns: list[Column]
    ordered: bool = True
    """False where a mapping's keys come in another order from row to row."""
    role: str = "probabilities"
    """Or `logits`, and then the matrix is their softmax."""

    @classmethod
    def of(cls, field: str, *others: Any) -> "Vectors | None":
        """If the numbers are probabilities, or are named as logits."""
        found = cls(field, *others)
        if not _sum_to_one(found.matrix):
            signed = not found.names and (found.matrix < 0).any()  # as a Trainer's `predictions`
            if not (signed or LOGITS & {*re.findall("[a-z]+", field.lower())}):
                return None
            found.role, found.matrix = "logits", softmax(found.matrix, axis=1)
        return found if found.matrix.shape[1] > 1 else None

    @property
    def rounding(self) -> float | None:
        """The tolerance that the sums need, if their few digits explain why."""
        known = self.matrix[~np.isnan(self.matrix).any(1)]
        off = abs(known.sum(1) - 1).max(initial=0)
        places = next((n for n in range(2, 7) if (known.round(n) == known).all()), None)
        bound = places and round(known.shape[1] * 0.5 * 10**-places, 9)
        if not bound and (known.astype(np.float16) == known).all():
            bound = 0.002
        return bound if bound and Validity().tolerance < off <= bound <= 0.1 else None


def find_vectors(rows: Rows, columns: list[Column], labels: list[str]) -> list[Vectors]:
    nested = [
        each
        for each in columns
        if (each.mapping or each.list)
        and {*each.path[-1], *each.path[-2:][0]} & (OF_PROBABILITIES | LOGITS)
    ]
    found = [vectors for each in nested if (vectors := _nested(rows, each, columns))]
    inner = {member for vectors in found for member in vectors.columns}
    groups: dict[str, dict[str, Column]] = defaultdict(dict)
    spellings = {label.lower() for label in labels}
    for column in (each for each in columns if each.numeric and each not in inner):
        for pattern, label in _patterns(column.name, spellings):
            groups[pattern][label] = column
    for pattern in sorted(
        groups, key=lambda p: (-len(groups[p]), not spellings & set(map(str.lower, groups[p])))
    ):
        group = groups[pattern]
        members = list(group.values())
        if len(group) < 2 or inner & set(members):
            continue
        matrix = np.column_stack([each.numbers for each in members])
        # Columns of just 0 and 1 under an unknown name may be the truth, spread out.
        named = PREFIX.fullmatch(pattern) and "true" not in pattern.lower()
        vectors = Vectors.of(pattern, list(group), matrix, members)
        if vectors and (named or any(each.fractional for each in members)):
            found.append(vectors)
            inner |= set(members)
    shares = [vectors for vectors in found if vectors.role == "probabilities"]
    logits = [vectors for vectors in found if vectors.role == "logits"]
    if len(shares) == len(logits) == 1 and is_rounded_softmax(shares[0].matrix, logits[0].matrix):
        return logits
    return shares or logits


def is_rounded_softmax(logged: Array, exact: Array) -> bool:
    """Whether probabilities only repeat the logits beside them, and have lost order at 0 or 1."""
    alike = logged.shape == exact.shape and np.allclose(logged, exact, 0, 0.01, equal_nan=True)
    return bool(alike and np.isin(logged, (0, 1)).sum() > 1)


def _patterns(name: str, labels: set[str]) -> set[tuple[str, str]]:
    """The ways in which a column's name may be a pattern with a label in it."""
    found = {(parts[1] + "{label}", parts[2])} if (parts := PREFIX.fullmatch(name)) else set()
    edges = sorted(
        {0, len(name), *(at for gap in re.finditer(r"[\W_]", name) for at in gap.span())}
    )
    return found | {
        (name[:start] + "{label}" + name[end:], name[start:end])
        for start in edges[:6]
        for end in edges[-3:]
        if name[start:end].lower() in labels
    }


def _nested(rows: Rows, column: Column, columns: list[Column]) -> Vectors | None:
    json = column.field.json
    if column.list:
        query = f"SELECT TRY_CAST({json} AS DOUBLE[]) FROM {rows.table} ORDER BY rowid"
        lists = rows.db.sql(query).to_arrow_table()[0].cast(pa.list_(pa.float64()))
        [(size,)] = rows.all(f"mode(json_array_length({json}))")
        found = Vectors.of(column.name, [], as_matrix(lists, max(size or 0, 1)), [column])
    else:
        members = {each.field: each for each in columns}
        orders = rows.all(
            f"json_keys({json}) AS keys",
            "WHERE len(keys) > 0 GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 2",
        )
        every = [name for name, _ in rows.members(column.field)]
        ordered = len(orders) == 1
        names = orders[0][0] if ordered else every
        inner = [members.get(f) or Column(rows, f) for f in map(column.field.member, names)]
        if not inner or not all(each.numeric for each in inner):
            return None
        matrix = np.column_stack([each.numbers for each in inner])
        found = Vectors.of(column.name, names, matrix, [column, *inner], ordered)
    return None if found and column.list and is_ranked(found.matrix) else found


def _sum_to_one(matrix: Array) -> bool:
    """Roughly and mostly: the audit judges each vector. Logits and margins are far off."""
    known = matrix[~np.isnan(matrix).all(1)]
    fit = (abs(np.nansum(known, 1) - 1) <= 0.2) & ~(known < 0).any(1)
    return bool(2 * fit.sum() >= len(known) > 0)


def single_columns(columns: list[Column]) -> list[Column]:
    """Those that may hold one label's probability, or the chosen label's."""
    named = [c for c in columns if c.words & (OF_PROBABILITIES - {"model"})]
    # The true label's probability is known only with the truth.
    named = [c for c in named if not c.words & (TRUTH - {"true"} | {"correct", "value"})]
    return [each for each in named if each.fractional and each.is_share]


def read_single(
    column: Column, labels: list[str], truth: Array | None, choice: Array | None
) -> Terms:
    """The field and `positive` that the rows support, unless it is about something else."""
    known = ~np.isnan(column.numbers)
    values, named = column.numbers[known], _label_in(column, labels)
    top = bool(values.min() >= 1 / len(labels) - 0.005)
    called_so = bool(column.words & CONFIDENCE)
    ours = (
        column.words <= OF_PROBABILITIES | {"predicted", "label", "class"}
        or called_so
        or column.words & PROBABILITY
    )
    if len(labels) != 2:
        if choice is None or named or not ours:
            return {}
        return {"confidence": column.name if top or called_so else ask_confidence([column])}

    question = f"Whose probability is {column}: {either(labels)}?"
    instead = " If the chosen label's, delete this line and write `confidence` for `probability`."
    asked: Terms = {"probability": column.name, "positive": Ask(question + instead * top)}
    if choice is None:
        usual = named or _usual_positive(labels)
        fit = (
            np.nan
            if truth is None or not usual
            else auroc(values, truth[known] == labels.index(usual))
        )
        settled = named or (fit > 0.6 and not top and not called_so)
        return asked | ({"positive": usual} if usual and settled else {})

    answered = choice[known] != NONE
    values, choice = values[answered], choice[known][answered]
    fit = auroc(values, choice == 1)
    followed = labels[int(fit > 0.5)] if abs(fit - 0.5) >= 0.45 else None
    if named:
        return asked | ({"positive": named} if followed == named or np.isnan(fit) else {})
    if called_so and (top or not (followed and is_one_labels_probability(values, choice))):
        return {"confidence": column.name} if top or not followed else asked
    if followed and not top:
        return asked | {"positive": followed}
    if top and ours and not followed and not np.isnan(fit):
        return {"confidence": column.name}
    return asked if ours or followed else {}


def whose_logit(
    column: Column, labels: list[str], truth: Array | None, choice: Array | None
) -> str | Ask:
    known, positive = ~np.isnan(column.numbers), _usual_positive(labels)
    if choice is not None:
        answered = known & (choice != NONE)
        if abs((fit := auroc(column.numbers[answered], choice[answered] == 1)) - 0.5) >= 0.45:
            return labels[int(fit > 0.5)]
    elif truth is not None and positive:
        fit = auroc(column.numbers[known], truth[known] == labels.index(positive))
        if fit > 0.6:
            return positive
    return Ask(f"Which label does a high {column} speak for: {either(labels)}?")


def ask_confidence(columns: list[Column]) -> Ask:
    return Ask(f"Is {either(columns)} the chosen label's probability? If not, delete this line.")


def _label_in(column: Column, labels: list[str]) -> str | None:
    """As in `p_fraud`."""
    rest = [
        word for word in column.path[-1] if word not in OF_PROBABILITIES | {"class", "of", "label"}
    ]
    named = [each for each in labels if rest and re.findall(r"[^\W_]+", each.lower()) == rest]
    return named[0] if len(named) == 1 and not column.words & {"top", "max"} else None


def _usual_positive(labels: list[str]) -> str | None:
    others = [each for each in labels if label_key(each) not in NEGATIVE]
    usual = len(others) == 1 and label_key(others[0]) in POSITIVE
    return others[0] if usual else None
