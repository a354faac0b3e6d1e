"""Which rows belong together: models, splits, units and subjects."""

import re
from collections.abc import Iterator

import numpy as np

from studylock.pipeline.drafts.columns import Ask, Column, either
from studylock.pipeline.drafts.names import (
    CHOICE,
    CLUSTER,
    FILE,
    FITTED,
    HELD_OUT,
    MODEL,
    NAMING,
    PART,
    POOLED,
    RUN,
    SLICE,
    SUBJECT,
    UNIT,
)
from studylock.pipeline.drafts.tasks import has_labels_of_its_own
from studylock.pipeline.stats.sample import NONE, Array

MOST_PARTS = 50
FEWEST_SUBJECTS = 5


def find_models(columns: list[Column]) -> Column | None:
    named = (each for each in columns if each.words & MODEL and each.words <= MODEL | NAMING)
    return next((c for c in named if c.is_discrete and 1 < len(c.values) <= MOST_PARTS), None)


class Grouping:
    """Of one model's rows, by the columns that have no other job."""

    def __init__(
        self, columns: list[Column], rows: Array, answers: list[Column], measured: list[Column]
    ) -> None:
        """`measured` are those with fractions, whatever their job."""
        self._rows, self._answers, self._measured = rows, answers, measured
        self._columns = [each for each in columns if each.is_discrete or each.is_a_setting]
        self._ids = [
            each
            for each in sorted(
                self._columns, key=lambda each: (not each.words & {"id", "unit"}, len(each.name))
            )
            if each.words & UNIT and not each.words & (SUBJECT | CLUSTER | PART - {"test", "data"})
        ]
        self.parts = list(self._parts())
        """The columns that cut the rows into parts which may not be meant to be pooled."""

    def questions(self) -> dict[str, Ask]:
        """About the rows to keep."""
        asked = {
            each.name: Ask(
                f"Which rows are to be scored: {either(each.values.values())}? A list pools them."
            )
            for each in self.parts
        }
        mixed = [each for each in self._columns if each not in self.parts and _names_splits(each)]
        ask = "It names both training and held-out rows. Save the rows to score in a log of their "
        ask += "own, or delete this line to pool them."
        return asked | {each.name: Ask(ask) for each in mixed[: not asked]}

    def unit(self) -> Column | Ask | None:
        unique = [each for each in self._ids if self._tell_apart(each, *self.parts)]
        files = [c for c in self._columns if c.words & FILE and c.words <= FILE | NAMING]
        # An id may only number the rows, after some were repeated.
        others = files if unique else [c for c in self._columns if c not in self._ids]
        for column in others:
            if repeats := self._copies(column):
                return Ask(
                    f"{repeats:,} rows repeat the {column} of an earlier one, and would count "
                    f"twice. If they are copies, delete them, and write {column} here. If they "
                    "are different units, delete this line."
                )
        unique = unique or [c for c in files if self._tell_apart(c, *self.parts)]
        if not unique and (copied := self._copied_rows()):
            return Ask(
                f"{copied:,} rows repeat earlier ones to the last digit and in their order, and "
                "would count twice. Delete them if they are copies. Then delete this line."
            )
        if (
            not unique
            and not self.parts
            and self._answers
            and (runs := _rounds(self._answers[0].codes[self._rows]))
        ):
            return Ask(
                f"The same truths come {runs} times over, as if runs were joined. Save one run "
                "alone. If they are different units, delete this line."
            )
        if unique or not (
            repeated := [c for c in self._ids if c.words <= UNIT and not _counts_folds(c)]
        ):
            return next(iter(unique), None)
        return Ask(
            f"{repeated[0]} repeats or has gaps. If its rows are different units, delete this "
            "line, and make it the `subject` unless it only counts the rows of each fold. If not, "
            "name it here, and pick rows with `where`."
        )

    def subject(self, unit: Column | Ask | None) -> Column | Ask | None:
        free = [each for each in self._columns if each is not unit and each not in self.parts]
        named = [each for each in free if each.words & SUBJECT and each.words <= SUBJECT | NAMING]
        named = [each for each in named if not each.is_prose]
        if len(named) == 1:
            return named[0]
        likely = named or [
            each
            for each in free
            if FEWEST_SUBJECTS <= self._count(each) < self._rows.sum()
            and not each.words & POOLED
            and self._may_be_a_cluster(each)
            and not (_counts_folds(each) or self._is_a_label(each) or isinstance(unit, Ask))
        ]
        question = f"Do rows with the same {either(likely)} depend on each other?"
        return Ask(f"{question} Name it, or delete this line.") if likely else None

    def run(self, unit: Column | Ask | None) -> Column | None:
        """A part that is named like a repetition, and has the same units under each value."""
        if len(self.parts) != 1 or isinstance(unit, Ask) or not self._answers:
            return None
        [part] = self.parts
        codes, named = part.codes[self._rows], part.words - NAMING - {"random"}
        sizes = np.unique(codes, return_counts=True)[1]
        if not named or not named <= RUN or NONE in codes or sizes.min() < sizes.max():
            return None
        own = [each.codes[self._rows] for each in (self._answers[0], *filter(None, [unit]))]
        order = np.lexsort([*own[1:], codes])
        rounds = (each[order].reshape(len(sizes), -1) for each in own)
        return part if all((each == each[0]).all() for each in rounds) else None

    def attributes(self, *taken: Column | Ask | None) -> list[Column]:
        """Those with a few values, and a name that is usual for a slice."""
        return [
            each
            for each in self._columns
            if each.words & SLICE
            and each.words <= SLICE | NAMING | SUBJECT
            and each not in (*taken, *self.parts)
            and 1 < self._count(each) <= min(MOST_PARTS, self._rows.sum() / 2)
            and not self._is_a_label(each)
        ]

    def _copied_rows(self) -> int:
        """As after a job that was resumed, or a last batch that was padded."""
        if not (self._measured and self._answers):
            return 0
        cells = [c.numbers for c in self._measured] + [
            c.codes for c in (*self._answers, *self.parts)
        ]
        rows = np.nan_to_num(np.column_stack(cells)[self._rows])
        _, firsts, which = np.unique(rows, axis=0, return_index=True, return_inverse=True)
        first = firsts[which]
        follows = (np.diff(first) == 1) & (first < np.arange(len(rows)))[1:]
        in_order = (follows[1:] & follows[:-1]).any()
        return len(rows) - len(firsts) if in_order and 2 * len(firsts) >= len(rows) else 0

    def _copies(self, column: Column) -> int:
        """Its repeats, if it is so nearly unique that it seems to name the units."""
        if (column.numeric and not column.words & FILE) or not self._answers:
            return 0
        codes = np.column_stack([c.codes[self._rows] for c in (column, *self.parts)])
        named = codes[:, 0] != NONE
        distinct, truths = len(np.unique(codes[named], axis=0)), self._answers[0].codes[self._rows]
        labelled = len(np.unique(np.column_stack([codes, truths])[named], axis=0))
        least = 0.5 if column.words & FILE else 0.7
        is_a_name = distinct > least * len(codes) and (column.words & FILE or labelled == distinct)
        taken = column.words & (SUBJECT | CLUSTER | POOLED) or self._is_a_label(column)
        return int(named.sum() - distinct) if is_a_name and not taken else 0

    def _may_be_a_cluster(self, column: Column) -> bool:
        """By its name, or since it repeats, and its rows come together or share their truth."""
        if "id" in column.words or (
            column.words - NAMING and column.words <= CLUSTER | SUBJECT | NAMING
        ):
            return not column.is_prose
        repeats = self._rows.sum() - self._count(column)
        if repeats < max(20, self._count(column)):
            return False
        return self._comes_in_blocks(column) or any(
            a.follows_from(column) for a in self._answers[:1]
        )

    def _parts(self) -> Iterator[Column]:
        found: list[Column] = []
        for column in self._columns:
            count, plain = (
                self._count(column),
                column.words - NAMING - {"is", "random", "eval", "cv"},
            )
            if not 1 < count < self._rows.sum() or any(map(column.repeats, found)):
                continue
            named = column.values.keys() & (FITTED | HELD_OUT) or (
                plain & PART and plain <= PART | {"type"}
            )
            named = (
                named
                or (count == 2 and plain & FITTED)
                or ("fold" in plain and "-1" in column.values)
            )
            known = (
                column.words & (SUBJECT | CLUSTER)
                or (column.words <= SLICE and not self._repeats_units(column))
                or column in self._ids
                or self._is_a_label(column)
            )
            if named or (count <= MOST_PARTS and not known and self._splits(column, found)):
                found.append(column)
                yield column

    def _splits(self, column: Column, others: list[Column]) -> bool:
        if self._cuts(column, others):
            return True
        truth, choice = [*self._answers, None, None][:2]
        if not truth or column.words & (POOLED | CHOICE) or any(map(column.follows_from, others)):
            return False
        return has_labels_of_its_own(column, truth, choice)

    def _cuts(self, column: Column, others: list[Column]) -> bool:
        """The same units come again under each of its values, or files were joined end to end."""
        codes, count = column.codes[self._rows], self._count(column)
        sizes = np.unique(codes, return_counts=True)[1]
        if sizes.min() < 2 or any(map(column.follows_from, others)):
            return False
        if (sizes == sizes[0]).all():
            order = np.argsort(codes, kind="stable")
            for other in self._ids:
                rounds = np.sort(other.codes[self._rows][order].reshape(count, -1))
                if (rounds == rounds[0]).all() and not self._tell_apart(other, *others):
                    return True
        if column.words & POOLED or _counts_folds(column):
            return False
        if (sizes == sizes[0]).all() and sizes[0] >= 10 and self._answers:
            truths = self._answers[0].codes[self._rows][order].reshape(count, -1)
            if (truths == truths[0]).all():
                return True
        return self._comes_in_blocks(column) and (count < FEWEST_SUBJECTS or sizes.min() >= 20)

    def _repeats_units(self, column: Column) -> bool:
        return any(self._tell_apart(c, column) and not self._tell_apart(c) for c in self._ids)

    def _comes_in_blocks(self, column: Column) -> bool:
        return bool(np.count_nonzero(np.diff(column.codes[self._rows])) < self._count(column))

    def _count(self, column: Column) -> int:
        return len(np.unique(column.codes[self._rows]))

    def _is_a_label(self, column: Column) -> bool:
        return any(column.repeats(each) for each in self._answers) or (
            len(self._answers) == 2 and _is_their_agreement(column, *self._answers)
        )

    def _tell_apart(self, column: Column, *others: Column) -> bool:
        codes = np.column_stack([each.codes[self._rows] for each in (column, *others)])
        distinct = len(np.unique(codes, axis=0)) if others else self._count(column)
        return distinct == len(codes) and NONE not in codes[:, 0]


def is_ordered(truths: Array) -> bool:
    """Whether they are sorted by label, or go round the labels, as those of other units could."""
    labels = len(np.unique(truths))
    return bool(
        np.count_nonzero(np.diff(truths)) < labels or (truths[labels:] == truths[:-labels]).all()
    )


def _names_splits(column: Column) -> bool:
    """As paths and ids do: `train/1.png`, `test_7`."""
    words = [set(re.findall("[a-z]+", each)) for each in column.values]
    fitted, held_out = (sum(bool(each & kind) for each in words) for kind in (FITTED, HELD_OUT))
    return bool(fitted and held_out) and fitted + held_out >= 0.9 * len(words)


def _rounds(truths: Array) -> int:
    """How often one sequence is repeated, if it is too long for that to be chance or a pattern."""
    counts = (n for n in range(len(truths) // 2, 1, -1) if len(truths) % n == 0)
    most = next(
        (n for n in counts if (truths.reshape(n, -1) == truths[: len(truths) // n]).all()), 0
    )
    return most if most and len(truths) // most >= max(20, 2 * len(np.unique(truths))) else 0


def _counts_folds(column: Column) -> bool:
    return all(each.startswith(("fold", "resample", "validation")) for each in column.values)


def _is_their_agreement(column: Column, truth: Column, choice: Column) -> bool:
    right = choice.positions(truth.values) == truth.codes
    return len(np.unique(column.codes * 2 + right)) == len(np.unique(right))
