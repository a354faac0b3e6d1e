"""The base class of the runners that record stages, and the options that they are given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, ClassVar

from studylock.pipeline.datasets.population import Population
from studylock.pipeline.datasets.reading import read_dataset
from studylock.pipeline.study.verification import Verification
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.entries import Account
from studylock.specs.errors import InputError
from studylock.warehouse.manifest import Stage

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class RunOptions:
    data: Path | None = None
    datasets: Sequence[str] = ()
    models: Sequence[str] = ()
    jobs: int = -1
    scheduler: str | None = None
    max_usd: float | None = None
    confirm: Callable[[str], bool] = lambda _: False
    """Shown the number of paid requests and their estimated cost; says whether to send them."""
    folds: int | None = None
    """How many of each model's folds `verify` executes."""


@dataclass
class Job:
    workspace: Workspace
    options: RunOptions = field(default_factory=RunOptions)
    populations: dict[str, Population] = field(default_factory=dict)

    def population(self, name: str) -> Population:
        if name not in self.populations:
            folder, protocol = self.workspace.folder, self.workspace.protocol
            self.populations[name] = read_dataset(folder, protocol, name, self.options.data)
        return self.populations[name]

    def runner(self, *stages: Stage) -> "Runner":
        """The runner that these stages share. Refuses a model that predates a fix."""
        for name in {stage.condition.model for stage in stages if stage.condition}:
            model = self.workspace.protocol.models[name]
            if model.latest_fix and model.upgrade_step:
                raise InputError(f"{name} predates a fix: {model.latest_fix}. {model.upgrade_step}")
        runner: Runner = resolve_name(stages[0].runner)(self, list(stages))
        return runner


class Runner:
    """All runners check, then all read, then all record, so that bad input changes nothing.

    The default methods suit stages that `tables` can make in one go, the same every time.
    """

    turn: ClassVar[int] = 0
    """Runners record in ascending order of this."""

    def __init__(self, job: Job, stages: list[Stage]) -> None:
        self.job, self.stages = job, stages
        self.workspace, self.protocol = job.workspace, job.workspace.protocol
        self.accounts: dict[Stage, Account] = {}
        """The account of each log that `tables` has read."""
        self._ready: dict[Stage, dict[str, pa.Table]] = {}

    def tables(self, stage: Stage) -> dict[str, "pa.Table"]:
        raise NotImplementedError

    def check(self) -> None:
        """Raise for problems that can be found before any data is read."""

    def read(self) -> None:
        self._ready = {stage: self.tables(stage) for stage in self.stages}

    def record(self) -> None:
        self.workspace.record(self._ready, self.accounts)

    def verify(self, stage: Stage, result: Verification) -> None:
        if self.workspace.recorded(stage):
            self.repeat(stage, result)
        else:
            result.differences.append(f"{stage.name} has not been recorded")

    def repeat(self, stage: Stage, result: Verification) -> None:
        for name, fresh in self.tables(stage).items():
            result.compare(stage, name, self.workspace.table(stage, name), fresh)
