"""What a draft tells its user that it guessed."""

from collections import defaultdict
from collections.abc import Iterator

from studylock.pipeline.drafts.columns import Ask
from studylock.pipeline.drafts.entries import Terms
from studylock.pipeline.drafts.writing import flow
from studylock.pipeline.models.log.fields import as_list
from studylock.specs.errors import some


def guessed(terms: Terms) -> Iterator[str]:
    """A guess that holds for every model goes without a model's name."""
    by_model = {name: list(_model_guesses(model)) for name, model in terms["models"].items()}
    for name, lines in by_model.items():
        for line in lines:
            shared = all(line in others for others in by_model.values())
            yield f"guessed {line}" if shared else f"guessed {name}: {line}"
    for name, dataset in terms["datasets"].items():
        whose = f" of {name}" if len(terms["datasets"]) > 1 else ""
        if isinstance(task := dataset.get("task"), str):
            yield f"guessed the task{whose}: {task}"
        if dataset["labels"] and not isinstance(dataset["labels"], Ask):
            order = "" if task else ", in the order that breaks ties"
            yield f"guessed labels{whose}{order}: {some(as_list(dataset['labels']), 10)}"
    for analysis in terms["analyses"].values():
        yield f"guessed a comparison: {' minus '.join(analysis['pairs'][0])}"


def taken(terms: Terms) -> Iterator[str]:
    """In a line for each way of reading: what is taken for the truths and for the predictions."""
    models = defaultdict(list)
    for name, model in terms["models"].items():
        models[_taken(model)].append(name)
    tasks = some(
        dict.fromkeys(
            dataset.get("task", "classification") for dataset in terms["datasets"].values()
        )
    )
    for line, names in models.items():
        opening = f"For {some(names, 3)}, took" if len(models) > 1 else "Took"
        yield f"{opening} {line}. Task: {tasks}."


def _taken(model: Terms) -> str:
    if tool := model.get("tool"):
        return f"the grades of {tool}"
    fields, truths = model["fields"], model.get("truth_file") or {}
    roles = {"truth": "truth", "choice": "prediction", "prediction": "prediction", "score": "grade"}
    roles |= {name: name for name in ("probabilities", "logits", "confidence", "subject")}
    roles |= {"probability": f"probability of {model.get('positive', 'the second label')}"}
    roles |= {"sample_weight": "weight"}
    parts = []
    for key, role in roles.items():
        if field := fields.get(key):
            is_a_line = model.get("format") == "lines" and field == "text"
            source = "each line" if is_a_line else some(as_list(field))
            if model.get("header") == "false":
                source = f"column {source}"
            if key == "truth" and truths:
                source += f" in {some([*as_list(truths['path']), *truths.get('beside', [])])}"
                role += f" (by {truths['unit']})" if truths.get("unit") else " (row by row)"
            parts.append(f"{source} as the {role}")
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _model_guesses(model: Terms) -> Iterator[str]:
    fields = model["fields"]
    for role, field in fields.items():
        if field and not isinstance(field, Ask):
            yield f"{role}: {field if isinstance(field, str) else flow(field)}"
    if isinstance(model["path"], list):
        yield f"{len(model['path'])} files that are read as one: {some(model['path'], 3)}"
    if model["runs"] and not isinstance(model["runs"], Ask):
        yield f"runs: {flow(model['runs'])}, whose scores are averaged"
    if model["folds"]:
        yield f"folds: {flow(model['folds'])}, whose rows are pooled"
    for key in "format", "records":
        if isinstance(model.get(key), str):
            yield f"{key}: {model[key]}"
    if (truths := model["truth_file"]) and isinstance(truths["path"], str):
        paths = some([truths["path"], *truths.get("beside", [])])
        join = f"by {truths['unit']}" if truths.get("unit") else "row by row"
        yield f"the truths in {paths}, {join}"
    yield from (f"{role} is a position in the labels" for role in model["indexed"])
    for role, codes in model["codes"].items():
        if isinstance(codes, dict):
            yield f"{role} codes: {flow(codes)}"
    for name, values in model.get("where", {}).items():
        if isinstance(values, list):
            yield f"the rows where {name} is {values[0]}"
    if isinstance(model.get("positive"), str):
        yield f"positive: {model['positive']}, the label whose probability that is"
    if rounded := model.get("probabilities"):
        yield f"tolerance: {rounded['tolerance']}, since the probabilities are rounded"
    if "subject" not in fields:
        yield "no subject, so intervals take each unit as independent"
