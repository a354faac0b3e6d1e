"""How each kind of panel is drawn, from rows that the warehouse already holds."""

from functools import partial
from math import ceil
from typing import Any

import numpy as np

from studylock.reports.html.plotting import COLOURS, MUTED, WIDTH, panel, room, series, told_apart
from studylock.specs.tasks import Scale
from studylock.warehouse.database import Row

COUNTED = 13  # columns; past this, a cell has no room for its count
DOTS = 1_000  # in a strip. Past this, every n-th of the ordered values is drawn
CURVE_AXES = {
    "roc": ("false_positive_rate", "recall"),
    "precision-recall": ("recall", "precision"),
    "reliability": ("mean_confidence", "accuracy"),
    "risk": ("coverage", "risk"),
}
Groups = dict[str, list[Row]]


def _column(rows: list[Row], name: str) -> Any:
    return np.array([row[name] for row in rows], float)


def _name_rows(axes: Any, names: list[str], measure: str) -> None:
    axes.set(ylim=(len(names) - 0.4, -0.6), xlabel=measure)
    axes.locator_params("x", nbins=5)
    axes.set_yticks(range(len(names)), names)


def _write_row_names(axes: Any, names: list[str], x: float, size: float) -> None:
    """Plain text in place of ticks, each of which costs as much to draw as a whole curve."""
    transform = axes.get_yaxis_transform()
    for index, name in enumerate(names):
        axes.text(x, index, name, transform=transform, ha="right", va="center", size=size)


def intervals(
    key: str,
    title: str,
    rows: dict[str, Row],
    measure: str,
    labels: int | None = None,
    span: tuple[float, float] | None = None,
) -> str:
    """With the number of `labels`, chance is drawn too."""
    names, values = told_apart(rows, 24), list(rows.values())

    def draw(axes: Any) -> None:
        places = np.arange(len(names))
        axes.hlines(places, _column(values, "low"), _column(values, "high"), COLOURS[0])
        axes.plot(_column(values, "estimate"), places, "o", color=COLOURS[0], clip_on=False)
        if labels:
            axes.axvline(1 / labels, color=MUTED, linestyle=":")
        axes.set(xlim=span)
        _name_rows(axes, names, measure)

    return panel(key, title, draw, 0.3 + 0.23 * len(names), room(names))


def curves(key: str, title: str, groups: Groups, names: list[str], kind: str) -> str:
    """`names` lists the conditions of all panels, so that each looks the same in every one."""
    x, y = CURVE_AXES[kind]
    shown = dict(zip(names, told_apart(names), strict=True))

    def draw(axes: Any) -> None:
        if kind in ("reliability", "roc"):
            axes.plot([0, 1], [0, 1], color=MUTED, linestyle=":")
        for name, rows in groups.items():
            look, across, up = series(names.index(name)), _column(rows, x), _column(rows, y)
            if kind == "roc":  # from the threshold that no unit reaches
                look, across, up = look | {"marker": None}, [0, *across], [0, *up]
            elif kind != "reliability" and len(rows) > 1:
                look |= {"marker": None, "drawstyle": "steps-pre"}
                across, up = [0, *across], [up[0], *up]
            axes.plot(across, up, label=shown[name], clip_on=False, **look)
        axis_names = {"xlabel": x.replace("_", " "), "ylabel": y.replace("_", " ")}
        axes.set(xlim=(0, 1), ylim=(0, None if kind == "risk" else 1), **axis_names)

    return panel(key, title, draw, left=0.85, legend=len(groups))


def bands(key: str, title: str, groups: Groups, columns: tuple[str, str, str], measure: str) -> str:
    def draw(axes: Any) -> None:
        for index, (name, rows) in enumerate(groups.items()):
            weight, middle, low, high = (_column(rows, column) for column in ("weight", *columns))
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


def scatter(key: str, title: str, rows: list[Row], span: tuple[float, float]) -> str:
    """Both axes cover `span`, so that a right prediction lies on the diagonal."""

    def draw(axes: Any) -> None:
        axes.plot(span, span, color=MUTED, linestyle=":")
        dots = {"color": COLOURS[0], "alpha": 0.45, "markersize": 3.5, "markeredgewidth": 0}
        axes.plot(_column(rows, "truth"), _column(rows, "prediction"), "o", **dots)
        axes.locator_params(nbins=5)
        axes.ticklabel_format(scilimits=(-3, 5))
        axes.set(xlabel="true", ylabel="predicted")

    return panel(key, title, draw, 2.9, left=0.9, above=0.6)


def bars(key: str, title: str, shares: dict[float, float], scale: Scale, most: float) -> str:
    """The share of answers at each grade. `most` is the highest of all panels."""
    width = 0.8 * min(np.diff(sorted(shares)).min(initial=np.inf), (scale[1] - scale[0]) / 9)

    def draw(axes: Any) -> None:
        axes.bar(list(shares), list(shares.values()), width, color=COLOURS[0])
        if all(grade % 1 == 0 for grade in shares):
            axes.xaxis.get_major_locator().set_params(integer=True, nbins=12)
        axes.set(xlim=(scale[0] - width, scale[1] + width), ylim=(0, 1.05 * most))
        axes.set(xlabel="grade", ylabel="share of answers")

    return panel(key, title, draw, 1.6, left=0.8)


def by_k(key: str, title: str, groups: Groups) -> str:
    def draw(axes: Any) -> None:
        for index, (name, rows) in enumerate(zip(told_apart(groups), groups.values(), strict=True)):
            look, k = series(index), _column(rows, "k")
            axes.vlines(k, _column(rows, "low"), _column(rows, "high"), look["color"], alpha=0.4)
            axes.plot(k, _column(rows, "estimate"), label=name, **look)
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.set(xlabel="k", ylabel="pass@k")

    return panel(key, title, draw, left=0.85, legend=len(groups))


def heatmap(
    key: str,
    title: str,
    shares: Any,
    texts: Any,
    rows: list[str],
    columns: list[str],
    most: float = 1,
) -> str:
    """`most` is the share that has full colour. `texts` are written in the cells, if they fit."""
    names = told_apart([*rows, *columns], 18)
    rows, columns = names[: len(rows)], names[len(rows) :]
    height, left = max(0.6, min(0.34 * len(rows), 2.9)), room(rows) - 0.1

    def colour(values: Any) -> Any:
        # One hue with varying opacity reads on a light page and on a dark one.
        return np.dstack(
            [np.broadcast_to([0.1, 0.5, 0.8], (*values.shape, 3)), 0.05 + 0.75 * values]
        )

    def draw(axes: Any) -> None:
        show = partial(axes.imshow, aspect="auto", interpolation="none")
        show(colour(shares / most))
        size = 8.5 if max(shares.shape) <= 20 else 6.5
        axes.set(xticks=[], yticks=[], xlabel="choice")
        _write_row_names(axes, rows, -0.015, size)
        below = {"transform": axes.get_xaxis_transform(), "ha": "center", "va": "top"}
        for index, name in enumerate(columns):
            axes.text(index, -0.02, name, rotation=90, size=size, **below)
        fitting = 72 * (WIDTH - left - 0.2) / len(columns) / (0.62 * max(map(len, texts.flat)))
        if len(columns) <= COUNTED and fitting >= 4:
            for y, x in np.argwhere(shares > 0):
                axes.text(x, y, texts[y, x], ha="center", va="center", size=min(fitting, 9))
        top = 1 + 0.06 / height
        scale = (0.72, 0.88, top, top + 0.08 / height)
        steps = colour(np.linspace(0, 1, 10)[None])
        limits = {"xlim": axes.get_xlim(), "ylim": axes.get_ylim()}
        show(steps, extent=scale, transform=axes.transAxes, clip_on=False)
        axes.set(**limits)
        axes.text(0.71, top, "share of the row: 0", transform=axes.transAxes, ha="right", size=7)
        axes.text(0.89, top, f"{100 * most:.3g}%", transform=axes.transAxes, size=7)

    return panel(key, title, draw, height, left, room(columns) + 0.1, above=0.65)


def strips(key: str, title: str, groups: Groups, column: str, measure: str) -> str:
    names = told_apart(groups)

    def draw(axes: Any) -> None:
        for index, rows in enumerate(groups.values()):
            values = _column(rows, column)[:: ceil(len(rows) / DOTS)]
            spread = np.resize([-0.2, 0.1, -0.1, 0.2, 0], len(values))
            axes.plot(values, index + spread, "o", color=COLOURS[0], alpha=0.5, markersize=3.5)
        _name_rows(axes, names, measure)

    return panel(key, title, draw, 0.3 + 0.3 * len(names), room(names))


def pairs(
    key: str, title: str, names: list[str], sides: dict[str, Any], measure: str, spans: Any = None
) -> str:
    """Two values for each name, joined by a line. `spans` gives the first one an interval."""
    names, keys = told_apart(names, 28), told_apart(sides)

    def draw(axes: Any) -> None:
        places, (first, second) = np.arange(len(names)), sides.values()
        if spans is None:
            axes.hlines(places, first, second, MUTED, linewidth=1)
        else:
            axes.hlines(places, *spans, COLOURS[1], linewidth=2, alpha=0.6)
        axes.plot(first, places, "s", color=COLOURS[1], markersize=6, label=keys[0])
        axes.plot(second, places, "o", color=COLOURS[0], label=keys[1])
        axes.set(ylim=(len(names) - 0.4, -0.6), yticks=[], xlabel=measure)
        axes.set_xlim(right=min(axes.get_xlim()[1], 1.01))
        _write_row_names(axes, names, -0.02, 8)

    return panel(key, title, draw, 0.3 + 0.15 * len(names), 0.9 * room(names), legend=2)
