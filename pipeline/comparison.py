"""`diff`: what differs between two studies."""

from dataclasses import dataclass
from typing import Any

from studylock.pipeline.scoring.results import SCORE_KEY, Results, by_key
from studylock.pipeline.workspace import Workspace
from studylock.specs.errors import SHOWN_ROWS
from studylock.specs.folder import Folder
from studylock.specs.terms import differences
from studylock.warehouse.database import Row
from studylock.warehouse.quoting import rows_of


@dataclass(frozen=True)
class Comparison:
    terms: list[tuple[str, Any, Any]]
    decisions: list[Row]
    """For each condition that differs: the units removed, added and changed, with examples."""
    scores: list[Row]


def compare(first: Folder, second: Folder) -> Comparison:
    old, new = Workspace.open(first), Workspace.open(second)
    with old.warehouse() as before, new.warehouse() as after:
        decisions = []
        for condition in dict.fromkeys([*old.plan.decisions, *new.plan.decisions]):
            select = (
                "SELECT unit, run, subject, truth, choice, probabilities, confidence FROM "
                f"{rows_of(condition)}"
            )
            after.db.register("earlier", before.arrow(select))
            [row] = after.rows(
                f"""SELECT count(*) FILTER (b.unit IS NULL) AS removed,
                    count(*) FILTER (a.unit IS NULL) AS added,
                    count(*) FILTER (a.unit = b.unit) AS changed,
                    min(coalesce(a.unit, b.unit), {SHOWN_ROWS}) AS units
                FROM earlier AS a FULL JOIN ({select}) AS b
                  ON a.unit = b.unit AND a.run IS NOT DISTINCT FROM b.run
                WHERE a IS DISTINCT FROM b"""
            )
            decisions += [{"condition": str(condition), **row}] if row["units"] else []
        then, now = (
            {key: row["estimate"] for key, row in by_key(Results(*each).scores()).items()}
            for each in ((old, before), (new, after))
        )
    differing = {row["condition"] for row in decisions if not row["changed"]}
    scores = [
        {**dict(zip(SCORE_KEY, key, strict=True)), "before": then.get(key), "after": now.get(key)}
        for key in then | now
        # A condition that only one study has is already listed whole.
        if then.get(key) != now.get(key)
        and (key in then.keys() & now.keys() or "/".join(key[:3]) not in differing)
    ]
    terms = [(d.term, d.before, d.after) for d in differences(old.terms, new.terms)]
    return Comparison(terms, decisions, scores)
