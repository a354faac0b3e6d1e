"""How each kind of panel is drawn, from rows that the warehouse already holds."""

from typing import Any

import numpy as np

from studylock.reports.plotting import COLOURS, MUTED, panel, room, series, short
from studylock.warehouse.database import Row

Groups = dict[str, list[Row]]


def _column(rows: list[Row], name: str) -> Any:
    return np.array([row[name] for row in rows], float)


def intervals(key: str, title: str, rows: dict[str, Row], measure: str, labels: int | None) -> str:
    names, values = [short(name) for name in rows], list(rows.values())

    def draw(axes: Any) -> None:
        places = np.arange(len(names))
        axes.hlines(places, _column(values, "low"), _column(values, "high"), COLOURS[0])
        axes.plot(_column(values, "estimate"), places, "o", color=COLOURS[0], clip_on=False)
        if labels:
            axes.axvline(1 / labels, color=MUTED, linestyle=":")
        axes.set(xlim=(0, 1), ylim=(len(names) - 0.4, -0.6), xlabel=measure)
        axes.set_yticks(places, names)

    return panel(key, title, draw, 0.3 + 0.23 * len(names), room(names))


def curves(
    key: str, title: str, groups: Groups, names: list[str], x: str, y: str, diagonal: bool
) -> str:
    """`names` lists the conditions of all panels, so that each looks the same in every one."""

    def draw(axes: Any) -> None:
        if diagonal:
            axes.plot([0, 1], [0, 1], color=MUTED, linestyle=":")
        for name, rows in groups.items():
            look = series(names.index(name))
            if not diagonal and len(rows) > 1:
                look |= {"marker": None, "drawstyle": "steps-pre"}
            axes.plot(_column(rows, x), _column(rows, y), label=short(name), clip_on=False, **look)
        axis_names = {"xlabel": x.replace("_", " "), "ylabel": y.replace("_", " ")}
        axes.set(xlim=(0, 1), ylim=(0, 1 if diagonal else None), **axis_names)

    return panel(key, title, draw, left=0.85, legend=len(groups))


def bands(key: str, title: str, groups: Groups, columns: tuple[str, str, str], measure: str) -> str:
    def draw(axes: Any) -> None:
        for index, (name, rows) in enumerate(groups.items()):
            weight, (middle, low, high) = (
                _column(rows, "weight"),
                (_column(rows, c) for c in columns),
            )
            axes.fill_between(weight, low, high, color=COLOURS[index], alpha=0.2, linewidth=0)
            axes.plot(weight, middle, label=name, markersize=3, **series(index))
        if columns[0] == "difference":
            axes.axhline(0, color=MUTED, linestyle=":")
        axes.set(xlim=(0, 1), xlabel="weight", ylabel=measure)

    return panel(key, title, draw, left=0.8, legend=len(groups))


def history(key: str, title: str, rows: list[Row], measure: str) -> str:
    def draw(axes: Any) -> None:
        version = _column(rows, "version")
        axes.vlines(version, _column(rows, "low"), _column(rows, "high"), COLOURS[0], alpha=0.4)
        axes.plot(version, _column(rows, "estimate"), **series(0))
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.set(xlabel="version", ylabel=measure)

    return panel(key, title, draw, left=0.85)


def heatmap(
    key: str, title: str, shares: Any, rows: list[str], columns: list[str], xlabel: str
) -> str:
    rows, columns = [short(name, 18) for name in rows], [short(name, 18) for name in columns]

    def draw(axes: Any) -> None:
        # One hue with varying opacity reads on a light page and on a dark one.
        colour = np.dstack(
            [np.broadcast_to([0.1, 0.5, 0.8], (*shares.shape, 3)), 0.05 + 0.95 * shares]
        )
        axes.imshow(colour, aspect="auto", interpolation="none")
        size = 8.5 if max(shares.shape) <= 20 else 6.5
        # Plain text in place of ticks, each of which costs as much to draw as a whole curve.
        axes.set(xticks=[], yticks=[], xlabel=xlabel)
        across, down = axes.get_xaxis_transform(), axes.get_yaxis_transform()
        for index, name in enumerate(rows):
            axes.text(-0.015, index, name, transform=down, ha="right", va="center", size=size)
        for index, name in enumerate(columns):
            axes.text(
                index, -0.02, name, transform=across, ha="center", va="top", rotation=90, size=size
            )
        if len(columns) <= 8:
            for row, column in np.argwhere(shares >= 0.005):
                axes.text(
                    column, row, f"{shares[row, column]:.0%}", ha="center", va="center", size=8
                )

    height = max(0.45, min(0.28 * len(rows), 2.9))
    return panel(key, title, draw, height, room(rows) - 0.1, room(columns) + 0.1)


def strips(key: str, title: str, groups: Groups) -> str:
    names = [short(name) for name in groups]

    def draw(axes: Any) -> None:
        for index, rows in enumerate(groups.values()):
            spread = np.resize([-0.2, 0.1, -0.1, 0.2, 0], len(rows))
            axes.plot(
                _column(rows, "accuracy"),
                index + spread,
                "o",
                color=COLOURS[0],
                alpha=0.5,
                markersize=3.5,
            )
        axes.set(ylim=(len(names) - 0.4, -0.6), xlabel="a subject's accuracy")
        axes.set_yticks(range(len(names)), names)

    return panel(key, title, draw, 0.3 + 0.3 * len(names), room(names))


def pairs(
    key: str, title: str, names: list[str], sides: dict[str, Any], measure: str, spans: Any = None
) -> str:
    """Two values for each name, joined by a line. `spans` gives the first one an interval."""
    names = [short(name, 28) for name in names]

    def draw(axes: Any) -> None:
        places, (first, second) = np.arange(len(names)), sides.values()
        if spans is None:
            axes.hlines(places, first, second, MUTED, linewidth=1)
        else:
            axes.hlines(places, *spans, COLOURS[1], linewidth=2, alpha=0.6)
        axes.plot(
            first, places, "s", color=COLOURS[1], markersize=6, label=short(next(iter(sides)))
        )
        axes.plot(second, places, "o", color=COLOURS[0], label=short(list(sides)[1]))
        axes.set(ylim=(len(names) - 0.4, -0.6), yticks=[], xlabel=measure)
        axes.set_xlim(right=min(axes.get_xlim()[1], 1.01))
        for index, name in enumerate(names):
            axes.text(
                -0.02,
                index,
                name,
                transform=axes.get_yaxis_transform(),
                ha="right",
                va="center",
                size=8,
            )

    return panel(key, title, draw, 0.3 + 0.15 * len(names), 0.9 * room(names), legend=2)
