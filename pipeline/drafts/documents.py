"""Where the rows of one JSON document may be: a search for paths that `records` can take."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from studylock.pipeline.drafts import names
from studylock.pipeline.drafts.names import words_in
from studylock.pipeline.files.records import COLUMN, EVERY, VALUE, rows_at

DEEPEST, MOST_PATHS = 8, 200
FEW_MEMBERS = 20  # an object with more is keyed by something, and has no member of its own
POSITION = "{position}"
KEYS = {"fold": r"(?:k?fold|cv)[-_ ]?\d+", "run": r"(?:seed|run|rep|repeat)[-_ ]?\d+"}
ANSWERS = names.TRUTH | names.CHOICE | names.EITHER | names.GRADED | names.PROBABILITY
ANSWERS |= names.REFERENCE | names.PREDICTION | names.LOGITS
Steps = tuple[str, ...]


@dataclass(frozen=True)
class Records:
    steps: Steps
    size: int
    has_answers: bool
    """Whether its fields are named like truths, answers or grades."""
    positions: tuple[str, ...]
    """The fields that only count a list's items."""

    def __str__(self) -> str:
        return ".".join(self.steps)

    def rivals(self, other: "Records") -> bool:
        """Whether it has other rows, which may as well be the ones that are meant."""
        apart = any(
            ours != theirs and not (EVERY.fullmatch(ours) or EVERY.fullmatch(theirs))
            for ours, theirs in zip(self.steps, other.steps, strict=False)
        )
        return apart and (
            self.has_answers or (not other.has_answers and 5 * self.size > other.size)
        )


def find_records(document: Any) -> list[Records]:
    """Each way to read rows, the likeliest first."""
    found = []
    for steps, is_listed in islice(_paths(document, ()), MOST_PATHS):
        with suppress(LookupError):
            rows = rows_at(".".join(steps), document)
            first = rows[0][1] if isinstance(rows[0][1], dict) else {}
            fields = [name for name in first if f"{{{name}}}" not in steps and name != VALUE]
            has_answers = any(map(_names_an_answer, fields))
            positions = ("row",) if is_listed else ("position",) if POSITION in steps else ()
            if len(rows) > 1:
                found.append(Records(steps, len(rows), has_answers, positions))
    return sorted(found, key=lambda records: (not records.has_answers, -records.size))


def _names_an_answer(key: str) -> bool:
    """`pred_17` is an id."""
    return bool(words_in(key) & ANSWERS and not re.search(r"\d\d", key)) or key == "y"


def _paths(node: Any, above: Steps) -> Iterator[tuple[Steps, bool]]:
    """Each path to rows at or under a node, and whether it ends in columns that are lists."""
    if len(above) >= DEEPEST or not node or not isinstance(node, list | dict):
        return
    is_keyed = any(map(EVERY.fullmatch, above))
    if isinstance(node, list):
        if above and (isinstance(node[0], dict) or not is_keyed):
            are_rows = isinstance(node[0], dict) and not EVERY.fullmatch(above[-1])
            yield (above if are_rows else (*above, POSITION)), False
        if "{id}" in above and all(item in (True, False) for item in node):
            yield (*above, "{run}"), False
        elif isinstance(node[0], dict) and len(node) <= FEW_MEMBERS:
            yield from _paths_under(node[0], (*above, "{subset}"))
        return
    members = list(node.values())
    nested = [member for member in members if isinstance(member, list | dict)]
    lists = [key for key, member in node.items() if member and isinstance(member, list)]
    if sum(_names_an_answer(key) and not _keys_of(node[key]) for key in lists) > 1:
        # They are one table or none, and neither alone is a log.
        yield (*above, f"{{{COLUMN}}}"), True
        return
    are_as_long = len(nested) > 1 and len({len(member) for member in nested}) == 1
    if are_as_long and (len(nested) <= FEW_MEMBERS or any(map(_names_an_answer, node))):
        yield (*above, f"{{{COLUMN}}}"), isinstance(nested[0], list)
    if len(node) > 1 and len({_type_of(member) for member in members if member is not None}) == 1:
        yield from _paths_of_every(node, above)
    if len(node) <= FEW_MEMBERS:
        yield from _paths_under(node, above)


def _paths_under(node: dict[str, Any], above: Steps) -> Iterator[tuple[Steps, bool]]:
    for key, member in node.items():
        yield from _paths(member, (*above, key))


def _paths_of_every(node: dict[str, Any], above: Steps) -> Iterator[tuple[Steps, bool]]:
    """For members of one type, which are rows, or else parts that have rows of their own."""
    members = [member for member in node.values() if member is not None]
    first, last = members[0], members[-1]
    if part := _part_named_by(list(node)):
        yield from _paths(first, (*above, f"{{{part}}}"))
    elif isinstance(first, dict) and len(node) > FEW_MEMBERS / 2 and _are_documents(members):
        yield (*above, "{query}", "{document}"), False
    else:
        has_own_id = isinstance(first, dict) and "id" in first
        yield (*above, "{row_id}" if has_own_id else "{id}"), False
        if len(node) > FEW_MEMBERS or (isinstance(first, list) and first[:1] in ([0], [1])):
            yield from _paths(first, (*above, "{id}"))
        elif _keys_of(first) and _keys_of(first) == _keys_of(last):
            yield from _paths(first, (*above, "{subset}"))


def _part_named_by(keys: list[str]) -> str | None:
    for part, pattern in KEYS.items():
        if all(re.fullmatch(pattern, key, re.IGNORECASE) for key in keys):
            return part
    return "split" if all(key.lower() in names.SPLITS for key in keys) else None


def _are_documents(members: list[dict[str, Any]]) -> bool:
    """Numbers under keys that change from one member to the next."""
    numeric = all(_type_of(number) is float for member in members for number in member.values())
    return numeric and len({frozenset(member) for member in members}) > len(members) / 2


def _type_of(node: Any) -> type:
    return float if type(node) is int else type(node)


def _keys_of(node: Any) -> set[str]:
    """Those of an object, or of the objects in a list."""
    inner = node[0] if node and isinstance(node, list) else node
    return set(inner) if isinstance(inner, dict) else set()
