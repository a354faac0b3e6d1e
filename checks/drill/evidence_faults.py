"""Faults in units, decisions, the benchmark and probabilities."""

from collections.abc import Callable

import pyarrow.compute as pc

from studylock.checks.drill.catalogue import caught_by
from studylock.checks.drill.copy import Copy, need
from studylock.pipeline.models.asked import HostedModel
from studylock.pipeline.models.learner import Learner
from studylock.pipeline.models.log import LogModel
from studylock.warehouse.database import Row
from studylock.warehouse.manifest import Manifest, Stage

WRONG = pc.field("choice") != pc.field("truth")
ANSWERED = pc.field("status") == "answered"


def _decision(copy: Copy, where: object = ANSWERED, **values: object) -> None:
    copy.edit(copy.stage("decisions"), "decisions", lambda _: values, where)


def _unlist(copy: Copy, stage: Stage) -> None:
    manifest = Manifest.read(copy.folder)
    manifest.records.remove(need(manifest.record_of(stage)))
    manifest.write(copy.folder)


@caught_by("evidence")
def changed_truth(copy: Copy) -> None:
    """a changed truth in a decision."""
    stage = copy.stage("decisions")
    copy.edit(stage, "decisions", lambda row: {"truth": copy.other_label(stage, row["truth"])})


@caught_by("evidence")
def changed_label(copy: Copy) -> None:
    """a changed label in the units and in every decision alike."""
    stage = copy.stage("units")
    unit = copy.read(copy.decisions_on(stage.dataset)[0], "decisions")["unit"][0].as_py()
    truth = copy.edit(
        stage,
        "units",
        lambda row: {"truth": copy.other_label(stage, row["truth"])},
        copy.of_unit(unit),
    )["truth"]
    for each in copy.decisions_on(stage.dataset):
        if len(copy.read(each, "decisions").filter(copy.of_unit(unit))):
            copy.edit(
                each,
                "decisions",
                lambda _: {"truth": copy.other_label(stage, truth)},
                copy.of_unit(unit),
            )


@caught_by("evidence")
def dropped(copy: Copy) -> None:
    """a dropped hard case."""
    copy.edit(copy.stage("decisions"), "decisions", lambda _: [], WRONG)


@caught_by("evidence")
def duplicated(copy: Copy) -> None:
    """a duplicated decision."""
    copy.edit(copy.stage("decisions"), "decisions", lambda row: [row, row])


@caught_by("evidence")
def invented(copy: Copy) -> None:
    """a decision on a unit that was never planned."""
    copy.edit(copy.stage("decisions"), "decisions", lambda row: [row, row | {"unit": "planted"}])


@caught_by("evidence")
def unknown_choice(copy: Copy) -> None:
    """a choice that is no frozen label."""
    _decision(copy, choice="planted label")


@caught_by("evidence")
def blank_choice(copy: Copy) -> None:
    """an answer with no choice."""
    _decision(copy, choice=None)


@caught_by("evidence")
def moved(copy: Copy) -> None:
    """a decision moved to another subject."""
    _decision(copy, subject="planted")


@caught_by("evidence")
def negative_latency(copy: Copy) -> None:
    """a negative latency."""
    _decision(copy, latency_s=-1.0)


@caught_by("evidence")
def invented_latency(copy: Copy) -> None:
    """a latency that was never measured."""
    stage = copy.stage("decisions", lambda model: isinstance(model, Learner))
    copy.edit(stage, "decisions", lambda _: {"latency_s": 0.003})


@caught_by("evidence")
def other_provenance(copy: Copy) -> None:
    """a simulated row among real ones, or the reverse."""
    _decision(copy, provenance="computed" if copy.folder.rehearsal else "simulated")


@caught_by("evidence")
def emptied(copy: Copy) -> None:
    """an emptied table."""
    stage = copy.stage("decisions")
    copy.write(stage, "decisions", copy.read(stage, "decisions").slice(0, 0))


@caught_by("evidence")
def deleted(copy: Copy) -> None:
    """a deleted table."""
    stage = copy.stage("decisions")
    copy.path(stage, "decisions").unlink()
    copy.altered.append((stage, "decisions"))


@caught_by("evidence")
def truncated(copy: Copy) -> None:
    """a file cut short."""
    path = copy.path(copy.stage("decisions"), "decisions")
    path.write_bytes(path.read_bytes()[:-100])


@caught_by("evidence")
def no_column(copy: Copy) -> None:
    """a dropped column."""
    stage = copy.stage("decisions")
    copy.write(stage, "decisions", copy.read(stage, "decisions").drop_columns("status"))


@caught_by("evidence")
def unlisted(copy: Copy) -> None:
    """a model's results taken out of the manifest."""
    _unlist(copy, copy.stage("decisions"))


@caught_by("evidence")
def corrected_import(copy: Copy) -> None:
    """an imported choice changed."""
    stage = copy.stage("decisions", lambda model: isinstance(model, LogModel))
    copy.edit(
        stage, "decisions", lambda row: {"choice": copy.other_label(stage, row["choice"])}, ANSWERED
    )


@caught_by("evidence")
def changed_input(copy: Copy) -> None:
    """a log or table cut to half after its import."""
    stage: Stage = need([each for each in copy.workspace.plan.stages if each.inputs])[0]
    path = copy.folder.inside(stage.inputs[0])
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[: len(lines) // 2 : 2] if len(lines) > 3 else []))


@caught_by("evidence")
def moved_threshold(copy: Copy) -> None:
    """a moved threshold."""
    copy.edit(copy.stage("thresholds"), "thresholds", lambda row: {"low": row["low"] - 0.01})


@caught_by("evidence")
def other_source(copy: Copy) -> None:
    """another source file's hash."""
    copy.edit(copy.stage("sources"), "sources", lambda _: {"sha256": "0" * 64})


def _superseded(copy: Copy) -> Stage:
    stages = [stage for stage, pinned in copy.workspace.superseded.items() if pinned]
    found: Stage = need([stage for stage in stages if stage.condition])[0]
    return found


@caught_by("evidence")
def improved_past(copy: Copy) -> None:
    """a changed decision from before an amendment."""
    stage = _superseded(copy)
    copy.edit(stage, "decisions", lambda row: {"choice": copy.other_label(stage, row["choice"])})


@caught_by("evidence")
def forgotten_past(copy: Copy) -> None:
    """results from before an amendment taken out of the manifest."""
    _unlist(copy, _superseded(copy))


@caught_by("benchmark")
def swapped_unit(copy: Copy) -> None:
    """a swapped benchmark unit."""
    stage = copy.stage("selections")
    taken = copy.read(stage, "selections").filter(pc.field("rule") == "v2")["unit"]
    others = copy.read(stage.needs[0], "units").filter(~pc.field("unit").isin(taken))
    spare = need(others)["unit"][0].as_py()
    copy.edit(stage, "selections", lambda _: {"unit": spare}, pc.field("rule") == "v2")


@caught_by("benchmark")
def earlier_rule(copy: Copy) -> None:
    """the earlier rule's benchmark in place of the frozen one."""
    stage = copy.stage("selections")
    rows = copy.read(stage, "selections")
    swapped = rows.set_column(0, "rule", pc.if_else(pc.equal(rows["rule"], "v1"), "v2", "v1"))
    need(set(map(str, swapped.to_pylist())) != set(map(str, rows.to_pylist())))
    copy.write(stage, "selections", swapped)


@caught_by("benchmark")
def smaller(copy: Copy) -> None:
    """a benchmark one unit short."""
    copy.edit(copy.stage("selections"), "selections", lambda _: [], pc.field("rule") == "v2")


@caught_by("benchmark")
def sealed_late(copy: Copy) -> None:
    """a model that ran before the benchmark was sealed."""
    dataset, manifest = copy.stage("selections").dataset, Manifest.read(copy.folder)
    stage = copy.decisions_on(dataset)[0]
    need(manifest.record_of(stage)).lock = copy.workspace.study.lock.entries[0].hash
    need(len(copy.workspace.study.lock.versions) == 1)
    manifest.write(copy.folder)


def _vector(copy: Copy, change: Callable[[list[float]], object]) -> None:
    """Spoil a valid vector of a model whose protocol excludes none."""
    stage = copy.stage(
        "decisions", lambda m: m.vectors == "full" and m.probabilities.invalid == "fail"
    )
    copy.edit(
        stage, "decisions", lambda row: {"probabilities": change(row["probabilities"])}, ANSWERED
    )


@caught_by("probabilities")
def above_one(copy: Copy) -> None:
    """a probability of 1.5."""
    _vector(copy, lambda vector: [1.5, -0.5, *[0.0] * (len(vector) - 2)])


@caught_by("probabilities")
def not_a_number(copy: Copy) -> None:
    """a vector of NaN."""
    _vector(copy, lambda vector: [float("nan")] * len(vector))


@caught_by("probabilities")
def short_sum(copy: Copy) -> None:
    """a vector that sums to 0.8."""
    _vector(copy, lambda vector: [0.8 * value for value in vector])


@caught_by("probabilities")
def missing_label(copy: Copy) -> None:
    """a vector that lacks a label."""
    _vector(copy, lambda vector: [None, 1.0, *[0.0] * (len(vector) - 2)])


@caught_by("probabilities")
def no_vector(copy: Copy) -> None:
    """a deleted vector."""
    _vector(copy, lambda _: None)


@caught_by("probabilities")
def impossible_confidence(copy: Copy) -> None:
    """a confidence of 1.5."""
    stage = copy.stage(
        "decisions", lambda m: m.vectors == "top" and m.probabilities.invalid == "fail"
    )
    copy.edit(stage, "decisions", lambda _: {"confidence": 1.5}, ANSWERED)


@caught_by("probabilities")
def renormalised(copy: Copy) -> None:
    """a renormalised vector."""

    def off(row: Row) -> bool:
        vector = row["probabilities"]
        return bool(vector) and None not in vector and 1e-6 < abs(sum(vector) - 1) < 0.5

    hosted = [
        s
        for c, s in copy.workspace.plan.decisions.items()
        if isinstance(copy.workspace.plan.protocol.models[c.model], HostedModel)
    ]
    stage, row = need(
        [(s, row) for s in hosted for row in copy.read(s, "decisions").to_pylist() if off(row)]
    )[0]
    repaired = [value / sum(row["probabilities"]) for value in row["probabilities"]]
    copy.edit(stage, "decisions", lambda _: {"probabilities": repaired}, copy.of_unit(row["unit"]))
