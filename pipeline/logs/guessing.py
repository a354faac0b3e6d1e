"""`init --from-log`: a protocol guessed from a log's fields."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from studylock.pipeline.logs.formats import normal
from studylock.pipeline.logs.rows import Field, Rows
from studylock.specs import limits
from studylock.specs.datasets import folded
from studylock.specs.errors import InputError, some
from studylock.specs.hashing import natural_key
from studylock.warehouse.scratch import scratch_database

# The usual names of each field, the likeliest first.
NAMES = {
    "truth": (
        "truth true_label gold gold_label ground_truth y_true target expected actual true label y"
    ),
    "choice": "choice pred_label predicted_label prediction predicted y_pred pred answer output",
    "unit": "unit id case_id sample_id example_id item_id row_id uid",
    "subject": (
        "subject subject_id customer customer_id user user_id participant patient patient_id group"
    ),
    "probabilities": "probabilities probs proba probas scores",
    "confidence": "confidence top_p max_prob",
    "probability": "probability prob proba score y_score y_prob p prediction",
    "latency_s": "latency_s",
    "latency_ms": "latency_ms",
    "cost_usd": "cost_usd",
}
PREFIX = re.compile(r"((?:prediction|probability|proba|prob|score|p)[_. ])(.+)", re.IGNORECASE)
PLACEHOLDER = "FILL_IN"


@dataclass(frozen=True)
class Draft:
    protocol: str
    guesses: list[str]


def draft(log: Path, stored_as: str) -> Draft:
    with scratch_database() as (db, _):
        rows = Rows(db, "log", log, " ".join(NAMES.values()).split())
        fields, labels = _guess_fields(rows)
        seen: dict[str, list[str]] = {
            role: _values(rows, fields[role]) for role in ("truth", "choice") if role in fields
        }
        size = rows.all("count(*)")[0][0]
    positions = {str(index) for index in range(len(labels))}
    indexed = [role for role, values in seen.items() if set(values) <= positions - set(labels)]
    if not labels:
        labels = _labels(seen)
    if "probability" in fields and len(labels) != 2:
        del fields["probability"]
    if not {"choice", "probabilities", "probability"} & set(fields):
        names = some((name for name, _ in rows.columns), 20)
        raise InputError(
            f"{log}: none of its fields looks like a choice or probabilities: {names}."
        )

    guesses = [f"{role}: {name}" for role, name in fields.items()]
    guesses += [f"{role} is a position in the labels" for role in indexed]
    guesses.append(f"labels, in the order that breaks ties: {some(labels, 10)}")
    if "truth" not in fields:
        fields["truth"] = PLACEHOLDER
        guesses.append(
            "truth: not found. Name it in `fields`, with a `truth_file` if it is elsewhere"
        )
    if "subject" not in fields:
        guesses.append("subject: not found, so intervals take each unit as independent")
    counting = len(labels) > 10 and labels == [str(index) for index in range(len(labels))]
    name = re.sub(r"[^A-Za-z0-9]+", "_", log.stem).strip("_")[:100] or "model"
    lines = [
        "format: 1",
        f"title: {_yaml(log.stem)}",
        "datasets:",
        "  data:",
        f"    labels: {f'0..{len(labels) - 1}' if counting else _list(labels)}",
        f"    expected_units: {size}",
        "models:",
        f"  {name}:",
        "    kind: log",
        "    dataset: data",
        f"    path: {_yaml(stored_as)}",
        *([f"    indexed: {_list(indexed)}"] if indexed else []),
        "    fields:",
        *(f"      {role}: {_yaml(field)}" for role, field in fields.items()),
    ]
    return Draft("\n".join(lines) + "\n", guesses)


def _guess_fields(rows: Rows) -> tuple[dict[str, str], list[str]]:
    """The field for each role, and the labels if the probabilities name them."""
    everything = [field for _, field in rows.columns]
    for field in everything:  # grows as it goes, to reach nested fields
        if field.name.count(".") < 3:
            everything.extend(member for _, member in rows.members(field))

    def fractional(field: Field) -> bool:
        return bool(
            rows.all("1", f"WHERE regexp_full_match({field.text}, '0[.,][0-9]*[1-9].*') LIMIT 1")
        )

    def fits(role: str, field: Field) -> bool:
        nested = bool(
            rows.all("1", f"WHERE json_type({field.json}) IN ('OBJECT', 'ARRAY') LIMIT 1")
        )
        if role in ("choice", "probability"):
            return not nested and fractional(field) == (role == "probability")
        return nested == (role == "probabilities")

    fields: dict[str, str] = {}
    for role, names in NAMES.items():
        beside = fields.get("choice", "").rpartition(".")[0]
        candidates = [
            field
            for name in names.split()
            for field in sorted(everything, key=lambda each: each.name.rpartition(".")[0] != beside)
            if normal(field.name.rpartition(".")[2]) == name and field.name not in fields.values()
        ]
        if found := next((field for field in candidates if fits(role, field)), None):
            fields[role] = found.name

    labels = []
    if "probabilities" in fields:
        labels = [key for key, _ in rows.members(rows.field(fields["probabilities"]))]
    else:
        groups: dict[str, list[str]] = {}
        for name, _ in rows.columns:
            if name not in fields.values() and (parts := PREFIX.fullmatch(name)):
                groups.setdefault(parts[1], []).append(parts[2])
        prefix = max(groups, key=lambda each: len(groups[each]), default="")
        if len(groups.get(prefix, [])) > 1:
            fields["probabilities"], labels = prefix + "{label}", groups[prefix]
    vector_roles = [
        role for role in ("probabilities", "confidence", "probability") if role in fields
    ]
    for role in vector_roles[1:]:
        del fields[role]
    return fields, labels


def _values(rows: Rows, name: str) -> list[str]:
    text = rows.field(name).text
    found = rows.all(f"DISTINCT {text}", f"WHERE {text} IS NOT NULL LIMIT {limits.LABELS + 1}")
    return [re.sub(r"^(-?\d+)\.0+$", r"\1", value) for (value,) in found]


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
