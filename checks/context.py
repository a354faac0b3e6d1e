"""Everything that the gates look at."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from studylock.checks.claims.verdicts import Judge, Outcome
from studylock.pipeline.asking.replay import Replayed, replay
from studylock.pipeline.scoring.results import Results
from studylock.pipeline.scoring.scorer import Scorer
from studylock.pipeline.scoring.status import Statuses
from studylock.pipeline.workspace import Workspace
from studylock.specs.claim_files import ClaimSet
from studylock.specs.errors import InputError
from studylock.specs.folder import Folder
from studylock.specs.protocol import Condition, Protocol
from studylock.specs.study import names_in
from studylock.warehouse.database import Row, Warehouse, build
from studylock.warehouse.ids import Ids
from studylock.warehouse.manifest import Stage
from studylock.warehouse.quoting import matching

SCORE_KEY = ("dataset", "model", "representation", "scope", "metric")


@dataclass
class Context:
    workspace: Workspace
    warehouse: Warehouse
    claim_files: list[Path]
    claims: ClaimSet
    against: str | None = None

    @property
    def protocol(self) -> Protocol:
        return self.workspace.plan.protocol

    @property
    def folder(self) -> Folder:
        return self.workspace.folder

    @cached_property
    def ids(self) -> Ids:
        return Ids(self.protocol, self.warehouse)

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.protocol, self.warehouse, self.folder.rehearsal)

    @cached_property
    def statuses(self) -> Statuses:
        return Statuses(self.workspace.plan, self.workspace.study.lock)

    @cached_property
    def judge(self) -> Judge:
        return Judge(self.workspace, self.warehouse, self.scorer, self.statuses, self.ids)

    @cached_property
    def outcomes(self) -> list[Outcome]:
        return [self.judge.outcome(stated) for stated in self.claims.claims]

    @cached_property
    def replays(self) -> dict[Condition, list[Replayed]]:
        return {
            each: replay(self.protocol, self.warehouse, each) for each in self.having("requests")
        }

    def having(self, table: str) -> dict[Condition, Stage]:
        """The conditions whose stage should have this table."""
        return {
            c: stage for c, stage in self.workspace.plan.decisions.items() if table in stage.tables
        }

    def found_hash(self, stage: Stage, table: str) -> str | None:
        content = self.warehouse.loaded.contents.get((stage.name, table))
        return content.hash if content else None

    def found_rows(self, stage: Stage, table: str) -> int:
        content = self.warehouse.loaded.contents.get((stage.name, table))
        return content.rows if content else 0

    def run_command(self, stage: Stage) -> str:
        study = "DIR" if self.folder.bundled else self.folder.argument
        command = f"studylock run {study} --dataset {stage.dataset}"
        command += f" --model {stage.condition.model}" if stage.condition else ""
        return f"studylock init DIR --from {self.folder.name} && " * self.folder.bundled + command


def rows_of(condition: Condition, table: str = "decisions") -> str:
    return f"evidence.{table} WHERE {matching(**condition._asdict())}"


@contextmanager
def open_context(
    folder: Folder, extra_claims: Sequence[Path] = (), against: str | None = None
) -> Iterator[Context]:
    if against is not None and folder.rehearsal:
        raise InputError("A rehearsal has no history: leave out --against or --rehearse.")
    workspace = Workspace.open(folder)
    study = workspace.study
    files = [folder.inside("claims.yaml"), *(folder.inside(path, Path()) for path in extra_claims)]
    for path in files[1:]:
        if not path.is_file():
            raise InputError(f"--claims {path} does not exist.")
    if not files[0].exists() and (stray := sorted(folder.path.glob("[Cc]laim*.y*ml"))):
        raise InputError(f"{stray[0]} would not be read. Name it claims.yaml.")
    known = [study.base, study.written, *(each.protocol for each in study.lock.versions)]
    protocols = [each.resolved() for each in known if each]
    claims = ClaimSet.read(folder, files, names_in(protocols))
    with open_warehouse(workspace) as warehouse:
        yield Context(workspace, warehouse, files, claims, against)


def open_warehouse(workspace: Workspace) -> AbstractContextManager[Warehouse]:
    plan = workspace.plan
    return build(workspace.folder, plan.protocol, plan.stages, workspace.manifest)


def scores_of(workspace: Workspace, warehouse: Warehouse) -> dict[tuple[str, ...], Row]:
    """The rows of `scores` by SCORE_KEY, for a study that is not being audited."""
    scorer = Scorer(workspace.plan.protocol, warehouse, workspace.folder.rehearsal)
    results = Results(scorer, Statuses(workspace.plan, workspace.study.lock), warehouse)
    return {tuple(row[key] for key in SCORE_KEY): row for row in results.scores()}
