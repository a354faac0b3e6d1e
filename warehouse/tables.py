"""The evidence tables. A stage's dataset, model and representation are added on loading."""

from dataclasses import dataclass

import pyarrow as pa

TEXT, INTEGER, NUMBER = pa.string(), pa.int64(), pa.float64()
TEXTS, NUMBERS = pa.list_(TEXT), pa.list_(NUMBER)

STATUSES = ("answered", "missing", "failed", "refused", "invalid")
PROVENANCES = ("computed", "live", "custom_endpoint", "imported", "simulated")


@dataclass(frozen=True)
class Table:
    key: tuple[str, ...]
    required: dict[str, pa.DataType]
    optional: dict[str, pa.DataType]
    per_condition: bool = False

    @property
    def schema(self) -> pa.Schema:
        return pa.schema(self.required | self.optional)

    def of(self, columns: dict[str, object]) -> pa.Table:
        """Rows from columns. An optional column that is left out is NULL."""
        given = pa.table(
            {
                name: pa.array(values, self.schema.field(name).type)
                for name, values in columns.items()
            }
        )
        for name, type_ in self.optional.items():
            if name not in columns:
                given = given.append_column(name, pa.nulls(len(given), type_))
        return given.select(self.schema.names)

    def of_rows(self, rows: list[dict[str, object]]) -> pa.Table:
        return pa.Table.from_pylist(rows, self.schema)


TABLES = {
    "sources": Table(("path",), {"path": TEXT, "sha256": TEXT}, {}),
    "cleaning": Table(("rule",), {"rule": TEXT, "count": INTEGER}, {}),
    "units": Table(
        ("unit",),
        {"unit": TEXT, "position": INTEGER, "truth": TEXT, "held_out": pa.bool_()},
        {"subject": TEXT},
    ),
    "selections": Table(("rule", "unit"), {"rule": TEXT, "unit": TEXT}, {}),
    "features": Table(
        ("unit", "position"),
        {"unit": TEXT, "position": INTEGER, "feature": TEXT},
        {"value": NUMBER},
    ),
    "thresholds": Table(("feature",), {"feature": TEXT, "low": NUMBER, "high": NUMBER}, {}),
    "decisions": Table(
        ("unit",),
        {"unit": TEXT, "truth": TEXT, "status": TEXT, "provenance": TEXT},
        {
            "subject": TEXT,
            "choice": TEXT,
            "reason": TEXT,
            # Raw, in label order. NULL stands for a label left out; extra labels follow the rest.
            "probabilities": NUMBERS,
            "confidence": NUMBER,
            "fold": INTEGER,
            "latency_s": NUMBER,
            "input_tokens": INTEGER,
            "output_tokens": INTEGER,
            "cost_usd": NUMBER,
        },
        per_condition=True,
    ),
    "reproductions": Table(
        ("unit",),
        {"unit": TEXT, "choice": TEXT, "fold": INTEGER},
        {"probabilities": NUMBERS},
        per_condition=True,
    ),
    "folds": Table(
        ("execution", "fold"),
        {
            "execution": INTEGER,
            "fold": INTEGER,
            "execution_id": TEXT,
            "test_subjects": TEXTS,
            "training_subjects": TEXTS,
            "validation_subjects": TEXTS,
            "normalisation_subjects": TEXTS,
            "seed": INTEGER,
            "input_hash": TEXT,
            "fold_hash": TEXT,
            "decisions_hash": TEXT,
            "libraries": TEXT,
            "details": TEXT,
        },
        {},
        per_condition=True,
    ),
    "requests": Table(
        ("unit",),
        {
            "unit": TEXT,
            "sent_at": TEXT,
            "endpoint": TEXT,
            "request": pa.binary(),
            "response": pa.binary(),
            "http_status": INTEGER,
            "attempts": INTEGER,
            "latency_s": NUMBER,
            "exchange_hash": TEXT,
        },
        {"request_id": TEXT},
        per_condition=True,
    ),
}
