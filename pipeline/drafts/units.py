"""Which rows belong together: models, splits, units and subjects."""

import re

import numpy as np

from studylock.pipeline.drafts.columns import Ask, Column, either, one_of
from studylock.pipeline.drafts.names import (
    CHOICE,
    CLUSTER,
    DATASET,
    FILE,
    FITTED,
    FOLD,
    HELD_OUT,
    MODEL,
    NAMING,
    PART,
    POOLED,
    RUN,
    SLICE,
    SPLITS,
    SUBJECT,
    UNIT,
    words_in,
)
from studylock.pipeline.drafts.strays import has_labels_of_its_own
from studylock.pipeline.stats.sample import NONE, Array
from studylock.specs import limits

MOST_PARTS = 50
FEWEST_SUBJECTS = 5


def find_models(columns: list[Column]) -> Column | None:
    for column in columns:
        named = _is_named(column, MODEL)
        if named and column.is_discrete and 1 < len(column.values) <= MOST_PARTS:
            return column
    return None


class Grouping:
    """How one model's rows group, judged by the columns that have no other role."""

    def __init__(
        self, columns: list[Column], rows: Array, answers: list[Column], measured: list[Column]
    ) -> None:
        """`rows` masks the model's rows. `measured` are the fractional columns, of any role."""
        self._rows, self._answers, self._measured = rows, answers, measured
        self._columns = [column for column in columns if column.is_discrete or column.is_a_setting]
        self._weights = [
            column for column in columns if column.numeric and "weight" in column.words
        ]
        self._columns = [column for column in self._columns if column not in self._weights]
        not_units = SUBJECT | CLUSTER | (PART - {"test", "data"})
        ids = [column for column in self._columns if column.words & UNIT]
        ids = [column for column in ids if not column.words & FOLD] or [
            column
            for column in self._columns
            if column.name.endswith("id") and not column.numeric and self._is_a_key(column)
        ]
        self._ids = [column for column in ids if not column.words & not_units]
        if not (self._ids or answers):  # with no truths, only an id pairs the rows of two logs
            self._ids = [column for column in ids if not column.words & (SUBJECT | RUN)]
        self._ids.sort(key=lambda column: (not column.words & {"id", "unit"}, len(column.name)))
        self._folds = [column for column in self._columns if self._is_a_fold(column)]
        self.parts = self._find_parts()
        """The columns that cut the rows into parts which may not be meant to be pooled."""

    def questions(self) -> dict[str, Ask]:
        """Questions about which rows to keep, by column."""
        if self.parts:
            ask = "Which rows are to be scored: {}? A list pools them."
            return {
                part.name: Ask(ask.format(either(part.values.values())), self._datasets_of(part))
                for part in self.parts
            }
        ask = "It names both training and held-out rows. Save the rows to score in a log of their "
        ask += "own, or delete this line to pool them."
        mixed = next(filter(_mixes_splits, self._columns), None)
        return {mixed.name: Ask(ask)} if mixed else {}

    def _datasets_of(self, part: Column) -> tuple[str, ...]:
        """Its values, if each stands for a dataset."""
        is_named = part.values.keys() <= SPLITS or _is_named(part, DATASET)
        are_apart = is_named or (self._answers and has_labels_of_its_own(part, *self._answers))
        is_whole = len(part.values) <= MOST_PARTS and NONE not in part.codes
        return tuple(part.values.values()) if are_apart and is_whole else ()

    def unit(self) -> Column | Ask | None:
        unique = [column for column in self._ids if self._is_a_key(column, *self.parts)]
        files = [column for column in self._columns if _is_named(column, FILE)]
        not_ids = [column for column in self._columns if column not in self._ids]
        # An id may only number the rows, after some were repeated.
        for column in files if unique else not_ids:
            if repeats := self._repeated_ids(column):
                return Ask(
                    f"{repeats:,} rows repeat the {column} of an earlier one, and would count "
                    f"twice. If they are copies, write {column} here, and add `copies: left_out`. "
                    "If they are different units, delete this line.",
                    along=(("copies", "left_out"),),
                )
        unique = unique or [column for column in files if self._is_a_key(column, *self.parts)]
        if unique:
            return unique[0]
        if copied := self._copied_rows():
            return Ask(
                f"{copied:,} rows repeat earlier ones to the last digit and in their order, and "
                "would count twice. Delete them if they are copies. Then delete this line."
            )
        if self._answers and not self.parts and (runs := _cycles(self._codes(self._answers[0]))):
            return Ask(
                f"The same truths come {runs} times over, as if runs were joined. Save one run "
                "alone. If they are different units, delete this line."
            )
        repeated = [unit for unit in self._ids if unit.words <= UNIT or not self._answers]
        repeated = [unit for unit in repeated if not _names_folds(unit)]
        if not repeated:
            return None
        if self.samples_of(repeated[0]):
            return repeated[0]
        return Ask(
            f"{repeated[0]} repeats or has gaps. If its rows are different units, delete this "
            "line, and make it the `subject` unless it only counts the rows of each fold. If not, "
            "name it here, and pick rows with `where`."
        )

    def samples_of(self, unit: Column | Ask | None) -> int:
        """How many grades each unit has, if all have several, and no column numbers them."""
        if self._answers or self.parts or not isinstance(unit, Column):
            return 0
        units, sizes = np.unique(self._codes(unit), return_counts=True)
        is_even = len(units) > 1 and NONE not in units and 1 < sizes.min() == sizes.max()
        return int(sizes[0]) if is_even and sizes[0] <= limits.RUNS else 0

    def subject(self, unit: Column | Ask | None) -> Column | Ask | None:
        free = [
            column for column in self._columns if column not in (unit, *self.parts, *self._folds)
        ]
        named = [column for column in free if _is_named(column, SUBJECT) and not column.is_prose]
        if len(named) == 1:
            return named[0]
        likely = named or [
            column
            for column in free
            if FEWEST_SUBJECTS <= self._count(column) < self._rows.sum()
            and not column.words & POOLED
            and self._may_be_a_cluster(column)
            and not (_names_folds(column) or self._is_a_label(column) or isinstance(unit, Ask))
        ]
        question = f"Do rows with the same {either(likely)} depend on each other?"
        return Ask(f"{question} Name it, or delete this line.") if likely else None

    def run(self, unit: Column | Ask | None) -> Column | None:
        """A part that is named like a repetition, and has the same units under each value."""
        if len(self.parts) != 1 or isinstance(unit, Ask) or not (self._answers or unit):
            return None
        [part] = self.parts
        codes, named = self._codes(part), part.words - NAMING - {"random", "idx", "index"}
        sizes = np.unique(codes, return_counts=True)[1]
        if (
            not named
            or not named <= RUN | {"sample", "attempt"}
            or NONE in codes
            or sizes.min() < sizes.max()
        ):
            return None
        truths = [self._codes(truth) for truth in self._answers[:1]]
        units = [self._codes(unit)] if unit else []
        order = np.lexsort([*units, codes])
        by_run = (values[order].reshape(len(sizes), -1) for values in (*truths, *units))
        return part if all((runs == runs[0]).all() for runs in by_run) else None

    def fold(self, run: Column | None) -> Column | None:
        """A column that deals the units out, in each run, to the same folds."""
        if len(self._folds) != 1:
            return None
        [fold] = self._folds
        if run and len(fold.pairs(run)) < len(fold.values) * len(run.values):
            return None
        return fold

    def weight(self) -> Column | Ask | None:
        """A bare `weight` may be a body's, so it is left unused."""
        named = [column for column in self._weights if column.words == {"sample", "weight"}]
        return one_of(named, "sample weight") if named else None

    def attributes(self, *taken: Column | Ask | None) -> list[Column]:
        """The columns with a few values, and a name that is usual for a slice."""
        return [
            column
            for column in self._columns
            if column.words & SLICE
            and column.words <= SLICE | NAMING | SUBJECT
            and column not in (*taken, *self.parts)
            and 1 < self._count(column) <= min(MOST_PARTS, self._rows.sum() / 2)
            and not self._is_a_label(column)
        ]

    def _is_a_fold(self, column: Column) -> bool:
        """By its name or its values, unless the same units come again under each value."""
        words = column.words - NAMING - {"k", "idx", "index", "outer", "test"}
        if not ((words and words <= FOLD) or _names_folds(column)) or column.fractional:
            return False
        codes = self._codes(column)
        if NONE in codes or column.values.keys() & {"-1", *SPLITS}:
            return False
        if not 1 < self._count(column) <= min(limits.FOLDS, len(codes) - 1):
            return False
        runs = [other for other in self._columns if _is_named(other, RUN)]
        for unit in self._ids:
            rows = np.column_stack([self._codes(key) for key in (unit, *runs, *self._answers[:1])])
            under_each = len(np.unique(np.column_stack([rows, codes]), axis=0))
            if unit is not column and under_each == len(np.unique(rows, axis=0)) * self._count(
                column
            ):
                return False
        return True

    def _copied_rows(self) -> int:
        """How many rows repeat earlier ones in order, as after a resumed job or a padded batch."""
        if not (self._measured and self._answers):
            return 0
        cells = [column.numbers for column in self._measured]
        cells += [column.codes for column in (*self._answers, *self.parts)]
        rows = np.nan_to_num(np.column_stack(cells)[self._rows])
        _, firsts, which = np.unique(rows, axis=0, return_index=True, return_inverse=True)
        first = firsts[which]
        follows = (np.diff(first) == 1) & (first < np.arange(len(rows)))[1:]
        in_order = (follows[1:] & follows[:-1]).any()
        return len(rows) - len(firsts) if in_order and 2 * len(firsts) >= len(rows) else 0

    def _repeated_ids(self, column: Column) -> int:
        """How many values repeat, if the column is so nearly unique that it seems an id."""
        if (column.numeric and not column.words & FILE) or not self._answers:
            return 0
        codes = np.column_stack([self._codes(key) for key in (column, *self.parts)])
        named = codes[:, 0] != NONE
        distinct, truths = len(np.unique(codes[named], axis=0)), self._codes(self._answers[0])
        labelled = len(np.unique(np.column_stack([codes, truths])[named], axis=0))
        least = 0.5 if column.words & FILE else 0.7
        is_a_name = distinct > least * len(codes) and (column.words & FILE or labelled == distinct)
        taken = column.words & (SUBJECT | CLUSTER | POOLED) or self._is_a_label(column)
        return int(named.sum() - distinct) if is_a_name and not taken else 0

    def _may_be_a_cluster(self, column: Column) -> bool:
        """By its name, or since it repeats, and its rows come together or share their truth."""
        named = column.words - NAMING and column.words <= CLUSTER | SUBJECT | NAMING
        if named or "id" in column.words:
            return not column.is_prose
        repeats = self._rows.sum() - self._count(column)
        if repeats < max(20, self._count(column)):
            return False
        if self._comes_in_blocks(column):
            return True
        if self._answers and not self._answers[0].fractional:
            return self._answers[0].follows_from(column)
        # No label can be shared, and its rows may only mostly come together.
        return bool(5 * np.count_nonzero(np.diff(self._codes(column))) < repeats)

    def _find_parts(self) -> list[Column]:
        parts: list[Column] = []
        for column in self._columns:
            count = self._count(column)
            if not 1 < count < self._rows.sum() or any(map(column.repeats, parts)):
                continue
            if column in self._folds:
                continue
            words = column.words - NAMING - {"is", "random", "eval", "cv"}
            named = (self._answers or column not in self._ids) and (
                column.values.keys() & (FITTED | HELD_OUT)
                or (words & PART and words <= PART | {"type"})
                or (count == 2 and words & FITTED)
                or ("fold" in words and "-1" in column.values)
            )
            has_role = (
                column.words & (SUBJECT | CLUSTER)
                or (column.words <= SLICE and not self._repeats_units(column))
                or column in self._ids
                or self._is_a_label(column)
            )
            if named or (count <= MOST_PARTS and not has_role and self._is_a_part(column, parts)):
                parts.append(column)
        return parts

    def _is_a_part(self, column: Column, others: list[Column]) -> bool:
        """By its rows alone, given the `others` that are parts already."""
        if any(map(column.follows_from, others)):
            return False
        if self._joins_logs(column, others):
            return True
        if not self._answers or column.words & (POOLED | CHOICE):
            return False
        return has_labels_of_its_own(column, *self._answers)

    def _joins_logs(self, column: Column, others: list[Column]) -> bool:
        """The same units come again under each of its values, or files were joined end to end."""
        codes = self._codes(column)
        sizes = np.unique(codes, return_counts=True)[1]
        if sizes.min() < 2:
            return False
        count, is_even = len(sizes), sizes.min() == sizes.max()
        if is_even:
            order = np.argsort(codes, kind="stable")
            for other in self._ids:
                rounds = np.sort(self._codes(other)[order].reshape(count, -1))
                if (rounds == rounds[0]).all() and not self._is_a_key(other, *others):
                    return True
        if column.words & POOLED or _names_folds(column):
            return False
        if is_even and sizes[0] >= 10 and self._answers:
            truths = self._codes(self._answers[0])[order].reshape(count, -1)
            if (truths == truths[0]).all():
                return True
        return self._comes_in_blocks(column) and (count < FEWEST_SUBJECTS or sizes.min() >= 20)

    def _repeats_units(self, column: Column) -> bool:
        return any(self._is_a_key(unit, column) and not self._is_a_key(unit) for unit in self._ids)

    def _comes_in_blocks(self, column: Column) -> bool:
        return bool(np.count_nonzero(np.diff(self._codes(column))) < self._count(column))

    def _codes(self, column: Column) -> Array:
        return np.asarray(column.codes[self._rows])

    def _count(self, column: Column) -> int:
        return len(np.unique(self._codes(column)))

    def _is_a_label(self, column: Column) -> bool:
        return any(column.repeats(answer) for answer in self._answers) or (
            len(self._answers) == 2 and _is_their_agreement(column, *self._answers)
        )

    def _is_a_key(self, column: Column, *others: Column) -> bool:
        codes = np.column_stack([self._codes(key) for key in (column, *others)])
        distinct = len(np.unique(codes, axis=0)) if others else self._count(column)
        return distinct == len(codes) and NONE not in codes[:, 0]


def is_ordered(truths: Array) -> bool:
    """Whether they are sorted by label, or go round the labels, as those of other units could."""
    labels = len(np.unique(truths))
    return bool(
        np.count_nonzero(np.diff(truths)) < labels or (truths[labels:] == truths[:-labels]).all()
    )


def _is_named(column: Column, words: set[str]) -> bool:
    """Whether its name is one of the words, perhaps with `id`, `name` or the like."""
    return bool(column.words & words) and column.words <= words | NAMING


def _mixes_splits(column: Column) -> bool:
    """Whether its values name training and held-out rows, like `train/1.png` and `test_7`."""
    if not re.search("|".join(FITTED), " ".join(column.values)):
        return False
    values = [words_in(value) for value in column.values]
    fitted, held_out = (sum(bool(words & kind) for words in values) for kind in (FITTED, HELD_OUT))
    return bool(fitted and held_out) and fitted + held_out >= 0.9 * len(values)


def _cycles(truths: Array) -> int:
    """How often one sequence is repeated, if it is too long for that to be chance or a pattern."""
    for count in range(len(truths) // 2, 1, -1):
        length, rest = divmod(len(truths), count)
        if not rest and (truths.reshape(count, -1) == truths[:length]).all():
            return count if length >= max(20, 2 * len(np.unique(truths))) else 0
    return 0


def _names_folds(column: Column) -> bool:
    return all(value.startswith(("fold", "resample", "validation")) for value in column.values)


def _is_their_agreement(column: Column, truth: Column, choice: Column) -> bool:
    right = choice.positions(truth.values) == truth.codes
    return len(np.unique(column.codes * 2 + right)) == len(np.unique(right))
