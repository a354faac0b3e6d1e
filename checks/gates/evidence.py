"""What was recorded is all there, and unchanged."""

import re

from studylock.checks.context import Context, rows_of
from studylock.checks.findings import Gate, Inspection, Rule
from studylock.checks.gates.misread import inspect_codes
from studylock.pipeline.inputs import changed_inputs
from studylock.specs.analyses import Differences
from studylock.specs.errors import RunError
from studylock.specs.protocol import Condition
from studylock.warehouse.manifest import Stage
from studylock.warehouse.quoting import literal, matching

RECORDED = Rule(
    "recorded",
    "All planned evidence must be there.",
    "Run the commands above. Add --data DIR if you have the raw data.",
)
MANIFEST = Rule(
    "manifest",
    "Each table must hold what the manifest says.",
    "Restore evidence/ from version control, or delete that file and run the study again.",
)
SEALED = Rule("sealed", "Units, fitted tables and imported logs must be as the lock sealed them.")
SUPERSEDED = Rule("superseded", "Evidence that an amendment set aside must stay as it was.")
CONTRACT = Rule("contract", "Every row must meet its table's contract.")
ONCE = Rule(
    "exactly_once",
    "Each planned decision must be there exactly once, with its unit's truth and subject.",
    "If this is a log, give every model the same units. Otherwise restore evidence/ from version "
    "control.",
)
EXPECTED = Rule(
    "expected_units",
    "The units must be the ones that the protocol expects.",
    "Restore the rows that were dropped or added, or amend `expected_units`.",
)
PROVENANCE = Rule(
    "provenance", "Each decision's provenance must fit its model, and be real outside a rehearsal."
)
ANALYSED = Rule(
    "analysed",
    "Each metric of a comparison must have a result.",
    "Give both models what the metric needs, or amend the analysis.",
)
UNRECORDED = Rule("not_recorded", "A column that a model's kind does not record must be empty.")


def inspect(context: Context, inspection: Inspection) -> None:
    workspace = context.workspace
    for stage in workspace.plan.stages:
        _inspect_files(context, inspection, stage)
    _inspect_superseded(context, inspection)
    inspection.forbid(CONTRACT, "evidence", "SELECT * FROM violations")
    inputs = Rule(
        "inputs",
        "A log or table must not change after its import.",
        f"Restore it, or record why it changed: studylock amend {context.folder.argument} --reason "
        "TEXT, then run again.",
    )
    # The cause of a failed import may quote a cell.
    cut = ": it cannot be imported, and `studylock run` says why"
    changed = {
        stage: re.sub(": .*", cut, why, flags=re.DOTALL) for stage, why in changed_inputs(workspace)
    }
    for stage in (each for each in workspace.plan.stages if each.inputs):
        inspection.compare(inputs, stage.name, "no change", changed.get(stage, "no change"))
    for condition, stage in workspace.plan.decisions.items():
        if workspace.recorded(stage):
            _inspect_decisions(context, inspection, condition)
            inspect_codes(context, inspection, condition)
    for name in context.protocol.datasets:
        _inspect_expected(context, inspection, name)
    if all(map(workspace.recorded, workspace.plan.stages)):
        _inspect_analyses(context, inspection)


def _inspect_analyses(context: Context, inspection: Inspection) -> None:
    for name, analysis in context.protocol.analyses.items():
        for metric in analysis.metrics if isinstance(analysis, Differences) else ():
            rows = f"FROM differences WHERE {matching(analysis=name, metric=metric)} LIMIT 1"
            place = context.workspace.study.document.place("analyses", name)
            inspection.require(
                ANALYSED, f"{name}: {metric}", "a result", context.warehouse.rows(rows), place=place
            )
    for row in context.warehouse.rows("FROM scores WHERE missing > 0 AND scope = 'benchmark'"):
        what = "cost" if "cost" in row["metric"] else "latency"
        inspection.note(
            f"{row['dataset']}/{row['model']}/{row['representation']} has a {what} for only "
            f"{row['n']:,} of {row['n'] + row['missing']:,} decisions."
        )


def _inspect_files(context: Context, inspection: Inspection, stage: Stage) -> None:
    workspace = context.workspace
    records = [
        r
        for r in workspace.manifest.records
        if (r.stage, r.fingerprint) == (stage.name, stage.fingerprint)
    ]
    begun = (
        f"{done:,} folds or answers so far" if (done := len(workspace.journal(stage))) else "none"
    )
    found = f"{len(records)} record" if records else f"{begun}. Run: {context.run_command(stage)}"
    inspection.compare(RECORDED, stage.name, "1 record", found)
    for record in records[:1]:
        for table in workspace.manifest.tables_of(stage):
            loaded, listed = context.warehouse.loaded, record.tables.get(table)
            inspection.compare(
                MANIFEST,
                f"{stage.name}/{table}",
                listed or "a manifest entry",
                loaded.contents.get((stage.name, table)) or loaded.problems[stage.name, table],
            )
            inspection.examined += context.found_rows(stage, table)
        if stage.sealed and stage.kind != "benchmark":  # that seal is the benchmark gate's
            seal = workspace.study.lock.until(record.lock).seal_of(stage.fingerprint)
            hashes = {table: context.found_hash(stage, table) for table in stage.sealed}
            inspection.compare(
                SEALED, stage.name, seal.content if seal else "a seal", stage.seal(hashes)
            )


def _inspect_superseded(context: Context, inspection: Inspection) -> None:
    """Evidence that an amendment set aside still gives the values under the earlier terms."""
    workspace, lock = context.workspace, context.workspace.study.lock
    for stage, pinned in workspace.superseded.items():
        record, seal = workspace.manifest.record_of(stage), lock.seal_of(stage.fingerprint)
        if not (record or seal or pinned):
            continue
        try:
            for table in workspace.manifest.tables_of(stage):
                workspace.table(stage, table)
        except RunError:
            record = None
        inspection.require(
            SUPERSEDED, stage.name, "what was recorded", record, "it gone or changed"
        )
        if record and pinned:
            inspection.compare(SUPERSEDED, stage.name, pinned, record.content_hash())
        if record and seal:
            hashes = {table: content.hash for table, content in record.tables.items()}
            inspection.compare(SUPERSEDED, stage.name, seal.content, stage.seal(hashes))


def _inspect_decisions(context: Context, inspection: Inspection, condition: Condition) -> None:
    protocol = context.protocol
    model, own = protocol.models[condition.model], rows_of(condition)
    [(strays, first)] = context.warehouse.db.execute(
        f"SELECT count(*), min(unit, 3) FROM {own} AND status = 'invalid'"
    ).fetchall()
    if strays:
        units = ", ".join(context.ids.cell("unit", first, condition.dataset))
        inspection.note(
            f"{condition}: invalid answers count as wrong, and there are {strays:,}, such as "
            f"for {units}. In SQL, `reason` has their text."
        )
    for caveat in model.caveats(condition.model, str(condition)):
        inspection.note(caveat)
    if condition != protocol.defining_log(condition.dataset):
        planned = (
            f"evidence.population WHERE {matching(dataset=condition.dataset)} AND {model.decides}"
        )
        ours, theirs = (f"SELECT unit, subject, truth FROM {each}" for each in (own, planned))
        inspection.same_rows(ONCE, str(condition), theirs, ours)
    if columns := model.unrecorded:
        filled = " OR ".join(f"{column} IS NOT NULL" for column in columns)
        listed = f"SELECT unit, {', '.join(columns)} FROM {own} AND ({filled})"
        inspection.forbid(UNRECORDED, str(condition), listed)
    listed = ", ".join(
        map(literal, ["simulated"] if context.folder.rehearsal else model.provenances)
    )
    inspection.forbid(
        PROVENANCE,
        str(condition),
        f"SELECT unit, provenance FROM {own} AND coalesce(provenance, '') NOT IN ({listed})",
    )


def _inspect_expected(context: Context, inspection: Inspection, name: str) -> None:
    protocol, units = context.protocol, f"evidence.population WHERE {matching(dataset=name)}"
    expected = protocol.datasets[name].expected_units
    read = protocol.read_datasets.get(name)
    generated = context.folder.rehearsal and read and read.generated_in_rehearsal
    place = context.workspace.study.document.place("datasets", name, "expected_units")
    if expected is None:
        if not read or read.inputs:
            inspection.note(
                f"{name} freezes no `expected_units`, so rows dropped before the import would go "
                "unseen."
            )
    elif generated:
        inspection.note(f"A rehearsal does not hold {name} to its `expected_units`.")
    elif isinstance(expected, int):
        found = context.warehouse.value(f"SELECT count(*) FROM {units}")
        inspection.compare(EXPECTED, name, f"{expected:,} units", f"{found:,} units", place=place)
    else:
        ours, theirs = (
            f"SELECT unit FROM {units}",
            f"SELECT unit FROM expected_units WHERE {matching(dataset=name)}",
        )
        context.warehouse.publish(
            "expected_units", ({"dataset": name, "unit": unit} for unit in expected)
        )
        inspection.same_rows(EXPECTED, name, theirs, ours, place)


GATE = Gate(
    "evidence",
    "Content hashes match the manifest, every table meets its schema, and each planned decision is "
    "there exactly once.",
    "rows",
    inspect,
)
