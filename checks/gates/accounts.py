"""The part of the evidence gate that accounts for every row of a log, and every unit."""

from studylock.checks.context import Context
from studylock.checks.drill.alterations import Alterations
from studylock.checks.drill.copy import Copy, need
from studylock.checks.drill.planted_logs import PLANTED_LOG, with_log
from studylock.checks.drill.planting import PLANTED
from studylock.checks.findings import Rule
from studylock.checks.inspection import Inspection, mismatches
from studylock.checks.suites import Suite
from studylock.pipeline.models.log.kind import FOLD, LogModel
from studylock.pipeline.models.log.unread import Unscored
from studylock.pipeline.study.freezing import amend
from studylock.pipeline.study.runner import RunOptions
from studylock.pipeline.study.running import run
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.entries import READERS, Seal
from studylock.specs.errors import some
from studylock.specs.lock import Lock
from studylock.specs.protocol import Protocol
from studylock.warehouse.quoting import matching

ACCOUNTED = Rule(
    "accounted", "Each row of a log must be a decision, or be left out by a key of the protocol."
)
EVERY_RUN = Rule(
    "every_run",
    "Each file that fits a log's `path` must be one of its runs, or be left out for a reason.",
    "List it under `runs`, or give the model `excluded_runs: {RUN: REASON}`. Then amend.",
)
EVERY_PART = Rule(
    "every_part",
    "A file that is numbered like the parts of a log must be one of them.",
    "Add it to `path`. If it is left out on purpose, state `expected_units`. Then amend.",
)
EXCLUDED = Rule(
    "excluded_runs",
    "Each of the `excluded_runs` must name a file, so that a reader can look at it.",
    "Restore the file, or fix the run's name and amend.",
)
EXPECTED = Rule(
    "expected_units",
    "The units must be the ones that the protocol expects.",
    "Restore the rows that were dropped or added, or amend `expected_units`.",
)
COLUMNS = "condition TEXT, in_files BIGINT, left_out BIGINT, reasons TEXT"
FACTS = """
    SELECT condition, in_files, coalesce(decisions, 0) AS decisions, left_out,
        coalesce(decisions, 0) + left_out AS accounted, reasons
    FROM facts.logs LEFT JOIN (
        SELECT concat_ws('/', dataset, model, representation) AS condition, decisions
        FROM (SELECT dataset, model, representation, count(*) AS decisions
              FROM evidence.decisions GROUP BY ALL)) USING (condition)"""


def inspect(context: Context, inspection: Inspection) -> None:
    _inspect_rows(context, inspection)
    _inspect_files(context, inspection)
    for name in context.protocol.datasets:
        _inspect_expected(context, inspection, name)


def _inspect_files(context: Context, inspection: Inspection) -> None:
    unscored = Unscored(context.workspace)
    for rule, others in (EVERY_RUN, unscored.runs()), (EVERY_PART, unscored.parts()):
        if others:
            found = f"that no score has {some(others)}"
            inspection.compare(rule, "logs", "every file listed", found)
    if others := unscored.seeds():
        inspection.note(f"The protocol scores one seed, and not these beside it: {some(others)}.")
    for model, path in unscored.excluded():
        place = context.workspace.document.place("models", model, "excluded_runs")
        exists = context.folder.inside(path).is_file()
        inspection.require(EXCLUDED, path, "the file", exists, "none", place=place)


def _inspect_rows(context: Context, inspection: Inspection) -> None:
    workspace, imports = context.workspace, context.imports
    changed = {change.stage for change in imports.changed}  # reported separately
    logs = {
        str(condition): imports.accounts.get(stage)
        for condition, stage in workspace.plan.decisions.items()
        if stage.inputs and workspace.recorded(stage) and stage not in changed
    }
    if not logs:
        return
    rows = []
    for condition, account in logs.items():
        if account is None:
            continue
        left_out, reasons = sum(account.left_out.values()), " and ".join(account.left_out)
        rows.append(
            {
                "condition": condition,
                "in_files": account.in_files,
                "left_out": left_out,
                "reasons": reasons or None,
            }
        )
        for key, count in account.left_out.items():
            about = f"{count:,} of {account.in_files:,} for {condition}"
            inspection.note(f"`{key}` leaves out rows: {{}}.", about=about)
    context.warehouse.publish("facts.logs", rows, COLUMNS)
    suite = Suite("evidence", ACCOUNTED.statement, FACTS)
    suite.covers(ACCOUNTED, "Each imported log has an account of its rows.", "condition", [*logs])
    says = "A log's files have as many rows as its decisions and those that are left out."
    suite.equal(ACCOUNTED, says, "in_files", "accounted")
    inspection.expect(suite)


def _inspect_expected(context: Context, inspection: Inspection, name: str) -> None:
    protocol, units = context.protocol, f"evidence.population WHERE {matching(dataset=name)}"
    expected = protocol.datasets[name].expected_units
    dataset = protocol.read_datasets.get(name)
    generated = context.folder.rehearsal and dataset and dataset.is_generated
    place = context.workspace.document.place("datasets", name, "expected_units")
    found = context.warehouse.value(f"SELECT count(*) FROM {units}")
    if expected is None:
        if not dataset or dataset.inputs:
            inspection.note(
                "No `expected_units` are frozen for {}, so rows dropped before the first import "
                "would go unseen.",
                about=name,
            )
        if found and (fixed := _fixed_count(context.workspace, name)):
            wanted = f"{fixed:,} units, as it had before"
            inspection.require(EXPECTED, name, wanted, found == fixed, f"{found:,}", place=place)
    elif generated:
        inspection.note("A rehearsal does not hold {} to `expected_units`.", about=name)
    elif isinstance(expected, int):
        inspection.compare(EXPECTED, name, f"{expected:,} units", f"{found:,} units", place=place)
    else:
        context.warehouse.publish(
            "facts.expected_units",
            ({"dataset": name, "unit": unit} for unit in expected),
            "dataset TEXT, unit TEXT",
        )
        listed = f"SELECT unit FROM facts.expected_units WHERE {matching(dataset=name)}"
        inspection.forbid(EXPECTED, name, mismatches(listed, f"SELECT unit FROM {units}"), place)


def _fixed_count(workspace: Workspace, dataset: str) -> int | None:
    """The number of units at the first import, or the last that the protocol stated."""
    lock, is_first = workspace.lock, True
    count: int | None = None
    for entry in lock.entries:
        version = lock.version_at(entry.id)
        if not version or dataset not in version.protocol.datasets:
            continue
        protocol = version.protocol
        if (stated := protocol.datasets[dataset].expected_units) is not None:
            count = stated if isinstance(stated, int) else len(stated)
            is_first = False
        # Earlier releases let the count change between imports, so their last import counts.
        elif isinstance(entry, Seal) and entry.inputs and (is_first or entry.readers < READERS):
            sealed = _units_sealed(workspace, protocol, dataset, entry)
            if sealed:
                count, is_first = sealed, False
    return count


def _units_sealed(workspace: Workspace, protocol: Protocol, dataset: str, seal: Seal) -> int | None:
    kind, name, *model = seal.stage.split("/")
    table = "units" if dataset in protocol.read_datasets else "decisions"
    if (kind, name) != (table, dataset):
        return None
    runs = protocol.models[model[0]].each_run if model else [None]
    for record in workspace.manifest.records:
        if record.fingerprint == seal.fingerprint and table in record.tables:
            return record.tables[table].rows // len(runs)
    return None


FAULTS = Alterations()


@FAULTS.add
def hidden_rows(copy: Copy) -> None:
    """rows of a log that are neither decisions nor left out by the protocol."""
    with_log(copy, {}, where={"three": ["0", "1"]})

    def hide(lock: Lock) -> None:
        seal = lock.entries[-1]
        assert isinstance(seal, Seal)
        need(seal.account).left_out = {}

    copy.edit_lock(hide, rechain=True)


@FAULTS.add
def picked_run(copy: Copy) -> None:
    """a run's file that the protocol does not list."""
    with_log(copy, {}, runs=["1"], path="planted-{run}.csv")
    first = copy.folder.path / "planted-1.csv"
    first.with_name("planted-2.csv").write_bytes(first.read_bytes())


@FAULTS.add
def picked_fold(copy: Copy) -> None:
    """a fold's file that the protocol does not list."""
    stage = copy.stage("decisions", lambda model: FOLD in str(getattr(model, "path", "")))
    assert stage.condition
    protocol = copy.workspace.protocol
    model = protocol.models[stage.condition.model]
    assert isinstance(model, LogModel)
    need(not protocol.datasets[stage.dataset].expected_units, "`expected_units` rule it out")
    unlisted = model.model_copy(update={"folds": ["planted"]}).logs(stage.dataset)[0]
    (path := copy.folder.inside(unlisted)).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(copy.folder.inside(stage.inputs[0]).read_bytes())


@FAULTS.add
def lost_rows(copy: Copy) -> None:
    """a log imported again with fewer rows, where no `expected_units` are stated."""
    with_log(copy, {})
    path = copy.folder.path / PLANTED_LOG
    path.write_text("\n".join(path.read_text("utf-8").splitlines()[:-1]), "utf-8")
    amend(copy.folder, "A drill.")
    run(copy.folder, RunOptions(datasets=[PLANTED]))
