"""From a log's rows to decisions."""

from typing import Literal

import pyarrow as pa

from studylock.pipeline.formats.rows import NUMERIC, Rows
from studylock.pipeline.models.log import LogModel
from studylock.pipeline.runner import Runner
from studylock.specs.datasets import folded
from studylock.specs.errors import InputError, suggest
from studylock.specs.folder import Folder
from studylock.specs.protocol import Condition, Protocol
from studylock.warehouse.manifest import Stage
from studylock.warehouse.quoting import literal
from studylock.warehouse.scratch import scratch_database
from studylock.warehouse.tables import TABLES

UNKNOWN_LABEL = "unknown label "


class Importing(Runner):
    def tables(self, stage: Stage) -> dict[str, pa.Table]:
        assert stage.condition
        return {"decisions": import_log(self.workspace.folder, self.protocol, stage.condition)}


def import_log(folder: Folder, protocol: Protocol, condition: Condition) -> pa.Table:
    model, labels = protocol.models[condition.model], protocol.datasets[condition.dataset].labels
    assert isinstance(model, LogModel)
    fields = model.fields
    with scratch_database() as (db, _):
        wanted = [*fields.resolved().values(), *(model.where or {})]
        log = Rows(db, "log", folder.inside(model.path), wanted)
        log.keep(model.where or {})
        if name := fields.representation:
            listed = log.among({name: model.representation})
            log.refuse(f"NOT {listed}", log.field(name).text, "the model has no representation {}")
            log.keep({name: [condition.representation]})
        unit = (
            log.unique(fields.unit)
            if fields.unit
            else "(row_number() OVER (ORDER BY log.rowid))::TEXT"
        )
        cases, join = _join_truths(folder, model, log, unit) if model.truth_file else (log, "")
        subjects = cases if fields.subject and not log.has(fields.subject) else log

        def number(name: str | None) -> str:
            return log.number(log.field(name)) if name else "NULL::DOUBLE"

        def amount(name: str | None) -> str:
            value = f"nullif({number(name)}, 'NaN')"
            problem = f"{name!r} cannot be {{}}"
            log.refuse(f"{value} < 0 OR isinf({value})", value, problem)
            return value

        columns = {
            "unit": unit,
            "truth": cases.truth(fields.truth, _codes(model, "truth", labels)),
            "subject": subjects.subject(fields.subject) if fields.subject else "NULL",
            "vector": _vector(log, model, labels),
            "confidence": number(fields.confidence),
            "latency_s": (
                f"coalesce({amount(fields.latency_s)}, {amount(fields.latency_ms)} / 1000)"
            ),
            "cost_usd": amount(fields.cost_usd),
            "said": log.field(fields.choice).text if fields.choice else "NULL::TEXT",
            "chosen": _choice(log, model, labels),
        }
        select = ", ".join(f"{sql} AS {name}" for name, sql in columns.items())
        argmax = """CASE WHEN list_count(vector) = len($labels) AND isfinite(list_sum(vector))
            AND len(vector) = len($labels)
            THEN $labels[list_position(vector, list_max(vector))] END"""
        rows = db.sql(
            f"""SELECT unit, truth, subject, confidence, latency_s, cost_usd,
                CASE WHEN $declared THEN chosen ELSE {argmax} END AS choice,
                CASE WHEN choice IS NOT NULL THEN 'answered'
                     WHEN $declared AND said IS NULL THEN 'missing' ELSE 'invalid' END AS status,
                CASE WHEN choice IS NULL THEN '{UNKNOWN_LABEL}' || left(said, 80) END AS reason,
                CASE WHEN list_count(vector) > 0 THEN vector END AS probabilities,
                $provenance AS provenance
            FROM (SELECT {select} FROM log {join}) ORDER BY unit""",
            params={
                "labels": labels,
                "declared": bool(fields.choice),
                "provenance": "simulated" if folder.rehearsal else "imported",
            },
        ).to_arrow_table()
    return TABLES["decisions"].whole(rows)


def _join_truths(folder: Folder, model: LogModel, log: Rows, unit: str) -> tuple[Rows, str]:
    assert model.truth_file
    path, key = model.truth_file.path, model.truth_file.unit
    cases = Rows(log.db, "cases", folder.inside(path), [key, model.fields.truth])
    cases.keep({name: values for name, values in (model.where or {}).items() if cases.has(name)})
    case = cases.unique(key)
    log.refuse(f"{unit} NOT IN (SELECT {case} FROM cases)", unit, f"{{}} has no truth in {path}")
    cases.refuse(
        f"{case} NOT IN (SELECT {unit} FROM log)", case, f"{{}} has no row in {model.path}"
    )
    return cases, f"JOIN cases ON {case} = {unit}"


def _codes(model: LogModel, role: Literal["truth", "choice"], labels: list[str]) -> dict[str, str]:
    """The label that each value stands for. One that `codes` leaves out stands for itself."""
    if role in (model.indexed or ()):
        return {str(index): label for index, label in enumerate(labels)}
    stated = (model.codes or {}).get(role, {})
    return {folded(k): v for k, v in (*zip(labels, labels, strict=True), *stated.items())}


def _choice(log: Rows, model: LogModel, labels: list[str]) -> str:
    name = model.fields.choice
    if name is None:
        return "NULL::TEXT"
    label, text = log.label(name, _codes(model, "choice", labels)), log.field(name).text
    if not log.all("1", f"WHERE {label} IS NOT NULL LIMIT 1"):
        problem = "no choice is a frozen label; the first is {}. Add `codes`, or `indexed: choice`"
        log.refuse(f"{text} IS NOT NULL", text, problem)
    return label


def _vector(log: Rows, model: LogModel, labels: list[str]) -> str:
    """Probabilities in label order, raw."""
    fields = model.fields
    if fields.probability:
        p = log.number(log.field(fields.probability))
        # 1 - 0.07 is not the double 0.93, and would fall on the wrong side of a bin's edge.
        other = f"CASE WHEN {p} < 0.5 THEN round(1 - {p}, 15) ELSE 1 - {p} END"
        return f"[{p}, {other}]" if model.positive == labels[0] else f"[{other}, {p}]"
    if not fields.probabilities:
        return "NULL::DOUBLE[]"
    if "{label}" in fields.probabilities:
        names = [fields.probabilities.replace("{label}", label) for label in labels]
        return f"[{', '.join(log.number(log.field(name)) for name in names)}]"

    field = log.field(fields.probabilities)
    if NUMERIC.fullmatch(field.type.partition("[")[0]) and "[" in field.type:
        return f"{field.sql}::DOUBLE[]"
    shape = f"coalesce(json_type({field.json}), '')"
    problem = f"{field.name!r} should be a JSON mapping or list of probabilities, found {{}}"
    log.refuse(
        f"{field.text} IS NOT NULL AND {shape} NOT IN ('OBJECT', 'ARRAY')", field.text, problem
    )
    members = log.members(field)
    if not members:
        return f"TRY_CAST({field.json} AS DOUBLE[])"
    keys = {folded(label): list[str]() for label in labels}
    strays = [key for key, _ in members if folded(key) not in keys]
    for key, _ in members:
        keys.get(folded(key), []).append(key)
    if strays and not all(keys.values()):
        raise InputError(
            f"{log.path}: {field.name!r} has the label {strays[0]!r}; {suggest(strays[0], labels)}"
        )
    values = [
        f"coalesce({', '.join([*(log.number(field.member(key)) for key in spellings), 'NULL'])})"
        for spellings in keys.values()
    ]
    # A stray or repeated key lengthens the vector, which makes it invalid.
    known = ", ".join(literal(key) for key, _ in members if key not in strays)
    given = f"json_keys({field.json})"
    surplus = f"len({given}) > least(len(list_intersect({given}, [{known}])), {len(labels)})"
    return (
        f"[{', '.join(values)}]::DOUBLE[] || CASE WHEN {surplus} THEN ['NaN'::DOUBLE] ELSE [] END"
    )
