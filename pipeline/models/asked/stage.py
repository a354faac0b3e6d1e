"""The stages of asked models. Each answer is on disk before its worker sends another request."""

import logging
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import asdict
from functools import partial
from itertools import islice, product
from typing import Any, NamedTuple

import pyarrow as pa
from joblib import effective_n_jobs
from tqdm import tqdm

from studylock.pipeline.models.asked.budget import (
    LABEL_TOKENS,
    TEXT_TOKENS,
    Budget,
    Withdrawn,
    ceiling,
    cost,
    estimate,
)
from studylock.pipeline.models.asked.exchanges import Questions, asked_model, decision_of
from studylock.pipeline.models.asked.kind import LONGER_CONTEXT
from studylock.pipeline.models.asked.wire import (
    Attempt,
    Client,
    NotAnAnswer,
    Reply,
    exchange_hash,
    responding_model,
)
from studylock.pipeline.study.runner import Job, Runner
from studylock.pipeline.study.verification import Verification
from studylock.pipeline.study.workspace import Workspace
from studylock.specs.errors import InputError, RunError, some
from studylock.specs.hashing import digest
from studylock.specs.models import Prices
from studylock.specs.stored import now
from studylock.warehouse.journal import Journal
from studylock.warehouse.manifest import Stage
from studylock.warehouse.tables import TABLES

BINARY_COLUMNS = ("request", "response")
TRIAL_REQUESTS = 10
Row = dict[str, Any]


class Pending(NamedTuple):
    stage: "AskedStage"
    unit: str
    run: str | None
    request: bytes

    def likely_cost(self, prices: Prices) -> float:
        longest = self.stage.model.longest_answer or TEXT_TOKENS
        tokens = LABEL_TOKENS if self.stage.labels else min(longest, TEXT_TOKENS)
        return estimate(prices, self.request, tokens)

    def sort_key(self) -> tuple[int, str, str]:
        """Datasets and units interleave by hash, so that a service's drift favours none."""
        dataset, _, representation = self.stage.condition
        return int(self.run or 0), digest([dataset, self.unit]), representation


def _packed(exchange: Row) -> Row:
    return exchange | {key: b64encode(exchange[key]).decode() for key in BINARY_COLUMNS}


def _unpacked(entry: Row) -> Row:
    return entry | {key: b64decode(entry[key]) for key in BINARY_COLUMNS}


class AskedStage:
    """One condition's requests, and the journal of their answers."""

    def __init__(self, workspace: Workspace, stage: Stage) -> None:
        assert stage.condition
        self._workspace, self._stage, self.condition = workspace, stage, stage.condition
        self.model = asked_model(workspace.protocol, self.condition)
        self.labels = workspace.protocol.datasets[stage.dataset].labels
        self.journal = workspace.journal(stage)
        self._answerers: list[str] = []

    def pending(self) -> list[Pending]:
        answered = {(entry["unit"], entry.get("run")) for entry in self.journal.read()}
        questions = Questions(self._workspace.protocol, self.condition, self._table)
        return [
            Pending(self, unit, run, questions.request(unit))
            for unit, run in product(questions.units, self.model.each_run)
            if (unit, run) not in answered
        ]

    def carry_over(self) -> None:
        """Reuse the paid answers to requests that an amendment left unchanged."""
        workspace = self._workspace
        earlier = [stage for stage in workspace.superseded if stage.name == self._stage.name]
        if not (self.model.billing and earlier):
            return
        unanswered = {(ask.unit, ask.run, ask.request) for ask in self.pending()}
        self.journal.open()
        for stage in reversed(earlier):
            recorded = workspace.on_disk(stage)
            rows = workspace.table(stage, "requests").to_pylist() if recorded else []
            for row in rows or map(_unpacked, workspace.journal(stage).read()):
                if row.get("run") in (None, "1"):  # a lone answer is the first of any repeats
                    row["run"] = self.model.each_run[0]
                key = row["unit"], row["run"], row["request"]
                origin = f"{row['endpoint']}/"
                if key in unanswered and f"{self.model.destination()}/".startswith(origin):
                    with suppress(NotAnAnswer):  # an earlier release may have accepted it
                        self._decision(row)
                        unanswered.remove(key)
                        self.journal.append(_packed(row))

    def resume(self) -> None:
        for entry in self.journal.read():
            self._require_one_version(_unpacked(entry))
        self.journal.open()

    def keep(self, exchange: Row) -> Row:
        """Put an exchange in the journal, and return its decision."""
        try:
            decision = self._decision(exchange)
            self._require_one_version(exchange)
        except NotAnAnswer:
            if exchange["http_status"] == 200:  # it may have been paid for
                set_aside = Journal(self.journal.path.with_name("set-aside.jsonl"))
                set_aside.open().append(_packed(exchange))
            raise
        self.journal.append(_packed(exchange))
        return decision

    def record(self) -> None:
        workspace, stage = self._workspace, self._stage
        units = workspace.table(workspace.plan.units[stage.dataset], "units")
        facts = {row["unit"]: row for row in units.select(["unit", "subject", "truth"]).to_pylist()}
        requests, decisions = [], []
        for row in map(_unpacked, self.journal.read()):
            requests.append(row | {"exchange_hash": exchange_hash(stage.fingerprint, row)})
            decision = decision_of(workspace.protocol, self.condition, row)
            decisions.append(facts[row["unit"]] | {"run": row.get("run")} | decision)
        tables = {"decisions": decisions, "requests": requests}
        workspace.record({stage: {name: TABLES[name].of_rows(tables[name]) for name in tables}})

    def _table(self, name: str) -> pa.Table:
        [stage] = (need for need in self._stage.needs if name in need.tables)
        return self._workspace.table(stage, name)

    def _decision(self, exchange: Row) -> Row:
        decision = decision_of(self._workspace.protocol, self.condition, exchange)
        if problem := self.model.cut_prompt(exchange["request"], decision["input_tokens"]):
            raise NotAnAnswer(f"{problem}. {LONGER_CONTEXT}")
        return decision

    def _require_one_version(self, exchange: Row) -> None:
        """An id with no date may move to a newer model in the middle of a run."""
        if named := responding_model(exchange):
            self._answerers.append(named)  # atomic, so all workers agree on which was first
            if named != self._answerers[0]:
                raise NotAnAnswer(
                    f"{self._answerers[0]} gave the earlier answers, and {named} this one. Put one "
                    "of them in the protocol as the `model`, and amend"
                )


def _unanswered(stages: list[AskedStage]) -> list[Pending]:
    return sorted((ask for stage in stages for ask in stage.pending()), key=Pending.sort_key)


class Asking(Runner):
    turn = 1  # before the folds, so that the user is still there to confirm the cost

    def __init__(self, job: Job, stages: list[Stage]) -> None:
        super().__init__(job, stages)
        self._live = not self.workspace.folder.rehearsal
        self._asked = [AskedStage(self.workspace, stage) for stage in stages]
        self._budget = Budget(job.options.max_usd if self._live else None)

    def check(self) -> None:
        if stage := next(filter(self.workspace.recorded, self.stages), None):
            raise InputError(
                f"The answers of {stage.name} were recorded, and their files are gone. An "
                "answered request is never sent again: restore them from version control."
            )
        if self._live:
            for asked in self._asked:
                asked.model.destination()

    def read(self) -> None:
        """Nothing to read yet: requests are built from stages that may not be recorded."""

    def verify(self, stage: Stage, result: Verification) -> None:
        result.notes.append(f"{stage.name} is not asked again; the requests gate replays it")

    def record(self) -> None:
        by_model = defaultdict(list)
        for stage in self._asked:
            by_model[stage.condition.model].append(stage)
            if self._live:
                stage.carry_over()
        asks = {name: _unanswered(stages) for name, stages in by_model.items()}
        bills = self._bills(asks) if self._live else {}
        if bills and not self.job.options.confirm("\n".join(bills.values())):
            raise RunError("No request was sent. To send them without being asked, add --yes.")
        for name, stages in by_model.items():
            try:
                if asks[name]:
                    self._ask_all(name, stages, asks[name])
            except RunError as error:
                kept = sum(len(stage.journal) for stage in stages)
                spent = f" {self._budget}." if name in bills else ""
                raise RunError(
                    f"{name} stopped: {error}.{spent}\n{kept:,} answers are kept, and "
                    f"{len(_unanswered(stages)):,} units are pending. Run again to resume."
                ) from None
            for stage in stages:
                stage.record()
        if bills:
            logging.getLogger("studylock").info("%s", self._budget)

    @staticmethod
    def _bills(asks: dict[str, list[Pending]]) -> dict[str, str]:
        """A line with the estimated cost of each model that has paid requests to send."""
        bills = {}
        for name, pending in asks.items():
            if pending and (prices := pending[0].stage.model.billing):
                usd = sum(ask.likely_cost(prices) for ask in pending)
                url = pending[0].stage.model.destination()
                bills[name] = f"{name}: {len(pending):,} requests to {url}, roughly USD {usd:.2f}"
        return bills

    def _ask_all(self, name: str, stages: list[AskedStage], asks: list[Pending]) -> None:
        model = stages[0].model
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
            for stage in {ask.stage for ask in asks}:
                stage.resume()

            def work(ask: Pending) -> Row | None:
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

            is_untried = self._live and not any(len(stage.journal) for stage in stages)
            # Workers outlive Ctrl-C just long enough to record the answers in flight.
            with ThreadPoolExecutor(workers) as pool:
                try:
                    trials = (pool.submit(work, ask).result() for ask in asks)
                    done = _try_out(trials, is_untried, "label" if stages[0].labels else "text")
                    list(pool.map(work, asks[done:]))
                finally:
                    stopping.set()

    def _ask(self, client: Client, ask: Pending) -> Row:
        exchange = {"unit": ask.unit, "sent_at": now(), "endpoint": client.endpoint}
        if ask.run:
            exchange["run"] = ask.run
        reply = client.send(ask.request, partial(self._metered, ask))
        return ask.stage.keep({**exchange, "request": ask.request, **asdict(reply)})

    def _metered(self, ask: Pending, attempt: Attempt) -> Reply:
        model = ask.stage.model
        if not (prices := model.billing):
            return attempt()
        most = ceiling(prices, ask.request, model.longest_answer)
        with self._budget.spending(most, ask.likely_cost(prices)) as charge:
            reply = attempt()
            billed = reply.http_status == 200
            charge.usd = cost(prices, *model.tokens(ask.stage.labels, reply)) if billed else 0
        return reply


def _try_out(decisions: Iterator[Row | None], is_untried: bool, noun: str) -> int:
    """Ask one at a time until an answer comes back, so that a wrong set-up costs little.

    Returns how many were asked.
    """
    reasons: list[str] = []
    for decision in islice(decisions, TRIAL_REQUESTS):
        if not is_untried or not decision or decision["choice"] or decision["prediction"]:
            return len(reasons) + 1
        reasons.append(decision["reason"] or "empty")
    if len(reasons) == TRIAL_REQUESTS:
        raise RunError(
            f"none of its first {TRIAL_REQUESTS} answers gave a {noun} "
            f"({some(dict.fromkeys(reasons))}). It may need more tokens, or an `extract` pattern "
            "that fits such answers; set that, and amend"
        )
    return len(reasons)
