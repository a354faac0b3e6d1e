"""Which columns hold probabilities, and whose."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.special import softmax

from studylock.pipeline.drafts.columns import Ask, Column, either
from studylock.pipeline.drafts.names import (
    CONFIDENCE,
    LOGITS,
    NEGATIVE,
    POSITIVE,
    PROBABILITY,
    PROBABILITY_LIKE,
    TRUTH,
    words_in,
)
from studylock.pipeline.files.rows import Rows
from studylock.pipeline.models.log.misreading import is_one_labels_probability, is_ranked
from studylock.pipeline.stats.rankings import auroc
from studylock.pipeline.stats.sample import NONE, Array
from studylock.specs.datasets import label_key
from studylock.specs.models import Validity

PREFIX = re.compile(
    r"(.*?(?:prediction|probability|logits?|proba|probs?|score|pred|p)(?:[_. -]|(?=[0-9])))(.+)",
    re.IGNORECASE,
)
Terms = dict[str, str | Ask]


@dataclass
class Vectors:
    field: str
    names: list[str]
    """The labels, in the log's own order. A plain list has none."""
    matrix: Array
    columns: list[Column]
    ordered: bool = True
    """False where a mapping's keys come in another order from row to row."""
    role: str = "probabilities"
    """Or `logits`, and then the matrix is their softmax."""

    def checked(self) -> "Vectors | None":
        """None unless the numbers are probabilities or logits. Logits become their softmax."""
        if not _sum_to_one(self.matrix):
            signed = not self.names and (self.matrix < 0).any()  # as a Trainer's `predictions`
            if not (signed or LOGITS & words_in(self.field)):
                return None
            self.role, self.matrix = "logits", softmax(self.matrix, axis=1)
        return self if self.matrix.shape[1] > 1 else None

    @property
    def rounding_tolerance(self) -> float | None:
        """The tolerance that the sums need, if rounding explains why they miss 1."""
        known = self.matrix[~np.isnan(self.matrix).any(1)]
        error = abs(known.sum(1) - 1).max(initial=0)
        exact = (places for places in range(2, 7) if (known.round(places) == known).all())
        places = next(exact, None)
        bound = places and round(known.shape[1] * 0.5 * 10**-places, 9)
        if not bound and (known.astype(np.float16) == known).all():
            bound = 0.002
        return bound if bound and Validity().tolerance < error <= bound <= 0.1 else None


def find_vectors(rows: Rows, columns: list[Column], labels: list[str]) -> list[Vectors]:
    candidates = []
    for column in columns:
        words = {word for part in column.path[-2:] for word in part}
        nested = (column.mapping or column.list) and words & (PROBABILITY_LIKE | LOGITS)
        if nested and not column.is_keyed_by_ids and (vectors := _nested(rows, column, columns)):
            candidates.append(vectors)
    inner = {member for vectors in candidates for member in vectors.columns}
    groups: dict[str, dict[str, Column]] = defaultdict(dict)
    spellings = {label.lower() for label in labels}
    for column in columns:
        if column.numeric and column not in inner:
            for pattern, label in _patterns(column.name, spellings):
                groups[pattern][label] = column

    def rank(pattern: str) -> tuple[int, bool]:
        return -len(groups[pattern]), spellings.isdisjoint(map(str.lower, groups[pattern]))

    for pattern in sorted(groups, key=rank):
        group = groups[pattern]
        members = list(group.values())
        if len(group) < 2 or inner & set(members):
            continue
        matrix = np.column_stack([member.numbers for member in members])
        # Columns of just 0 and 1 under an unknown name may be the truth, spread out.
        named = PREFIX.fullmatch(pattern) and "true" not in pattern.lower()
        vectors = Vectors(pattern, list(group), matrix, members).checked()
        if vectors and (named or any(member.fractional for member in members)):
            candidates.append(vectors)
            inner |= set(members)
    probs = [vectors for vectors in candidates if vectors.role == "probabilities"]
    logits = [vectors for vectors in candidates if vectors.role == "logits"]
    if len(probs) == len(logits) == 1 and is_rounded_softmax(probs[0].matrix, logits[0].matrix):
        return logits
    return probs or logits


def is_rounded_softmax(logged: Array, exact: Array) -> bool:
    """Whether probabilities only repeat the logits beside them, and have lost order at 0 or 1."""
    alike = logged.shape == exact.shape and np.allclose(logged, exact, 0, 0.01, equal_nan=True)
    return bool(alike and np.isin(logged, (0, 1)).sum() > 1)


def _patterns(name: str, labels: set[str]) -> set[tuple[str, str]]:
    """The ways in which a column's name may be a pattern with a label in it."""
    parts = PREFIX.fullmatch(name)
    prefixed = {(parts[1] + "{label}", parts[2])} if parts else set()
    gaps = (edge for gap in re.finditer(r"[\W_]", name) for edge in gap.span())
    edges = sorted({0, len(name), *gaps})
    return prefixed | {
        (name[:start] + "{label}" + name[end:], name[start:end])
        for start in edges[:6]
        for end in edges[-3:]
        if name[start:end].lower() in labels
    }


def _nested(rows: Rows, column: Column, columns: list[Column]) -> Vectors | None:
    json = column.field.json
    if column.list:
        from studylock.warehouse.lists import as_matrix  # Arrow's functions load slowly

        lists = rows.arrays(f"TRY_CAST({json} AS DOUBLE[])")[0].cast(pa.list_(pa.float64()))
        [(size,)] = rows.all(f"mode(json_array_length({json}))")
        vectors = Vectors(column.name, [], as_matrix(lists, max(size or 0, 1)), [column]).checked()
    else:
        members = {other.field: other for other in columns}
        orders = rows.all(
            f"json_keys({json}) AS keys",
            "WHERE len(keys) > 0 GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 2",
        )
        ordered = len(orders) == 1
        names = orders[0][0] if ordered else [name for name, _ in rows.members(column.field)]
        fields = map(column.field.member, names)
        inner = [members.get(field) or Column(rows, field) for field in fields]
        if not inner or not all(member.numeric for member in inner):
            return None
        matrix = np.column_stack([member.numbers for member in inner])
        vectors = Vectors(column.name, names, matrix, [column, *inner], ordered).checked()
    return None if vectors and column.list and is_ranked(vectors.matrix) else vectors


def _sum_to_one(matrix: Array) -> bool:
    """Roughly and mostly: the audit judges each vector. Logits and margins are far off."""
    known = matrix[~np.isnan(matrix).all(1)]
    fit = (abs(np.nansum(known, 1) - 1) <= 0.2) & ~(known < 0).any(1)
    return bool(2 * fit.sum() >= len(known) > 0)


def probability_columns(columns: list[Column]) -> list[Column]:
    """The columns that may hold one label's probability, or the chosen label's."""
    # The true label's probability is known only with the truth.
    about_truth = TRUTH - {"true"} | {"correct", "value"}
    named = [column for column in columns if column.words & (PROBABILITY_LIKE - {"model"})]
    named = [column for column in named if not column.words & about_truth]
    return [column for column in named if column.fractional and column.is_proportion]


def read_probability(
    column: Column, labels: list[str], truth: Array | None, choice: Array | None
) -> Terms:
    """The field and `positive` that the rows support, unless it is about something else."""
    named = _label_in(column, labels)
    could_be_top = np.nanmin(column.numbers) >= 1 / len(labels) - 0.005
    called_confidence = bool(column.words & CONFIDENCE)
    generic = column.words <= PROBABILITY_LIKE | {"predicted", "label", "class"}
    is_probability = generic or called_confidence or column.words & PROBABILITY
    if len(labels) != 2:
        if choice is None or named or not is_probability:
            return {}
        sure = could_be_top or called_confidence
        return {"confidence": column.name if sure else ask_confidence([column])}

    question = f"Whose probability is {column}: {either(labels)}?"
    instead = " If the chosen label's, delete this line and write `confidence` for `probability`."
    if could_be_top:
        question += instead
    asked: Terms = {"probability": column.name, "positive": Ask(question)}
    if choice is None:
        if not (named or could_be_top or called_confidence):
            named = _usual_positive(column, labels, truth)
        return asked | {"positive": named} if named else asked

    values, choice = _answered(column, choice)
    auc = auroc(values, choice == 1)
    followed = _label_followed(auc, labels)
    if named:
        return asked | ({"positive": named} if followed == named or np.isnan(auc) else {})
    if called_confidence and (could_be_top or not followed):
        return {"confidence": column.name}
    if called_confidence and not is_one_labels_probability(values, choice):
        return asked
    if followed and not could_be_top:
        return asked | {"positive": followed}
    if could_be_top and is_probability and not followed and not np.isnan(auc):
        return {"confidence": column.name}
    return asked if is_probability or followed else {}


def positive_of_logit(
    column: Column, labels: list[str], truth: Array | None, choice: Array | None
) -> str | Ask:
    if choice is None:
        positive = _usual_positive(column, labels, truth)
    else:
        values, choice = _answered(column, choice)
        positive = _label_followed(auroc(values, choice == 1), labels)
    return positive or Ask(f"Which label does a high {column} speak for: {either(labels)}?")


def _answered(column: Column, choice: Array) -> tuple[Array, Array]:
    """The number and the choice of each row that has both."""
    both = ~np.isnan(column.numbers) & (choice != NONE)
    return column.numbers[both], choice[both]


def _label_followed(auc: float, labels: list[str]) -> str | None:
    """Of two labels, the one that is chosen when the number is high, if that is clear."""
    if abs(auc - 0.5) >= 0.45:
        return labels[1] if auc > 0.5 else labels[0]
    return None


def ask_confidence(columns: list[Column]) -> Ask:
    return Ask(f"Is {either(columns)} the chosen label's probability? If not, delete this line.")


def _label_in(column: Column, labels: list[str]) -> str | None:
    """The label that a column's name includes, as `p_fraud` does."""
    filler = PROBABILITY_LIKE | {"class", "of", "label"}
    rest = [word for word in column.path[-1] if word not in filler]
    named = [label for label in labels if rest and re.findall(r"[^\W_]+", label.lower()) == rest]
    return named[0] if len(named) == 1 and not column.words & {"top", "max"} else None


def _usual_positive(column: Column, labels: list[str], truth: Array | None) -> str | None:
    """A label such as `1` or `yes`, if it tends to be the truth where the number is high."""
    others = [label for label in labels if label_key(label) not in NEGATIVE]
    if truth is None or len(others) != 1 or label_key(others[0]) not in POSITIVE:
        return None
    known = ~np.isnan(column.numbers)
    auc = auroc(column.numbers[known], truth[known] == labels.index(others[0]))
    return others[0] if auc > 0.6 else None
