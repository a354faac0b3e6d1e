"""The text files of a public dataset: their rows, with the line of a bad one."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from studylock.specs.errors import InputError, suggest

T = TypeVar("T")


class Lines:
    def __init__(self, path: str, content: bytes, expected: str, **layout: Any) -> None:
        self.path, self._expected = path, expected
        numbered = [
            (number, line)
            for number, raw in enumerate(content.decode("utf-8-sig", "replace").splitlines(), 1)
            if (line := raw.strip().removesuffix(";"))
        ]
        if not numbered:
            raise InputError(f"{path} is empty.")
        self.numbers, self._lines = np.array([n for n, _ in numbered]), [t for _, t in numbered]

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
            f"{self.path}:{self.numbers[row]}: expected {self._expected}, "
            f"found {self._lines[row]!r:.80}"
        )


def _first_bad(lines: list[str], parse: Callable[[list[str]], object]) -> int:
    for index, line in enumerate(lines):
        try:
            parse([line])
        except (ValueError, Warning):
            return index
    return 0


def numbers(path: str, content: bytes, width: int, expected: str, dtype: type = float) -> Lines:
    """Lines of `width` finite numbers, separated by spaces."""
    rows = Lines(path, content, expected, dtype=[("row", dtype, (width,))])
    rows.values = rows.values["row"]
    rows.require(np.isfinite(rows.values).all(1))
    return rows


def activity_labels(path: str, content: bytes) -> dict[int, str]:
    rows = Lines(path, content, "a code and a name", dtype=[("code", int), ("name", "U100")])
    return {int(code): str(name) for code, name in rows.values}


def require_labels(frozen: list[str], known: Iterable[str]) -> None:
    names = list(known)
    for label in frozen:
        if label not in names:
            raise InputError(f"The data has no label {label!r}; {suggest(label, names)}")


def require_file(files: Mapping[str, T], name: str) -> T:
    """The file of this name, whatever folder the protocol puts it in."""
    if name not in files:
        raise InputError(f"The reader needs {name}, which `source.files` does not list.")
    return files[name]


def by_name(files: Iterable[tuple[str, bytes]]) -> dict[str, bytes]:
    return {path.rpartition("/")[2]: content for path, content in files}
