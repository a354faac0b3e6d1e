"""The HTML in a Markdown file: what its tags hide, raise, strike out and lay out as tables."""

import re
from html.parser import HTMLParser
from urllib.parse import unquote

from studylock.checks.manuscripts.page import Origin, Page

HIDING = ("script", "style", "template", "noscript")
HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden|line-through")
VOID = ("br", "hr", "img", "input", "wbr", "col", "source")
BOLD = re.compile(r"font-weight\s*:\s*(?:bold|[6-9]00)")
BLOCKS = re.compile(r"p|div|h[1-6]|[uod]l|li|d[dt]|blockquote|pre|hr|details|summary|(fig)?caption")
# Before and after the content. Struck text is shown with tildes, so that no anchor fits it.
AROUND = {"sup": ("^", " "), "sub": ("_", " "), "br": (" ", "")}
AROUND |= dict.fromkeys(("s", "del", "strike"), ("~~", "~~"))


class _Tag(HTMLParser):
    def __init__(self, markup: str) -> None:
        super().__init__()
        self.name, self.closing, self.attributes = "", False, dict[str, str]()
        self.feed(markup)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.name, self.attributes = tag, {key: value or "" for key, value in attrs}

    handle_startendtag = handle_starttag

    def handle_endtag(self, tag: str) -> None:
        self.name, self.closing = tag, True


class Html:
    def __init__(self, page: Page) -> None:
        self._page = page
        self.hidden: list[str] = []
        """The open tag that hides its content, once for each time that it is nested."""
        self._tables, self._new_row = 0, False
        self._bold: list[str] = []
        """The open tags that make text bold."""

    def write(self, text: str, origin: Origin) -> None:
        if not self.hidden:
            self._page.write(text, origin)

    def markup(self, markup: str, origin: Origin) -> None:
        if markup.startswith("<!--"):
            self._page.comment(markup[4:-3], origin)
        elif markup[1] not in "!?":
            tag = _Tag(markup)
            self.tag(tag.name, tag.closing, tag.attributes, origin)

    def tag(self, name: str, closing: bool, attributes: dict[str, str], origin: Origin) -> None:
        self._track_bold(name, closing, attributes.get("style", ""))
        if self.hidden:
            if name == self.hidden[0]:
                self.hidden = self.hidden[:-1] if closing else [*self.hidden, name]
        elif not closing and name not in VOID and _hides(name, attributes):
            self.hidden = [name]
            self._page.cannot_read(f"<{name}>", "hides text from some readers only", origin)
        elif name in ("table", "tr", "td", "th"):
            self._table(name, closing, attributes, origin)
        elif name == "img":
            self.write(f" {attributes.get('alt', '')} {badge(attributes.get('src', ''))} ", origin)
        elif name in AROUND:
            before, after = AROUND[name]
            self.write(after if closing else before, origin)
        elif BLOCKS.fullmatch(name):
            self.write(" " if self._tables else "\n", origin)

    def _track_bold(self, name: str, closing: bool, style: str) -> None:
        if name in ("table", "tr", "td", "th"):  # they end whatever was left open in a cell
            self._bold = [tag for tag in self._bold if tag == "tr" and name in ("td", "th")]
        if closing and name in self._bold:
            self._bold.remove(name)
        elif not closing and (name in ("b", "strong", "th") or BOLD.search(style)):
            self._bold.append(name)
        self._page.in_bold = bool(self._bold)

    def close(self, origin: Origin) -> None:
        if self._tables:
            self._page.end_table(origin)

    def _table(self, name: str, closing: bool, attributes: dict[str, str], origin: Origin) -> None:
        if name == "table" and closing:
            if self._tables == 1:
                self._page.end_table(origin)
            self._tables = max(0, self._tables - 1)
        elif name == "table":
            if not self._tables:
                self._page.begin_table(omits_spanned=True)
            self._tables += 1
        elif self._tables != 1:
            self.write("\t", origin)
        elif name == "tr":
            self._new_row = True
        elif not closing:
            cell, self._new_row = self._page.begin_cell(origin, self._new_row), False
            cell.columns = _span(attributes.get("colspan", ""))
            cell.rows = _span(attributes.get("rowspan", ""))


def _span(value: str) -> int:
    return int(value) if re.fullmatch(r"\d{1,4}", value) else 1


def badge(address: str) -> str:
    """The words on a badge that has them in its address, without its colour."""
    match = re.search(r"shields\.io/badge/([^?]*)-[^-?]*(?:\?|$)", address)
    parts = re.split(r"(?<!-)-(?!-)", unquote(match[1])) if match else []
    return " ".join(parts).replace("--", "-").replace("_", " ")


def _hides(name: str, attributes: dict[str, str]) -> bool:
    hiding_style = HIDING_STYLE.search(attributes.get("style", ""))
    return name in HIDING or "hidden" in attributes or bool(hiding_style)
