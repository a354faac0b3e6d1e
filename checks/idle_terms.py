"""Keys that nothing in a protocol could use. They alter no number, so once frozen they may stay."""

from collections.abc import Iterator

from studylock.checks.ignored_terms import Problems
from studylock.pipeline.models.asked.kind import AskedModel
from studylock.pipeline.models.log.fields import as_list
from studylock.pipeline.models.log.kind import LogModel
from studylock.pipeline.models.trained.kind import Learner
from studylock.pipeline.scores.targets import metric_of
from studylock.specs.analyses import Differences, RowRule, ThresholdRule
from studylock.specs.datasets import Split
from studylock.specs.models import Validity
from studylock.specs.protocol import Condition, Protocol
from studylock.specs.scoring import SECTIONS, Brier, Ece, Nll, RocAuc

HEADERLESS = (".json", ".jsonl", ".parquet", ".eval")


def idle_terms(protocol: Protocol) -> Problems:
    yield from _idle_scoring(protocol)
    yield from _idle_models(protocol)
    yield from _idle_prompts(protocol)
    yield from _idle_names(protocol)


def _conditions(protocol: Protocol, kind: type) -> list[Condition]:
    models = protocol.models
    return [
        condition for condition in protocol.conditions if isinstance(models[condition.model], kind)
    ]


def _idle_scoring(protocol: Protocol) -> Problems:
    scoring, kinds = protocol.scoring, {model.vectors for model in protocol.models.values()}
    has_confidence, has_vectors = bool(kinds & {"full", "top"}), "full" in kinds
    has_vectors |= any(
        protocol.models[model].vectors == "top" and len(protocol.datasets[dataset].labels) == 2
        for dataset, model, _ in protocol.conditions
    )
    tasks = list(map(protocol.task, protocol.datasets))
    has_scores = has_vectors or any("roc_auc" in task.metrics and task.labels_in for task in tasks)
    for name in SECTIONS:
        if getattr(scoring, name) and not any(
            name in (*task.sections, *task.metrics) for task in tasks
        ):
            yield ("scoring", name), "no dataset's task has what this is for"
    for library in scoring.libraries or ():
        if not any(library in task.libraries for task in tasks):
            yield ("scoring", "libraries", library), "no dataset's task scores with it"
    for key, is_changed, is_usable in (
        ("ece", scoring.ece != Ece(), has_confidence),
        ("calibration_choice", scoring.calibration_choice != "argmax", has_confidence),
        ("nll", scoring.nll != Nll(), has_vectors),
        ("brier", scoring.brier not in (None, Brier()), has_vectors),
        ("roc_auc", scoring.roc_auc not in (None, RocAuc()), has_scores),
        ("average_precision", bool(scoring.average_precision), has_scores),
    ):
        if is_changed and not is_usable:
            yield ("scoring", key), "no model has the probabilities that this is for"
    has_binary_vectors = any(
        len(protocol.datasets[dataset].labels) == 2 and protocol.models[model].vectors == "full"
        for dataset, model, _ in protocol.conditions
    )
    for name, variant in scoring.variants.items():
        if variant.threshold is not None and not (has_binary_vectors or scoring.multi_label):
            place = "scoring", "variants", name, "threshold"
            yield place, "it is for the probabilities of two labels"


def _idle_models(protocol: Protocol) -> Problems:
    for name, model in protocol.models.items():
        validity = model.probabilities
        is_eased = validity.tolerance > Validity().tolerance or validity.max_invalid_share
        if model.vectors == "none" and is_eased:
            yield ("models", name, "probabilities"), "the model gives none"
        if isinstance(model, LogModel) and model.header is False:
            paths = as_list(model.path) + as_list(model.truth_file.path if model.truth_file else [])
            if all(path.lower().removesuffix(".gz").endswith(HEADERLESS) for path in paths):
                yield ("models", name, "header"), "its files name their own fields"
    trained = {condition.dataset for condition in _conditions(protocol, Learner)}
    for name, dataset in protocol.read_datasets.items():
        if dataset.split != Split() and dataset.split.rule != "fixed" and name not in trained:
            yield ("datasets", name, "split"), "no model is trained on it"


def _idle_prompts(protocol: Protocol) -> Problems:
    asked = _conditions(protocol, AskedModel)
    if protocol.instruction and not asked:
        yield ("instruction",), "no model is asked"
    for name in protocol.representations or ():
        if all(condition.representation != name for condition in asked):
            yield ("representations", name), "no model lists it under `representation`"
    for name, dataset in protocol.read_datasets.items():
        if dataset.descriptions and all(condition.dataset != name for condition in asked):
            yield ("datasets", name, "descriptions"), "no model is asked about it"
    for name, spec in protocol.datasets.items():
        read, task = protocol.read_datasets.get(name), spec.definition
        has_texts = (read and read.input_fields) or any(map(task.is_private, task.fields))
        if spec.texts == "shown" and not has_texts:
            yield ("datasets", name, "texts"), "it has no `fields.inputs` to show, and no texts"


def _idle_names(protocol: Protocol) -> Problems:
    """Valid names in an analysis or a rule that its other keys leave nothing to match."""
    for name, analysis in protocol.analyses.items():
        if isinstance(analysis, Differences) and analysis.dataset:
            having = {
                names: {first.dataset for first, _ in protocol.pairs(*names)} & {*analysis.dataset}
                for names in analysis.pairs
            }
            for dataset in analysis.dataset:
                if not any(dataset in datasets for datasets in having.values()):
                    yield ("analyses", name, "dataset"), f"{dataset} has none of its pairs"
            for (first, second), datasets in having.items():
                if not datasets:
                    problem = f"none of its datasets has both {first} and {second}"
                    yield ("analyses", name, "pairs"), problem
    for name, rule in protocol.rules.items():
        if isinstance(rule, RowRule):
            fitting = protocol.conditions
            for key, names in rule.only.items():
                fitting = [condition for condition in fitting if getattr(condition, key) in names]
            for key, names in rule.only.items():
                for unused in sorted({*names} - {getattr(condition, key) for condition in fitting}):
                    yield ("rules", name, key), f"{unused} goes with none of its other names"


def backwards_rules(protocol: Protocol) -> Iterator[tuple[str, str]]:
    """Rules against another version that only a better model could break."""
    for name, rule in protocol.rules.items():
        if not (isinstance(rule, ThresholdRule) and rule.version) or rule.test or rule.spread:
            continue
        better = metric_of(protocol, str(rule.metric)).better
        needed = {"higher": "at_least", "lower": "at_most"}.get(str(better))
        if needed and getattr(rule, needed) is None:
            yield (
                name,
                f"{better} is better for {rule.metric}, so only `{needed}` stops a worse version",
            )
