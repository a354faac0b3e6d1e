"""Tables as CSV and LaTeX, and verified values for a manuscript to include."""

from studylock.checks.audit import Audit
from studylock.reports.blocks import Cell, Number, Table
from studylock.reports.escaping import latex
from studylock.reports.grids import as_csv, to_json


def table_csv(table: Table, simulated: bool) -> str:
    """Unrounded. A number's bounds and status get columns of their own."""
    columns: dict[str, list[object]] = {}
    for index, name in enumerate(table.columns):
        cells: list[Cell] = [row[index] for row in table.rows]
        columns[name] = [(c.shown or c.value) if isinstance(c, Number) else c for c in cells]
        for part in ("low", "high", "sd", "interval_problem", "status"):
            values = [getattr(cell, part, None) for cell in cells]
            if any(value is not None for value in values):
                columns[f"{name} {part}"] = list(values)
    if simulated:
        columns["Provenance"] = ["simulated"] * len(table.rows)
    return as_csv(list(columns), list(zip(*columns.values(), strict=True)))


def table_latex(table: Table, simulated: bool) -> str:
    def row(cells: list[Cell] | list[str]) -> str:
        # {} keeps a leading * from being read as part of the \\ before it.
        return "    {}" + " & ".join(latex(cell or "") for cell in cells) + r" \\"

    caption = " ".join(
        filter(None, ["SIMULATED." * simulated, f"{table.title}.", table.caption, table.legend])
    )
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs}",
            r"\begin{table}",
            r"  \centering",
            rf"  \caption{{{latex(caption)}}}",
            rf"  \begin{{tabular}}{{{''.join('r' if each else 'l' for each in table.numeric)}}}",
            r"    \toprule",
            row(table.columns),
            r"    \midrule",
            *map(row, table.rows),
            r"    \bottomrule",
            r"  \end{tabular}",
            r"\end{table}",
            "",
        ]
    )


def verified_values(audit: Audit) -> dict[str, str]:
    """values.json and values.tex, which hold only the claims that were reproduced."""
    held = {
        o.stated.claim.id: o
        for o in audit.outcomes
        if o.verdict == "reproduced" and o.stated.claim.printed
    }
    keys = ("printed", "estimate", "low", "high", "n", "status", "interval_problem")
    macros = [
        r"% \studyvalue{ID} prints a verified number, and stops the build if that id has none.",
        r"\def\studyvalue#1{\ifcsname claim@\detokenize{#1}\endcsname"
        r"\csname claim@\detokenize{#1}\endcsname\else\errmessage{No verified claim "
        r"\detokenize{#1}}\fi}",
        r"% So does \claim{ID}, unless the class or a theorem has that name.",
        r"\AtBeginDocument{\providecommand{\claim}{\studyvalue}}",
        *(
            rf"\expandafter\def\csname claim@\detokenize{{{name}}}\endcsname"
            f"{{{latex(each.printed)}}}"
            for name, each in held.items()
        ),
    ]
    rows = {name: each.row() for name, each in held.items()}
    values = {
        name: {key: row[key] for key in (*keys, *["sd"] * (row["sd"] is not None))}
        for name, row in rows.items()
    }
    return {"values.json": to_json(values), "values.tex": "\n".join(macros) + "\n"} if held else {}
