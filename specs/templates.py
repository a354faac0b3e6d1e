"""The `representations` section of a protocol: how a table's row is put into words."""

import re
from collections.abc import Mapping
from typing import Annotated

from pydantic import AfterValidator, Field, PositiveInt

from studylock.specs import limits
from studylock.specs.base import Spec, Text

SLOT = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]")


def _slotted(text: str) -> str:
    found = list(SLOT.finditer(text))
    if any(each[0] in ("{", "}") for each in found):
        raise ValueError("a brace stands alone; write {{ and }} for braces that are text")
    if not any(each[1] for each in found):
        raise ValueError("it names no input, as {text} would, so every unit would look alike")
    return text


class Examples(Spec):
    path: Text
    """A table with the dataset's truth and the template's inputs."""
    per_label: PositiveInt
    """The first so many rows of each label."""


class Template(Spec):
    template: Annotated[str, Field(max_length=limits.TEMPLATE_CHARACTERS), AfterValidator(_slotted)]
    """`{name}` stands for one of the dataset's `fields.inputs`."""
    examples: Examples | None = None

    @property
    def names(self) -> list[str]:
        found = (each[1] for each in SLOT.finditer(self.template) if each[1] is not None)
        return list(dict.fromkeys(found))

    def filled(self, inputs: Mapping[str, object]) -> str:
        """In one pass, so that a cell's own braces stay text."""
        return SLOT.sub(
            lambda found: found[0][0] if found[1] is None else str(inputs[found[1]]), self.template
        )
