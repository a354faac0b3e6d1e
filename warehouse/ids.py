"""What may leave a study. Reports and findings hide its ids, and never quote a free answer."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from studylock.specs.protocol import Protocol
from studylock.specs.tasks import Structure
from studylock.warehouse.database import Row, Warehouse
from studylock.warehouse.quoting import matching

WITHHELD = "(in SQL only)"
QUOTED, LISTED = 120, 5  # the characters of an answer, and the items of a mapping
FREE_TEXT = ("reason", "request", "response", "attributes", "value")
# Text that comes from the protocol or from studylock, and never from a row of the user's.
# A task whose answers are free text takes its own fields out of these.
PUBLIC = {"dataset", "model", "representation", "minus_model", "minus_representation", "reference"}
PUBLIC |= {"truth", "choice", "argmax", "label", "first", "second", "metric", "scope", "analysis"}
PUBLIC |= {"status", "provenance", "problem", "vector_problem", "interval_problem", "feature"}
PUBLIC |= {"stage", "table", "rule", "condition", "first_choice", "second_choice", "earlier_choice"}
PUBLIC |= {"direction", "execution_id", "first_fold_hash", "second_fold_hash", "run", "attribute"}
PUBLIC |= {"test", "other_model", "prediction", "earlier_prediction", "other_prediction"}
PUBLIC |= {"signature", "fold"}
LISTS_OF_IDS = ("expected_units", "training_subjects", "test_subjects")


class Ids:
    def __init__(self, protocol: Protocol, warehouse: Warehouse) -> None:
        self._protocol, self._warehouse = protocol, warehouse
        self.hidden = [name for name, spec in protocol.datasets.items() if spec.ids == "hidden"]
        self._with_texts = defaultdict[str, list[str]](list)
        for name, spec in protocol.datasets.items():
            for field in filter(spec.definition.is_private, spec.definition.fields):
                if spec.texts != "shown":
                    self._with_texts[field].append(name)
        self._aliases: dict[tuple[str, str], dict[str, str]] = {}

    def look_up(self, role: str, ids: Iterable[str | None]) -> None:
        """Fetch ids' aliases ahead of `shown`, since many at once are quicker."""
        wanted = {id_ for id_ in ids if id_ is not None and (role, id_) not in self._aliases}
        if wanted and self.hidden:
            self._aliases |= {(role, id_): {} for id_ in wanted}
            # The view `ids` would spell out every alias before it picked these.
            sql = """SELECT id, dataset, alias_of(number) FROM evidence.numbered_ids
                WHERE role = ? AND id IN (SELECT unnest(?))"""
            with self._warehouse.sparing_memory():
                rows = self._warehouse.db.execute(sql, [role, list(wanted)]).fetchall()
            for id_, dataset, alias in rows:
                self._aliases[role, id_][dataset] = alias

    def shown(self, role: str, id_: str, dataset: str | None = None) -> str:
        """A unit's or a subject's id, or its alias in the view `ids`."""
        if not self.hidden or (dataset in self._protocol.datasets and dataset not in self.hidden):
            return id_
        if (role, id_) not in self._aliases:
            self.look_up(role, [id_])
        known = self._aliases.get((role, id_), {})
        aliases = {known[dataset]} if dataset in known else set(known.values())
        return aliases.pop() if len(aliases) == 1 else WITHHELD

    def subject_is(self, subject: str, dataset: str) -> str:
        """SQL for one subject's rows that gives no hidden id away."""
        if dataset not in self.hidden:
            return matching(subject=subject)
        where = matching(
            dataset=dataset, role="subject", alias=self.shown("subject", subject, dataset)
        )
        return f"subject IN (SELECT id FROM ids WHERE {where})"

    def with_free_text(self, column: str) -> list[str]:
        """The datasets that have free text in this column, and do not show it."""
        return self._with_texts[_field(column)]

    def answer(self, column: str, value: Any, dataset: str | None, most: int = QUOTED) -> Any:
        """A truth or a prediction, short and readable, if it may be quoted. Others are kept."""
        if not isinstance(value, str):
            return value
        texts = self.with_free_text(column)
        if dataset not in self._protocol.datasets:
            return WITHHELD if texts else value
        if dataset in texts:
            return WITHHELD
        kind = self._protocol.task(dataset).fields.get(_field(column))
        if isinstance(kind, Structure):
            with suppress(ValueError, TypeError, LookupError):  # a finding may quote a damaged row
                value = _in_words(kind, value) or "(none)"
        elif kind != "text":
            return value
        return value if len(value) <= most else f"{value[: most - 1]}…"

    def row(self, row: Row, dataset: str | None = None) -> str:
        """A row of any query, for a finding."""
        dataset = row.get("dataset") if isinstance(row.get("dataset"), str) else dataset
        return ", ".join(f"{name}={self.cell(name, row[name], dataset)!s:.120}" for name in row)

    def cell(self, column: str, value: Any, dataset: str | None = None) -> Any:
        if isinstance(value, list | tuple):
            return [self.cell(column, item, dataset) for item in value[:20]]
        if isinstance(value, dict) and column in FREE_TEXT:
            return WITHHELD
        if isinstance(value, dict):
            return {key: self.cell(str(key), item, dataset) for key, item in value.items()}
        if not isinstance(value, str | bytes):
            return value
        if column in FREE_TEXT or isinstance(value, bytes):
            return WITHHELD
        if column in PUBLIC:
            return self.answer(column, value, dataset)
        role = "subject" if "subject" in column or column == "leaked" else "unit"
        is_an_id = role == "subject" or "unit" in column or column == "key"
        if any(self._with_texts.values()) and not is_an_id:  # it may be a text, renamed
            return WITHHELD
        return self.shown(role, value, dataset)

    def term(self, name: str, value: Any) -> Any:
        """A term of the protocol, without the ids that it lists."""
        if isinstance(value, dict):
            return {key: self.term(key, item) for key, item in value.items()}
        fields = [field for model in self._protocol.models.values() for field in model.id_fields]
        has_ids = any(f".{name}".endswith(f".{key}") for key in (*LISTS_OF_IDS, *fields))
        return f"{len(value)} ids" if self.hidden and has_ids and isinstance(value, list) else value


def _field(column: str) -> str:
    return column.removeprefix("earlier_").removeprefix("other_")


def _in_words(kind: Structure, stored: str) -> str:
    """Of a mapping, such as a ranking, the highest come first."""
    if kind.in_words:
        return kind.in_words(stored)
    value = kind.load(stored)
    if isinstance(value, dict):
        ranked = sorted(value.items(), key=lambda item: (item[1], item[0]), reverse=True)
        first = ", ".join(f"{name}: {number:.4g}" for name, number in ranked[:LISTED])
        return f"{first} and {len(ranked) - LISTED:,} more" if len(ranked) > LISTED else first
    return " | ".join(value) if isinstance(value, list) else stored
