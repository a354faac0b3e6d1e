"""Words for a report's reader. They decide no result, so they are not frozen and move no hash."""

from pydantic import Field

from studylock.specs.base import Name, Spec, Text


class Described(Spec):
    title: Text | None = None
    description: Text | None = None


class About(Described):
    """Of the study, and of its parts by their names."""

    datasets: dict[Name, Described] = Field(default_factory=dict)
    models: dict[Name, Described] = Field(default_factory=dict)
    representations: dict[Name, Described] = Field(default_factory=dict)

    def title_of(self, section: str, name: str) -> str:
        described: Described = getattr(self, section).get(name, Described())
        return described.title or name
