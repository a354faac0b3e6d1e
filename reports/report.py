"""Rendering a passed audit. The same evidence gives the same bytes."""

import jinja2
from markupsafe import Markup

from studylock.checks.audit import Passed
from studylock.reports import escaping
from studylock.reports.blocks import LISTED_ROWS, PRINTED_ROWS, Figure, Section
from studylock.reports.exports.latex import table_latex
from studylock.reports.exports.values import table_csv, verified_values
from studylock.reports.html.details import Details
from studylock.reports.html.plotting import INK
from studylock.reports.material import Material
from studylock.reports.sections import (
    claims,
    comparisons,
    errors,
    parts,
    probabilities,
    record,
    results,
    subjects,
    versions,
)
from studylock.reports.sections.opening import Opening
from studylock.reports.words import SIMULATED

SECTIONS = {
    "Scores": results.recognition,
    "Comparisons": comparisons.comparisons,
    "Claims": claims.claims,
    "Runs": parts.runs,
    "Slices": parts.slices,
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
    material, simulated = Material(passed), passed.audit.simulated
    sections = [section for title in SECTIONS if (section := _section(material, title)).blocks]
    files = verified_values(passed.audit, passed.context.protocol.scoring.rounding)
    for block in (block for section in sections for block in section.blocks):
        table = block.data if isinstance(block, Figure) else block
        if table:
            files[f"tables/{table.id}.csv"] = table_csv(table, simulated, passed.context.statuses)
        if table and not table.raw and len(table.rows) <= PRINTED_ROWS:
            files[f"tables/{table.id}.tex"] = table_latex(table.compact(), simulated)
        for name, svg in block.panels.items() if isinstance(block, Figure) else ():
            files[f"figures/{block.id}-{name}.svg"] = svg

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
    values = {
        "audit": passed.audit,
        "warning": SIMULATED if simulated else None,
        "opening": Opening(material),
        "scores_argmax": material.protocol.scoring.choice == "argmax",
        "listed_rows": LISTED_ROWS,
        "several_datasets": len(material.protocol.datasets) > 1,
        "sections": sections,
        "details": Details(material),
    }
    return files | {
        name: templates.get_template(name).render(values) for name in ("report.md", "report.html")
    }


def _section(material: Material, title: str) -> Section:
    blocks = SECTIONS[title](material)
    filled = [each for each in blocks if (each.panels if isinstance(each, Figure) else each.rows)]
    return Section(title.lower(), title, filled)
