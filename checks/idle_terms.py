"""Keys that nothing in a protocol could use. They move no number, so once frozen they may stay."""

from collections.abc import Iterator

from studylock.pipeline.models.asked.kind import AskedModel
from studylock.pipeline.models.log.kind import LogModel, as_list
from studylock.pipeline.models.trained.kind import Learner
from studylock.specs.analyses import Differences, RowRule
from studylock.specs.datasets import Split
from studylock.specs.document import Key
from studylock.specs.models import Validity
from studylock.specs.protocol import Protocol
from studylock.specs.scoring import Brier, Ece, Nll, RocAuc

Problems = Iterator[tuple[Key, str]]
HEADERLESS = (".json", ".jsonl", ".parquet", ".eval")


def idle_terms(protocol: Protocol) -> Problems:
    yield from _of_scoring(protocol)
    yield from _of_models(protocol)
    yield from _of_asking(protocol)
    yield from _of_lists(protocol)


def _of_scoring(protocol: Protocol) -> Problems:
    scoring, kinds = protocol.scoring, {model.vectors for model in protocol.models.values()}
    of_confidence = {
        "ece": scoring.ece != Ece(),
        "calibration_choice": scoring.calibration_choice != "argmax",
    }
    of_vectors = {
        "nll": scoring.nll != Nll(),
        "brier": scoring.brier not in (None, Brier()),
        "roc_auc": scoring.roc_auc not in (None, RocAuc()),
    }
    for keys, needed in (of_confidence, {"full", "top"}), (of_vectors, {"full"}):
        for key, is_changed in keys.items():
            if is_changed and not kinds & needed:
                yield ("scoring", key), "no model has the probabilities that this is for"
    has_two = any(
        len(protocol.datasets[dataset].labels) == 2 and protocol.models[model].vectors == "full"
        for dataset, model, _ in protocol.conditions
    )
    for name, variant in scoring.variants.items():
        if variant.threshold is not None and not has_two:
            place = "scoring", "variants", name, "threshold"
            yield place, "it is for the probabilities of two labels"


def _of_models(protocol: Protocol) -> Problems:
    for name, model in protocol.models.items():
        validity = model.probabilities
        is_eased = validity.tolerance > Validity().tolerance or validity.max_invalid_share
        if model.vectors == "none" and is_eased:
            yield ("models", name, "probabilities"), "the model gives none"
        if isinstance(model, LogModel) and model.header is False:
            paths = as_list(model.path) + as_list(model.truth_file.path if model.truth_file else [])
            if all(path.lower().removesuffix(".gz").endswith(HEADERLESS) for path in paths):
                yield ("models", name, "header"), "its files name their own fields"
    trained = {
        c.dataset for c in protocol.conditions if isinstance(protocol.models[c.model], Learner)
    }
    for name, dataset in protocol.read_datasets.items():
        if dataset.split != Split() and dataset.split.rule != "fixed" and name not in trained:
            yield ("datasets", name, "split"), "no model is trained on it"


def _of_asking(protocol: Protocol) -> Problems:
    asked = [c for c in protocol.conditions if isinstance(protocol.models[c.model], AskedModel)]
    if protocol.instruction and not asked:
        yield ("instruction",), "no model is asked"
    for name in protocol.representations or ():
        if all(condition.representation != name for condition in asked):
            yield ("representations", name), "no model lists it under `representation`"
    for name, dataset in protocol.read_datasets.items():
        if dataset.descriptions and all(condition.dataset != name for condition in asked):
            yield ("datasets", name, "descriptions"), "no model is asked about it"
        if dataset.texts == "shown" and not dataset.input_fields:
            yield ("datasets", name, "texts"), "it has no `fields.inputs` to show"


def _of_lists(protocol: Protocol) -> Problems:
    """A name that the protocol has, in a list whose other keys leave nothing for it."""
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
                    yield (
                        ("analyses", name, "pairs"),
                        f"none of its datasets has both {first} and {second}",
                    )
    for name, rule in protocol.rules.items():
        if isinstance(rule, RowRule):
            only = rule.only.items()
            fitting = [c for c in protocol.conditions if all(getattr(c, k) in v for k, v in only)]
            for key, values in only:
                for value in sorted({*values} - {getattr(c, key) for c in fitting}):
                    yield ("rules", name, key), f"{value} goes with none of its other names"
