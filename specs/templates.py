"""The `representations` section of a protocol: how a table's row is put into words."""

import re
from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import AfterValidator, Field, PositiveInt, model_validator

from studylock.specs import limits
from studylock.specs.base import Spec, Text

SLOT = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]")


def _slotted(text: str) -> str:
    slots = list(SLOT.finditer(text))
    if any(slot[0] in ("{", "}") for slot in slots):
        raise ValueError("a brace stands alone; write {{ and }} for braces that are text")
    if not any(slot[1] for slot in slots):
        raise ValueError("it names no input, as {text} would, so every unit would look alike")
    return text


class Examples(Spec):
    path: Text
    """A table with the dataset's truth and the template's inputs."""
    per_label: PositiveInt | None = None
    """The first so many rows of each label."""
    count: PositiveInt | None = None
    """For answers in free text: the first so many rows, each with its first reference."""

    @model_validator(mode="after")
    def _counted_one_way(self) -> Self:
        if bool(self.per_label) == bool(self.count):
            raise ValueError("give either `per_label` or, for answers in free text, `count`")
        return self


class Template(Spec):
    template: Annotated[str, Field(max_length=limits.TEMPLATE_CHARACTERS), AfterValidator(_slotted)]
    """`{name}` stands for one of the dataset's `fields.inputs`."""
    examples: Examples | None = None
    """Solved rows that are shown before each unit."""

    @property
    def names(self) -> list[str]:
        names = (slot[1] for slot in SLOT.finditer(self.template) if slot[1] is not None)
        return list(dict.fromkeys(names))

    def filled(self, inputs: Mapping[str, object]) -> str:
        """In one pass, so that a cell's own braces stay text."""
        return SLOT.sub(
            lambda slot: slot[0][0] if slot[1] is None else str(inputs[slot[1]]), self.template
        )
