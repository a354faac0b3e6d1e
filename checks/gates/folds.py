"""No model saw the subjects that it was tested on."""

from collections import Counter
from dataclasses import asdict
from itertools import product

import pyarrow as pa
import pyarrow.compute as pc

from studylock.checks.context import Context
from studylock.checks.drill.alterations import Alterations
from studylock.checks.drill.copy import Copy, need
from studylock.checks.drill.planting import change_choice, edit_first, edit_fold
from studylock.checks.findings import Rule
from studylock.checks.gate import Gate
from studylock.checks.gates import training_ids
from studylock.checks.inspection import Inspection
from studylock.pipeline.models.log.kind import LogModel
from studylock.pipeline.models.trained.folds import ROLES, decisions_hash, fold_hash
from studylock.pipeline.models.trained.kind import Learner
from studylock.pipeline.models.trained.splits import fold_for
from studylock.specs.errors import InputError, some
from studylock.specs.hashing import natural_key
from studylock.specs.protocol import Condition
from studylock.warehouse.database import Row
from studylock.warehouse.manifest import Stage
from studylock.warehouse.quoting import matching, rows_of

NO_LEAK = Rule("no_leak", "No test subject may be in its fold's training or validation set.")
NO_LEAK_IN_LOG = Rule(
    "no_leak",
    "No subject of a log may be among its model's `training_subjects`.",
    "Evaluate on other subjects, or train without these.",
)
ROLE = Rule(
    "roles",
    "Training, validation and normalisation subjects, and the seed, must follow the protocol.",
)
SPLIT = Rule("split", "The folds must test each subject once, as the split rule says.")
OWN_FOLD = Rule("own_fold", "Each decision must come from the fold that tests its subject.")
FOLD_HASH = Rule("fold_hash", "Each fold's hash must follow from its subjects, units and inputs.")
DECISIONS_HASH = Rule("decisions_hash", "Each fold's decisions must be the ones that it recorded.")
# An id has several spellings: pandas saves 5 as 5.0, and spreadsheets drop leading zeros.
NORMALISED_ID = r"regexp_replace(lower(nfc_normalize(trim({}))), '^0*([0-9]+)(\.0+)?$', '\1')"


def declared_logs(context: Context) -> dict[Condition, list[str]]:
    """The `training_subjects` of each log that lists them."""
    declared = {}
    for condition in context.protocol.conditions:
        model = context.protocol.models[condition.model]
        if isinstance(model, LogModel) and model.training_subjects:
            declared[condition] = model.training_subjects
    return declared


def inspect(context: Context, inspection: Inspection) -> None:
    for condition, subjects in declared_logs(context).items():
        rows = ({"model": condition.model, "subject": subject} for subject in subjects)
        context.warehouse.publish("facts.training_subjects", rows, "model TEXT, subject TEXT")
        declared = f"facts.training_subjects WHERE {matching(model=condition.model)}"
        trained = f"SELECT {NORMALISED_ID.format('subject')} FROM {declared}"
        tested = NORMALISED_ID.format("coalesce(subject, unit)")
        leaked = f"SELECT unit, subject FROM {rows_of(condition)} WHERE {tested} IN ({trained})"
        inspection.forbid(NO_LEAK_IN_LOG, str(condition), leaked)
        training_ids.inspect(context, inspection, condition, subjects)
        if context.loaded_rows(context.workspace.plan.decisions[condition], "decisions"):
            inspection.examined += 1
    for condition, stage in context.stages_with("folds").items():
        table = rows_of(condition, "folds")
        folds = context.warehouse.rows(f"FROM {table} ORDER BY execution, run, fold")
        inspection.examined += len(folds)
        leaked = f"""SELECT execution, fold,
            list_intersect(test_subjects, training_subjects || validation_subjects)
            AS leaked FROM {table} WHERE len(leaked) > 0"""
        inspection.forbid(NO_LEAK, str(condition), leaked)
        misplaced = f"""SELECT unit, subject, fold FROM {rows_of(condition)} AS decision ANTI JOIN
            (SELECT fold, run, unnest(test_subjects) AS tested FROM {table} WHERE execution = 1)
            AS test ON test.fold = decision.fold AND test.run IS NOT DISTINCT FROM decision.run
            AND tested = coalesce(subject, unit)"""
        inspection.forbid(OWN_FOLD, str(condition), misplaced)
        _inspect_split(context, inspection, condition, folds)
        _inspect_hashes(context, inspection, condition, stage, folds)


def _inspect_split(
    context: Context, inspection: Inspection, condition: Condition, rows: list[Row]
) -> None:
    model = context.protocol.models[condition.model]
    dataset = context.protocol.read_datasets[condition.dataset]
    assert isinstance(model, Learner)
    folds = [
        row
        for row in rows
        if all(row[role] is not None and None not in row[role] for role in ROLES)
    ]
    subjects = context.warehouse.rows(
        f"""SELECT coalesce(subject, unit, '') AS subject, bool_or(held_out) AS held_out,
            count(units.subject) AS named
        FROM evidence.units WHERE {matching(dataset=condition.dataset)} GROUP BY 1"""
    )
    everyone = sorted((row["subject"] for row in subjects), key=natural_key)
    planned = Counter(row["subject"] for row in subjects if row["held_out"])
    count = 1 if dataset.split.rule == "fixed" else dataset.split.folds or len(everyone)
    rounds = list(product(range(1, model.executions + 1), model.each_run))
    inspection.compare(SPLIT, f"the rows of folds of {condition}", count * len(rounds), len(rows))
    if dataset.split.rule == "stratified_k_fold" and not any(row["named"] for row in subjects):
        uneven = f"""SELECT run, truth, min(units) AS fewest, max(units) AS most
            FROM (SELECT run, truth, count(*) AS units FROM {rows_of(condition)}
                  GROUP BY run, truth, fold)
            GROUP BY ALL HAVING most > 1 + if(count(*) < {count}, 0, fewest)"""
        inspection.forbid(SPLIT, str(condition), uneven)
    for execution, run in rounds:
        item = _execution_name(condition, run, execution)
        executed = [fold for fold in folds if (fold["execution"], fold["run"]) == (execution, run)]
        tested = Counter(subject for fold in executed for subject in fold["test_subjects"])
        miscounted = sorted((tested - planned) + (planned - tested), key=natural_key)
        miscounted = context.ids.cell("subject", miscounted, condition.dataset)
        testing = sum(1 for fold in executed if fold["test_subjects"])
        inspection.compare(SPLIT, item, f"{count} folds", f"{testing} folds")
        found = f"otherwise for {some(miscounted)}"
        inspection.require(SPLIT, item, "each subject once", not miscounted, found)
        if dataset.split.rule == "k_fold" and executed:
            sizes = [len(fold["test_subjects"]) for fold in executed]
            fewest, most = min(sizes), max(sizes)
            found = f"{fewest:,} to {most:,} subjects"
            inspection.require(SPLIT, item, "folds of one size", most - fewest <= 1, found)
    for fold in folds:
        try:
            expected = asdict(fold_for(fold["fold"], fold["test_subjects"], everyone, model))
            expected |= {"seed": model.for_run(fold["run"]).seed, "run": fold["run"]}
            wrong = [key for key, value in expected.items() if fold[key] != value]
        except InputError:
            wrong = ["training_subjects"]
        found = f"other {' and '.join(wrong)}" if wrong else "the protocol's"
        inspection.compare(ROLE, _fold_name(condition, fold), "the protocol's", found)


def _inspect_hashes(
    context: Context, inspection: Inspection, condition: Condition, stage: Stage, folds: list[Row]
) -> None:
    units_hash = context.loaded_hash(context.workspace.plan.units[condition.dataset], "units") or ""
    first, second = (
        context.warehouse.arrow(
            "SELECT unit, choice, prediction, probabilities, fold, run "
            f"FROM {rows_of(condition, table)}"
        )
        for table in ("decisions", "reproductions")
    )
    for fold in folds:
        rows = first if fold["execution"] == 1 else second
        rows = rows.filter(pc.equal(rows["fold"], fold["fold"] or 0))
        if fold["run"]:
            rows = rows.filter(pc.equal(rows["run"], fold["run"]))
        name = _fold_name(condition, fold)
        inspection.compare(FOLD_HASH, name, fold["fold_hash"], fold_hash(stage, units_hash, fold))
        inspection.compare(DECISIONS_HASH, name, fold["decisions_hash"], decisions_hash(rows))


def _execution_name(condition: Condition, run: str | None, execution: int) -> str:
    name = f"{condition}, run {run}" if run else str(condition)
    return f"{name}, execution {execution}"


def _fold_name(condition: Condition, fold: Row) -> str:
    return f"{_execution_name(condition, fold['run'], fold['execution'])}, fold {fold['fold']}"


FAULTS = Alterations()


def _add_test_subjects(copy: Copy, role: str) -> None:
    edit_fold(copy, lambda row: {role: row[role] + row["test_subjects"]})


@FAULTS.add
def extra_fold(copy: Copy) -> None:
    """one more fold, which tests nobody."""
    stage = copy.stage("folds")
    copy.edit(stage, "folds", lambda row: [row, row | {"fold": 0}])
    roles = need(copy.read(stage, "folds").to_pylist())[0]
    subjects = {*roles["test_subjects"], *roles["training_subjects"]}
    idle = {
        "test_subjects": [],
        "training_subjects": sorted(subjects, key=natural_key),
        "decisions_hash": decisions_hash(copy.read(stage, "decisions").slice(0, 0)),
    }
    edit_fold(copy, lambda _: idle, stage, pc.field("fold") == 0)


@FAULTS.add
def corrected(copy: Copy) -> None:
    """a changed prediction."""
    change_choice(copy, copy.stage("folds"))


@FAULTS.add
def swapped_columns(copy: Copy) -> None:
    """swapped label columns."""
    stage = copy.stage("folds", lambda model: model.vectors == "full")
    rows = copy.read(stage, "decisions")
    vectors = rows["probabilities"].to_pylist()
    swapped = [[vector[1], vector[0], *vector[2:]] for vector in vectors]
    need(swapped != vectors)
    column = rows.column_names.index("probabilities")
    copy.write(stage, "decisions", rows.set_column(column, "probabilities", pa.array(swapped)))


FAULTS.call("a test subject in training", _add_test_subjects, "training_subjects")
FAULTS.call(
    "a test subject used for validation",
    edit_fold,
    lambda row: {"validation_subjects": row["test_subjects"][:1]},
)
FAULTS.call(
    "normalisation statistics from the test subject", _add_test_subjects, "normalisation_subjects"
)
FAULTS.call(
    "a subject left out of training",
    edit_fold,
    lambda row: {"training_subjects": row["training_subjects"][1:]},
)
FAULTS.call("another seed", edit_fold, lambda row: {"seed": row["seed"] + 1})
FAULTS.call("a deleted fold", edit_first, "folds", lambda _: [])
FAULTS.call("an emptied table of folds", Copy.empty, "folds")
FAULTS.call("another input hash", edit_first, "folds", lambda _: {"input_hash": "0" * 64})

GATE = Gate(
    "No test subject is in its fold's training or validation set, and fold hashes match.",
    "folds",
    inspect,
    [*FAULTS, *training_ids.FAULTS],
    lambda context: context.stages_with("folds") or declared_logs(context),
    reads_scores=False,
)
