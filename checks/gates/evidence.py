"""What was recorded is all there, and unchanged."""

from studylock.checks.context import Context
from studylock.checks.drill.alterations import Alterations
from studylock.checks.drill.copy import Copy, need
from studylock.checks.drill.planting import ANSWERED, edit_first, unlist
from studylock.checks.findings import Rule
from studylock.checks.gate import Gate
from studylock.checks.gates import accounts, attributes, decisions, makers, misread, runs, versions
from studylock.checks.inspection import Inspection
from studylock.specs.errors import RunError
from studylock.specs.folder import Folder
from studylock.warehouse.evidence import describe, read_file
from studylock.warehouse.manifest import Stage

RECORDED = Rule(
    "recorded",
    "All planned evidence must be there.",
    "Run the commands above. Add --data DIR if you have the raw data.",
    lists_all=True,
)
MANIFEST = Rule(
    "manifest",
    "Each table must hold what the manifest says.",
    "Restore evidence/ from version control, or delete that file and run the study again.",
)
SEALED = Rule(
    "sealed", "Imported or fitted evidence must still have the hash that the lock holds for it."
)
SUPERSEDED = Rule("superseded", "Evidence that was set aside must stay as it was.")
CONTRACT = Rule(
    "contract", "Every row of evidence must have the columns, types and ranges of its table."
)


def inspect(context: Context, inspection: Inspection) -> None:
    workspace = context.workspace
    for stage in workspace.plan.stages:
        _inspect_files(context, inspection, stage)
    _inspect_superseded(context, inspection)
    inspection.forbid(CONTRACT, "evidence", "SELECT * FROM violations")
    amend = f"studylock amend {context.folder.argument} --reason TEXT, then run again."
    inputs = Rule(
        "inputs",
        "A log or table must not change after its import.",
        f"Restore it, or record why it changed: {amend}",
    )
    reread = Rule("inputs", "A file must still give its rows.", f"Allow a new import: {amend}")
    taken = Rule(
        "taken_in",
        "A new version of a tracked log must be taken in.",
        f"studylock run {context.folder.argument}",
    )
    changes = {change.stage: change for change in context.imports.changed}
    for stage in workspace.plan.stages:
        if not stage.inputs:
            continue
        change = changes.get(stage)
        rule = inputs
        if change and change.successor:
            rule = taken
        elif change and not change.is_edited:
            rule = reread
        found = change and f"that {change.redacted_reason}"
        inspection.require(rule, stage.name, "no change", not change, found)
    accounts.inspect(context, inspection)
    decisions.inspect(context, inspection)
    attributes.inspect(context, inspection)
    versions.inspect(context, inspection)
    makers.inspect(context, inspection)


def _inspect_files(context: Context, inspection: Inspection, stage: Stage) -> None:
    workspace = context.workspace
    records = [record for record in workspace.manifest.records_of(stage) if not record.aside]
    done = len(workspace.journal(stage))
    if not records:
        progress = f"{done:,} folds or answers so far" if done else "none"
        found = f"{progress}. Run: {_command(context.folder, stage)}"
        inspection.compare(RECORDED, stage.name, "1 record", found)
        return
    inspection.compare(RECORDED, stage.name, "1 record", f"{len(records)} record")
    record, loaded = records[0], context.warehouse.loaded
    for table in stage.tables:
        listed = record.tables.get(table) or "a manifest entry"
        content = loaded.contents.get((stage.name, table)) or loaded.problems[stage.name, table]
        inspection.compare(MANIFEST, f"{stage.name}/{table}", listed, content)
        inspection.examined += context.loaded_rows(stage, table)
    if stage.sealed and stage.kind != "benchmark":  # the benchmark gate checks that seal
        seal = workspace.lock.until(record.lock).seals.get(stage.fingerprint)
        found = stage.seal({table: context.loaded_hash(stage, table) for table in stage.sealed})
        inspection.compare(SEALED, stage.name, seal.content if seal else "a seal", found)


def _command(folder: Folder, stage: Stage) -> str:
    options = f"--dataset {stage.dataset}"
    if stage.condition:
        options += f" --model {stage.condition.model}"
    if folder.bundled:
        return f"studylock init DIR --from {folder.name} && studylock run DIR {options}"
    return f"studylock run {folder.argument} {options}"


def _inspect_superseded(context: Context, inspection: Inspection) -> None:
    """Evidence that an amendment set aside still gives the values under the earlier terms."""
    workspace, lock = context.workspace, context.workspace.lock
    for stage, pinned in workspace.superseded.items():
        record, seal = workspace.manifest.record_of(stage), lock.seals.get(stage.fingerprint)
        if not (record or seal or pinned):
            continue
        try:
            for table in stage.tables:
                if table != "decisions" or stage not in context.versions.loaded:
                    workspace.table(stage, table)
        except RunError:
            record = None
        inspection.require(
            SUPERSEDED, stage.name, "what was recorded", record, "it gone or changed"
        )
        if record and pinned:
            kept = [candidate.content_hash() for candidate in workspace.manifest.records_of(stage)]
            inspection.require(SUPERSEDED, stage.name, pinned, pinned in kept, kept[0])
        if record and seal:
            hashes = {table: content.hash for table, content in record.tables.items()}
            inspection.compare(SUPERSEDED, stage.name, seal.content, stage.seal(hashes))
    for record in workspace.manifest.records:
        if not record.aside:
            continue
        for table, content in record.tables.items():
            rows = read_file(record.file(context.folder, table), table)
            found = None if rows is None else describe({table: rows})[table]
            inspection.compare(SUPERSEDED, f"{record.stage}/{table}", content, found)


FAULTS = Alterations()


def _superseded(copy: Copy) -> Stage:
    stages = [stage for stage, pinned in copy.workspace.superseded.items() if pinned]
    first: Stage = need([stage for stage in stages if stage.kind == "decisions"])[0]
    return first


@FAULTS.add
def changed_label(copy: Copy) -> None:
    """a changed label in the units and in every decision alike."""
    stage = copy.stage("units")
    unit = copy.read(copy.decisions_on(stage.dataset)[0], "decisions")["unit"][0].as_py()
    of_unit = copy.of_unit(unit)
    old = copy.edit(
        stage, "units", lambda row: {"truth": copy.other_label(stage, row["truth"])}, of_unit
    )
    relabelled = {"truth": copy.other_label(stage, old["truth"])}
    for decided in copy.decisions_on(stage.dataset):
        if len(copy.read(decided, "decisions").filter(of_unit)):
            copy.edit(decided, "decisions", lambda _: relabelled, of_unit)


@FAULTS.add
def deleted(copy: Copy) -> None:
    """a deleted table."""
    stage = copy.stage("decisions")
    copy.path(stage, "decisions").unlink()
    copy.altered.append((stage, "decisions"))


@FAULTS.add
def truncated(copy: Copy) -> None:
    """a file cut short."""
    path = copy.path(copy.stage("decisions"), "decisions")
    path.write_bytes(path.read_bytes()[:-100])


@FAULTS.add
def no_column(copy: Copy) -> None:
    """a dropped column."""
    stage = copy.stage("decisions")
    copy.write(stage, "decisions", copy.read(stage, "decisions").drop_columns("status"))


@FAULTS.add
def unlisted(copy: Copy) -> None:
    """a model's results taken out of the manifest."""
    unlist(copy, copy.stage("decisions"))


@FAULTS.add
def corrected_import(copy: Copy) -> None:
    """an imported choice changed."""
    stage = copy.stage("decisions", lambda model: "imported" in model.provenances)
    copy.edit(stage, "decisions", lambda row: copy.other_answer(stage, row), ANSWERED)


@FAULTS.add
def changed_input(copy: Copy) -> None:
    """a log or table cut to half after its import."""
    stage: Stage = need([stage for stage in copy.workspace.plan.stages if stage.inputs])[0]
    path = copy.folder.inside(stage.inputs[0])
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[: len(lines) // 2 : 2] if len(lines) > 3 else []))


@FAULTS.add
def improved_past(copy: Copy) -> None:
    """a changed decision from before an amendment."""
    stage = _superseded(copy)
    copy.edit(stage, "decisions", lambda row: copy.other_answer(stage, row))


@FAULTS.add
def forgotten_past(copy: Copy) -> None:
    """results from before an amendment taken out of the manifest."""
    unlist(copy, _superseded(copy))


FAULTS.call("an emptied table", Copy.empty, "decisions")
FAULTS.call("a moved threshold", edit_first, "thresholds", lambda row: {"low": row["low"] - 0.01})
FAULTS.call("another source file's hash", edit_first, "sources", lambda _: {"sha256": "0" * 64})

GATE = Gate(
    "Content hashes match the manifest, every table meets its schema, and each planned decision is "
    "there exactly once.",
    "rows",
    inspect,
    [
        *FAULTS,
        *accounts.FAULTS,
        *decisions.FAULTS,
        *misread.CODE_FAULTS,
        *runs.FAULTS,
        *attributes.FAULTS,
        *versions.FAULTS,
        *makers.FAULTS,
    ],
)
