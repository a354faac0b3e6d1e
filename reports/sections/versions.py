"""The section that shows every version of a tracked log, and what amendments changed."""

from collections.abc import Iterator
from dataclasses import replace

from studylock.pipeline.scores.targets import Target
from studylock.pipeline.study.waivers import every_waiver
from studylock.reports.blocks import Blocks, Figure, Number, Table
from studylock.reports.html import charts
from studylock.reports.material import CONDITION, Material, by_task, condition_of, grouped
from studylock.reports.sections.comparisons import then_and_now
from studylock.reports.waivers import waived_for
from studylock.reports.words import counted
from studylock.specs.protocol import Condition
from studylock.warehouse.database import Row

OPEN_ROWS = 20


def _tried(material: Material) -> dict[Condition, list[Row]]:
    """The versions of each condition that has more than one."""
    versions = grouped(material.rows("FROM versions ORDER BY version"), condition_of)
    return {condition: rows for condition, rows in versions.items() if len(rows) > 1}


def reuse_warnings(material: Material) -> Iterator[str]:
    for condition, rows in _tried(material).items():
        if condition not in material.context.versions.tracked:
            continue
        now = next(row for row in rows if row["is_current"])
        same = sum(row["units"] == row["shared_units"] == now["units"] for row in rows)
        partly = sum(bool(row["shared_units"]) for row in rows) - same
        more = f", and {partly:,} more on some of them" if partly else ""
        yield (
            f"That {condition} does as well on new data: {counted(same, 'version')} of it "
            f"{'have' if same > 1 else 'has'} been tried on these units{more}. "
            "So none of its scores is confirmatory."
        )


def versions(material: Material) -> Blocks:
    yield _waivers(material)
    yield _time_stamps(material)
    yield from _every_version(material)
    yield from then_and_now(material)


def _waivers(material: Material) -> Table:
    caption = "Each accepts one version's failure of a rule, and leaves the rule as it is."
    table = Table("waivers", "Waivers", caption, ["Time (UTC)", "Rule", "For", "Reason"], raw=True)
    for waiver in every_waiver(material.workspace.lock):
        table.add(waiver.entry.at, waiver.rule, waived_for(material.context, waiver), waiver.reason)
    return table


def _time_stamps(material: Material) -> Table:
    caption = (
        "A verified one proves that this version of the protocol existed by then, and no more."
    )
    columns = ["Time (UTC)", "Protocol version", "Authority", "Verified"]
    table = Table("time-stamps", "Time stamps", caption, columns, raw=True)
    for stamp in material.context.time_stamps:
        table.add(stamp.at, str(stamp.version), stamp.signer, "yes" if stamp.is_verified else "no")
    return table


@by_task
def _every_version(material: Material) -> Blocks:
    tried, panels = _tried(material), {}
    history = grouped(material.rows("FROM version_scores ORDER BY version"), condition_of)
    metrics = list(
        dict.fromkeys(
            (row["metric"], row["label"])
            for condition in tried
            for row in history.get(condition, [])
        )
    )
    caption = "Each is scored on its own units, under the current terms."
    columns = [
        *CONDITION,
        "Version",
        "Units",
        "Recorded (UTC)",
        "Role",
        *(material.heading(metric) + (f" ({label})" if label else "") for metric, label in metrics),
    ]
    table = Table("versions", "Every version that was tried", caption, columns)
    for index, (condition, rows) in enumerate(tried.items()):
        scores = {
            (row["version"], row["metric"], row["label"]): row for row in history.get(condition, [])
        }
        for row in rows:
            version, role = row["version"], "previous" if row["is_previous"] else None
            if row["is_current"]:
                version, role = None, "current"
            numbers = (
                material.number_of(
                    Target(condition, metric, labels=(label,) if label else (), version=version)
                )
                if (row["version"], metric, label) in scores
                else None
                for metric, label in metrics
            )
            sizes = (Number(row[key], places=0) for key in ("version", "units"))
            table.add(*condition, *sizes, row["recorded_at"], role, *numbers)
        if drawn := next(
            (name for name, _ in metrics if (rows[-1]["version"], name, None) in scores), None
        ):
            line = [
                row for row in scores.values() if (row["metric"], row["label"]) == (drawn, None)
            ]
            title = material.title(str(condition), line)
            panels[str(index)] = charts.history(
                f"versions{index}", title, line, material.heading(drawn)
            )
    yield replace(table, folded=len(table.rows) > OPEN_ROWS)
    yield Figure("versions", "Each version's main score", "", panels)
