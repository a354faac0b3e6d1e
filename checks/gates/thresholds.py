"""The part of the rules gate that holds a number to its limits."""

from dataclasses import replace

from studylock.checks.claims.queries import shown
from studylock.checks.context import Context
from studylock.checks.findings import FIX_OR_AMEND, Check, Rule
from studylock.checks.gates import regressions
from studylock.checks.inspection import Inspection
from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.pooling import parts_of
from studylock.pipeline.scores.targets import EACH_LABEL, NoSuchNumber, slice_name
from studylock.pipeline.scores.thresholds import check_threshold
from studylock.specs.analyses import ThresholdRule
from studylock.specs.errors import Place


def inspect(
    context: Context,
    inspection: Inspection,
    name: str,
    spec: ThresholdRule,
    place: Place,
    planned: Pair,
) -> None:
    limits = {"at least": spec.at_least, "at most": spec.at_most}
    wanted = " and ".join(
        f"{words} {limit:g}" for words, limit in limits.items() if limit is not None
    )
    bound = "estimate" if spec.bound == "estimate" else f"{spec.bound} bound"
    rule = Rule(name, f"The {spec.spread or bound} must be {wanted}.", FIX_OR_AMEND)
    blank = Check(rule, str(shown(context.ids, planned)), wanted, None, place=place)
    number = regressions.against_previous(context, inspection, planned) if spec.version else planned
    try:
        if number is None:  # even so, the slices that it names must be there
            list(context.scorer.samples.slices.each_slice(planned))
            has_run = bool(context.versions.current(planned.target.condition))
            inspection.checks.append(replace(blank, found="no other version", holds=has_run))
            return
        pairs, too_small = parts_of(context.scorer, spec, number)
    except NoSuchNumber as error:
        inspection.require(rule, name, "a value", False, f"that {error}", place=place)
        return
    for target in (pair.target for pair in too_small):
        part = (
            f"the label {target.labels[0]}"
            if planned.target.labels == EACH_LABEL
            else slice_name(target.where)
        )
        inspection.note(
            f"Not judged by {name}, which needs {spec.fewest_units:,} units: {{}}.",
            about=f"{part} of {target.condition}",
        )
    for pair in pairs:
        if spec.version:
            regressions.inspect(context, inspection, spec, pair, blank)
            continue
        result, item = check_threshold(context.scorer, spec, pair), str(shown(context.ids, pair))
        if context.folder.rehearsal:  # simulated scores say nothing about a threshold
            has_value = result.value is not None or result.score.interval_problem
            inspection.require(rule, item, "a value", has_value, place=place)
        else:
            inspection.require(rule, item, wanted, result.holds, result, place=place)
