"""The look that all figures share, and SVG that is the same every time."""

import io
import re
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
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


def short(text: str, most: int = 20) -> str:
    text = line(text)
    return text if len(text) <= most else text[: most - 1] + "…"


def room(names: list[str]) -> float:
    """The inches that tick labels need."""
    return 0.25 + 0.082 * max(map(len, names), default=0)


def panel(
    key: str,
    title: str,
    draw: Callable[[Any], None],
    height: float = 2.4,
    left: float = 0.7,
    bottom: float = 0.55,
    legend: int = 0,
) -> str:
    """Sizes are in inches: `height` of the axes, and their margins. `legend` counts its entries."""
    below = 0.2 * -(-legend // 2)
    total = height + bottom + below + 0.5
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
        figure.text(0.01, 1 - 0.17 / total, short(name, 48), weight="bold")
        figure.text(0.01, 1 - 0.35 / total, mark, size=8.5, style="italic")
        if legend:
            figure.legend(loc="lower center", ncols=2, borderaxespad=0)
        text = io.StringIO()
        canvas: Any = FigureCanvasSVG(figure)  # savefig would draw everything twice
        canvas.print_svg(text, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    svg = text.getvalue()
    return re.sub(r'<g id="[\w.]+_\d+"', "<g", svg[svg.index("<svg") :])
