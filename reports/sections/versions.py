"""The section that shows every version of a tracked log, and what amendments changed."""

from collections.abc import Iterator

from studylock.pipeline.scores.pairs import Pair
from studylock.pipeline.scores.targets import Target
from studylock.reports.blocks import Blocks, Cell, Figure, Number, Table
from studylock.reports.html import charts
from studylock.reports.material import CONDITION, Material, condition_of, grouped, heading
from studylock.reports.sections.comparisons import then_and_now
from studylock.reports.words import counted
from studylock.specs.protocol import Condition
from studylock.warehouse.database import Row


def _tried(material: Material) -> dict[Condition, list[Row]]:
    found = grouped(material.rows("FROM versions ORDER BY version"), condition_of)
    return {condition: rows for condition, rows in found.items() if rows[1:]}


def tries(material: Material) -> Iterator[str]:
    for condition, rows in _tried(material).items():
        now = next(row for row in rows if row["is_current"])
        same = sum(row["units"] == row["shared_units"] == now["units"] for row in rows)
        partly = sum(bool(row["shared_units"]) for row in rows) - same
        yield (
            f"That {condition} does as well on new data: {counted(same, 'version')} of it "
            f"{'have' if same > 1 else 'has'} been tried on these units"
            + f", and {partly:,} more on some of them" * bool(partly)
            + ". So none of its scores is confirmatory."
        )


def versions(material: Material) -> Blocks:
    tried, panels = _tried(material), {}
    scores = grouped(material.rows("FROM version_scores ORDER BY version"), condition_of)
    metrics = list(dict.fromkeys(r["metric"] for each in tried for r in scores.get(each, [])))
    cells: list[list[Cell]] = []
    for index, (condition, rows) in enumerate(tried.items()):
        own = {(row["version"], row["metric"]): row for row in scores.get(condition, [])}
        for row in rows:
            version = None if row["is_current"] else row["version"]
            found = (
                material.number_of(Pair(Target(condition, each, version=version)))
                if (row["version"], each) in own
                else None
                for each in metrics
            )
            role = "current" if row["is_current"] else "previous" if row["is_previous"] else None
            sizes = (Number(row[key], places=0) for key in ("version", "units"))
            cells.append(
                [
                    *condition,
                    *sizes,
                    row["recorded_at"],
                    role,
                    *found,
                ]
            )
        for metric in [each for each in metrics if (rows[-1]["version"], each) in own][:1]:
            line = [each for (_, name), each in own.items() if name == metric]
            title = material.title(str(condition), line)
            panels[str(index)] = charts.history(f"versions{index}", title, line, heading(metric))
    columns = [*CONDITION, "Version", "Units", "Recorded (UTC)", "Role", *map(heading, metrics)]
    title = "Every version that was tried"
    caption = "Each is scored on its own units, under the current terms."
    yield Figure(
        "versions", title, caption, panels, Table("versions", title, caption, columns, cells)
    )

    yield from then_and_now(material)
