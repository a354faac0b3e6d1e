"""Parsing a public dataset's text files. An error gives the line number of the bad row."""

import warnings
from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from studylock.specs.errors import InputError, suggest

Contents = Iterable[tuple[str, bytes]]
"""Each file's path and bytes."""


class Lines:
    def __init__(self, path: str, content: bytes, expected: str, **layout: Any) -> None:
        self._path, self._expected = path, expected
        text = content.decode("utf-8-sig", "replace")
        stripped = [line.strip().removesuffix(";") for line in text.splitlines()]
        self.numbers = np.array([number for number, line in enumerate(stripped, 1) if line])
        self._lines = [line for line in stripped if line]
        if not self._lines:
            raise InputError(f"{path} is empty.")

        def parse(lines: list[str]) -> NDArray[Any]:
            with warnings.catch_warnings(action="error"):
                return np.loadtxt(lines, comments=None, ndmin=1, **layout)

        try:
            self.values = parse(self._lines)
        except (ValueError, Warning):
            raise self.error(_first_bad(self._lines, parse)) from None

    def require(self, good: NDArray[np.bool_]) -> None:
        if not good.all():
            raise self.error(int(np.argmin(good)))

    def error(self, row: int) -> InputError:
        return InputError(
            f"{self._path}:{self.numbers[row]}: expected {self._expected}, "
            f"found {self._lines[row]!r:.80}"
        )


def _first_bad(lines: list[str], parse: Callable[[list[str]], object]) -> int:
    for index, line in enumerate(lines):
        try:
            parse([line])
        except (ValueError, Warning):
            return index
    return 0


class Files:
    """A dataset's files by base name, whatever folder the protocol puts them in."""

    def __init__(self, source: Contents) -> None:
        self._contents = {path.rpartition("/")[2]: content for path, content in source}

    def numbers(self, name: str, width: int, expected: str, dtype: type = float) -> Lines:
        """Lines of `width` finite numbers, separated by spaces."""
        rows = self._lines(name, expected, [("row", dtype, (width,))])
        rows.values = rows.values["row"]
        rows.require(np.isfinite(rows.values).all(1))
        return rows

    def activities(self, frozen: list[str]) -> dict[int, str]:
        """Activity names by code. Every frozen label must be among them."""
        layout = [("code", int), ("name", "U100")]
        rows = self._lines("activity_labels.txt", "a code and a name", layout)
        activities = {int(code): str(name) for code, name in rows.values}
        require_labels(frozen, activities.values())
        return activities

    def _lines(self, name: str, expected: str, dtype: object) -> Lines:
        if name not in self._contents:
            raise InputError(
                f"The reader needs {name}, which `source.files` does not list. Add it there."
            )
        return Lines(name, self._contents[name], expected, dtype=dtype)


def require_labels(frozen: list[str], known: Collection[str]) -> None:
    for label in frozen:
        if label not in known:
            raise InputError(f"The data has no label {label!r}; {suggest(label, known)}")
