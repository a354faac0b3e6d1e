"""The look that all figures share, and SVG that is the same every time."""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from math import ceil
from os.path import commonprefix
from typing import Any
from unicodedata import east_asian_width

import matplotlib
import numpy as np
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from studylock.reports.escaping import line

# Okabe and Ito's colours, each with a marker and a dash of its own so that colour is never alone.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
MARKERS = "osD^vP"
DASHES = ("-", "--", "-.", ":")
INK = "#010203"  # the page swaps this for its own text colour
MUTED = "#8a8f98"
WIDTH = 4.4
STYLE: Any = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # a fixed place spares the measuring of everything else
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "axes.facecolor": "none",
    "figure.facecolor": "none",
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "lines.markersize": 4.5,
    "lines.linewidth": 1.4,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
    **dict.fromkeys(("xtick.color", "ytick.color"), MUTED),
}


def series(index: int) -> dict[str, Any]:
    colour = index % len(COLOURS)
    dash = DASHES[(index + index // len(COLOURS)) % len(DASHES)]
    return {"color": COLOURS[colour], "marker": MARKERS[colour], "linestyle": dash}


def width_of(text: str) -> int:
    """In Latin letters. Chinese ones are twice as wide."""
    return sum(2 if east_asian_width(char) in "WF" else 1 for char in text)


def short(text: str, most: int = 20, start: int = 0) -> str:
    """Keep the text's beginning and its end, or the part at `start` if that would be cut."""
    text = line(text)
    if width_of(text) <= most:
        return text
    size = most * len(text) // width_of(text)
    head, tail = size // 2 - 1, size - size // 2
    if head <= start < len(text) - tail:
        return f"{text[: head - 1]}…{text[start - 1 : start + tail - 1]}…"
    return f"{text[:head]}…{text[-tail:]}"


def told_apart(names: Iterable[str], most: int = 20) -> list[str]:
    """Short forms, no two of which are alike unless the names are."""
    names = list(names)
    groups = defaultdict(list)
    for name in dict.fromkeys(names):
        groups[short(name, most)].append(name)
    short_forms: dict[str, str] = {}
    for text, alike in groups.items():
        start = len(commonprefix(alike))  # noqa: RUF071
        forms = [short(name, most, start) for name in alike] if len(alike) > 1 else [text]
        if len({*forms}) < len(forms):
            forms = [f"{short(name, most - 4, start)} ({i})" for i, name in enumerate(alike, 1)]
        short_forms.update(zip(alike, forms, strict=True))
    return [short_forms[name] for name in names]


def room(names: list[str]) -> float:
    """The inches that tick labels need."""
    return 0.25 + 0.082 * max(map(width_of, names), default=0)


def panel(
    key: str,
    title: str,
    draw: Callable[[Any], None],
    height: float = 2.4,
    left: float = 0.7,
    bottom: float = 0.55,
    legend: int = 0,
    above: float = 0.5,
) -> str:
    """Sizes are in inches: `height` of the axes, and their margins. `legend` counts its entries."""
    below = 0.2 * ceil(legend / 2)
    total = height + bottom + below + above
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the reader's browser picks the font
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE | {"svg.hashsalt": key})
        figure = Figure((WIDTH, total))
        axes = figure.add_axes(
            (left / WIDTH, (bottom + below) / total, 1 - (left + 0.2) / WIDTH, height / total)
        )
        draw(axes)
        # A fixed place spares the measuring of every tick.
        axes.xaxis.set_label_coords(0.5, -(bottom - 0.22) / height)
        axes.yaxis.set_label_coords(-(left - 0.2) / (WIDTH - left - 0.2), 0.5)
        name, _, mark = title.partition("\n")
        size = float(np.clip(9.5 * 48 / max(width_of(name), 1), 6, 9.5))
        figure.text(0.01, 1 - 0.17 / total, short(name, 76), weight="bold", size=size)
        figure.text(0.01, 1 - 0.35 / total, mark, size=8.5, style="italic")
        if legend:
            figure.legend(loc="lower center", ncols=2, borderaxespad=0)
        text = io.StringIO()
        canvas: Any = FigureCanvasSVG(figure)  # savefig would draw everything twice
        canvas.print_svg(text, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    svg = text.getvalue()
    return re.sub(r'<g id="[\w.]+_\d+"', "<g", svg[svg.index("<svg") :])
