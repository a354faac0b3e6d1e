"""Everything that the gates look at."""

from functools import cached_property

from studylock.checks.scored import Scored
from studylock.pipeline.models.asked.replay import Replayed, replay
from studylock.pipeline.study.inputs import Imports
from studylock.specs.protocol import Condition
from studylock.warehouse.manifest import Stage


class Context(Scored):
    @cached_property
    def replays(self) -> dict[Condition, list[Replayed]]:
        return {
            each: replay(self.protocol, self.warehouse, each) for each in self.having("requests")
        }

    @cached_property
    def imports(self) -> Imports:
        return Imports(self.workspace)

    def having(self, table: str) -> dict[Condition, Stage]:
        """The conditions whose stage should have this table."""
        return {
            c: stage for c, stage in self.workspace.plan.decisions.items() if table in stage.tables
        }
