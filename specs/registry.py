"""From a group and a name to an object. A study folder can name one, but never holds code.

Built-in ones are listed in registry.toml, and plug-ins in their packages' entry points.
"""

import tomllib
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from traceback import extract_tb
from typing import Any, Literal

from studylock.specs.errors import InputError, suggest

LISTED = Path(__file__).with_suffix(".toml")
Group = Literal[
    "dataset_kinds",
    "model_kinds",
    "formats",
    "tasks",
    "metrics",
    "gates",
    "readers",
    "models",
    "schemas",
]


@cache
def built_in(group: Group) -> dict[str, EntryPoint]:
    """Not read from our own package's metadata: a stale install could then lose a gate."""
    listed = tomllib.loads(LISTED.read_text(encoding="utf-8"))
    name = f"studylock.{group}"
    return {key: EntryPoint(key, value, name) for key, value in listed.get(name, {}).items()}


@cache
def registered(group: Group) -> dict[str, EntryPoint]:
    """A package cannot take the place of a built-in name."""
    packaged = {point.name: point for point in entry_points(group=f"studylock.{group}")}
    return built_in(group) | packaged | built_in(group)


@cache
def lookup(group: Group, name: str) -> Any:
    if not (point := built_in(group).get(name) or registered(group).get(name)):
        raise InputError(
            f"No installed package offers {name!r} in the entry point group "
            f"studylock.{group}; {suggest(name, registered(group))}"
        )
    try:
        return point.load()
    except (ImportError, TypeError) as error:
        if name in built_in(group):
            raise
        frames = extract_tb(error.__traceback__)
        own = next((frame for frame in frames if frame.name == "<module>"), None)
        place = f"{own.filename}:{own.lineno}" if own else point.module
        raise InputError(
            f"The plug-in {name!r} could not be loaded: {place}: {error}. Fix that, importing only "
            "from studylock.plugins, or uninstall its package."
        ) from error
