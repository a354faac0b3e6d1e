"""Which rows belong together: models, splits, units and subjects."""

from collections.abc import Iterator

import numpy as np

from studylock.pipeline.drafting.columns import Ask, Column, either
from studylock.pipeline.scoring.sample import NONE, Array

MOST_PARTS = 50
FEWEST_SUBJECTS = 5
MODEL = {"model", "method", "system", "classifier", "algorithm"}
UNIT = {"unit", "id", "uid", "uuid", "guid", "idx", "index", "row", "rowid", "qid"}
SUBJECT = {"subject", "customer", "user", "participant", "patient", "speaker", "person", "subj"}
CLUSTER = {"group", "cluster", "session", "site", "family", "household", "author", "client", "pid"}
PART = {
    "split",
    "set",
    "subset",
    "partition",
    "phase",
    "stage",
    "train",
    "training",
    "test",
    "holdout",
}
PART |= {"seed", "run", "repeat", "rep", "repetition", "trial", "epoch", "checkpoint", "ckpt"}
PART |= {
    "dataset",
    "data",
    "corpus",
    "benchmark",
    "task",
    "source",
    "config",
    "variant",
    "experiment",
}
SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev", "holdout"}
# Rows come in blocks of these, and are meant to be scored together.
POOLED = {"fold", "resample", "batch", "shard", "chunk", "time", "timestamp", "date", "day"}
POOLED |= {"latency", "cost", "tokens"}
NAMING = {"id", "name", "no", "nr", "num", "number", "code"}


def find_models(columns: list[Column]) -> Column | None:
    named = (each for each in columns if each.words & MODEL and each.words <= MODEL | NAMING)
    return next((c for c in named if c.is_discrete and 1 < len(c.values) <= MOST_PARTS), None)


class Grouping:
    """Of one model's rows, by the columns that have no other job."""

    def __init__(self, columns: list[Column], rows: Array, answers: list[Column]) -> None:
        self._rows, self._answers = rows, answers
        self._columns = [each for each in columns if each.is_discrete]
        self._ids = [
            each
            for each in sorted(
                self._columns, key=lambda each: (not each.words & {"id", "unit"}, len(each.name))
            )
            if each.words & UNIT and not each.words & (SUBJECT | CLUSTER | PART - {"test", "data"})
        ]
        self.parts = list(self._parts())
        """The columns that cut the rows into parts which may not be meant to be pooled."""

    def unit(self) -> Column | Ask | None:
        unique = [each for each in self._ids if self._tell_apart(each, *self.parts)]
        if unique or not (
            repeated := [c for c in self._ids if c.words <= UNIT and not _counts_folds(c)]
        ):
            return next(iter(unique), None)
        return Ask(
            f"{repeated[0]} repeats or has gaps. If its rows are different units, make it the "
            "`subject` and delete this line. If not, name it here, and pick rows with `where`."
        )

    def subject(self, unit: Column | Ask | None) -> Column | Ask | None:
        free = [each for each in self._columns if each is not unit and each not in self.parts]
        named = [each for each in free if each.words & SUBJECT and each.words <= SUBJECT | NAMING]
        if len(named) == 1:
            return named[0]
        likely = named or [
            each
            for each in free
            if each.words & (CLUSTER | SUBJECT | {"id"})
            and not each.words & POOLED
            and (each.words & {"id"} or each.words <= CLUSTER | SUBJECT | NAMING)
            and FEWEST_SUBJECTS <= self._count(each) < self._rows.sum()
            and not (_counts_folds(each) or self._is_a_label(each) or isinstance(unit, Ask))
        ]
        question = f"Do rows with the same {either(likely)} depend on each other?"
        return Ask(f"{question} Name it, or delete this line.") if likely else None

    def _parts(self) -> Iterator[Column]:
        found: list[Column] = []
        for column in self._columns:
            count, plain = (
                self._count(column),
                column.words - NAMING - {"is", "random", "eval", "cv"},
            )
            if not 1 < count < self._rows.sum() or any(map(column.repeats, found)):
                continue
            named = column.values.keys() & SPLITS or (plain & PART and plain <= PART | {"type"})
            known = (
                column.words & (SUBJECT | CLUSTER)
                or column in self._ids
                or self._is_a_label(column)
            )
            if named or (count <= MOST_PARTS and not known and self._cuts(column, found)):
                found.append(column)
                yield column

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
        return bool(np.count_nonzero(np.diff(codes)) == count - 1)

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


def _counts_folds(column: Column) -> bool:
    return all(each.startswith(("fold", "resample", "validation")) for each in column.values)


def _is_their_agreement(column: Column, truth: Column, choice: Column) -> bool:
    right = choice.positions(truth.values) == truth.codes
    return len(np.unique(column.codes * 2 + right)) == len(np.unique(right))
