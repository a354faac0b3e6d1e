"""The rows inside one JSON document, wherever they are and however they are keyed.

A path has a step for each level. A name picks one member. `{name}` takes every member, and puts
its key in a field of that name. `{column}` is the level whose keys are the fields' own names.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb

from studylock.pipeline.files import Loaded, Wanted, open_text
from studylock.pipeline.files.json import create
from studylock.specs import limits
from studylock.specs.errors import InputError, suggest

COLUMN, VALUE = "column", "value"
EVERY = re.compile(r"\{(\w+)\}")
Keys = dict[str, str]


def load_records(
    where: str,
    db: duckdb.DuckDBPyConnection,
    table: str,
    path: Path,
    _: Wanted,
    has_ids: bool = True,
) -> Loaded:
    try:
        places, rows = zip(*rows_at(where, read_document(path)), strict=True)
    except LookupError as error:
        raise InputError(f"{path} {error.args[0]}") from None
    keys = set(EVERY.findall(where))
    for place, row in () if has_ids else zip(places, rows, strict=True):
        if keys and row.keys() == keys:
            raise InputError(
                f"{path} has no rows {place}. If its key is a unit's id, name that as `unit`. "
                "If not, take the empty list out."
            )
    create(db, table, rows)
    return Loaded(None, lambda row: f"{path}, {places[row]}")


def read_document(path: Path) -> Any:
    def members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(named := dict(pairs)) < len(pairs):
            [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
            raise InputError(
                f"{path} has the key {key!r:.80} twice in one object. Keep one of them."
            )
        return named

    with open_text(path) as file:
        text = file.read(limits.TOOL_LOG_BYTES + 1)
    if len(text) > limits.TOOL_LOG_BYTES:
        raise InputError(
            f"{path} is past the limit of {limits.TOOL_LOG_BYTES:,} bytes. "
            "Save its rows as JSON Lines."
        )
    try:
        return json.loads(text, object_pairs_hook=members)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path}: `records` needs one JSON document: {error}") from None


def rows_at(where: str, document: Any) -> list[tuple[str, Any]]:
    """Each row with its place. A LookupError's message follows the file's name."""
    steps = where.split(".")
    names = [every[1] for step in steps if (every := EVERY.fullmatch(step))]
    if len(set(names)) < len(names):
        raise LookupError(f"cannot be read by `records: {where}`, which has a name twice.")
    ends = list(_walk(document, steps, {}, [], where))
    if COLUMN in names:
        rows = _pivoted(ends, where)
    elif EVERY.fullmatch(steps[-1]):
        rows = [(f"at {place}", _row(keys, node)) for keys, place, node in ends]
    else:
        rows = [row for end in ends for row in _items(*end, where)]
    if not rows:
        raise LookupError("has no rows.")
    return rows


def _members(node: Any) -> dict[str, Any] | None:
    if isinstance(node, list):
        return {str(position): item for position, item in enumerate(node)}
    return node if isinstance(node, dict) else None


def _walk(
    node: Any, steps: list[str], keys: Keys, trail: list[str], where: str
) -> Iterator[tuple[Keys, str, Any]]:
    if not steps:
        yield keys, ".".join(trail), node
        return
    members, every = _members(node), EVERY.fullmatch(steps[0])
    if members and every:
        for key, member in members.items():
            yield from _walk(member, steps[1:], keys | {every[1]: key}, [*trail, key], where)
        return
    for length in range(len(steps), 0, -1):  # a key may have dots of its own
        if members and (key := ".".join(steps[:length])) in members:
            yield from _walk(members[key], steps[length:], keys, [*trail, key], where)
            return
    hint = suggest(steps[0], members) if members else "it is empty, or holds one value"
    under = f" under {'.'.join(trail)!r:.100}" if keys else ""
    raise LookupError(f"has nothing at {steps[0]!r}{under}, of `records: {where}`; {hint}")


def _row(keys: Keys, node: Any) -> dict[str, Any]:
    """An object's members are fields. Anything else, and the whole object too, is `value`."""
    fields = node if isinstance(node, dict) else {}
    for name, key in keys.items():
        if str(fields.get(name, key)) != key:
            raise LookupError(f"has another {name!r} under the key {key!r:.80}. Rename {{{name}}}.")
    return {VALUE: node} | fields | keys


def _items(keys: Keys, place: str, node: Any, where: str) -> list[tuple[str, Any]]:
    if not isinstance(node, list):
        if keys:
            return [(f"at {place}", _row(keys, node))]
        raise LookupError(
            f"has no list at `records: {where}`. For rows keyed by id, write '{where}.{{id}}', and "
            f"for columns, '{where}.{{column}}'."
        )
    if keys and not node:  # its unit must not vanish
        return [(f"at {place}", dict(keys))]
    return [
        (
            f"item {number} of {place}",
            _row(keys, item) if keys or not isinstance(item, dict) else item,
        )
        for number, item in enumerate(node, 1)
    ]


def _pivoted(ends: list[tuple[Keys, str, Any]], where: str) -> list[tuple[str, Any]]:
    """Each column holds a cell for each row, in a list or under the row's key."""
    rows: dict[tuple[tuple[str, str], ...], dict[str, Any]] = {}
    has_cells = where.endswith(f"{{{COLUMN}}}")
    for keys, _, node in ends:
        others = {name: key for name, key in keys.items() if name != COLUMN}
        if has_cells and _members(node) is None:
            continue  # a setting or a total, beside the columns
        cells = _members(node) if has_cells else {"": node}
        for key, cell in (cells or {}).items():
            row = others | {"row": key} if has_cells else others
            rows.setdefault(tuple(row.items()), dict(row))[keys[COLUMN]] = cell
    names = {name for row in rows.values() for name in row}
    for place, row in rows.items():
        if lacking := names - row.keys():
            raise LookupError(
                f"has no {min(lacking)!r} for {_place(place)}: its columns differ in length."
            )
    return [(_place(place), row) for place, row in rows.items()]


def _place(keys: tuple[tuple[str, str], ...]) -> str:
    return ", ".join(f"{name} {key}" for name, key in keys)
