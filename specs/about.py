"""Words for a report's reader. They decide no result, so they are not frozen and move no hash."""

from pydantic import Field

from studylock.specs.base import Name, Spec, Text


class Described(Spec):
    title: Text | None = None
    """In the report, in place of its name."""
    description: Text | None = None
    """A sentence or two for the report."""


class About(Described):
    """Of the study, and of its parts by their names."""

    datasets: dict[Name, Described] = Field(default_factory=dict)
    """A `title` and a `description` for each, by its name."""
    models: dict[Name, Described] = Field(default_factory=dict)
    """The same."""
    representations: dict[Name, Described] = Field(default_factory=dict)
    """The same."""

    def title_of(self, section: str, name: str) -> str:
        described: Described = getattr(self, section).get(name, Described())
        return described.title or name
