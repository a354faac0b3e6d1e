"""A study in a warehouse, with its scores and its claims' verdicts. No gate has seen it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

from studylock.checks.claims.outcome import Outcome
from studylock.checks.claims.verdicts import Judge
from studylock.checks.manuscripts.claimed import Manuscripts
from studylock.checks.manuscripts.documents import Documents
from studylock.pipeline.scores.earlier_scores import publish_earlier
from studylock.pipeline.scores.results import Results
from studylock.pipeline.scores.scorer import Scorer
from studylock.pipeline.scores.status import Statuses
from studylock.pipeline.scores.tracing.tracer import Tracer
from studylock.pipeline.scores.tracking.versions import Versions
from studylock.pipeline.study.baseline import Baseline
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.claim_files import ClaimSet
from studylock.specs.errors import InputError
from studylock.specs.folder import Folder
from studylock.specs.protocol import Protocol
from studylock.specs.study import names_in
from studylock.warehouse.database import Warehouse
from studylock.warehouse.ids import Ids
from studylock.warehouse.manifest import Stage
from studylock.warehouse.query import SCORED


@dataclass
class Scored:
    workspace: Workspace
    warehouse: Warehouse
    claim_files: list[Path]
    written: ClaimSet
    against: str | None = None
    outcomes: list[Outcome] = field(default_factory=list)
    """Filled by `publish_claims`."""

    @classmethod
    @contextmanager
    def open(
        cls, folder: Folder, extra_claims: Sequence[Path] = (), against: str | None = None
    ) -> Iterator[Self]:
        workspace, files = Workspace.open(folder), _claim_files(folder, extra_claims)
        frozen = (version.protocol for version in workspace.lock.versions)
        protocols = (workspace.base, workspace.written, *frozen)
        terms = [protocol.resolved() for protocol in protocols if protocol]
        claims = ClaimSet.read(folder, files, names_in(terms))
        with workspace.warehouse() as warehouse:
            yield cls(workspace, warehouse, files, claims, against)

    @property
    def protocol(self) -> Protocol:
        return self.workspace.protocol

    @property
    def folder(self) -> Folder:
        return self.workspace.folder

    @cached_property
    def manuscripts(self) -> Manuscripts:
        return Manuscripts(Documents(self.folder), self.written)

    @property
    def claims(self) -> ClaimSet:
        """The written claims, and the numbers that only the manuscripts have."""
        return self.manuscripts.claims

    @cached_property
    def ids(self) -> Ids:
        return Ids(self.protocol, self.warehouse)

    @cached_property
    def tracer(self) -> Tracer:
        return Tracer(self.protocol, self.ids)

    @cached_property
    def results(self) -> Results:
        forgotten = self.baseline.forgotten if self.baseline else []
        return Results(self.workspace, self.warehouse, forgotten)

    @cached_property
    def baseline(self) -> Baseline | None:
        return None if self.against is None else Baseline(self.workspace, self.against)

    @cached_property
    def versions(self) -> Versions:
        return Versions(self.workspace, self.warehouse, self.results, self.baseline)

    @property
    def scorer(self) -> Scorer:
        return self.results.scorer

    @property
    def statuses(self) -> Statuses:
        return self.results.statuses

    @cached_property
    def judge(self) -> Judge:
        return self.judge_of(self.claims)

    def judge_of(self, claims: ClaimSet) -> Judge:
        return Judge(self.workspace, self.warehouse, self.results, self.ids, claims)

    def publish_scores(self) -> Exception | None:
        """A crash is returned, not raised: broken evidence can cause one, as a gate will show."""
        try:
            self.versions.load()
            self.results.publish()
            self.versions.publish()
            publish_earlier(self.workspace, self.warehouse)
        except InputError:
            raise
        except Exception as error:
            self.warehouse.withheld |= dict.fromkeys(SCORED, f"scoring failed with {error!r}")
            return error
        return None

    def publish_claims(self) -> None:
        """Call after `publish_scores`, since a claim's SQL may read the scores."""
        try:
            self.outcomes = [self.judge.outcome(stated) for stated in self.claims.claims]
        except Exception as error:
            self.warehouse.withheld["claims"] = str(error)
            raise
        self.warehouse.publish("claims", (outcome.row() for outcome in self.outcomes))

    @property
    def missing_evidence(self) -> list[str]:
        """The evidence that is missing or damaged. Valid only after `publish_scores`."""
        return self.workspace.missing_evidence(self.warehouse) + self.versions.missing_evidence

    def loaded_hash(self, stage: Stage, table: str) -> str | None:
        content = self.warehouse.loaded.contents.get((stage.name, table))
        return content.hash if content else None

    def loaded_rows(self, stage: Stage, table: str) -> int:
        content = self.warehouse.loaded.contents.get((stage.name, table))
        return content.rows if content else 0


def _claim_files(folder: Folder, extra: Sequence[Path]) -> list[Path]:
    files = [folder.inside("claims.yaml"), *(folder.inside(path, Path()) for path in extra)]
    for path in files[1:]:
        if not path.is_file():
            raise InputError(f"--claims {path} does not exist. Give its path from where you stand.")
    if not files[0].exists() and (stray := sorted(folder.path.glob("[Cc]laim*.y*ml"))):
        raise InputError(f"{stray[0]} would not be read. Name it claims.yaml.")
    return files
