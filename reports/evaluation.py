"""The result of `evaluate` as tables: for a terminal, a README, a paper or a notebook."""

import html
import json
import re
from collections.abc import Callable, Iterator, Sequence
from math import floor, isfinite, log10
from typing import Any, NamedTuple

from studylock.pipeline.evaluation.results import Evaluated
from studylock.reports import escaping
from studylock.reports.terminal.grids import as_csv, as_table, to_json
from studylock.reports.words import TESTS, counted

Row = dict[str, Any]
DOUBTED = "†"
_NAMES = dict.fromkeys(("dataset", "model", "representation"), "string")
_VALUES = dict.fromkeys(("estimate", "low", "high"), "double") | {"n": "int64"}
_VALUES |= {"status": "string", "provenance": "string"}
_DOUBTS = {"interval_problem": "string", "missing": "int64"}
_SCORES = _NAMES | {"scope": "string", "metric": "string"} | _VALUES | _DOUBTS
_LAST = {"plan_after_log": "bool", "signature": "string"}
_SLICE = dict.fromkeys(("attribute", "value"), "string")
COLUMNS = {
    "scores": _SCORES | {"sd": "double"} | _LAST,
    "differences": {"analysis": "string", **_NAMES}
    | dict.fromkeys(("minus_model", "minus_representation", "metric"), "string")
    | {**_VALUES, "label": "string", **_DOUBTS, "sd": "double", "run": "string", **_SLICE}
    | {"test": "string", "p_value": "double", "adjusted_p_value": "double"}
    | {"plan_after_log": "bool"},
    "slice_scores": _SCORES | {"sd": "double", **_SLICE, "run": "string"} | _LAST,
    "fold_scores": _SCORES | {"run": "string"} | _LAST | {"fold": "string"},
}
"""Those of the warehouse's views, with their Arrow types."""
IN_CSV = ["dataset", "model", "minus_model", "metric", "label", "attribute", "value", "fold"]
IN_CSV += ["estimate", "low", "high", "n", "sd", "test", "p_value", "adjusted_p_value"]
IN_CSV += ["missing", "interval_problem"]


class Grid(NamedTuple):
    headings: list[str]
    rows: list[list[str]]


def rows_of(result: Evaluated, view: str) -> list[Row]:
    return [{name: row.get(name) for name in COLUMNS[view]} for row in getattr(result, view)]


def as_arrow(result: Evaluated, view: str) -> Any:
    """Through JSON, since Arrow imports pandas to make an array of Python's objects."""
    import pyarrow as pa
    from pyarrow.json import ParseOptions, read_json

    schema = pa.schema({name: pa.type_for_alias(kind) for name, kind in COLUMNS[view].items()})
    lines = "".join(f"{json.dumps(row)}\n" for row in rows_of(result, view)) or "{}"
    table = read_json(pa.BufferReader(lines.encode()), parse_options=ParseOptions(schema))
    return table.slice(0, len(getattr(result, view)))


def as_json(result: Evaluated) -> str:
    views = {view: rows_of(result, view) for view in COLUMNS}
    return to_json({view: rows for view, rows in views.items() if rows or "_" not in view})


def as_one_csv(result: Evaluated) -> str:
    rows = (row for view in COLUMNS for row in getattr(result, view))
    return as_csv(IN_CSV, [[row.get(name) for name in IN_CSV] for row in rows])


def as_text(result: Evaluated) -> str:
    tables = (as_table(*grid) for grid in _grids(result))
    return "\n".join([*tables, "".join(f"{escaping.line(note)}\n" for note in _notes(result))])


def as_markdown(result: Evaluated) -> str:
    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(_unless_numeric(escaping.markdown, cell) for cell in cells)} |\n"

    tables = (
        line(headings) + "|---" * len(headings) + "|\n" + "".join(map(line, rows))
        for headings, rows in _grids(result)
    )
    return "\n".join([*tables, "".join(f"{escaping.markdown(note)}\n" for note in _notes(result))])


def as_latex(result: Evaluated) -> str:
    from studylock.reports.exports.latex import OTHER_SCRIPTS, escaped

    def line(cells: Sequence[str]) -> str:
        texts = (
            escaped(cell.replace("-", "−")).replace("{[}", "[").replace("{]}", "]")
            if _is_numeric(cell)
            else escaped(cell)
            for cell in cells
        )
        return " & ".join(texts) + " \\\\\n"

    text = "\n".join(
        f"\\begin{{tabular}}{{{'l' * len(headings)}}}\n\\toprule\n{line(headings)}\\midrule\n"
        f"{''.join(map(line, rows))}\\bottomrule\n\\end{{tabular}}\n"
        for headings, rows in _grids(result)
    )
    notes = ("It needs the package booktabs.", *_notes(result))
    macro = f"{OTHER_SCRIPTS}\n" if r"\studychar" in text else ""
    return macro + text + "".join(f"% {escaping.line(note)}\n" for note in notes)


def as_html(result: Evaluated) -> str:
    def line(cells: Sequence[str], tag: str = "td") -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

    tables = (
        f"<table><thead>{line(headings, 'th')}</thead>{''.join(map(line, rows))}</table>"
        for headings, rows in _grids(result)
    )
    return f"{''.join(tables)}<p>{'<br>'.join(map(html.escape, _notes(result)))}</p>"


FORMATS: dict[str, Callable[[Evaluated], str]] = {
    "table": as_text,
    "json": as_json,
    "csv": as_one_csv,
    "markdown": as_markdown,
    "latex": as_latex,
}


def _is_numeric(cell: str) -> bool:
    number = r"[-+]?[0-9][0-9.,]*(?:e[-+][0-9]+)?"
    return bool(re.fullmatch(rf"{number}(?: \[{number}, {number}\]| ± {number})?{DOUBTED}?", cell))


def _unless_numeric(escape: Callable[[str], str], cell: str) -> str:
    return cell if _is_numeric(cell) else escape(cell)


def _places(rows: list[Row]) -> dict[str, int]:
    """For each metric: enough decimals for three digits of a score, and one of its doubt."""
    places: dict[str, int] = {}
    for row in rows:
        estimate = row["estimate"] or 0
        width = (row["high"] - row["low"]) / 2 if row["low"] is not None else 0
        sizes = (min(max(abs(estimate), 0.1), 100) / 100, width or 1)
        needed = [-floor(log10(size)) for size in sizes if isfinite(size)]
        if 0 < abs(estimate) < 0.001 and width < 0.01:
            needed.append(1 - floor(log10(abs(estimate))))
        is_a_count = row["low"] is None and isfinite(estimate) and estimate == round(estimate) > 1
        places[row["metric"]] = max(
            places.get(row["metric"], 0), 0 if is_a_count else min(max(needed), 12)
        )
    return places


def _cell(row: Row, places: int, sign: str = "") -> str:
    if row["estimate"] is None:
        return "undefined"

    def shown(value: float, sign: str = "") -> str:
        return f"{value:{sign}z.{places}f}" if abs(value) < 1e12 else f"{value:{sign}.2e}"

    text = shown(row["estimate"], sign)
    if "among" in row:
        return f"{text} ± {shown(row['sd'])}"
    if row["low"] is not None:
        text += f" [{shown(row['low'])}, {shown(row['high'])}]"
    return text + DOUBTED * bool(row["interval_problem"])


def _grids(result: Evaluated) -> Iterator[Grid]:
    several = len(result.protocol.datasets) > 1
    first = {"dataset": "Dataset"} if several else {}
    places = _places(result.scores)
    yield _by_metric(result.scores, places, first | {"model": "Model", "n": "n"})
    for attribute in dict.fromkeys(row["attribute"] for row in result.slice_scores):
        rows = [row for row in result.slice_scores if row["attribute"] == attribute]
        yield _by_metric(rows, places, first | {"model": "Model", "value": attribute, "n": "n"})
    if result.spreads:
        yield _by_metric(
            result.spreads, places, first | {"model": "Model", "among": "Mean ± sd among"}
        )
    if result.differences:
        yield _differences(result.differences, places, several)


def _by_metric(rows: list[Row], places: dict[str, int], keys: dict[str, str]) -> Grid:
    """A column for each metric. A line's n is the largest of its cells'."""
    metrics = list(dict.fromkeys(row["metric"] for row in rows))
    lines: dict[tuple[str, ...], dict[str, Row]] = {}
    for row in rows:
        line = tuple(row[key] or "(empty)" for key in keys if key != "n")
        lines.setdefault(line, {})[row["metric"]] = row
    body = []
    for line, cells in lines.items():
        size = [f"{max(row['n'] for row in cells.values()):,}"] if "n" in keys else []
        numbers = (_cell(cells[name], places[name]) if name in cells else "" for name in metrics)
        body.append([*line, *size, *numbers])
    return Grid([*keys.values(), *metrics], body)


def _differences(rows: list[Row], places: dict[str, int], has_datasets: bool) -> Grid:
    is_adjusted = any(row["adjusted_p_value"] is not None for row in rows)
    headings = ["Dataset"] * has_datasets + ["Models", "Metric", "Difference", "p"]
    body = []
    for row in rows:
        metric = row["metric"] if row["metric"] in places else f"{row['metric']} ({row['label']})"
        cells = [row["dataset"]] * has_datasets + [f"{row['model']} - {row['minus_model']}", metric]
        cells += _cell(row, places[metric], "+"), _p_value(row["p_value"])
        cells += [_p_value(row["adjusted_p_value"])] * is_adjusted
        body.append([*cells, TESTS.get(row["test"], row["test"] or "")])
    return Grid([*headings, *["p (Holm)"] * is_adjusted, "Test"], body)


def _p_value(value: float | None) -> str:
    return "" if value is None else "< 0.001" if value < 0.001 else f"{value:.3f}"


def _notes(result: Evaluated) -> Iterator[str]:
    protocol = result.protocol
    has_subjects = any(map(protocol.has_subjects, protocol.datasets))
    parts = "subjects" if has_subjects else "units"
    level = f"{100 * protocol.scoring.level:g}%"
    yield f"In brackets: {level} intervals, which take the {parts} as independent."
    if runs := max(len(protocol.runs(condition)) for condition in protocol.conditions):
        yield f"A score is the mean of {counted(runs, 'run')}."
    if any(map(protocol.folds, protocol.conditions)):
        yield "A score is pooled over the folds, unless it is a mean among them."
    if protocol.weighted:
        yield "The scores that have an interval follow the sample weights."
    yield from result.notes
    rows = [*result.scores, *result.slice_scores, *result.differences]
    for problem in dict.fromkeys(row["interval_problem"] for row in rows):
        if problem:
            yield f"{DOUBTED} An interval {problem}."
    signatures = (
        f"{row['metric']}: {row['signature']}" for row in result.scores if row["signature"]
    )
    yield from dict.fromkeys(signatures)
