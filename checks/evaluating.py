"""`evaluate`, from its arguments to its rows. What `freeze` or a gate would refuse is an error."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from studylock.checks.ignored_terms import ignored_terms
from studylock.pipeline.evaluation.arrays import DATASET, read_arrays
from studylock.pipeline.evaluation.given import Given
from studylock.pipeline.evaluation.held import Held
from studylock.pipeline.evaluation.plan import Asked, Terms, planned, with_usual_means
from studylock.pipeline.evaluation.results import Evaluated
from studylock.pipeline.models.log.contradictions import contradictions
from studylock.pipeline.models.log.kind import LogModel
from studylock.pipeline.scores.samples import Samples
from studylock.pipeline.scores.scorer import Scorer
from studylock.specs.document import Key
from studylock.specs.errors import InputError
from studylock.specs.folder import Folder
from studylock.specs.protocol import Protocol
from studylock.specs.study import protocol_from
from studylock.specs.tasks import Scale

if TYPE_CHECKING:
    from studylock.pipeline.drafts.settling import Options

Save = Callable[[Path], None]


def of_arrays(
    given: Given,
    task: str | None,
    labels: Iterable[Any] | None,
    metrics: Sequence[Asked] | None,
    scale: Scale | None,
    scoring: Terms | None,
) -> tuple[Evaluated, Save]:
    """The result, and a function that saves it in a folder."""
    arrays = read_arrays(given, task, labels, scale and (scale[0], scale[1]))
    terms = {"format": 1, "title": "Evaluation", "datasets": {DATASET: arrays.dataset}}
    terms = _stated(terms | {"models": arrays.models, "scoring": scoring})
    terms = terms if arrays.are_labels_listed else with_usual_means(terms)
    protocol = protocol_from(terms)
    held = Held(protocol, dict(zip(protocol.conditions, arrays.answers.values(), strict=True)))
    for given_name, cause in zip(arrays.answers, _misread_columns(protocol, held), strict=True):
        doubt = f"The probabilities of {given_name} do not follow its predictions: {cause}."
        if cause and labels is None:
            raise InputError(f"{doubt} List `labels` in the order of their columns.")
        if cause:
            arrays.doubts.append(doubt)
    terms, result = _evaluated(terms, protocol, held, metrics, arrays.names, labels is not None)
    result.notes += arrays.doubts
    return result, partial(_save_arrays, terms, held)


def of_files(
    paths: Sequence[Path], options: "Options", metrics: Sequence[Asked]
) -> tuple[Evaluated, Save, list[str]]:
    """The same, and what was taken for what."""
    from studylock.pipeline.drafts.settling import settled
    from studylock.pipeline.drafts.summary import taken
    from studylock.pipeline.evaluation.logs import read_logs

    drafted = settled(paths, options)
    terms = drafted.terms
    protocol = protocol_from(terms)
    answers, notes = read_logs(protocol)
    held = Held(protocol, answers)
    for condition, cause in zip(answers, _misread_columns(protocol, held), strict=True):
        if cause:
            raise InputError(
                f"The probabilities of {condition.model} do not follow its predictions: {cause}. "
                "Check `labels` and `positive`. If the log means this, add `as_written: true`."
            )
    terms, result = _evaluated(
        terms,
        protocol,
        held,
        metrics,
        {name: name for name in protocol.models},
        options.lists_labels,
    )
    result.notes += notes

    def save(target: Path) -> None:
        copied = settled(paths, options, stored_in="logs")
        if outside := [path for name, path in copied.files.items() if not name.startswith("logs/")]:
            raise InputError(f"To save a study, also name {outside[0]} among the predictions.")
        _save(target, terms | {"models": copied.terms["models"]}, held, copied.files)

    return result, save, [*taken(terms), *drafted.remarks]


def _evaluated(
    terms: Terms,
    protocol: Protocol,
    held: Held,
    metrics: Sequence[Asked] | None,
    names: dict[str, str],
    has_order: bool,
) -> tuple[Terms, Evaluated]:
    terms = _stated(planned(terms, Scorer(protocol, Samples(protocol, held)), metrics))
    protocol = protocol_from(terms)
    if problems := [f"{_place(key)}{text}" for key, text in ignored_terms(protocol)]:
        raise InputError("\n".join(dict.fromkeys(problems)))
    return terms, Evaluated(protocol, held, names, bool(metrics), has_order)


def _place(key: Key) -> str:
    """The analyses are ours, and their names would tell the user nothing."""
    return "" if key[0] == "analyses" else f"{'.'.join(map(str, key))}: "


def _misread_columns(protocol: Protocol, held: Held) -> Iterable[str | None]:
    """For each condition, what shows that its probabilities are read for other labels."""
    for condition in protocol.conditions:
        model, sample = protocol.models[condition.model], held.decisions(condition)
        assert isinstance(model, LogModel)
        may_be = model.may_be_misread and sample.has("valid")
        yield next(filter(None, contradictions(model, sample)), None) if may_be else None


def _stated(terms: Any) -> Any:
    """Without the keys that have no value."""
    if not isinstance(terms, dict):
        return terms
    return {key: _stated(value) for key, value in terms.items() if value not in (None, {})}


def _save_arrays(terms: Terms, held: Held, target: Path) -> None:
    from studylock.pipeline.evaluation.saving import write_log

    protocol = protocol_from(terms)
    logs = {
        terms["models"][condition.model]["path"]: partial(write_log, protocol, condition, answers)
        for condition, answers in held.answers.items()
    }
    _save(target, terms | {"title": target.resolve().name}, held, logs)


def _save(target: Path, terms: Terms, held: Held, files: Mapping[str, Any]) -> None:
    from studylock.checks.recording import save_study

    datasets = dict(terms["datasets"])
    for condition in held.answers:
        size = len(held.decisions(condition).each_run[0])
        datasets[condition.dataset] = {**datasets[condition.dataset], "expected_units": size}
    save_study(Folder(target), terms | {"datasets": datasets}, files)
