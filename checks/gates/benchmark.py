"""The units that are compared were chosen by the rule, beforehand."""

from studylock.checks.context import Context, rows_of
from studylock.checks.findings import Gate, Inspection, Rule
from studylock.pipeline.benchmark import select, selections_table
from studylock.specs.datasets import ReadDataset
from studylock.specs.errors import InputError
from studylock.warehouse.content import content_hash
from studylock.warehouse.manifest import Stage
from studylock.warehouse.quoting import matching
from studylock.warehouse.tables import TABLES

RESELECTED = Rule("reselected", "Selecting again by the rule must give the sealed hash.")
SEALED = Rule("sealed", "The recorded benchmark must have the sealed hash.")
FEATURES = Rule("features", "Just the benchmark's units must have recorded features.")
SEALED_FIRST = Rule("sealed_first", "The benchmark must be sealed before any model runs.")
SAME_UNITS = Rule(
    "same_units",
    "Every model must be scored on the very units of the benchmark.",
    "If this is a log, give every model the same units. Otherwise see the evidence gate.",
)


def datasets(context: Context) -> list[str]:
    """Those with a rule, or with models to compare."""
    counts = [each.dataset for each in context.protocol.conditions]
    ruled = context.workspace.plan.benchmarks
    return [name for name in context.protocol.datasets if name in ruled or counts.count(name) > 1]


def inspect(context: Context, inspection: Inspection) -> None:
    plan = context.workspace.plan
    for name in datasets(context):
        benchmark = (
            f"SELECT unit FROM evidence.population WHERE {matching(dataset=name)} AND in_benchmark"
        )
        inspection.examined += context.warehouse.value(f"SELECT count(*) FROM ({benchmark})")
        if name in plan.benchmarks:
            _inspect_selection(context, inspection, plan.benchmarks[name])
            featured = f"SELECT DISTINCT unit FROM evidence.features WHERE {matching(dataset=name)}"
            inspection.same_rows(FEATURES, name, benchmark, featured)
        for condition, stage in plan.decisions.items():
            if condition.dataset == name and context.workspace.recorded(stage):
                scored = f"SELECT unit FROM {rows_of(condition)} AND in_benchmark"
                inspection.same_rows(SAME_UNITS, str(condition), benchmark, scored)


def _inspect_selection(context: Context, inspection: Inspection, stage: Stage) -> None:
    workspace, lock = context.workspace, context.workspace.study.lock
    dataset, seal = context.protocol.datasets[stage.dataset], lock.seal_of(stage.fingerprint)
    assert isinstance(dataset, ReadDataset) and dataset.benchmark
    units = context.warehouse.arrow(f"FROM evidence.units WHERE {matching(dataset=stage.dataset)}")
    sealed = seal.content if seal else "a seal"
    try:
        chosen = selections_table(select(units, dataset.labels, dataset.benchmark.per_label))
        again = stage.seal({"selections": content_hash(chosen, TABLES["selections"])})
    except InputError as error:
        again = f"no selection: {error}"
    inspection.compare(RESELECTED, stage.dataset, sealed, again)
    inspection.compare(
        SEALED,
        stage.dataset,
        sealed,
        stage.seal({"selections": context.found_hash(stage, "selections")}),
    )
    for later in workspace.plan.decisions.values():
        if later.dataset == stage.dataset and (record := workspace.manifest.record_of(later)):
            # An amendment may add or change the rule afterwards, which makes the scores post hoc.
            then = lock.until(record.lock)
            ruled = then.versions and getattr(
                then.versions[-1].protocol.datasets.get(stage.dataset), "benchmark", None
            )
            first = any(getattr(entry, "stage", None) == stage.name for entry in then.entries)
            if ruled or not then.versions:
                inspection.require(SEALED_FIRST, later.name, "an earlier seal", first)


GATE = Gate(
    "benchmark",
    "Selecting again by the rule gives the sealed hash, and every compared model was scored on "
    "those very units.",
    "benchmark units",
    inspect,
    datasets,
)
