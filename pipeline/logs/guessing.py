"""Which models a log seems to hold, and which field has which job."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from studylock.pipeline.logs.formats import normal
from studylock.pipeline.logs.rows import Field, Rows
from studylock.specs import limits
from studylock.specs.hashing import natural_key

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
    "probability": "probability prob proba score y_score y_prob y_proba p prediction",
    "latency_s": "latency_s",
    "latency_ms": "latency_ms",
    "cost_usd": "cost_usd",
}
PREFIX = re.compile(r"((?:prediction|probability|proba|prob|score|p)[_. ])(.+)", re.IGNORECASE)
MODEL_COLUMNS = ("model", "model_name", "method", "system")
MOST_MODELS = 50
_CHOICE = "pred_label|predicted_label|y_pred|prediction|predicted|pred|choice"
ONE_MODELS_CHOICE = re.compile(rf"(.+?)[_. ](?:{_CHOICE})|(?:{_CHOICE})[_. ](.+)", re.IGNORECASE)


@dataclass(frozen=True)
class Guess:
    fields: dict[str, str]
    labels: list[str]
    """Empty unless the probabilities name them."""
    where: dict[str, list[str]]

    @property
    def decides(self) -> bool:
        return bool({"choice", "probabilities", "probability"} & set(self.fields))


def guess_models(rows: Rows, name: str) -> dict[str, Guess]:
    """One model, or one for each value of a column such as `model`, or for each `NAME_pred`."""
    whole, columns = _guess(rows), [column for column, _ in rows.columns]
    models = {name: whole}
    for column in (each for each in columns if normal(each) in MODEL_COLUMNS):
        values = {each.lower(): each for each in distinct(rows, column)}.values()
        if 1 < len(values) <= MOST_MODELS:
            models = {each: replace(whole, where={column: [each]}) for each in values}
    owners = [
        found[1] or found[2] for each in columns if (found := ONE_MODELS_CHOICE.fullmatch(each))
    ]
    if owners and not whole.decides:
        models = {owner: _guess(rows, _as_seen_by(owner, owners)) for owner in owners}
    named: dict[str, Guess] = {}
    for written, guess in models.items():
        plain = re.sub(r"[^A-Za-z0-9]+", "_", written).strip("_")[:100] or "model"
        taken = plain.lower() in map(str.lower, named)
        named[f"{plain}_{len(named) + 1}" if taken else plain] = guess
    return named


def _as_seen_by(owner: str, owners: list[str]) -> Callable[[str], str]:
    """A column's name with one model's part taken off, or nothing if it is another's."""

    def seen(name: str) -> str:
        for each in sorted(owners, key=len, reverse=True):
            bare = re.sub(rf"^{re.escape(each)}[_. ]|[_. ]{re.escape(each)}$", "", name)
            if bare != name:
                return bare if each == owner else ""
        return name

    return seen


def _guess(rows: Rows, seen: Callable[[str], str] = str) -> Guess:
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
            if normal(seen(field.name).rpartition(".")[2]) == name
            and field.name not in fields.values()
        ]
        if found := next((field for field in candidates if fits(role, field)), None):
            fields[role] = found.name

    labels = []
    if "probabilities" in fields:
        labels = [key for key, _ in rows.members(rows.field(fields["probabilities"]))]
    else:
        groups: dict[str, list[str]] = {}
        for name, _ in rows.columns:
            if name not in fields.values() and (parts := PREFIX.fullmatch(seen(name))):
                pattern = name.replace(parts[0], parts[1] + "{label}")
                groups.setdefault(pattern, []).append(parts[2])
        pattern = max(groups, key=lambda each: len(groups[each]), default="")
        if len(groups.get(pattern, [])) > 1:
            fields["probabilities"], labels = pattern, groups[pattern]
    vector_roles = [
        role for role in ("probabilities", "confidence", "probability") if role in fields
    ]
    for role in vector_roles[1:]:
        del fields[role]
    return Guess(fields, labels, {})


def distinct(rows: Rows, name: str) -> list[str]:
    text = rows.field(name).text
    found = rows.all(f"DISTINCT {text}", f"WHERE {text} IS NOT NULL LIMIT {limits.LABELS + 1}")
    return sorted((value for (value,) in found), key=natural_key)
