"""The part of the folds gate that makes sure that `training_subjects` could be found in a log."""

import re

from studylock.checks.context import Context
from studylock.checks.drill.alterations import Alterations
from studylock.checks.drill.planted_logs import with_log
from studylock.checks.findings import Rule
from studylock.checks.inspection import Inspection
from studylock.specs.protocol import Condition
from studylock.warehouse.quoting import rows_of

SPELT_ALIKE = Rule(
    "training_ids",
    "Each of the `training_subjects` must be one id, spelt as the log spells its own.",
    "List them as in [1, 2, 7], or write a range as 1..3. Then amend.",
)
SEPARATOR = re.compile(r"[,;|]|\.\.|(?<=\d)(?:[-–:/]| +)(?=\D{0,8}\d)|\b(?:to|and)\b")


def inspect(
    context: Context, inspection: Inspection, condition: Condition, subjects: list[str]
) -> None:
    """An id that is spelt unlike the log's could never be found in it."""
    query = f"SELECT DISTINCT coalesce(subject, unit) FROM {rows_of(condition)}"
    tested = [subject for (subject,) in context.warehouse.db.execute(query).fetchall() if subject]
    log_marks = {mark for subject in tested for mark in SEPARATOR.findall(subject)}
    several = [subject for subject in subjects if {*SEPARATOR.findall(subject)} - log_marks]
    found = f"{len(several):,} written like a range or a list"
    place = context.workspace.document.place("models", condition.model, "training_subjects")
    inspection.require(SPELT_ALIKE, str(condition), "single ids", not several, found, place=place)
    trained_bare, trained_prefixed = _bare_and_prefixed(subjects)
    tested_bare, tested_prefixed = _bare_and_prefixed(tested)
    alike = set()
    if not (trained_bare and tested_bare):
        alike = (trained_bare & tested_prefixed) | (trained_prefixed & tested_bare)
    found = f"{len(alike):,} whose number is in the log under another spelling"
    inspection.require(SPELT_ALIKE, str(condition), "one spelling", not alike, found, place=place)


def _bare_and_prefixed(ids: list[str]) -> tuple[set[int], set[int]]:
    """The numbers of ids like 7, and of ids like S7."""
    parts = [match.groups() for id_ in ids if (match := re.fullmatch(r"(\D*)([0-9]{1,9})", id_))]
    bare = {int(number) for prefix, number in parts if not prefix}
    return bare, {int(number) for prefix, number in parts if prefix}


FAULTS = Alterations()


FAULTS.call(
    "`training_subjects` written as 0-2, which hides that the log has them",
    with_log,
    {"subject": "three"},
    training_subjects="0-2",
)
