"""Extensions from installed packages. A study folder can name them, but never holds code."""

from typing import Any, Literal

from studylock.specs.errors import InputError, suggest

Group = Literal["readers", "models", "metrics", "gates", "schemas"]


def installed(group: Group) -> dict[str, Any]:
    from importlib.metadata import entry_points

    return {point.name: point for point in entry_points(group=f"studylock.{group}")}


def plugin(group: Group, name: str) -> Any:
    points = installed(group)
    if name not in points:
        raise InputError(
            f"No installed package offers {name!r} in the entry point group "
            f"studylock.{group}; {suggest(name, points)}"
        )
    return points[name].load()
