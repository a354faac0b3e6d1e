"""A caller's list, array, tensor or column, as a NumPy array with an item for each unit."""

from collections.abc import Iterable, Mapping, Set
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from studylock.pipeline.stats.sample import NONE, Array
from studylock.specs.datasets import label_key, whole
from studylock.specs.errors import InputError

NUMBERS = (int, float, np.number, np.bool_)
PANDAS_GAPS = ("NAType", "NaTType")


def items_of(given: Any, name: str, may_have_gaps: bool = False) -> Array:
    """Numbers keep their type, and rows of numbers that are all as long make a matrix."""
    items = _as_array(given, name)
    if items.ndim == 2 and items.shape[1] == 1 and not isinstance(given, list | tuple):
        items = items[:, 0]
    if items.dtype.kind not in "biuf":
        items = _plain(items.tolist())
    if items.ndim > 2:
        raise InputError(
            f"`{name}` has the shape {items.shape}. Give an item or a row for each unit."
        )
    if not len(items):
        raise InputError(f"`{name}` is empty. Give it an item for each unit.")
    if not may_have_gaps and (gap := _first_gap(items)) is not None:
        raise InputError(
            f"`{name}` has {items[gap]} at position {gap}, where a value must be. No unit is left "
            "out in silence: give it one, or take it out of every argument."
        )
    return items


def _as_array(given: Any, name: str) -> Array:
    if hasattr(given, "detach"):  # a tensor, perhaps on a GPU or of a type that NumPy lacks
        given = given.detach().cpu()
        given = (given.double() if given.is_floating_point() else given).numpy()
    elif hasattr(given, "toarray"):
        given = given.toarray()
    elif hasattr(given, "to_pylist"):  # Arrow's own conversion to NumPy would import pandas
        given = given.to_pylist()
    elif hasattr(given, "to_numpy"):
        given = given.to_numpy()
    if isinstance(given, np.ma.MaskedArray):
        given = given.tolist()
    if isinstance(given, np.ndarray) and given.ndim:
        return np.asarray(given)
    if isinstance(given, str | bytes | Mapping | Set | np.ndarray) or not isinstance(
        given, Iterable
    ):
        raise InputError(
            f"`{name}` should be a list, an array or a column with an item for each unit, in the "
            f"same order as the others. It is of the type {type(given).__name__}."
        )
    return _plain(list(given))


def _plain(items: list[Any]) -> Array:
    kinds = set(map(type, items))
    if not all(issubclass(kind, (str, *NUMBERS)) for kind in kinds):
        items = [_as_python(item) for item in items]
        kinds = set(map(type, items))
    if kinds == {list} and len(set(map(len, items))) == 1 and items[0]:
        kinds = set(map(type, chain.from_iterable(items)))
    if all(issubclass(kind, NUMBERS) for kind in kinds):
        return np.array(items)
    return np.fromiter(items, object, len(items))


def _as_python(item: Any) -> Any:
    if hasattr(item, "tolist"):
        return item.tolist()
    if isinstance(item, Mapping):
        return {text_of(key): _as_python(value) for key, value in item.items()}
    if isinstance(item, list | tuple):
        return [_as_python(part) for part in item]
    return frozenset(map(_as_python, item)) if isinstance(item, Set) else item


def _is_a_gap(item: Any) -> bool:
    return item is None or type(item).__name__ in PANDAS_GAPS or bool(item != item)


def _first_gap(items: Array) -> int | None:
    if items.dtype.kind == "f":
        gaps = np.isnan(items).reshape(len(items), -1).any(1)
        return int(gaps.argmax()) if gaps.any() else None
    if items.dtype != object or set(map(type, items)) == {str}:
        return None
    return next((position for position, item in enumerate(items) if _is_a_gap(item)), None)


def text_of(value: Any) -> str:
    """As a file would have it, so that 1 and 1.0 are one label."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, str):
        return str.__str__(value)
    return "" if _is_a_gap(value) else whole(str(value))


class Coded(NamedTuple):
    """A column's distinct values as texts, and each item's position among them."""

    names: list[str]
    codes: Array

    @classmethod
    def of(cls, items: Array, name: str = "") -> "Coded":
        """Numbers come in their order, and texts as `sorted` has them, as in scikit-learn."""
        if items.ndim > 1:
            raise InputError(
                f"`{name}` has a row for each unit, where one value must be. "
                "Pass one of its columns."
            )
        if items.dtype.kind in "iu" and 0 <= items.min() <= items.max() <= 2 * len(items):
            present = np.bincount(items.astype(np.int64, copy=False)) > 0
            codes = (np.cumsum(present, dtype=np.int32) - 1)[items]
            return cls(list(map(str, np.flatnonzero(present).tolist())), codes)
        if items.dtype != object:
            values, places = np.unique(items, return_inverse=True)
            return cls(list(map(text_of, values)), places.astype(np.int32))
        try:
            texts = {item: text_of(item) for item in set(items)}
        except TypeError:
            raise InputError(
                f"`{name}` has lists, where one value must be. "
                "Pass one item of each, or name another `task`."
            ) from None
        positions = {text: place for place, text in enumerate(sorted(set(texts.values())))}
        code = {item: positions[text] for item, text in texts.items()}
        return cls(list(positions), np.fromiter(map(code.__getitem__, items), np.int32, len(items)))

    def among(self, labels: list[str], key: Any = label_key) -> Array:
        """Each item's position among some labels, or NONE."""
        positions = {key(label): position for position, label in enumerate(labels)}
        places = [positions.get(key(name), NONE) for name in self.names]
        if places == list(range(len(places))):
            return self.codes
        return np.asarray(np.array(places, np.int32)[self.codes])

    def texts(self) -> Array:
        return np.asarray(np.array(self.names, object)[self.codes])
