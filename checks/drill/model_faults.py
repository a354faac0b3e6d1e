"""Faults in folds, reproductions and requests."""

import json
import re
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from studylock.checks.drill.catalogue import caught_by
from studylock.checks.drill.copy import Copy, need
from studylock.pipeline.asking.exchanges import decision_of
from studylock.pipeline.asking.wire import exchange_hash
from studylock.pipeline.learners.folds import decisions_hash, fold_hash
from studylock.pipeline.models.learner import Learner
from studylock.warehouse.database import Row
from studylock.warehouse.manifest import Stage

SECOND = pc.field("execution") == 2


def _fold(
    copy: Copy, change: Callable[[Row], Row], stage: Stage | None = None, where: object = None
) -> None:
    """The fold's own hash is made to fit, so that it is the rule that has to notice."""
    stage = stage or copy.stage("folds")
    units_hash = need(copy.workspace.manifest.record_of(stage.needs[0])).tables["units"].hash
    copy.edit(
        stage,
        "folds",
        lambda row: (new := row | change(row)) | {"fold_hash": fold_hash(stage, units_hash, new)},
        where,
    )


@caught_by("folds")
def leak(copy: Copy) -> None:
    """a test subject in training."""
    _fold(copy, lambda row: {"training_subjects": row["training_subjects"] + row["test_subjects"]})


@caught_by("folds")
def validated_on_test(copy: Copy) -> None:
    """a test subject used for validation."""
    _fold(copy, lambda row: {"validation_subjects": row["test_subjects"][:1]})


@caught_by("folds")
def scaled_on_test(copy: Copy) -> None:
    """normalisation statistics from the test subject."""
    _fold(
        copy,
        lambda row: {
            "normalisation_subjects": row["normalisation_subjects"] + row["test_subjects"]
        },
    )


@caught_by("folds")
def fewer_subjects(copy: Copy) -> None:
    """a subject left out of training."""
    _fold(copy, lambda row: {"training_subjects": row["training_subjects"][1:]})


@caught_by("folds")
def other_seed(copy: Copy) -> None:
    """another seed."""
    _fold(copy, lambda row: {"seed": row["seed"] + 1})


@caught_by("folds")
def no_fold(copy: Copy) -> None:
    """a deleted fold."""
    copy.edit(copy.stage("folds"), "folds", lambda _: [])


@caught_by("folds")
def no_folds(copy: Copy) -> None:
    """an emptied table of folds."""
    stage = copy.stage("folds")
    copy.write(stage, "folds", copy.read(stage, "folds").slice(0, 0))


@caught_by("folds")
def other_input(copy: Copy) -> None:
    """another input hash."""
    copy.edit(copy.stage("folds"), "folds", lambda _: {"input_hash": "0" * 64})


def _change_choice(copy: Copy, stage: Stage, table: str = "decisions") -> Row:
    return copy.edit(
        stage,
        table,
        lambda row: {"choice": copy.other_label(stage, row["choice"]), "status": "answered"},
    )


@caught_by("folds")
def corrected(copy: Copy) -> None:
    """a changed prediction."""
    _change_choice(copy, copy.stage("folds"))


@caught_by("folds")
def swapped_columns(copy: Copy) -> None:
    """swapped label columns."""
    stage = copy.stage("folds", lambda model: model.vectors == "full")
    rows = copy.read(stage, "decisions")
    swapped = pa.array(
        [[vector[1], vector[0], *vector[2:]] for vector in rows["probabilities"].to_pylist()]
    )
    need(swapped.to_pylist() != rows["probabilities"].to_pylist())
    copy.write(
        stage,
        "decisions",
        rows.set_column(rows.column_names.index("probabilities"), "probabilities", swapped),
    )


@caught_by("reproduction")
def differing(copy: Copy) -> None:
    """one differing prediction in the second execution."""
    _change_choice(copy, copy.stage("reproductions"), "reproductions")


@caught_by("reproduction")
def not_reproduced(copy: Copy) -> None:
    """an emptied second execution."""
    stage = copy.stage("reproductions")
    copy.write(stage, "reproductions", copy.read(stage, "reproductions").slice(0, 0))


@caught_by("reproduction")
def cached(copy: Copy) -> None:
    """a second execution copied from the first."""
    stage = copy.stage("reproductions")
    first = copy.read(stage, "folds").slice(0, 1).to_pylist()[0]
    copy.edit(stage, "folds", lambda _: {"execution_id": first["execution_id"]}, SECOND)


@caught_by("reproduction")
def other_second_input(copy: Copy) -> None:
    """a second execution on other inputs."""
    _fold(copy, lambda _: {"input_hash": "0" * 64}, copy.stage("reproductions"), SECOND)


@caught_by("reproduction")
def not_argmax(copy: Copy) -> None:
    """a choice that is not its argmax, in both executions."""
    stage = copy.stage("reproductions", lambda model: model.vectors == "full")
    _change_choice(copy, stage)
    _change_choice(copy, stage, "reproductions")


@caught_by("verify")
def forged_fold(copy: Copy) -> None:
    """a changed prediction, with its fold's hash forged."""
    stage = copy.stage("folds", lambda model: isinstance(model, Learner) and not model.reproduce)
    first = pc.field("fold") == 1
    copy.edit(
        stage, "decisions", lambda row: {"choice": copy.other_label(stage, row["choice"])}, first
    )
    forged = decisions_hash(copy.read(stage, "decisions").filter(first))
    copy.edit(stage, "folds", lambda _: {"decisions_hash": forged}, first)


def _exchange(
    copy: Copy, column: str, change: Callable[[Row], bytes], stage: Stage | None = None
) -> None:
    """The exchange's own hash is made to fit, so that it is the rule that has to notice."""
    stage = stage or copy.stage("requests")

    def forge(row: Row) -> Row:
        new = row | {column: change(row)}
        need(new != row)
        return new | {"exchange_hash": exchange_hash(stage.fingerprint, new)}

    copy.edit(stage, "requests", forge)


def _first_decision(copy: Copy) -> Row:
    return dict(copy.read(copy.stage("requests"), "decisions").slice(0, 1).to_pylist()[0])


def _with(content: bytes, **values: object) -> bytes:
    return json.dumps(json.loads(content) | values).encode()


@caught_by("requests")
def leaked_label(copy: Copy) -> None:
    """a label leaked into a request."""
    _exchange(
        copy, "request", lambda row: _with(row["request"], hint=_first_decision(copy)["truth"])
    )


@caught_by("requests")
def leaked_subject(copy: Copy) -> None:
    """a subject leaked into a request."""
    _exchange(
        copy, "request", lambda row: _with(row["request"], user=_first_decision(copy)["subject"])
    )


@caught_by("requests")
def other_model(copy: Copy) -> None:
    """a request to another model version."""
    _exchange(copy, "request", lambda row: _with(row["request"], model="planted-2"))


@caught_by("requests")
def other_answerer(copy: Copy) -> None:
    """an answer from another model version."""
    _exchange(copy, "response", lambda row: _with(row["response"], model="planted-2"))


@caught_by("requests")
def other_order(copy: Copy) -> None:
    """labels in another order."""
    stage = copy.stage("requests")
    first, second = (
        json.dumps(each).encode()
        for each in copy.workspace.plan.protocol.datasets[stage.dataset].labels[:2]
    )
    _exchange(
        copy,
        "request",
        lambda row: second.join(
            part.replace(second, first) for part in row["request"].split(first)
        ),
    )


@caught_by("requests")
def prose_only(copy: Copy) -> None:
    """an R3 request that lost part of its R2 payload."""
    stages = [
        s
        for c, s in copy.workspace.plan.decisions.items()
        if "requests" in s.tables and c.representation == "R3"
    ]
    _exchange(
        copy,
        "request",
        lambda row: re.sub(rb', \\"\w+\\": [^,}]+\}', b"}", row["request"], count=1),
        need(stages)[0],
    )


@caught_by("requests")
def other_feature(copy: Copy) -> None:
    """a feature that is not the one that was sent."""
    benchmark = copy.workspace.plan.benchmarks[copy.stage("requests").dataset]
    copy.edit(benchmark, "features", lambda row: {"value": row["value"] + 1})


@caught_by("requests")
def misread(copy: Copy) -> None:
    """a decision that is not what its response says."""
    _change_choice(copy, copy.stage("requests"))


@caught_by("requests")
def no_request(copy: Copy) -> None:
    """a decision with no request."""
    copy.edit(copy.stage("requests"), "requests", lambda _: [])


@caught_by("requests")
def passed_off(copy: Copy) -> None:
    """a row passed off as live."""
    copy.edit(
        copy.stage("requests"),
        "decisions",
        lambda _: {"provenance": "live"},
        pc.field("provenance") != "live",
    )


def _replace_answer(copy: Copy, forge: bool) -> None:
    stage = copy.stage("requests")
    assert stage.condition
    first, *others = copy.read(stage, "requests").to_pylist()
    new = first | {
        "response": need([row for row in others if row["response"] != first["response"]])[0][
            "response"
        ]
    }
    new |= {"exchange_hash": exchange_hash(stage.fingerprint, new)} if forge else {}
    copy.edit(stage, "requests", lambda _: new)
    decision = decision_of(copy.workspace.plan.protocol, stage.condition, new)
    copy.edit(stage, "decisions", lambda _: decision, copy.of_unit(first["unit"]))


@caught_by("requests")
def replaced(copy: Copy) -> None:
    """a replaced answer."""
    _replace_answer(copy, forge=False)


@caught_by("history")
def forged_answer(copy: Copy) -> None:
    """a replaced answer, with its hash forged."""
    _replace_answer(copy, forge=True)
