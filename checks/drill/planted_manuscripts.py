"""Manuscripts for faults to be planted in. `@` in a text stands for a true score."""

import re
from typing import Any

from studylock.checks.drill.copy import Copy
from studylock.checks.drill.planting import PLANTED, add_claim, append, printed

MARKERS = {"md": "<!-- studylock: {} -->\n", "tex": "% studylock: {}\n"}
BEGIN, END = MARKERS["md"].format("begin"), MARKERS["md"].format("end")


def write_manuscript(copy: Copy, text: str, syntax: str = "md", name: str = PLANTED) -> str:
    text = re.sub(r"(?<!claim)@", lambda _: printed(copy), text)
    (copy.folder.path / f"{name}.{syntax}").write_text(text, encoding="utf-8")
    return f"{name}.{syntax}"


def anchored(copy: Copy, text: str, syntax: str = "md", header: str | None = None) -> str:
    file = write_manuscript(copy, text, syntax)
    add_claim(copy, judged=False, anchor={"file": file, "text": "{} of them", "header": header})
    return file


def tabled(copy: Copy, text: str, syntax: str = "md", **keys: Any) -> None:
    """A table with the row Ours, perhaps someone else's, and the column Score."""
    rows: dict[str, Any] = {"Ours": copy.workspace.protocol.conditions[0]._asdict()}
    if "Theirs" in text:
        rows["Theirs"] = None
    file = write_manuscript(copy, text, syntax)
    table = {"file": file, "rows": rows, "columns": {"Score": {"metric": copy.metric}}}
    append(copy, "claims", {"id": PLANTED, "table": table | keys})


def marked(copy: Copy, text: str, syntax: str = "md") -> None:
    file = anchored(copy, MARKERS[syntax].format("begin") + text, syntax)
    append(copy, "manuscripts", {"path": file})
