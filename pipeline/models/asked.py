"""What the kinds that are asked have in common. Each of those is a provider."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from typing import Any, ClassVar

from pydantic import Field

from studylock.pipeline.asking.services import Service, Transport
from studylock.pipeline.asking.stand_in import StandIn, serving
from studylock.pipeline.asking.wire import LOCAL, Answer, Client, Question, Reply
from studylock.specs.base import Name, OneOrMany, Text
from studylock.specs.datasets import ReadDataset
from studylock.specs.errors import suggest
from studylock.specs.folder import Folder
from studylock.specs.models import Model, Prices, Recipe, Setting


class AskedModel(Model):
    """A fixed model that is asked about each benchmark unit."""

    model: Text
    """The pinned id."""
    representation: OneOrMany[Name]

    runner = "studylock.pipeline.asking.stage:Asking"
    unrecorded: ClassVar[tuple[str, ...]] = ("confidence", "fold", "cost_usd")

    def request(self, question: Question) -> dict[str, Any]:
        """This and `answer` must be pure, since an audit replays them."""
        raise NotImplementedError

    def answer(self, labels: list[str], reply: Reply) -> Answer:
        raise NotImplementedError

    def stand_in(self, request: bytes) -> dict[str, Any]:
        """A rehearsal's response."""
        raise NotImplementedError

    def destination(self) -> str:
        """Where its requests would go. It raises if they could not."""
        raise NotImplementedError

    def client(self, folder: Folder, requests: list[bytes]) -> Client:
        raise NotImplementedError

    def stand_in_client(self) -> AbstractContextManager[Client]:
        return closing(StandIn(self.stand_in))

    def workers(self, cores: int) -> int:
        return cores

    def provenance(self, endpoint: str) -> str:
        return "computed" if endpoint == LOCAL else "custom_endpoint"

    @property
    def representations(self) -> list[str]:
        return self.representation

    def recipe(self, setting: Setting) -> Recipe:
        assert isinstance(setting.dataset, ReadDataset)
        shown = setting.dataset.representations.get(setting.representation)
        upstream = ("units", "benchmark", *(shown.needs if shown else ()))
        return Recipe(("decisions", "requests"), (setting.instruction,), upstream)

    def misfit(self, setting: Setting) -> str | None:
        name, dataset, wanted = setting.name, setting.dataset, setting.representation
        if not isinstance(dataset, ReadDataset):
            return setting.no_data_problem
        if wanted not in dataset.representations:
            hint = suggest(wanted, dataset.representations)
            return f"{name!r} has no representation {wanted!r}; {hint}"
        if not dataset.benchmark:
            return f"an asked model needs a `benchmark` rule for {name!r}"
        if not setting.instruction:
            return "an asked model needs the protocol's `instruction`"
        for table in dataset.representations[wanted].needs:
            if table not in setting.fitted:
                return f"{wanted} needs the protocol's `{table}`"
        return None


class HostedModel(AskedModel):
    prices: Prices
    transport: Transport = Field(default_factory=Transport)

    service: ClassVar[Service]
    provenances = ("live", "custom_endpoint")
    unrecorded = ("confidence", "fold")  # its cost is worked out on loading
    not_in_answers = (*Model.not_in_answers, "prices", "transport")

    @property
    def billing(self) -> Prices:
        return self.prices

    def destination(self) -> str:
        return self.service.credentials()[0]

    def client(self, folder: Folder, requests: list[bytes]) -> Client:
        from studylock.pipeline.asking.http import HttpClient

        return HttpClient(self.service, self.transport, *self.service.credentials())

    @contextmanager
    def stand_in_client(self) -> Iterator[Client]:
        """The real client, so that a rehearsal tries that too."""
        from studylock.pipeline.asking.http import HttpClient

        with (
            serving(self.stand_in, self.service.request_id_header) as url,
            closing(HttpClient(self.service, self.transport, url, "simulated", True)) as client,
        ):
            yield client

    def workers(self, cores: int) -> int:
        return self.transport.concurrency

    def provenance(self, endpoint: str) -> str:
        return "live" if endpoint == self.service.origin else "custom_endpoint"
