"""What a draft tells its user that it guessed."""

from collections.abc import Iterator

from studylock.pipeline.drafts.columns import Ask
from studylock.pipeline.drafts.entries import Terms
from studylock.pipeline.drafts.writing import flow
from studylock.pipeline.models.log.kind import as_list
from studylock.specs.errors import some


def guessed(terms: Terms) -> Iterator[str]:
    """What goes for every model is said once."""
    said = {name: list(_about(model)) for name, model in terms["models"].items()}
    for name, line in ((name, line) for name, lines in said.items() for line in lines):
        shared = all(line in each for each in said.values())
        yield f"guessed {line}" if shared else f"guessed {name}: {line}"
    for name, dataset in terms["datasets"].items():
        if not isinstance(dataset["labels"], Ask):
            whose = f" of {name}" * (len(terms["datasets"]) > 1)
            labels = some(as_list(dataset["labels"]), 10)
            yield f"guessed labels{whose}, in the order that breaks ties: {labels}"
    for each in terms["analyses"].values():
        yield f"guessed a comparison: {' minus '.join(each['pairs'][0])}"


def _about(model: Terms) -> Iterator[str]:
    fields = model["fields"]
    for role, each in fields.items():
        if each and not isinstance(each, Ask):
            yield f"{role}: {each if isinstance(each, str) else flow(each)}"
    if isinstance(model["path"], list):
        yield f"{len(model['path'])} files that are read as one: {some(model['path'], 3)}"
    if model["runs"] and not isinstance(model["runs"], Ask):
        yield f"runs: {flow(model['runs'])}, whose scores are averaged"
    if isinstance(path := model.get("truth_file", {}).get("path"), str):
        yield f"the truths in {path}, row by row"
    yield from (f"{role} is a position in the labels" for role in model["indexed"])
    yield from (f"{r} codes: {flow(c)}" for r, c in model["codes"].items() if isinstance(c, dict))
    for name, values in model.get("where", {}).items():
        yield from [f"the rows where {name} is {values[0]}"] if isinstance(values, list) else []
    if isinstance(model.get("positive"), str):
        yield f"positive: {model['positive']}, the label whose probability that is"
    if rounded := model.get("probabilities"):
        yield f"tolerance: {rounded['tolerance']}, since the probabilities are rounded"
    if "subject" not in fields:
        yield "no subject, so intervals take each unit as independent"
