"""What may leave a study. Reports and findings number its ids, and never quote a free answer."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from studylock.specs.protocol import Protocol
from studylock.warehouse.database import Row, Warehouse
from studylock.warehouse.quoting import matching

WITHHELD = "(in SQL only)"
FREE_TEXT = ("reason", "request", "response", "attributes", "value")
# Text that comes from the protocol or from studylock, and never from a row of the user's.
OURS = {"dataset", "model", "representation", "minus_model", "minus_representation", "reference"}
OURS |= {"truth", "choice", "argmax", "label", "first", "second", "metric", "scope", "analysis"}
OURS |= {"status", "provenance", "problem", "vector_problem", "interval_problem", "feature"}
OURS |= {"stage", "table", "rule", "condition", "first_choice", "second_choice"}
OURS |= {"earlier_choice", "direction"}
OURS |= {
    "execution_id",
    "first_fold_hash",
    "second_fold_hash",
    "run",
    "attribute",
    "test",
    "other_model",
}
LISTS_OF_IDS = ("expected_units", "training_subjects", "test_subjects")


class Ids:
    def __init__(self, protocol: Protocol, warehouse: Warehouse) -> None:
        self._protocol, self._warehouse = protocol, warehouse
        self.hidden = [name for name, each in protocol.datasets.items() if each.ids == "hidden"]
        self._numbers: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)

    def look_up(self, role: str, ids: Iterable[str | None]) -> None:
        """Many at once are quicker than one at a time."""
        wanted = {each for each in ids if each is not None and (role, each) not in self._numbers}
        if wanted and self.hidden:
            self._numbers |= {(role, each): {} for each in wanted}
            query = (
                "SELECT id, dataset, number FROM ids WHERE role = ? AND id IN (SELECT unnest(?))"
            )
            for id_, dataset, number in self._warehouse.db.execute(
                query, [role, list(wanted)]
            ).fetchall():
                self._numbers[role, id_][dataset] = number

    def shown(self, role: str, id_: str, dataset: str | None = None) -> str:
        """A unit's or a subject's id, or its number in the view `ids`."""
        if not self.hidden or (dataset in self._protocol.datasets and dataset not in self.hidden):
            return id_
        self.look_up(role, [id_])
        known = self._numbers[role, id_]
        numbers = {known[dataset]} if dataset in known else set(known.values())
        return f"#{numbers.pop()}" if len(numbers) == 1 else WITHHELD

    def subject_is(self, subject: str, dataset: str) -> str:
        """SQL for one subject's rows that gives no hidden id away."""
        if dataset not in self.hidden:
            return matching(subject=subject)
        number = self.shown("subject", subject, dataset).replace(WITHHELD, "#0")[1:]
        where = matching(dataset=dataset, role="subject")
        return f"subject IN (SELECT id FROM ids WHERE {where} AND number = {number})"

    def row(self, row: Row, dataset: str | None = None) -> str:
        """A row of any query, for a finding."""
        dataset = row.get("dataset") if isinstance(row.get("dataset"), str) else dataset
        return ", ".join(f"{k}={self.cell(k, v, dataset)!s:.120}" for k, v in row.items())

    def cell(self, column: str, value: Any, dataset: str | None = None) -> Any:
        if isinstance(value, list | tuple):
            return [self.cell(column, each, dataset) for each in value[:20]]
        if isinstance(value, dict) and column in FREE_TEXT:
            return WITHHELD
        if isinstance(value, dict):
            return {key: self.cell(str(key), each, dataset) for key, each in value.items()}
        if not isinstance(value, str | bytes) or column in OURS:
            return value
        if column in FREE_TEXT or isinstance(value, bytes):
            return WITHHELD
        return self.shown(
            "subject" if "subject" in column or column == "leaked" else "unit", value, dataset
        )

    def term(self, name: str, value: Any) -> Any:
        """A term of the protocol, without the ids that it lists."""
        fields = {name for each in self._protocol.models.values() for name in each.id_fields}
        if isinstance(value, dict):
            return {key: self.term(key, each) for key, each in value.items()}
        listed = any(name == each or name.endswith(f".{each}") for each in (*LISTS_OF_IDS, *fields))
        return f"{len(value)} ids" if self.hidden and listed and isinstance(value, list) else value
