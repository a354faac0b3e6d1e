"""What the page needs to open a number."""

import json
import zlib
from base64 import b64encode
from collections import defaultdict
from dataclasses import asdict, replace
from typing import Any

from studylock.checks.claims.explanation import lineage
from studylock.checks.claims.queries import shown
from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.status import described
from studylock.pipeline.scores.tracing.rows import listing
from studylock.pipeline.scores.tracing.values import from_rows, from_view
from studylock.reports.blocks import Number, Trace
from studylock.reports.html.browsing import Browsing
from studylock.reports.material import Material
from studylock.specs.hashing import digest


class Details:
    def __init__(self, material: Material) -> None:
        self._material, self._tracer = material, material.context.tracer
        self._browsing = Browsing(material.protocol, material.warehouse, material.ids)
        self._numbers: dict[str, dict[str, Any]] = {}
        self._lineages: dict[tuple[Any, ...], tuple[int, list[Pair]]] = {}
        self._outcomes = {outcome.stated.claim.id: outcome for outcome in material.audit.outcomes}
        self._claims: dict[Pair | None, list[str]] = defaultdict(list)
        for name, outcome in self._outcomes.items():
            if len(outcome.pairs) == 1:
                self._claims[outcome.pairs[0]].append(name)

    def address(self, number: Number) -> str:
        """A key made from the number's name, so that a link to it outlives a new report."""
        trace = self._trace(number)
        key = digest([number.claim, trace.name])[:10]
        if key not in self._numbers:
            self._numbers[key] = self._number(number, trace)
        return key

    def packed(self) -> str:
        """Call it once every number on the page has its address."""
        context, protocol = self._material.context, self._material.protocol
        data = {
            "study": context.folder.name + (" --rehearse" if context.folder.rehearsal else ""),
            "simulated": self._material.audit.simulated,
            "hidden": context.ids.hidden,
            "standIns": [
                name for name in protocol.datasets if protocol.task(name).full_marks is not None
            ],
            "measures": {name: protocol.task(name).worst.measure for name in protocol.datasets},
            "rightOrWrong": sorted(
                {key.dataset for key, _, name in self._material.scores if name == "errors"}
            ),
            "numbers": self._numbers,
            "lineages": [asdict(lineage(context, pairs)) for _, pairs in self._lineages.values()],
            "sources": self._browsing.sources(),
        }
        text = json.dumps(data, separators=(",", ":"), allow_nan=False)
        return b64encode(zlib.compress(text.encode(), 5)).decode()

    def _trace(self, number: Number) -> Trace:
        if number.trace:
            return number.trace
        if outcome := self._outcomes.get(number.claim or ""):
            return Trace(outcome.evidence, outcome.query or "", outcome.rows)
        pair = number.pair
        assert pair
        target, scores = pair.target, self._material.scores
        scored = not target.labels and (target.condition, target.scope, target.metric) in scores
        query = from_rows(self._tracer, pair) or from_view(self._tracer, pair, scored)
        return Trace(str(shown(self._material.ids, pair)), query or "", self._tracer.rows([pair]))

    def _number(self, number: Number, trace: Trace) -> dict[str, Any]:
        outcome = self._outcomes.get(number.claim or "")
        pairs = [number.pair] if number.pair else []
        if outcome:
            pairs = outcome.pairs
        names = [number.claim] if number.claim else self._claims.get(number.pair, [])
        value = outcome.values[0] if outcome and outcome.is_one_value else number.value
        claims = {name: self._outcomes[name] for name in names}
        sides = [(pair.test, side) for pair in pairs for side in pair.sides]
        plan_after_log = self._material.context.statuses.plan_after_log(pairs)
        fields = {
            "name": trace.name,
            "value": number.shown if value is None else str(value).removesuffix(".0"),
            "bounds": None if number.low is None else f"{number.low} to {number.high}",
            "n": outcome.score.n if outcome else number.n,
            "runs": max((self._tracer.runs(side) for _, side in sides), default=trace.runs),
            "status": described(number.status, plan_after_log),
            "interval": number.interval_problem,
            "formula": trace.formula,
            "sides": self._sides(pairs),
            "query": trace.query,
            "rows": self._browsing.add(trace.rows),
            "listing": listing(trace.rows),
            "claims": [
                [name, claim.printed, claim.verdict, claim.detail] for name, claim in claims.items()
            ],
        }
        shared = tuple(
            (test, replace(side, labels=(), subject=None, where=())) for test, side in sides
        )
        index = self._lineages.setdefault(shared, (len(self._lineages), pairs))[0]
        return {key: value for key, value in fields.items() if value} | {"lineage": index}

    def _sides(self, pairs: list[Pair]) -> list[str]:
        """What to call the two sets of columns."""
        if len(pairs) != 1:
            return []
        [pair] = pairs
        if fused := self._material.protocol.fused.get(pair.target.condition):
            return [condition.name for condition in fused]
        if not pair.other:
            return []
        return [
            side.condition.name + (f", run {side.run}" if side.run else "") for side in pair.sides
        ]
