"""Rendering a passed audit. The same evidence gives the same bytes."""

import jinja2
from markupsafe import Markup

from studylock.checks.audit import Passed
from studylock.reports import (
    claim_sections,
    comparison_sections,
    error_sections,
    escaping,
    exports,
    part_sections,
    probability_sections,
    record_sections,
    result_sections,
    subject_sections,
    version_sections,
)
from studylock.reports.blocks import LISTED_ROWS, PRINTED_ROWS, Figure, Section
from studylock.reports.details import Details
from studylock.reports.latex import table_latex
from studylock.reports.material import Material
from studylock.reports.opening import Opening
from studylock.reports.plotting import INK
from studylock.reports.words import SIMULATED

SECTIONS = {
    "Scores": result_sections.recognition,
    "Comparisons": comparison_sections.comparisons,
    "Claims": claim_sections.claims,
    "Runs": part_sections.runs,
    "Slices": part_sections.slices,
    "Errors": error_sections.errors,
    "Probabilities": probability_sections.probabilities,
    "Subjects": subject_sections.subjects,
    "Operations": result_sections.operations,
    "Fusion": result_sections.fusion,
    "History": version_sections.versions,
    "Data": record_sections.data,
    "Protocol": record_sections.protocol,
    "Gates": record_sections.gates,
}


def render(passed: Passed) -> dict[str, str]:
    """The text of each file, by its path in the output folder."""
    if not isinstance(passed, Passed):
        raise TypeError("Only a passed audit can be made into a report.")
    material, simulated = Material(passed), passed.audit.simulated
    sections = [section for title in SECTIONS if (section := _section(material, title)).blocks]
    files = exports.verified_values(passed.audit, passed.context.protocol.scoring.rounding)
    for block in (block for section in sections for block in section.blocks):
        table = block.data if isinstance(block, Figure) else block
        if table:
            files[f"tables/{table.id}.csv"] = exports.table_csv(
                table, simulated, passed.context.statuses
            )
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
