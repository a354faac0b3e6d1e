"""Resolved terms as plain data: merging them, and saying how two sets differ."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

Terms = dict[str, Any]
Keys = tuple[str, ...]
ABSENT = object()


class Difference(NamedTuple):
    keys: Keys
    before: Any
    after: Any
    removed: bool
    """As opposed to set to None, which a parameter can be."""

    @property
    def term(self) -> str:
        return ".".join(self.keys)

    def lies_under(self, path: str) -> bool:
        """Key by key, since a name may hold a dot: `gpt-4.1` is not under `gpt-4`."""
        return any(".".join(self.keys[:end]) == path for end in range(1, len(self.keys) + 1))


def merge(base: Terms, patch: Terms) -> Terms:
    """JSON Merge Patch (RFC 7386): mappings merge, None removes, and all else replaces."""
    merged = dict(base)
    for key, value in patch.items():
        if value is None and key in base:
            del merged[key]
        elif isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = merge(base[key], value)
        else:
            merged[key] = value
    return merged


def with_value(terms: Terms, keys: Keys, value: Any) -> Terms:
    """A copy with one term set, or removed if `value` is ABSENT."""
    key, inner = keys[0], terms.get(keys[0])
    if keys[1:] and (isinstance(inner, dict) or value is not ABSENT):
        value = with_value(inner if isinstance(inner, dict) else {}, keys[1:], value)
    return {name: term for name, term in (terms | {key: value}).items() if term is not ABSENT}


def patched(terms: Terms, changes: Iterable[Difference]) -> Terms:
    for change in changes:
        terms = with_value(terms, change.keys, ABSENT if change.removed else change.after)
    return terms


def leaves(terms: Terms, prefix: str = "") -> Iterator[tuple[str, Terms, str]]:
    """Each term that is not a mapping: its dotted path, and the mapping and key that hold it."""
    for key, value in terms.items():
        if isinstance(value, dict):
            yield from leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, terms, key


def differences(before: Terms, after: Terms, under: Keys = ()) -> Iterator[Difference]:
    for key in sorted(before.keys() | after.keys()):
        old, new = before.get(key), after.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            yield from differences(old, new, (*under, key))
        # To scikit-learn, 1 and 1.0 are different parameters.
        elif repr(old) != repr(new) or (key in before) != (key in after):
            yield Difference((*under, key), old, new, key not in after)
