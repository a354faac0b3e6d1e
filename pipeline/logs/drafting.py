"""`init --from-log`: a protocol drafted from what a log seems to hold."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from studylock.pipeline.logs.guessing import NAMES, Guess, distinct, guess_models
from studylock.pipeline.logs.rows import Rows, whole
from studylock.specs.datasets import folded
from studylock.specs.errors import some
from studylock.specs.hashing import natural_key
from studylock.specs.document import PLACEHOLDER
from studylock.warehouse.scratch import scratch_database


@dataclass(frozen=True)
class Draft:
    protocol: str
    guesses: list[str]


def draft(log: Path, stored_as: str) -> Draft:
    with scratch_database() as (db, _):
        rows = Rows(db, "log", log, " ".join(NAMES.values()).split())
        models = guess_models(rows, log.stem)
        first = next(iter(models.values()))
        seen: dict[str, list[str]] = {
            role: [whole(value) for value in distinct(rows, first.fields[role])]
            for role in ("truth", "choice")
            if role in first.fields
        }
        [(size,)] = rows.all("count(*)", f"WHERE {rows.among(first.where)}")
    positions = {str(index) for index in range(len(first.labels))} - set(first.labels)
    indexed = [role for role, values in seen.items() if set(values) <= positions]
    labels = first.labels or _labels(seen)
    counting = len(labels) > 10 and labels == [str(index) for index in range(len(labels))]
    lines = [
        "format: 1",
        f"title: {_yaml(log.stem)}",
        "datasets:",
        "  data:",
        f"    labels: {f'0..{len(labels) - 1}' if counting else _list(labels)}",
        f"    expected_units: {size}",
        "models:",
    ]
    guesses = []
    for name, model in models.items():
        said = _complete(model, labels)
        guesses += [f"{name}: " * (len(models) > 1) + each for each in said]
        lines += [
            f"  {name}:",
            "    kind: log",
            "    dataset: data",
            f"    path: {_yaml(stored_as)}",
            *(f"    where: {{{_yaml(key)}: {_list(kept)}}}" for key, kept in model.where.items()),
            *([f"    indexed: {_list(indexed)}"] if indexed else []),
            "    fields:",
            *(f"      {role}: {_yaml(field)}" for role, field in model.fields.items()),
        ]
    guesses += [f"{role} is a position in the labels" for role in indexed]
    guesses.append(f"labels, in the order that breaks ties: {some(labels, 10)}")
    return Draft("\n".join(lines) + "\n", guesses)


def _complete(model: Guess, labels: list[str]) -> list[str]:
    """Leave a placeholder for each field that must be there, and say what there is."""
    fields = model.fields
    if len(labels) != 2:
        fields.pop("probability", None)
    said = [f"{role}: {name}" for role, name in fields.items()]
    said += [f"the rows where {key} is {kept[0]}" for key, kept in model.where.items()]
    if "truth" not in fields:
        fields["truth"] = PLACEHOLDER
        said.append("no truth. Name it in `fields`, with a `truth_file` if it is elsewhere")
    if not model.decides:
        fields["choice"] = PLACEHOLDER
        said.append("no choice or probabilities. Name one of them in `fields`")
    if "subject" not in fields:
        said.append("no subject, so intervals take each unit as independent")
    return said


def _labels(seen: dict[str, list[str]]) -> list[str]:
    """The true labels. A model's other answers may be junk, so they count only as a last resort."""
    values = seen.get("truth", [])
    values = values if len(values) > 1 else values + seen.get("choice", [])
    return sorted({folded(value): value for value in sorted(values)}.values(), key=natural_key)


def _yaml(text: str) -> str:
    plain = re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_./-]*", text) and text != "null"
    return text if plain else json.dumps(text, ensure_ascii=False)


def _list(items: list[str]) -> str:
    return f"[{', '.join(map(_yaml, items))}]"
