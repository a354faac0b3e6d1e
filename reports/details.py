"""What the page needs to open a number and to browse decisions."""

from dataclasses import asdict
from functools import partial
from typing import Any

from studylock.pipeline.claims.explanation import lineage
from studylock.pipeline.claims.queries import needs_valid, rows_sql, shown
from studylock.pipeline.scoring.targets import Target, sources
from studylock.reports.blocks import Number
from studylock.reports.material import Material
from studylock.specs.protocol import Condition
from studylock.warehouse.quoting import rows_of

BROWSED_DECISIONS = 24_000


class Details:
    def __init__(self, material: Material) -> None:
        self._material, self._protocol = material, material.protocol
        self._ids = material.ids
        self._numbers: dict[Number, int] = {}
        self._lineages: dict[tuple[Any, ...], tuple[int, list[Target]]] = {}
        self._outcomes = {each.stated.claim.id: each for each in material.audit.outcomes}
        self._claims: dict[tuple[Target | None, Target | None], list[str]] = {}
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
            "lineages": [self._lineage(targets) for _, targets in self._lineages.values()],
            "conditions": [self._decisions(each) for each in self._protocol.conditions],
        }

    def _number(self, number: Number) -> dict[str, Any]:
        outcome = self._outcomes.get(number.claim or "")
        pairs = outcome.pairs if outcome else [(number.target, number.minus)]
        targets = [each for pair in pairs for each in pair if each]
        shared = tuple((each.condition, each.metric, each.scope, each.subject) for each in targets)
        names = (
            [number.claim] if number.claim else self._claims.get((number.target, number.minus), [])
        )
        found = {
            "name": outcome.evidence
            if outcome
            else " minus ".join(str(shown(self._ids, t)) for t in targets),
            "value": repr(number.value) if number.value is not None else number.shown,
            "n": outcome.score.n if outcome else number.n,
            "status": number.status,
            "interval": number.interval_problem,
            "lineage": self._lineages.setdefault(shared, (len(self._lineages), targets))[0],
            "sql": outcome and outcome.stated.claim.sql,
            "claims": [
                [name, (o := self._outcomes[name]).printed, o.verdict, o.detail] for name in names
            ],
        }
        return {key: value for key, value in found.items() if value or key == "lineage"}

    def _lineage(self, targets: list[Target]) -> dict[str, Any]:
        conditions = self._protocol.conditions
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
                "subject": shown(self._ids, target).subject,
            }
            for target in targets
        ]
        sql = rows_sql(self._protocol, self._ids, targets) if targets else None
        return asdict(lineage(self._material.context, targets)) | {
            "sql": sql,
            "selections": selections,
        }

    def _decisions(self, condition: Condition) -> dict[str, Any]:
        """The benchmark comes first, and every condition samples the same units."""
        warehouse, own = self._material.warehouse, rows_of(condition)
        share = max(BROWSED_DECISIONS // len(self._protocol.conditions), 1_000)
        rows = warehouse.db.execute(
            f"""FROM (SELECT unit, subject, truth_code, choice_code,
                       round(top_probability, 4) AS confidence,
                       vector_problem, probabilities_valid::INTEGER, in_benchmark::INTEGER
                FROM {own}
                ORDER BY in_benchmark DESC, hash(unit), unit LIMIT {share})
            ORDER BY natural_key(unit), unit"""
        ).fetchall()
        for index, role in enumerate(("unit", "subject")):
            self._ids.look_up(role, (row[index] for row in rows))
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
