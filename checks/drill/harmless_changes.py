"""Changes that must raise nothing."""

import re
from typing import Any

import pyarrow.parquet as pq

from studylock.checks.drill.alterations import Alterations
from studylock.checks.drill.copy import Copy
from studylock.checks.drill.planted_manuscripts import marked
from studylock.checks.drill.planting import true_claim

HARMLESS = Alterations()


@HARMLESS.add
def comments(copy: Copy) -> None:
    """comments."""
    for path in copy.folder.path.glob("*.yaml"):
        text = path.read_text("utf-8-sig")
        path.write_text(f"# A comment\n\n{text}\n# Another\n", encoding="utf-8")


@HARMLESS.add
def key_order(copy: Copy) -> None:
    """key order and layout."""

    def reverse(node: Any) -> None:
        if isinstance(node, dict):
            for key in list(node)[::-1]:
                node[key] = node.pop(key)
                reverse(node[key])

    copy.edit_yaml("protocol.yaml", reverse)


@HARMLESS.add
def line_endings(copy: Copy) -> None:
    """CRLF line endings."""
    for path in copy.folder.path.rglob("*"):
        if path.suffix in (".yaml", ".lock", ".json", ".jsonl", ".csv", ".tsv", ".md", ".tex"):
            path.write_bytes(re.sub(rb"\r?\n", b"\r\n", path.read_bytes()))


@HARMLESS.add
def other_writer(copy: Copy) -> None:
    """rewritten Parquet."""
    for path in copy.folder.path.rglob("*.parquet"):
        rows = pq.read_table(path)
        pq.write_table(rows, path, compression="gzip", use_dictionary=False, row_group_size=1000)


@HARMLESS.add
def row_order(copy: Copy) -> None:
    """row order."""
    for path in copy.folder.evidence.rglob("*.parquet"):
        rows = pq.read_table(path)
        pq.write_table(rows[::-1], path)


@HARMLESS.add
def markup(copy: Copy) -> None:
    """markup around a true number."""
    text = r"\def\best#1{\textbf{#1}}\vspace{2pt}It gets $\phantom{-}$\best{@} of them."
    marked(copy, text, "tex")


HARMLESS.call("a true claim added", true_claim)
