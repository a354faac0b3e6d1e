"""Everything that the gates look at."""

from functools import cached_property
from pathlib import Path

from studylock.checks.scored import Scored
from studylock.pipeline.models.asked.replay import Replayed, replay
from studylock.pipeline.study.inputs import Imports
from studylock.pipeline.study.time_stamps import TimeStamp, read_time_stamps
from studylock.specs.protocol import Condition
from studylock.warehouse.manifest import Stage


class Context(Scored):
    authority_root: Path | None = None
    """The auditor's own certificates, for time stamps."""

    @cached_property
    def time_stamps(self) -> list[TimeStamp]:
        return read_time_stamps(self.workspace, self.authority_root)

    @cached_property
    def broken(self) -> dict[str, set[Condition]]:
        """By rule, the conditions that break it, waived or not. The rules gate fills it."""
        return {}

    @cached_property
    def revised(self) -> dict[str, list[str]]:
        """By each new reason under `revisions`, all that it excuses. The history gate fills it."""
        return {}

    @cached_property
    def replays(self) -> dict[Condition, list[Replayed]]:
        asked = self.stages_with("requests")
        return {condition: replay(self.protocol, self.warehouse, condition) for condition in asked}

    @cached_property
    def imports(self) -> Imports:
        return Imports(self.workspace)

    def stages_with(self, table: str) -> dict[Condition, Stage]:
        """The conditions whose stage should have this table."""
        stages = self.workspace.plan.decisions
        return {condition: stage for condition, stage in stages.items() if table in stage.tables}
