"""The base classes of providers: any asked model, a hosted one, and a chat one."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from studylock.pipeline.models.asked.extracting import extracted, pattern_problem
from studylock.pipeline.models.asked.services import Service, Transport
from studylock.pipeline.models.asked.stand_in import StandIn, serving
from studylock.pipeline.models.asked.wire import (
    LOCAL,
    Answer,
    Client,
    NotAnAnswer,
    Question,
    Reply,
    mapping,
)
from studylock.specs import limits
from studylock.specs.base import Name, OneOrMany, Options, Share, Text
from studylock.specs.datasets import ReadDataset
from studylock.specs.errors import some, suggest
from studylock.specs.folder import Folder
from studylock.specs.models import Model, Prices, Recipe, Setting, Vectors
from studylock.specs.tasks import Task
from studylock.specs.terms import merge

OTHER_CASE = "other letter case"
MAX_CUT_OFF_SHARE = 0.02
LONG_PROMPT = 1_000  # tokens; no server's context is shorter
LONGER_CONTEXT = (
    "Give the server a longer context, as with Ollama's OLLAMA_CONTEXT_LENGTH or num_ctx"
)


class AskedModel(Model):
    """A fixed model that is asked about each benchmark unit."""

    model: Text
    """The pinned id."""
    representation: OneOrMany[Name]
    """The templates that it is asked with."""
    repeats: Annotated[int, Field(ge=2, le=limits.RUNS)] | None = None
    """Ask about each unit so many times. They are its runs, from 1."""

    runner = "studylock.pipeline.models.asked.stage:Asking"
    unrecorded: ClassVar[tuple[str, ...]] = ("confidence", "fold", "cost_usd")

    def request(self, question: Question) -> dict[str, Any]:
        """This and `answer` must be pure, since an audit replays them."""
        raise NotImplementedError

    def answer(self, labels: list[str], reply: Reply) -> Answer:
        raise NotImplementedError

    def stand_in(self, request: bytes) -> dict[str, Any]:
        """A rehearsal's response."""
        raise NotImplementedError

    @property
    def longest_answer(self) -> int | None:
        """The most tokens that an answer can have, with any reasoning."""
        return None

    def tokens(self, labels: list[str], reply: Reply) -> tuple[int | None, int | None]:
        """The input and output tokens that a reply bills, whether or not it is an answer."""
        try:
            answer = self.answer(labels, reply)
        except NotAnAnswer:
            return None, None
        return answer.input_tokens, answer.output_tokens

    def cut_prompt(self, request: bytes, input_tokens: int | None) -> str | None:
        """The evidence, if there is any, that the server truncated the prompt."""
        return None

    def destination(self) -> str:
        """Where requests would go. Raises if a key, a URL or a library is missing."""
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

    @property
    def run_names(self) -> list[str]:
        return [str(index + 1) for index in range(self.repeats or 0)]

    def recipe(self, setting: Setting) -> Recipe:
        assert isinstance(setting.dataset, ReadDataset)
        representation = setting.representations.get(setting.representation)
        needs = representation.needs if representation else ()
        upstream = ("units", "benchmark", "examples", *needs)
        terms: list[object] = [setting.instruction]
        if representation and representation.template:
            terms.append(representation.template.resolved())
        if setting.dataset.descriptions:
            terms.append(setting.dataset.descriptions)
        return Recipe(("decisions", "requests"), tuple(terms), upstream)

    def problem_in(self, setting: Setting) -> str | None:
        name, dataset, wanted = setting.name, setting.dataset, setting.representation
        if not isinstance(dataset, ReadDataset):
            return setting.no_data_problem
        if problem := super().problem_in(setting):
            return problem
        if not (dataset.representations or dataset.input_fields):
            return f"an asked model needs `fields.inputs` on {name!r}, and `representations`"
        if not (representation := setting.representations.get(wanted)):
            hint = suggest(wanted, setting.representations)
            return f"{name!r} has no representation {wanted!r}; {hint}"
        if representation.template:
            for field in representation.template.names:
                if field not in dataset.input_fields:
                    return (
                        f"the template of {wanted} names {field!r:.40}, which is not among the "
                        f"`inputs` of {name!r}: {some(dataset.input_fields)}. "
                        "Write {{ and }} for braces"
                    )
            if examples := representation.template.examples:
                key = "per_label" if dataset.definition.has_labels else "count"
                if not getattr(examples, key):
                    return f"the task is {dataset.task_name}, so {wanted}'s `examples` take `{key}`"
        elif not dataset.benchmark:
            return f"an asked model needs a `benchmark` rule for {name!r}"
        if not setting.instruction:
            return "an asked model needs the protocol's `instruction`"
        for table in representation.needs:
            if table not in setting.fitted:
                return f"{wanted} needs the protocol's `{table}`"
        return None


class HostedModel(AskedModel):
    prices: Prices
    """For costs, and for `--max-usd`."""
    transport: Transport = Field(default_factory=Transport)
    """How requests are sent."""
    endpoint: Annotated[str, Field(pattern="^[A-Za-z][A-Za-z0-9_]{0,39}$")] | None = None
    """A name for another host: `lab` reads STUDYLOCK_LAB_BASE_URL and STUDYLOCK_LAB_API_KEY."""

    service: ClassVar[Service]
    provenances = ("live", "custom_endpoint")
    unrecorded = ("confidence", "fold")  # its cost is worked out on loading
    not_in_answers = (*Model.not_in_answers, "prices", "transport")

    @property
    def billing(self) -> Prices:
        return self.prices

    def destination(self) -> str:
        return self.service.for_endpoint(self.endpoint).credentials()[0]

    def client(self, folder: Folder, requests: list[bytes]) -> Client:
        from studylock.pipeline.models.asked.http import HttpClient

        service = self.service.for_endpoint(self.endpoint)
        return HttpClient(service, self.transport, *service.credentials())

    @contextmanager
    def stand_in_client(self) -> Iterator[Client]:
        """The real client against a loopback server, so that a rehearsal tests the client too."""
        from studylock.pipeline.models.asked.http import HttpClient

        with (
            serving(self.stand_in, self.service.request_id_header) as url,
            closing(HttpClient(self.service, self.transport, url, "simulated", True)) as client,
        ):
            yield client

    def workers(self, cores: int) -> int:
        return self.transport.concurrency

    def provenance(self, endpoint: str) -> str:
        return "live" if endpoint == self.service.origin else "custom_endpoint"


def label_schema(labels: list[str]) -> dict[str, Any]:
    return {
        "type": "object",
        "required": ["label"],
        "additionalProperties": False,
        "properties": {"label": {"type": "string", "enum": labels}},
    }


class ChatModel(HostedModel):
    """A model that writes its answer as text, and gives no probabilities."""

    other_case: Literal["accept", "reject"] = "accept"
    """Whether a label that comes back in another letter case counts."""
    extract: Text | None = None
    """A pattern whose group takes the answer out of free text. For labels, only with `openai`."""
    parameters: Options | None = None
    """More keys of each request, such as `temperature`."""
    max_cut_off_share: Share | None = None
    """The audit fails if more of its answers end at their limit of tokens. By default, 0.02."""

    not_in_answers = (*HostedModel.not_in_answers, "max_cut_off_share")
    cut_off: ClassVar[tuple[str, ...]] = ()
    """The reasons of an answer that ended at its limit of tokens."""

    reserved: ClassVar[tuple[str, ...]]
    """The keys that would change the question, or the shape of its answer."""

    @model_validator(mode="after")
    def _asks_the_frozen_question(self) -> Self:
        parameters = self.parameters or {}
        for path in self.reserved:
            key, _, inner = path.partition(".")
            if key in parameters and (not inner or inner in mapping(parameters[key])):
                raise ValueError(f"`parameters` may not set {path}, which studylock does itself")
        return self

    @property
    def vectors(self) -> Vectors:
        return "none"

    def can_answer(self, task: Task) -> bool:
        return task.has_labels or bool(task.references_in)

    @property
    def answer_in_words(self) -> str:
        return f"a model of the kind {self.kind} can only choose a label or write a text"

    def parameter_problems(self, labels: list[str]) -> Iterator[tuple[str, str]]:
        if self.extract and (problem := pattern_problem(self.extract)):
            yield "extract", problem

    def body(self, question: Question) -> dict[str, Any]:
        """The request before `parameters` are merged in."""
        raise NotImplementedError

    def request(self, question: Question) -> dict[str, Any]:
        return merge(self.body(question), self.parameters or {})

    def free_text(self, text: str, input_tokens: int | None, output_tokens: int | None) -> Answer:
        """The text as it was written, but for half a surrogate pair, which no file can hold."""
        text = text.encode(errors="replace").decode()
        prediction = extracted(text, self.extract) if self.extract else text
        result = partial(Answer, input_tokens=input_tokens, output_tokens=output_tokens)
        if prediction is None:
            return result("invalid", reason="no one match")
        return result("answered", prediction=prediction)

    def match_label(self, label: object, labels: list[str]) -> tuple[str, str | None, str | None]:
        """An answer's status, choice and reason."""
        if label in labels:
            return "answered", str(label), None
        if isinstance(label, str) and self.other_case == "accept":
            for known in labels:
                if known.casefold() == label.casefold():
                    return "answered", known, OTHER_CASE
        return "invalid", None, f"unknown label {label!a:.80}"
