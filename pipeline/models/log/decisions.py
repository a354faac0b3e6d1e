"""From a log's rows to decisions, as a query."""

import duckdb
import pyarrow as pa

from studylock.pipeline.files.attributes import one_spelling
from studylock.pipeline.files.fields import Field
from studylock.pipeline.files.rows import Rows
from studylock.pipeline.files.stored import answer_sql, truth_sql
from studylock.pipeline.metrics.sql import double
from studylock.pipeline.models.asked.extracting import extracted_sql
from studylock.pipeline.models.log import structures
from studylock.pipeline.models.log.fields import Coded
from studylock.pipeline.models.log.kind import LogModel
from studylock.pipeline.models.log.misreading import other_codes
from studylock.pipeline.models.log.opening import OpenLog
from studylock.pipeline.models.log.vectors import logits_sql, probabilities_sql, softmax_sql
from studylock.specs.datasets import Dataset, folded, label_key, whole
from studylock.specs.errors import InputError, Unaccounted, some, suggest
from studylock.specs.tasks import FieldType, Labelled, Scale, Structure
from studylock.warehouse.quoting import literal

UNKNOWN_LABEL = "unknown label "


def decisions_in(
    opened: OpenLog, model: LogModel, dataset: Dataset, provenance: str
) -> duckdb.DuckDBPyRelation:
    """In the order of their units and runs."""
    log, fields, labels = opened.rows, model.fields, dataset.labels
    task = dataset.definition

    def number(name: str | None) -> str:
        return log.number(log.field(name)) if name else "NULL::DOUBLE"

    def amount(name: str | None, count: bool = False) -> str:
        value = f"nullif({number(name)}, 'NaN')"
        odd = f" OR {value} % 1 <> 0 OR {value} > 1e15" if count else ""
        if name:
            log.refuse(f"{value} < 0 OR isinf({value}){odd}", value, f"{name!r} cannot be {{}}")
        return f"{value}::BIGINT" if count else value

    score = _grade(log, fields.score, dataset.grades) if fields.score else "NULL::DOUBLE"
    answers = {"truth": "''", "choice": "NULL::TEXT", "prediction": "NULL::TEXT"}
    if task.full_marks is not None:
        (right, wrong), highest = map(literal, task.labels), double(task.full_marks)
        choice = (
            f"CASE WHEN {score} = {highest} THEN {right} WHEN {score} < {highest} THEN {wrong} END"
        )
        answers |= {"truth": right, "choice": choice}
    if fields.truth:
        answers["truth"] = _truth(opened.truths, model, task.fields["truth"], labels)
    if fields.choice:
        answers["choice"] = _choice(log, model, fields.choice, labels)
    if fields.prediction:
        answers["prediction"] = answer_sql(
            log,
            fields.prediction,
            task.fields["prediction"],
            _labelled(model, "prediction", labels),
        )
    written = log.field(fields.choice).text if fields.choice else "NULL::TEXT"
    logits, subject = logits_sql(log, model, labels), fields.subject
    columns = {
        "row_id": "log.rowid",
        "file": log.file,
        "unit": opened.unit,
        "run": opened.run,
        "fold": opened.fold,
        "sample_weight": _weight(opened, fields.sample_weight),
        "truth": answers["truth"],
        "subject": opened.file_with(subject).subject(subject) if subject else "NULL::TEXT",
        "vector": softmax_sql(logits) if fields.logits else probabilities_sql(log, model, labels),
        "logits": logits,
        "confidence": number(fields.confidence),
        "latency_s": f"coalesce({amount(fields.latency_s)}, {amount(fields.latency_ms)} / 1000)",
        "cost_usd": amount(fields.cost_usd),
        "input_tokens": amount(fields.input_tokens, count=True),
        "output_tokens": amount(fields.output_tokens, count=True),
        "written": f"nullif({written}, 'NA')",  # R's empty cell
        "chosen": answers["choice"],
        "prediction": answers["prediction"],
        "score": score,
    }
    select = ", ".join(f"{sql} AS {name}" for name, sql in columns.items())
    has_structures = any(isinstance(kind, Structure) for kind in task.fields.values())
    relation = "TABLE" if has_structures else "VIEW"
    log.db.execute(f"CREATE {relation} as_read AS SELECT {select} FROM {opened.source}")
    if has_structures:
        structures.require_every_cell(opened, model, task, labels)
        structures.require_sound(opened, model, task)
    if fields.tokens:
        structures.require_tokens(opened, fields.tokens, task)
    if model.runs:
        alike = {"truth": "truth", "subject": "subject", "sample_weight": "sample weight"}
        kept = ", ".join(["row_id", "unit", "run", *alike])
        log.db.execute(f"CREATE TABLE kept AS SELECT {kept} FROM as_read")
        opened.require_like_runs("kept", alike)
    if model.has_parts and model.may_be_misread:
        _require_same_codes(log)
    argmax = """CASE WHEN list_count(vector) = len($labels) AND isfinite(list_sum(vector))
        AND len(vector) = len($labels)
        THEN $labels[list_position(vector, list_max(vector))] END"""
    return log.db.sql(
        f"""SELECT unit, run, truth, subject, confidence, latency_s, cost_usd, input_tokens,
            output_tokens, score, prediction, fold, sample_weight,
            CASE WHEN $declared THEN chosen ELSE {argmax} END AS choice,
            CASE WHEN coalesce(choice, prediction) IS NOT NULL THEN 'answered'
                 WHEN $has_score AND score IS NULL THEN 'failed'
                 WHEN $declared AND written IS NULL THEN 'missing' ELSE 'invalid' END AS status,
            CASE WHEN choice IS NULL THEN '{UNKNOWN_LABEL}' || left(written, 80) END AS reason,
            CASE WHEN list_count(vector) > 0 THEN vector END AS probabilities,
            CASE WHEN list_count(logits) > 0 THEN logits END AS logits,
            $provenance AS provenance
        FROM as_read ORDER BY unit, run""",
        params={
            "labels": labels or [""],  # an empty list has no type
            "declared": bool(fields.choice) or not task.has_labels,
            "has_score": bool(fields.score),
            "provenance": provenance,
        },
    )


def _grade(log: Rows, name: str, scale: Scale) -> str:
    """`true` and `false` are grades too. A row with none had an error."""
    field = log.field(name)
    text = (
        f"CASE lower({field.text}) WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE {field.text} END"
    )
    value = f"nullif({log.number(Field(field.name, f'({text})', 'VARCHAR'))}, 'NaN')"
    low, high = scale
    problem = f"{name!r} is {{}}, and a score is from {low:g} to {high:g}, by its dataset's `scale`"
    log.refuse(f"{value} NOT BETWEEN {double(low)} AND {double(high)}", value, problem)
    if not log.exists(f"{value} NOTNULL"):
        raise InputError(
            f"{log.path}: no row has a value for {name!r}. "
            "Name the field with the grades as `score`."
        )
    return value


def _weight(opened: OpenLog, name: str | None) -> str:
    if not name:
        return "NULL::DOUBLE"
    rows = opened.file_with(name)
    weight = rows.number(field := rows.field(name))
    problem = f"{name!r} should be a weight of 0 or more, found {{}}"
    rows.refuse(f"NOT coalesce({weight} >= 0 AND {weight} < 1e100, false)", field.text, problem)
    if not rows.exists(f"{weight} > 0"):
        raise InputError(
            f"{rows.path}: each weight in {name!r} is 0. "
            "Name another field, or take out `sample_weight`."
        )
    return weight


def _require_same_codes(log: Rows) -> None:
    """Look for other codes in each file. The gate cannot: the evidence mixes the files."""
    query = """SELECT min(first_row), list((truth, answer, n)) FROM (
            SELECT file, truth, coalesce(chosen, written) AS answer, count(*) AS n,
                min(row_id) AS first_row
            FROM as_read WHERE answer NOTNULL GROUP BY ALL)
        GROUP BY file ORDER BY 1"""
    for row_id, counts in log.db.execute(query).fetchall():
        if meant := other_codes({(truth, whole(answer)): n for truth, answer, n in counts}):
            causes = some(f"{answer!r:.40} for {truth!r}" for answer, truth in meant.items())
            raise InputError(
                f"{log.locate(row_id)}: this file's choices seem to be in other codes: {causes}. "
                "Fix it or add `codes`. If it means what it says, add `as_written: true`."
            )


def attributes_in(
    log: OpenLog, model: LogModel, names: list[str]
) -> tuple[pa.Array, dict[str, pa.Array]]:
    """The units, and each attribute's value for each."""
    columns = {f"a{index}": name for index, name in enumerate(names)}
    select = ", ".join(
        f"{log.file_with(name).field(name).text} AS {column}" for column, name in columns.items()
    )
    rows = log.rows.db.sql(
        f"SELECT log.rowid AS row_id, {log.unit} AS unit, {log.run} AS run, {select} "
        f"FROM {log.source}"
    ).to_arrow_table()
    for column in columns:
        rows = rows.drop_columns(column).append_column(column, one_spelling(rows[column]))
    log.rows.db.register("kept", rows)
    log.require_like_runs("kept", {column: repr(name) for column, name in columns.items()})
    first_run = f"run = {literal(model.runs[0])}" if model.runs else "true"
    once = log.rows.db.sql(f"FROM kept WHERE {first_run}").to_arrow_table()
    return once["unit"], {name: once[column] for column, name in columns.items()}


def _codes(model: LogModel, role: Coded, labels: list[str]) -> dict[str, str]:
    """The label that each value stands for. One that `codes` leaves out stands for itself."""
    if role in (model.indexed or ()):
        return {str(index): label for index, label in enumerate(labels)}
    stated = (model.codes or {}).get(role, {})
    codes = {folded(label): label for label in labels}
    return codes | {folded(code): label for code, label in stated.items()}


def _truth(log: Rows, model: LogModel, kind: FieldType, labels: list[str]) -> str:
    name = str(model.fields.truth)
    if kind == "label":
        truth = log.truth(name, _codes(model, "truth", labels))
        _require_used_codes(log, model, "truth", log.field(name).text)
        return truth
    spelt = _labelled(model, "truth", labels)
    return truth_sql(log, model.fields.truth or name, kind, spelt, bool(model.fields.unit))


def _labelled(model: LogModel, role: Coded, labels: list[str]) -> Labelled:
    spellings = {folded(label): label for label in labels} | _codes(model, role, labels)
    return Labelled(labels, spellings)


def _choice(log: Rows, model: LogModel, name: str, labels: list[str]) -> str:
    text = log.field(name).text
    answer = extracted_sql(text, model.extract) if model.extract else text
    label = log.label(name, _codes(model, "choice", labels), answer)
    if not log.exists(f"{label} IS NOT NULL"):
        problem = "no choice is a frozen label; the first is {}. Add `codes`, `indexed: choice` "
        problem += "or `extract`"
        log.refuse(f"{text} IS NOT NULL", text, problem)
    _require_used_codes(log, model, "choice", answer)
    return label


def _require_used_codes(log: Rows, model: LogModel, role: Coded, text: str) -> None:
    """A code may be spare, as for a label that is never chosen, only if the others cover all."""
    if not (codes := (model.codes or {}).get(role)):
        return
    cells = {label_key(value): value for value in log.values(text) if value not in ("", "NA")}
    spare = [code for code in codes if label_key(code) not in cells]
    coded = set(map(label_key, codes))
    uncoded = [value for key, value in cells.items() if key not in coded]
    if spare and uncoded:
        raise Unaccounted(
            f"{log.path} has no {role} {spare[0]!r}, which `codes` lists; "
            + suggest(spare[0], (value[:40] for value in uncoded)),
            "each value under `codes` must be some row's",
        )
