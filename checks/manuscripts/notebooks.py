"""A Jupyter notebook as the Markdown of its text cells. Code and its output are not read."""

import json
from bisect import bisect
from dataclasses import dataclass

from studylock.checks.manuscripts.page import File
from studylock.specs import limits
from studylock.specs.errors import InputError
from studylock.specs.libraries import require_extra


@dataclass(eq=False)
class Notebook(File):
    json: File
    json_starts: list[int]
    """Where each line of the text is in the JSON."""
    escapes_unicode: bool

    def line_at(self, offset: int) -> int:
        return self.json.line_at(self._in_json(offset))

    def stored(self, start: int, end: int, text: str) -> tuple[int, int, str]:
        return self._in_json(start), self._in_json(end), _escaped(text, self.escapes_unicode)

    def _in_json(self, offset: int) -> int:
        line = bisect(self.line_starts, offset) - 1
        before = self.text[self.line_starts[line] : offset]
        return self.json_starts[line] + len(_escaped(before, self.escapes_unicode))


def _escaped(text: str, escapes_unicode: bool) -> str:
    return json.dumps(text, ensure_ascii=escapes_unicode)[1:-1]


def notebook(file: File) -> Notebook:
    require_extra("documents", "nbformat")
    from nbformat import NO_CONVERT, ValidationError, reads

    try:
        cells = [(cell.cell_type, cell.source) for cell in reads(file.text, NO_CONVERT).cells]  # type: ignore[no-untyped-call]
    except (ValueError, ValidationError, AttributeError, TypeError) as error:
        problem = str(error).partition("\n")[0]
        raise InputError(
            f"{file.path} is no notebook in format 4: {problem:.100}. "
            "Open it in Jupyter, and save it again."
        ) from None
    lines, starts, cursor, escapes_unicode = [], [], 0, file.text.isascii()
    for kind, source in cells:
        cursor = max(cursor, file.text.find('"source"', cursor)) + len('"source"')
        if kind != "markdown":
            continue
        for line in source.split("\n"):
            typed = _escaped(line, escapes_unicode)
            start = file.text.find(typed, cursor, cursor + len(typed) + 1000)
            lines.append(line)
            starts.append(max(start, cursor))
            cursor = start + len(typed) if start >= 0 else cursor
        # Each cell is shown on its own, so a comment ends with it.
        ending = ["-->", ""] if source.rfind("<!--") > source.rfind("-->") else [""]
        lines += ending
        starts += [cursor] * len(ending)
    if len(text := "\n".join(lines)) > limits.MANUSCRIPT_BYTES:
        raise InputError(
            f"{file.path} has text past the limit of {limits.MANUSCRIPT_BYTES:,} bytes. Split it."
        )
    return Notebook(file.path, text, file, starts or [0], escapes_unicode)
