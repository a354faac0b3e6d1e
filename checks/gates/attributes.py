"""The part of the evidence gate that checks units' attributes, and the slices made of them."""

from studylock.checks.context import Context
from studylock.checks.drill.alterations import Alterations
from studylock.checks.drill.copy import Copy
from studylock.checks.drill.planted_logs import PLANTED_LOG, with_log
from studylock.checks.drill.planting import PLANTED, amend_with, edit_first
from studylock.checks.findings import FIX_OR_AMEND, Rule
from studylock.checks.inspection import Inspection
from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.planned import covers_dataset
from studylock.pipeline.scores.targets import NoSuchNumber, Target, slice_of
from studylock.pipeline.study.runner import RunOptions
from studylock.pipeline.study.running import run
from studylock.specs.analyses import Narrowed
from studylock.specs.protocol import Condition
from studylock.warehouse.quoting import matching

SAME = Rule(
    "same_attributes",
    "An attribute belongs to its unit, so every file must give it the same value.",
    "Fix the files, or keep the attribute from one model only. Then amend and run again.",
)
SLICED = Rule("sliced", "The slices of an analysis must be in the evidence.", FIX_OR_AMEND)


def inspect(context: Context, inspection: Inspection) -> None:
    protocol, workspace = context.protocol, context.workspace
    for dataset, attributes in protocol.attributes.items():
        if attributes:
            conflicts = f"""SELECT unit, attribute, arg_min(model, (lower(value), model)) AS model,
                    arg_max(model, (lower(value), model)) AS other_model
                FROM evidence.attributes WHERE {matching(dataset=dataset)}
                GROUP BY ALL HAVING count(DISTINCT lower(value)) > 1"""
            inspection.forbid(SAME, dataset, conflicts)
    if not all(map(workspace.recorded, workspace.plan.attributes)):
        return
    for name, analysis in protocol.analyses.items():
        if not isinstance(analysis, Narrowed):
            continue
        if where := slice_of(protocol, analysis.where, analysis.by):
            for dataset in protocol.datasets:
                if not covers_dataset(protocol, analysis, dataset):
                    continue
                target = Target(Condition(dataset, "", ""), "units", where=where)
                problem = _slice_problem(context, target)
                place = workspace.document.place("analyses", name)
                inspection.require(SLICED, name, "its slices", not problem, problem, place=place)


def _slice_problem(context: Context, target: Target) -> str | None:
    try:
        list(context.scorer.samples.slices.each_slice(Pair(target)))
    except NoSuchNumber as error:
        return f"that {error}"
    return None


FAULTS = Alterations()


@FAULTS.add
def other_attribute(copy: Copy) -> None:
    """two logs that put a unit in different slices."""
    with_log(copy, {"attributes": "three"})
    text = (copy.folder.path / PLANTED_LOG).read_text("utf-8")
    swapped = text.replace("three,part", "part,three")
    (copy.folder.path / "planted-too.csv").write_text(swapped, "utf-8")
    fields = {"truth": "truth", "choice": "choice", "attributes": "three"}
    model = {"kind": "log", "dataset": PLANTED, "path": "planted-too.csv", "fields": fields}
    amend_with(copy, {"models": {"planted-too": model}})
    run(copy.folder, RunOptions(datasets=[PLANTED]))


FAULTS.call("a changed attribute", edit_first, "attributes", lambda _: {"value": PLANTED})
