"""From a protocol's logs to decisions in memory. They are read as `run` reads them."""

from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from studylock.pipeline.evaluation.held import Answers
from studylock.pipeline.evaluation.items import Coded
from studylock.pipeline.metrics import costs
from studylock.pipeline.models.log.decisions import UNKNOWN_LABEL, attributes_in, decisions_in
from studylock.pipeline.models.log.joining import open_log
from studylock.pipeline.models.log.kind import LogModel
from studylock.pipeline.models.log.misreading import count_pairs, other_codes
from studylock.pipeline.stats.sample import NONE, Array
from studylock.specs.errors import InputError, some
from studylock.specs.folder import Folder
from studylock.specs.protocol import Condition, Protocol
from studylock.warehouse.scratch import scratch_catalog

SHARED = {"truth": "truth", "subject": "subject", "sample_weight": "weight"}
"""What a unit has in common for all models."""


def read_logs(protocol: Protocol) -> tuple[dict[Condition, Answers], list[str]]:
    """Each condition's rows, and a note for any that a key leaves out."""
    anywhere, answers, notes = Folder(Path(), Path(Path.cwd().anchor)), {}, []
    sizes: list[str] = []
    first: dict[str, tuple[str, dict[str, Array]]] = {}
    for condition in protocol.conditions:
        model, dataset = protocol.models[condition.model], protocol.datasets[condition.dataset]
        assert isinstance(model, LogModel)
        with scratch_catalog() as db:
            log = open_log(db, anywhere, model, condition)
            decisions_in(log, model, dataset, "imported").create("imported")
            rows = _fetch(db)
            name = some(model.logs(condition.dataset), 1)
            once = {key: rows[key][:: len(model.each_run)] for key in ("unit", *SHARED)}
            _require_same_units(first.setdefault(condition.dataset, (name, once)), (name, once))
            answers[condition] = _answers(db, protocol, condition, rows, name)
            if names := model.attributes_on(condition.dataset):
                units, values = attributes_in(log, model, names)
                order = np.argsort(np.array(units.to_pylist(), object))
                for attribute, column in values.items():
                    texts = np.array(column.to_pylist(), object)[order]
                    answers[condition].attributes[attribute] = Coded.of(texts)
        expected, size = dataset.expected_units, len(once["unit"])
        if expected not in (None, size) and not (
            isinstance(expected, list) and sorted(expected) == list(once["unit"])
        ):
            sizes.append(f"{name} has {size:,} units, and `expected_units` is {expected!s:.60}.")
        for key, count in log.rows.left_out.items():
            if key != "where":
                notes.append(f"`{key}` leaves out {count:,} rows of {name}.")
    if sizes:  # last, since the units that a log lacks say more than their number
        raise InputError(sizes[0])
    return answers, notes


def _fetch(db: duckdb.DuckDBPyConnection) -> dict[str, Array]:
    """Each is its blank where it is NULL."""
    texts = {name: name for name in ("unit", "run", "truth", "subject", "choice", "prediction")}
    texts["written"] = f"coalesce(choice, reason[{len(UNKNOWN_LABEL) + 1}:])"
    select = [f"coalesce({sql}, '') AS {name}" for name, sql in texts.items()]
    numbers = "score", "confidence", *costs.COLUMNS
    select += (f"coalesce({name}::DOUBLE, 'NaN') AS {name}" for name in numbers)
    select += "coalesce(sample_weight, 1) AS sample_weight", "prediction NOTNULL AS answered"
    select.append(f"coalesce(fold, {NONE})::INTEGER AS fold")
    arrays: dict[str, Any] = db.execute(f"SELECT {', '.join(select)} FROM imported").fetchnumpy()
    return arrays


def _answers(
    db: duckdb.DuckDBPyConnection,
    protocol: Protocol,
    condition: Condition,
    rows: dict[str, Array],
    name: str,
) -> Answers:
    model, dataset = protocol.models[condition.model], protocol.datasets[condition.dataset]
    assert isinstance(model, LogModel)
    columns = {key: rows[key] for key in ("fold", "answered", "score", *costs.COLUMNS)}
    if model.has_weights:
        columns["sample_weight"] = rows["sample_weight"]
    if model.runs:
        columns["run"] = Coded.of(rows["run"]).among(model.runs, key=str)
    for key, kind in dataset.definition.fields.items():
        is_text = kind == "number" and rows[key].dtype == object
        columns[key] = (
            np.where(rows[key] == "", "nan", rows[key]).astype(float) if is_text else rows[key]
        )
    if dataset.choices:
        columns |= {key: Coded.of(rows[key]).among(dataset.labels) for key in ("truth", "choice")}
        if model.may_be_misread:
            _require_same_codes(name, dataset.labels, columns, Coded.of(rows["written"]))
    units = rows["unit"]
    answers = Answers(columns, lambda row: f"{name}, the unit {units[row]!r:.60}")
    answers.subjects = Coded.of(rows["subject"]) if model.has_subjects else None
    if model.vectors == "top":
        answers.confidence = rows["confidence"]
    elif model.vectors == "full":
        answers.vectors = _matrix(db, "probabilities", len(dataset.labels))
        answers.logits = _matrix(db, "logits", len(dataset.labels)) if model.fields.logits else None
    return answers


def _matrix(db: duckdb.DuckDBPyConnection, column: str, labels: int) -> Array:
    """A vector of another size is all NaN."""
    whole = f"if(len({column}) = {labels}, {column}, list_resize([]::DOUBLE[], {labels}))"
    numbers = f"SELECT unnest({whole}) AS number FROM imported"
    query = f"SELECT coalesce(number, 'NaN') AS number FROM ({numbers})"
    return np.asarray(db.execute(query).fetchnumpy()["number"]).reshape(-1, labels)


def _require_same_codes(
    name: str, labels: list[str], columns: dict[str, Array], written: Coded
) -> None:
    blank = written.names.index("") if "" in written.names else NONE
    answers = np.where(written.codes == blank, NONE, written.codes)
    for run in np.unique(columns.get("run", 0)):
        rows = columns.get("run", np.zeros(len(answers))) == run
        if meant := other_codes(
            count_pairs(columns["truth"][rows], labels, answers[rows], written.names)
        ):
            causes = some(f"{answer!r:.40} for {truth!r}" for answer, truth in meant.items())
            raise InputError(
                f"{name}: its choices seem to be in other codes: {causes}. Say what they stand for "
                "with `codes`. If it means what it says, add `as_written: true`."
            )


def _require_same_units(*logs: tuple[str, dict[str, Array]]) -> None:
    (first_name, first), (name, rows) = logs
    if not np.array_equal(first["unit"], rows["unit"]):
        for (having, ours), (lacking, theirs) in logs, logs[::-1]:
            if lost := sorted(set(ours["unit"]) - set(theirs["unit"])):
                raise InputError(
                    f"{lacking} lacks {len(lost):,} of the units of {having}, such as "
                    f"{lost[0]!r:.60}. Models are compared on the same units. Add the rows, with "
                    "no answer, or evaluate each file alone."
                )
    for key, noun in SHARED.items():
        if (differs := first[key] != rows[key]).any():
            raise InputError(
                f"The unit {rows['unit'][differs.argmax()]!r:.60} has another {noun} in {name} "
                f"than in {first_name}. If the files are of other units, evaluate each alone. If "
                "their rows are in another order, name their ids as `fields.unit`."
            )
