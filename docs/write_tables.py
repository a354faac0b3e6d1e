"""Writes the manual's tables from the code, each below its `<!-- make docs: ... -->` comment."""

import json
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, get_args, get_origin

import click
import duckdb

from studylock.specs.base import Spec

# Reading the keys' docstrings would slow every command, so only this script does, as they load.
Spec.model_config["use_attribute_docstrings"] = True

import studylock
from studylock.cli import main
from studylock.pipeline.tasks import OF_ANY_TASK
from studylock.specs import claims, protocol
from studylock.specs.registry import built_in, lookup
from studylock.specs.tasks import task_named

REPOSITORY = Path(__file__).parents[1]
BLOCK = re.compile(r"(<!-- make docs: (\w+)(.*?) -->\n).*?(<!-- end -->)", re.DOTALL)
IN_MOST_VIEWS = ("dataset", "model", "representation", "provenance", "plan_after_log")


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    cells = ((" ".join(cell.split()).replace("|", r"\|") for cell in line) for line in lines)
    return "".join(f"| {' | '.join(line)} |\n" for line in cells)


def code(values):
    texts = (value if isinstance(value, str) else json.dumps(value) for value in values)
    return ", ".join(f"`{text}`" for text in texts)


def parts_of(annotation):
    yield annotation
    for part in get_args(annotation):
        yield from parts_of(part)


def specs_in(annotation):
    kinds = (part for part in parts_of(annotation) if isinstance(part, type(Spec)))
    return list(dict.fromkeys(kinds))


def with_subclasses(spec):
    return [spec, *(kind for child in spec.__subclasses__() for kind in with_subclasses(child))]


def own_keys(spec):
    """Without those that it inherits."""
    inherited = [key for base in spec.__bases__ for key in base.model_fields]
    fields = spec.model_fields.items()
    return {key: field for key, field in fields if key not in {*inherited, "kind", "algorithm"}}


def key_rows(spec, prefix=""):
    """A nested spec's keys follow with a dot, unless the manual has a table of them."""
    for key, field in own_keys(spec).items():
        literals = (part for part in parts_of(field.annotation) if get_origin(part) is Literal)
        options = [option for literal in literals for option in get_args(literal)]
        default = field.default
        has_default = isinstance(default, str | float | int) and len(str(default)) < 30
        values = [f"**{code([default])}**"] if has_default else []
        values += (code([option]) for option in dict.fromkeys(options) if option != default)
        if field.description:
            yield code([prefix + key]), ", ".join(values), field.description
        for nested in specs_in(field.annotation):
            if nested.__name__ not in tabled:
                is_by_name = any(get_origin(part) is dict for part in parts_of(field.annotation))
                yield from key_rows(nested, f"{prefix}{key}.{'NAME.' * is_by_name}")


def keys(*names):
    rows = list(dict.fromkeys(row for name in names for row in key_rows(specs[name])))
    if any(values for _, values, _ in rows):
        return table(["Key", "Values", "Meaning"], rows)
    return table(["Key", "Meaning"], [(key, meaning) for key, _, meaning in rows])


def metrics(task=None):
    """Those of a task, or with none, those that every task has."""
    own, main_scores = OF_ANY_TASK, ()
    if task:
        every, main_scores = task_named(task).metrics, task_named(task).headline
        own = {name: metric for name, metric in every.items() if name not in OF_ANY_TASK}
    rows = []
    for name, metric in own.items():
        takes = [
            key for key in ("label", "k", "min_confidence", "risk") if key in metric.conventions
        ]
        needed = ["label"] * metric.labels + ["minus"] * metric.compares
        needed += (key for key in takes if key not in (*metric.optional, "label"))
        optional = code(key for key in takes if key not in needed)
        rows.append(
            (
                f"**`{name}`**" if name in main_scores else code([name]),
                metric.formula,
                code(needed) + (f"({optional})" if optional else ""),
                "yes" if metric.has_interval else "",
            )
        )
    return table(["Metric", "Definition", "Takes", "Interval"], rows)


def views():
    """Each that has the comment `-- A row for each ...` above it."""
    sources = "warehouse/views.sql", "warehouse/tables.sql", "checks/audit.py"
    sql = "".join((REPOSITORY / name).read_text(encoding="utf-8") for name in sources)
    described = re.findall(r"-- A row for each (.*)\.\n *CREATE \w+ (\w+)", sql)
    rows = []
    with TemporaryDirectory() as out:
        studylock.audit(REPOSITORY / "tests/formats/1", out=out)
        with duckdb.connect(f"{out}/warehouse.duckdb", read_only=True) as db:
            for row, view in sorted(described, key=lambda pair: pair[1]):
                columns = (name for name in db.table(view).columns if name not in IN_MOST_VIEWS)
                rows.append((code([view]), row, code([", ".join(columns)])))
    return table(["View", "A row for each", "Columns"], rows)


def commands():
    top = click.Context(main, info_name="studylock", terminal_width=96, **main.context_settings)
    helps = (
        f"### {name}\n\n```\n{command.get_help(click.Context(command, top, name))}\n```\n"
        for name, command in main.commands.items()
    )
    return "\n".join(helps)


def filled(block):
    start, name, arguments, end = block.groups()
    return f"{start}{globals()[name](*arguments.split())}\n{end}"


def unlisted_keys(manual):
    """The keys of protocols and claims that no table has."""
    reached = [protocol.Protocol, claims.Claims, *kinds]
    for spec in reached:  # grows as it goes
        nested = (
            kind for field in spec.model_fields.values() for kind in specs_in(field.annotation)
        )
        reached.extend({*nested} - {*reached})
    words = set(re.findall(r"\w+", " ".join(re.findall(r"(?m)^\| `[\w.]+` \|", manual))))
    return sorted(
        {key for spec in reached for key in spec.model_fields} - words - {"kind", "algorithm"}
    )


folder = Path(sys.argv[1]) if sys.argv[1:] else REPOSITORY / "docs"
pages = {path: path.read_text(encoding="utf-8") for path in folder.rglob("*.md")}
blocks = BLOCK.findall("".join(pages.values()))
tabled = {spec for _, name, arguments, _ in blocks if name == "keys" for spec in arguments.split()}
kinds = [
    lookup(group, name) for group in ("dataset_kinds", "model_kinds") for name in built_in(group)
]
specs = {spec.__name__: spec for spec in with_subclasses(Spec)}
pages = {path: BLOCK.sub(filled, text) for path, text in pages.items()}
for path, text in pages.items():
    path.write_text(text, encoding="utf-8")
if unlisted := unlisted_keys("".join(pages.values())):
    sys.exit(f"No table has these keys. Give each a docstring: {', '.join(unlisted)}")
