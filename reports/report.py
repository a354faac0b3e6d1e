"""Rendering a passed audit. The same evidence gives the same bytes."""

from functools import cache

import jinja2
from markupsafe import Markup

from studylock.checks.audit import Passed
from studylock.reports import escaping
from studylock.reports.blocks import LISTED_ROWS, PRINTED_ROWS, Figure, Table
from studylock.reports.exports.latex import table_latex
from studylock.reports.exports.values import table_csv, verified_values
from studylock.reports.html.details import Details
from studylock.reports.html.plotting import INK
from studylock.reports.material import Material
from studylock.reports.sections import (
    breakdowns,
    claims,
    comparisons,
    errors,
    probabilities,
    record,
    results,
    subjects,
    versions,
)
from studylock.reports.sections.opening import Opening
from studylock.reports.sections.paper import paper
from studylock.reports.words import SIMULATED

ON_PAPER = 16  # rows of a table in print
ON_SCREEN = {"Errors", "Subjects", "Operations", "Fusion"}  # the sections that print leaves out
SECTIONS = {
    "Scores": results.recognition,
    "Comparisons": comparisons.comparisons,
    "Claims": claims.claims,
    "Runs": breakdowns.runs,
    "Folds": breakdowns.folds,
    "Slices": breakdowns.slices,
    "Errors": errors.errors,
    "Probabilities": probabilities.probabilities,
    "Subjects": subjects.subjects,
    "Operations": results.operations,
    "Fusion": results.fusion,
    "History": versions.versions,
    "Data": record.data,
    "Protocol": record.protocol,
    "Gates": record.gates,
}


def render(passed: Passed) -> dict[str, str]:
    """The text of each file, by its path in the output folder."""
    if not isinstance(passed, Passed):
        raise TypeError("Only a passed audit can be made into a report.")
    material = Material(passed)
    files = verified_values(passed.audit, material.protocol.scoring.rounding)
    sections: dict[str, list[Table | Figure]] = {}
    for title, build in SECTIONS.items():
        for block in build(material):
            if not (block.panels if isinstance(block, Figure) else block.rows):
                continue
            sections.setdefault(title, []).append(block)
            files |= _files(block, passed)

    values = {
        "audit": passed.audit,
        "warning": SIMULATED if passed.audit.simulated else None,
        "opening": Opening(material),
        "scores_argmax": material.protocol.scoring.choice == "argmax",
        "listed_rows": LISTED_ROWS,
        "printed_sections": SECTIONS.keys() - ON_SCREEN,
        "on_paper": ON_PAPER,
        "several_datasets": len(material.protocol.datasets) > 1,
        "paper": paper(material),
        "sections": sections,
        "details": Details(material),
    }
    return files | {
        name: _templates().get_template(name).render(values)
        for name in ("report.md", "report.html")
    }


@cache  # so that a process compiles them once
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("studylock.reports"),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["md"] = escaping.markdown
    templates.filters["inline_svg"] = lambda svg: Markup(svg.replace(INK, "currentColor"))
    templates.tests["figure"] = lambda block: isinstance(block, Figure)
    return templates


def _files(block: Table | Figure, passed: Passed) -> dict[str, str]:
    if isinstance(block, Figure):
        panels = {f"figures/{block.id}-{name}.svg": svg for name, svg in block.panels.items()}
        return _files(block.data, passed) | panels if block.data else panels
    simulated = passed.audit.simulated
    files = {f"tables/{block.id}.csv": table_csv(block, simulated, passed.context.statuses)}
    if not block.raw and len(block.rows) <= PRINTED_ROWS:
        files[f"tables/{block.id}.tex"] = table_latex(block.compact(), simulated)
    return files
