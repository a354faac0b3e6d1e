"""The stages of asked models. Each answer is on disk before its worker sends another request."""

import logging
from base64 import b64decode, b64encode
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import asdict, dataclass
from functools import partial
from itertools import islice, product
from typing import Any

import pyarrow as pa
from joblib import effective_n_jobs
from tqdm import tqdm

from studylock.pipeline.models.asked.budget import Budget, Withdrawn, ceiling, cost, estimate
from studylock.pipeline.models.asked.exchanges import Questions, asked_model, decision_of
from studylock.pipeline.models.asked.kind import LONGER_CONTEXT, AskedModel
from studylock.pipeline.models.asked.wire import (
    Attempt,
    Client,
    NotAnAnswer,
    Reply,
    TryAgain,
    answerer,
    exchange_hash,
)
from studylock.pipeline.study.runner import Job, Runner
from studylock.pipeline.study.verification import Verification
from studylock.specs.errors import InputError, RunError, some
from studylock.specs.hashing import digest
from studylock.specs.protocol import Condition
from studylock.specs.stored import now
from studylock.warehouse.journal import Journal
from studylock.warehouse.manifest import Stage
from studylock.warehouse.tables import TABLES

BINARY_COLUMNS = ("request", "response")
TRIAL_REQUESTS = 10


@dataclass(frozen=True)
class Pending:
    condition: Condition
    unit: str
    run: str | None
    request: bytes

    def sort_key(self) -> tuple[int, str, str]:
        """Datasets and units interleave by hash, so that a service's drift favours none."""
        dataset, _, representation = self.condition
        return int(self.run or 0), digest([dataset, self.unit]), representation


def _packed(exchange: dict[str, Any]) -> dict[str, Any]:
    return exchange | {key: b64encode(exchange[key]).decode() for key in BINARY_COLUMNS}


def _unpacked(entry: dict[str, Any]) -> dict[str, Any]:
    return entry | {key: b64decode(entry[key]) for key in BINARY_COLUMNS}


class Asking(Runner):
    turn = 1  # before the folds, so that the user is still there to confirm the cost

    def __init__(self, job: Job, stages: list[Stage]) -> None:
        super().__init__(job, stages)
        self._live = not self.workspace.folder.rehearsal
        self._stages = {stage.condition: stage for stage in stages if stage.condition}
        self._journals: dict[Condition, Journal] = {}
        self._models: dict[str, AskedModel] = {}
        self._conditions: dict[str, list[Condition]] = {}
        for condition, stage in self._stages.items():
            self._journals[condition] = self.workspace.journal(stage)
            self._models[condition.model] = asked_model(self.protocol, condition)
            self._conditions.setdefault(condition.model, []).append(condition)
        self._answerers: dict[Condition, str] = {}
        self._budget = Budget(job.options.max_usd if self._live else None)

    def check(self) -> None:
        if stage := next(filter(self.workspace.recorded, self.stages), None):
            raise InputError(
                f"The answers of {stage.name} were recorded, and their files are gone. An "
                "answered request is never sent again: restore them from version control."
            )
        if self._live:
            for model in self._models.values():
                model.destination()

    def read(self) -> None:
        """Nothing to read yet: requests are built from stages that may not be recorded."""

    def verify(self, stage: Stage, result: Verification) -> None:
        result.notes.append(f"{stage.name} is not asked again; the requests gate replays it")

    def record(self) -> None:
        if self._live:
            for condition in self._stages:
                self._carry_over(condition)
        asks = {name: self._unanswered(name) for name in self._models}
        if self._live:
            self._confirm(asks)
        for name, pending in asks.items():
            try:
                if pending:
                    self._ask_all(name, pending)
            except RunError as error:
                kept = sum(len(self._journals[condition]) for condition in self._conditions[name])
                spent = f" {self._budget}." if self._live and self._models[name].billing else ""
                raise RunError(
                    f"{name} stopped: {error}.{spent}\n{kept:,} answers are kept, and "
                    f"{len(self._unanswered(name)):,} units are pending. Run again to resume."
                ) from None
            for condition in self._conditions[name]:
                self._record(condition)
        if self._live and any(asks[name] for name, model in self._models.items() if model.billing):
            logging.getLogger("studylock").info("%s", self._budget)

    def _carry_over(self, condition: Condition) -> None:
        """Reuse the paid answers to requests that an amendment left unchanged."""
        workspace, model = self.workspace, self._models[condition.model]
        name, journal = self._stages[condition].name, self._journals[condition]
        earlier = [stage for stage in workspace.superseded if stage.name == name]
        if not (model.billing and earlier):
            return
        unanswered = {(ask.unit, ask.run, ask.request) for ask in self._pending(condition)}
        journal.open()
        for stage in reversed(earlier):
            recorded = workspace.on_disk(stage)
            rows = workspace.table(stage, "requests").to_pylist() if recorded else []
            for row in rows or map(_unpacked, workspace.journal(stage).read()):
                key = row["unit"], row.get("run"), row["request"]
                origin = f"{row['endpoint']}/"
                if key in unanswered and f"{model.destination()}/".startswith(origin):
                    with suppress(NotAnAnswer):  # an earlier release may have accepted it
                        self._decision(condition, row)
                        unanswered.remove(key)
                        journal.append(_packed(row))

    def _unanswered(self, name: str) -> list[Pending]:
        asks = (ask for condition in self._conditions[name] for ask in self._pending(condition))
        return sorted(asks, key=Pending.sort_key)

    def _pending(self, condition: Condition) -> list[Pending]:
        answered = {(entry["unit"], entry.get("run")) for entry in self._journals[condition].read()}
        questions = Questions(self.protocol, condition, partial(self._table, condition))
        return [
            Pending(condition, unit, run, questions.request(unit))
            for unit, run in product(questions.units, self._models[condition.model].each_run)
            if (unit, run) not in answered
        ]

    def _table(self, condition: Condition, name: str) -> pa.Table:
        [stage] = (need for need in self._stages[condition].needs if name in need.tables)
        return self.workspace.table(stage, name)

    def _confirm(self, asks: dict[str, list[Pending]]) -> None:
        lines = []
        for name, model in self._models.items():
            if model.billing and asks[name]:
                usd = sum(estimate(model.billing, ask.request) for ask in asks[name])
                url = model.destination()
                lines.append(
                    f"{name}: {len(asks[name]):,} requests to {url}, roughly USD {usd:.2f}"
                )
        if lines and not self.job.options.confirm("\n".join(lines)):
            raise RunError("No request was sent. To send them without being asked, add --yes.")

    def _ask_all(self, name: str, asks: list[Pending]) -> None:
        model = self._models[name]
        workers = model.workers(effective_n_jobs(self.job.options.jobs))
        stopping = self._budget.stopping
        stopping.clear()
        connection = (
            closing(model.client(self.workspace.folder, [ask.request for ask in asks]))
            if self._live
            else model.stand_in_client()
        )
        with (
            connection as client,
            tqdm(desc=name, total=len(asks), unit="request", disable=None) as bar,
        ):
            for condition in {ask.condition for ask in asks}:
                for entry in self._journals[condition].read():
                    self._require_one_version(condition, _unpacked(entry))
                self._journals[condition].open()

            def work(ask: Pending) -> dict[str, Any] | None:
                if stopping.is_set():
                    return None
                try:
                    decision = self._ask(client, ask)
                except Withdrawn:
                    return None
                except BaseException:
                    stopping.set()
                    raise
                bar.update()
                return decision

            # Workers outlive Ctrl-C just long enough to record the answers in flight.
            with ThreadPoolExecutor(workers) as pool:
                try:
                    done = self._try_out(name, (pool.submit(work, ask).result() for ask in asks))
                    list(pool.map(work, asks[done:]))
                finally:
                    stopping.set()

    def _try_out(self, name: str, decisions: Iterator[dict[str, Any] | None]) -> int:
        """Ask one at a time until a label comes back, so that a wrong set-up costs little."""
        resumed = any(len(self._journals[condition]) for condition in self._conditions[name])
        reasons: list[str] = []
        for decision in islice(decisions, TRIAL_REQUESTS):
            if resumed or not self._live or not decision or decision["choice"]:
                return len(reasons) + 1
            reasons.append(decision["reason"])
        if len(reasons) == TRIAL_REQUESTS:
            raise RunError(
                f"none of its first {TRIAL_REQUESTS} answers gave a label "
                f"({some(dict.fromkeys(reasons))}). It may need more tokens, "
                "or an `extract` pattern"
            )
        return len(reasons)

    def _ask(self, client: Client, ask: Pending) -> dict[str, Any]:
        journal = self._journals[ask.condition]
        exchange = {"unit": ask.unit, "sent_at": now(), "endpoint": client.endpoint}
        if ask.run:
            exchange["run"] = ask.run
        reply = client.send(ask.request, partial(self._metered, ask))
        entry: dict[str, Any] = {**exchange, "request": ask.request, **asdict(reply)}
        try:
            decision = self._decision(ask.condition, entry)
            self._require_one_version(ask.condition, entry)
        except NotAnAnswer:
            if entry["http_status"] == 200:  # it may have been paid for
                Journal(journal.path.with_name("set-aside.jsonl")).open().append(_packed(entry))
            raise
        journal.append(_packed(entry))
        return decision

    def _decision(self, condition: Condition, exchange: dict[str, Any]) -> dict[str, Any]:
        decision = decision_of(self.protocol, condition, exchange)
        model = self._models[condition.model]
        if problem := model.cut_prompt(exchange["request"], decision["input_tokens"]):
            raise NotAnAnswer(f"{problem}. {LONGER_CONTEXT}")
        return decision

    def _metered(self, ask: Pending, attempt: Attempt) -> Reply:
        model = self._models[ask.condition.model]
        if not (prices := model.billing):
            return attempt()
        most = ceiling(prices, ask.request, model.longest_answer)
        with self._budget.spending(most, estimate(prices, ask.request)) as charge:
            try:
                reply = attempt()
            except TryAgain:
                charge.usd = 0
                raise
            labels = self.protocol.datasets[ask.condition.dataset].labels
            billed = reply.http_status == 200
            charge.usd = cost(prices, *model.tokens(labels, reply)) if billed else 0
        return reply

    def _require_one_version(self, condition: Condition, exchange: dict[str, Any]) -> None:
        """An id with no date may move to a newer model in the middle of a run."""
        if named := answerer(exchange):
            first = self._answerers.setdefault(condition, named)
            if named != first:
                raise NotAnAnswer(
                    f"{first} gave the earlier answers, and {named} this one. Put one of them "
                    "in the protocol as the `model`, and amend"
                )

    def _record(self, condition: Condition) -> None:
        workspace, stage = self.workspace, self._stages[condition]
        units = workspace.table(workspace.plan.units[condition.dataset], "units")
        facts = {row["unit"]: row for row in units.select(["unit", "subject", "truth"]).to_pylist()}
        requests, decisions = [], []
        for entry in self._journals[condition].read():
            row = _unpacked(entry)
            requests.append(row | {"exchange_hash": exchange_hash(stage.fingerprint, row)})
            decision = decision_of(self.protocol, condition, row)
            decisions.append(facts[row["unit"]] | {"run": row.get("run")} | decision)
        tables = {"decisions": decisions, "requests": requests}
        workspace.record({stage: {name: TABLES[name].of_rows(tables[name]) for name in tables}})
