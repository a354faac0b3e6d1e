"""The units that are compared were chosen by the rule, beforehand."""

from collections import Counter

import pyarrow.compute as pc

from studylock.checks.context import Context
from studylock.checks.drill.alterations import Alterations
from studylock.checks.drill.copy import Copy, need
from studylock.checks.drill.planting import edit_first
from studylock.checks.findings import Check, Rule
from studylock.checks.gate import Gate
from studylock.checks.inspection import Inspection, in_each_run, mismatches
from studylock.checks.suites import Suite
from studylock.pipeline.datasets.benchmark import select, selections_table
from studylock.specs.errors import InputError
from studylock.specs.protocol import Condition
from studylock.warehouse.content import content_hash
from studylock.warehouse.database import Row
from studylock.warehouse.manifest import Manifest, Stage
from studylock.warehouse.quoting import listed, matching, rows_of
from studylock.warehouse.tables import TABLES

RESELECTED = Rule("reselected", "Selecting again by the rule must give the sealed hash.")
SEALED = Rule("sealed", "The recorded benchmark must have the sealed hash.")
FEATURES = Rule("features", "Just the benchmark's units must have recorded features.")
PER_LABEL = Rule("per_label", "The benchmark must have `per_label` units of each label.")
SEALED_FIRST = Rule("sealed_first", "The benchmark must be sealed before any model runs.")
SAME_UNITS = Rule(
    "same_units",
    "Every model must be scored on the very units of the benchmark.",
    "If this is a log, give every model the same units. Otherwise see the evidence gate.",
)
# A sum, so that millions of ids need no sorting. The evidence gate compares them one by one.
IDS_HASH = "md5(sum(md5_number_lower(unit))::TEXT)"
RUNS_HASH = "md5((sum(md5_number_lower(unit)) // greatest(count(DISTINCT run), 1))::TEXT)"
FACTS = f"""
    WITH planned AS (
        SELECT dataset, {IDS_HASH} AS benchmark_ids_hash FROM evidence.population
        WHERE in_benchmark AND dataset IN $datasets GROUP BY ALL),
    scored AS (
        SELECT dataset, model, representation, {RUNS_HASH} AS scored_ids_hash
        FROM evidence.decisions WHERE in_benchmark AND dataset IN $datasets GROUP BY ALL),
    featured AS (
        SELECT dataset, {IDS_HASH} AS featured_ids_hash
        FROM (SELECT DISTINCT dataset, unit FROM evidence.features) GROUP BY ALL),
    labels AS (
        SELECT dataset, min(units) AS fewest_per_label, max(units) AS most_per_label
        FROM (SELECT dataset, truth, count(unit) AS units
              FROM (SELECT DISTINCT dataset, unnest(labels) AS truth
                    FROM main.conditions SEMI JOIN facts.selections USING (dataset))
              LEFT JOIN (FROM evidence.units WHERE in_benchmark) USING (dataset, truth)
              GROUP BY ALL)
        GROUP BY ALL)
    SELECT concat_ws('/', dataset, model, representation) AS condition, dataset,
        recorded_hash, reselected_hash, fewest_per_label, most_per_label,
        benchmark_ids_hash, featured_ids_hash, scored_ids_hash
    FROM main.conditions
    LEFT JOIN scored USING (dataset, model, representation)
    LEFT JOIN planned USING (dataset)
    LEFT JOIN featured USING (dataset)
    LEFT JOIN labels USING (dataset)
    LEFT JOIN facts.selections USING (dataset)
    WHERE dataset IN $datasets"""


def datasets(context: Context) -> list[str]:
    """The datasets that have a benchmark rule, or several conditions to compare."""
    protocol = context.protocol
    counts = Counter(condition.dataset for condition in protocol.conditions)
    return [name for name in protocol.datasets if name in protocol.benchmarks or counts[name] > 1]


def suite(context: Context) -> Suite:
    protocol, names = context.protocol, datasets(context)
    ruled = protocol.benchmarks
    conditions = [str(condition) for condition in protocol.conditions if condition.dataset in names]
    suite = Suite("benchmark", GATE.statement, FACTS.replace("$datasets", listed(names)))
    suite.covers(SAME_UNITS, "Each compared condition has a row.", "condition", conditions)
    unruled = [(name, None) for name in names if name not in ruled]
    sealed = [(name, _sealed(context, name)) for name in ruled]
    quotas = [(name, rule.per_label) for name, rule in ruled.items()]
    for rule, says, column, pairs in (
        (SEALED, "The recorded benchmark has the sealed hash.", "recorded_hash", sealed),
        (RESELECTED, "Selecting again gives the sealed hash.", "reselected_hash", sealed),
        (PER_LABEL, "The rarest label has `per_label` units.", "fewest_per_label", quotas),
        (PER_LABEL, "The commonest label has `per_label` units.", "most_per_label", quotas),
    ):
        if pairs:
            suite.paired(rule, says, "dataset", column, [*pairs, *unruled])
    says = "Just the benchmark's units have recorded features."
    featured = [name for name in ruled if protocol.read_datasets[name].has_features]
    suite.equal(FEATURES, says, "featured_ids_hash", "benchmark_ids_hash", dataset=featured)
    says = "Each condition was scored on the benchmark's very units."
    suite.equal(SAME_UNITS, says, "scored_ids_hash", "benchmark_ids_hash")
    return suite


def inspect(context: Context, inspection: Inspection) -> None:
    def explain(rule: Rule, row: Row) -> Check:
        name, condition = row["dataset"], Condition(*row["condition"].split("/"))
        in_dataset = matching(dataset=name)
        benchmark = f"SELECT unit FROM evidence.population WHERE {in_dataset} AND in_benchmark"
        if rule in (SAME_UNITS, FEATURES) and row["benchmark_ids_hash"] is None:
            return Check(rule, name, "a benchmark", None)
        if rule is SAME_UNITS:
            scored = f"FROM {rows_of(condition)} WHERE in_benchmark"
            mismatched = in_each_run(context.protocol.runs(condition), benchmark, "unit", scored)
            return inspection.listing(rule, str(condition), mismatched)
        if rule is FEATURES:
            featured = f"SELECT DISTINCT unit FROM evidence.features WHERE {in_dataset}"
            return inspection.listing(rule, name, mismatches(benchmark, featured))
        if rule is PER_LABEL:
            found = f"{row['fewest_per_label']} to {row['most_per_label']}"
            return Check(rule, name, str(context.protocol.benchmarks[name].per_label), found)
        found = row["recorded_hash" if rule is SEALED else "reselected_hash"]
        return Check(rule, name, _sealed(context, name), found)

    stages = context.workspace.plan.benchmarks.values()
    columns = "dataset TEXT, recorded_hash TEXT, reselected_hash TEXT"
    hashes = (_hashes(context, stage) for stage in stages)
    context.warehouse.publish("facts.selections", hashes, columns)
    inspection.expect(suite(context), explain)
    inspection.examined = context.warehouse.value(
        "SELECT count(*) FROM evidence.population "
        f"WHERE in_benchmark AND dataset IN {listed(datasets(context))}"
    )
    for stage in stages:
        _inspect_order(context, inspection, stage)


def _sealed(context: Context, dataset: str) -> str:
    seal = context.workspace.lock.seals.get(context.workspace.plan.benchmarks[dataset].fingerprint)
    return seal.content if seal else "a seal"


def _hashes(context: Context, stage: Stage) -> Row:
    name, protocol = stage.dataset, context.protocol
    units = context.warehouse.arrow(f"FROM evidence.units WHERE {matching(dataset=name)}")
    try:
        chosen = select(units, protocol.datasets[name].labels, protocol.benchmarks[name].per_label)
        chosen_hash = content_hash(selections_table(chosen), TABLES["selections"])
        reselected = stage.seal({"selections": chosen_hash})
    except InputError as error:
        reselected = f"no selection: {error}"
    recorded = stage.seal({"selections": context.loaded_hash(stage, "selections")})
    return {"dataset": name, "recorded_hash": recorded, "reselected_hash": reselected}


def _inspect_order(context: Context, inspection: Inspection, stage: Stage) -> None:
    workspace, lock = context.workspace, context.workspace.lock
    for later in workspace.plan.decisions.values():
        if later.dataset == stage.dataset and (record := workspace.manifest.record_of(later)):
            # An amendment may add or change the rule afterwards, which makes the scores post hoc.
            earlier = lock.until(record.lock)
            was_sealed = any(seal.stage == stage.name for seal in earlier.seals.values())
            if not earlier.versions or stage.dataset in earlier.versions[-1].protocol.benchmarks:
                inspection.require(SEALED_FIRST, later.name, "an earlier seal", was_sealed)


FAULTS = Alterations()


@FAULTS.add
def swapped_unit(copy: Copy) -> None:
    """a swapped benchmark unit."""
    stage = copy.stage("selections")
    taken = copy.read(stage, "selections").filter(pc.field("rule") == "v2")["unit"]
    others = copy.read(stage.needs[0], "units").filter(~pc.field("unit").isin(taken))
    spare = need(others)["unit"][0].as_py()
    copy.edit(stage, "selections", lambda _: {"unit": spare}, pc.field("rule") == "v2")


@FAULTS.add
def earlier_rule(copy: Copy) -> None:
    """the earlier rule's benchmark in place of the frozen one."""
    stage = copy.stage("selections")
    rows = copy.read(stage, "selections")
    swapped = rows.set_column(0, "rule", pc.if_else(pc.equal(rows["rule"], "v1"), "v2", "v1"))
    need(set(map(str, swapped.to_pylist())) != set(map(str, rows.to_pylist())))
    copy.write(stage, "selections", swapped)


@FAULTS.add
def sealed_late(copy: Copy) -> None:
    """a model that ran before the benchmark was sealed."""
    dataset, manifest = copy.stage("selections").dataset, Manifest.read(copy.folder)
    stage = copy.decisions_on(dataset)[0]
    need(manifest.record_of(stage)).lock = copy.workspace.lock.entries[0].hash
    need(len(copy.workspace.lock.versions) == 1)
    manifest.write(copy.folder)


FAULTS.call(
    "a benchmark one unit short", edit_first, "selections", lambda _: [], pc.field("rule") == "v2"
)

GATE = Gate(
    "Selecting again by the rule gives the sealed hash, and every compared model was scored on "
    "those very units.",
    "benchmark units",
    inspect,
    FAULTS,
    datasets,
    reads_scores=False,
)
