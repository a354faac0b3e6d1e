"""The package, its stored formats and its docs."""

import ast
import re
import shutil
import subprocess
import sys
import tomllib
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path
from pkgutil import resolve_name

import pytest
from samples import REPOSITORY, cli, edit, follow, git, rows, snapshot

import studylock
from studylock.cli import main
from studylock.specs import limits
from studylock.specs.registry import built_in, lookup
from studylock.warehouse.sandbox import EVIDENCE

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").rglob("*.md"))]
PAGES.append(REPOSITORY / "CHANGELOG.md")


def page(name):
    return (REPOSITORY / "docs" / name).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "unused"),
    [
        (["--help"], {"duckdb", "pydantic", "numpy"}),
        (["sql", "study", "FROM scores"], {"pydantic", "pandas", "pyarrow", "numpy"}),
        (["run", "study"], {"sklearn", "pandas", "duckdb", "scipy.special", "scipy.sparse"}),
        (["audit", "study"], {"torch", "sklearn", "transformers", "distributed"}),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_a_command_imports_only_what_it_uses(table, arguments, unused):
    rows(table, "FROM scores")
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "studylock", *arguments],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0
    assert unused & {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()} == set()


def modules():
    folders = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["tool"]["setuptools"]
    for package, folder in folders["package-dir"].items():
        for path in (REPOSITORY / folder).rglob("*.py"):
            parts = path.relative_to(REPOSITORY / folder).with_suffix("").parts
            name = ".".join([package, *parts]).removesuffix(".__init__")
            yield name, ast.parse(path.read_text(encoding="utf-8"))


def test_no_import_goes_in_a_circle():
    """Not even inside a function, or for types."""
    trees, imports = dict(modules()), {}
    for name, tree in trees.items():
        statements = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
        named = [
            (node.module, f"{node.module}.{a.name}") for node in statements for a in node.names
        ]
        imports[name] = {inner if inner in trees else outer for outer, inner in named}
    assert set(trees) <= set(TopologicalSorter(imports).static_order())


@pytest.mark.parametrize("group", ["dataset_kinds", "model_kinds", "formats", "tasks", "gates"])
def test_all_that_is_registered_can_be_found(group):
    assert built_in(group)
    for name in built_in(group):
        found = lookup(group, name)
        for key in "runner", "reader":
            assert callable(resolve_name(getattr(found, key, "builtins:print")))


def test_a_study_in_format_1_opens_whole():
    study = shutil.copytree(REPOSITORY / "tests/formats/1", Path("study"))
    audit = studylock.audit(study)
    assert audit.passed, audit.findings
    assert sum(gate.status == "pass" for gate in audit.gates) == 9
    assert [each.verdict for each in audit.outcomes] == ["reproduced"] * 2
    assert rows(study, "SELECT count(*) FROM decisions") == [(100,)]
    assert studylock.run(study) == []


@pytest.mark.parametrize(("name", "latest"), [("protocol.lock", 3), ("evidence/manifest.json", 1)])
def test_a_newer_format_is_refused(log, name, latest):
    edit(log / name, f'"format": {latest}', f'"format": {latest + 1}')
    result = cli("audit", log)
    assert (
        result.exit_code,
        f"is in format {latest + 1}, and this studylock reads format {latest}" in result.stderr,
    ) == (2, True)


@pytest.mark.parametrize(
    "arguments",
    [
        ["audit", "jev-harr"],
        ["run", "study", "--model", "nope"],
        ["run", "study", "--data", "nowhere"],
        ["init", "study", "--from", "jev-har"],
        ["init", "new", "--from", "nope"],
        ["init", "new", "--from-log", "nowhere.csv"],
        ["amend", "study", "--reason", " "],
        ["audit", "study", "--out", "study/claims.yaml"],
    ],
    ids=" ".join,
)
def test_bad_usage_exits_2_and_changes_nothing(log, arguments):
    before = snapshot()
    result = cli(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert snapshot() == before


def test_the_docs_name_every_command_option_gate_metric_view_and_limit():
    for name, command in main.commands.items():
        assert command.help
        assert hasattr(studylock, name)
    assert [
        name for name in built_in("gates") if f"`{name}`" not in page("reference/gates.md")
    ] == []
    assert [name for name in EVIDENCE if f"`{name}`" not in page("reference/sql.md")] == []
    values = [value for name, value in vars(limits).items() if name.isupper() and value < 1e15]
    assert f"{limits.NUMBER:g}" in page("reference/limits.md")
    stated = re.findall(r"\d(?:[\d,]*\d)?", page("reference/limits.md"))
    assert Counter(f"{value:,.0f}" for value in values) - Counter(stated) == Counter()


def test_the_manuals_tables_are_what_the_code_says():
    written = snapshot(shutil.copytree(REPOSITORY / "docs", Path("docs")))
    subprocess.run([sys.executable, REPOSITORY / "docs/write_tables.py", "docs"], check=True)
    assert snapshot("docs") == written, "make docs"


@pytest.mark.parametrize("path", PAGES, ids=lambda path: str(path.relative_to(REPOSITORY)))
def test_links_lead_somewhere(path):
    text = path.read_text(encoding="utf-8")
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = path.parent / (name or path.name)
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


@pytest.mark.parametrize(
    "name",
    [
        "ci.md",
        "preregister.md",
        "ask.md",
        "reference/models.md",
        "reference/concepts.md",
        "reference/tasks.md",
    ],
)
def test_a_tutorials_commands_work(name, server):
    git("init", "--initial-branch", "main")
    git("config", "user.name", "test")
    git("config", "user.email", "test@example.invalid")
    follow(page(name))
    assert list(Path("out").glob("*/findings.json"))


@pytest.mark.parametrize("name", ["../README.md", "check.md", "score.md", "reference/evaluate.md"])
def test_the_first_commands_print_what_is_shown(name):
    shutil.copytree(REPOSITORY / "example", "example")
    follow(re.sub(r"```sh\nmake.*?```", "", page(name), flags=re.DOTALL))


def test_the_python_of_the_first_minute_runs():
    names = {}
    for code in re.findall(r"```python\n(.*?)```", page("score.md"), re.DOTALL):
        exec(code, names)
    assert names["result"].score("accuracy", "forest").estimate > 0.9
    assert studylock.audit("study").passed
