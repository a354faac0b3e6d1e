"""What the page needs to open a number and to browse decisions."""

from collections import defaultdict
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from studylock.pipeline.claims.explanation import lineage
from studylock.pipeline.claims.queries import needs_valid, rows_sql, shown
from studylock.pipeline.scoring.pairs import Pair
from studylock.pipeline.scoring.slices import slice_sql
from studylock.pipeline.scoring.targets import Slice, Target, sources
from studylock.reports.blocks import Number
from studylock.reports.material import Material
from studylock.specs.protocol import Condition
from studylock.warehouse.quoting import matching, rows_of

BROWSED_DECISIONS = 24_000


class Details:
    def __init__(self, material: Material) -> None:
        self._material, self._protocol = material, material.protocol
        self._ids = material.ids
        self._numbers: dict[Number, int] = {}
        self._slices: dict[tuple[str, Slice], int] = {}
        self._held: dict[str, set[str]] = defaultdict(set)
        self._lineages: dict[tuple[Any, ...], tuple[int, list[Pair]]] = {}
        self._outcomes = {each.stated.claim.id: each for each in material.audit.outcomes}
        self._claims: dict[Pair | None, list[str]] = {}
        for name, outcome in self._outcomes.items():
            if len(outcome.pairs) == 1:
                self._claims.setdefault(outcome.pairs[0], []).append(name)

    def key(self, number: Number) -> int:
        return self._numbers.setdefault(number, len(self._numbers))

    def data(self) -> dict[str, Any]:
        """Call it once every number on the page has its key."""
        numbers = [self._number(each) for each in self._numbers]
        context = self._material.context
        return {
            "study": context.folder.name + " --rehearse" * context.folder.rehearsal,
            "simulated": self._material.audit.simulated,
            "numbers": numbers,
            "lineages": [self._lineage(pairs) for _, pairs in self._lineages.values()],
            "conditions": [self._decisions(each) for each in self._protocol.conditions],
            "slices": [self._members(*each) for each in self._slices],
        }

    def _number(self, number: Number) -> dict[str, Any]:
        outcome = self._outcomes.get(number.claim or "")
        pairs = outcome.pairs if outcome else [number.pair] if number.pair else []
        shared = tuple((p.test, replace(t, labels=(), weight=None)) for p in pairs for t in p.sides)
        names = [number.claim] if number.claim else self._claims.get(number.pair, [])
        found = {
            "name": outcome.evidence if outcome else str(shown(self._ids, pairs[0])),
            "value": repr(number.value) if number.value is not None else number.shown,
            "n": outcome.score.n if outcome else number.n,
            "status": number.status,
            "interval": number.interval_problem,
            "lineage": self._lineages.setdefault(shared, (len(self._lineages), pairs))[0],
            "sql": outcome and outcome.stated.claim.sql,
            "claims": [
                [name, (o := self._outcomes[name]).printed, o.verdict, o.detail] for name in names
            ],
        }
        return {key: value for key, value in found.items() if value or key == "lineage"}

    def _lineage(self, pairs: list[Pair]) -> dict[str, Any]:
        conditions, targets = self._protocol.conditions, [t for each in pairs for t in each.sides]
        selections = [
            {
                "conditions": [
                    conditions.index(each) for each in sources(self._protocol, target.condition)
                ]
                or [
                    next(
                        i
                        for i, each in enumerate(conditions)
                        if each.dataset == target.condition.dataset
                    )
                ],
                "benchmark": target.scope != "population" and bool(target.condition.model),
                "valid": needs_valid(self._protocol, target),
                "subject": shown(self._ids, target).target.subject,
            }
            | ({"run": target.run} if target.run else {})
            | ({"slice": self._slice(target)} if target.where else {})
            for target in targets
        ]
        sql = rows_sql(self._protocol, self._ids, pairs) if pairs else None
        return asdict(lineage(self._material.context, pairs)) | {
            "sql": sql,
            "selections": selections,
        }

    def _slice(self, target: Target) -> int:
        key = target.condition.dataset, target.where
        return self._slices.setdefault(key, len(self._slices))

    def _members(self, dataset: str, where: Slice) -> list[str]:
        """Of the units that the page holds. It is told no attribute of any other."""
        tests = " AND ".join([matching(dataset=dataset), *slice_sql(where)])
        query = f"SELECT unit::TEXT FROM units WHERE {tests} AND unit::TEXT IN (SELECT unnest(?))"
        found = self._material.warehouse.db.execute(query, [list(self._held[dataset])]).fetchall()
        return sorted(self._ids.shown("unit", unit, dataset) for (unit,) in found)

    def _decisions(self, condition: Condition) -> dict[str, Any]:
        """The benchmark comes first, and every condition samples the same units."""
        warehouse, own = self._material.warehouse, rows_of(condition)
        share = max(BROWSED_DECISIONS // len(self._protocol.conditions), 1_000)
        rows = warehouse.db.execute(
            f"""FROM (SELECT unit, subject, truth_code, choice_code,
                       round(top_probability, 4) AS confidence,
                       vector_problem, probabilities_valid::INTEGER, in_benchmark::INTEGER
                       {", run" * bool(self._protocol.runs(condition))}
                FROM {own}
                ORDER BY in_benchmark DESC, hash(unit), unit, run LIMIT {share})
            ORDER BY natural_key(unit), COLUMNS(*)"""
        ).fetchall()
        for index, role in enumerate(("unit", "subject")):
            self._ids.look_up(role, (row[index] for row in rows))
        self._held[condition.dataset].update(row[0] for row in rows)
        shown_as = partial(self._ids.shown, dataset=condition.dataset)
        rows = [(shown_as("unit", u), s and shown_as("subject", s), *rest) for u, s, *rest in rows]
        total, benchmark = warehouse.db.execute(
            f"SELECT count(*), count(*) FILTER (in_benchmark) FROM {own}"
        ).fetchall()[0]
        labels = self._protocol.datasets[condition.dataset].labels
        return condition._asdict() | {
            "labels": labels,
            "total": total,
            "benchmark": benchmark,
            "rows": rows,
        }
