"""Something that is no longer checked as it was."""

from typing import NamedTuple


class Loss(NamedTuple):
    names: tuple[str, ...]
    """What is lost, then any other name under which `revisions` may excuse it."""
    what: str
