"""The HTML in a Markdown file: what its tags hide, raise, strike out and lay out as tables."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from html.parser import HTMLParser
from urllib.parse import parse_qsl, unquote

from studylock.checks.manuscripts.page import Doubt, Origin, Page, Title

HIDING = ("script", "style", "template", "noscript")
HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden|line-through")
VOID = ("br", "hr", "img", "input", "wbr", "col", "source")
BOLD = re.compile(r"font-weight\s*:\s*(?:bold|[6-9]00)")
BLOCKS = re.compile(r"p|div|h[1-6]|[uod]l|li|d[dt]|blockquote|pre|hr|details|summary|(fig)?caption")
BADGE = re.compile(r"(?P<host>shields\.io|badgen\.net)/(?P<path>[^?#]*)(?:\?(?P<query>[^#]*))?")
NUMBER = re.compile(r"[-−]?[0-9]+(?:\.[0-9]+)?%?")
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
            with self.image(attributes.get("alt", ""), attributes.get("src", ""), origin):
                self.write(attributes.get("alt", ""), origin)
        elif name in AROUND:
            before, after = AROUND[name]
            self.write(after if closing else before, origin)
        elif BLOCKS.fullmatch(name):
            self.write(" " if self._tables else "\n", origin)
            if re.fullmatch("h[1-6]", name) and not (closing or self._tables):
                self._page.titles.append(Title(self._page.length, int(name[1])))

    @contextmanager
    def image(self, alternative: str, address: str, origin: Origin) -> Iterator[None]:
        """Around its alternative text, which a reader sees only if a badge has the same numbers."""
        page, outer, shown = self._page, self._page.in_doubt, badge(address)
        self.write(" ", origin)
        if shown is None and not self.hidden:
            page.cannot_read("a live badge", "shows text that is not in its address", origin)
        if not set(NUMBER.findall(alternative)) <= set(NUMBER.findall(shown or "")):
            why = "is shown only where the image is not"
            page.in_doubt += (Doubt("an image's alternative text", why, origin, "argument"),)
        yield
        page.in_doubt = outer
        self.write(f" {shown or ''} ", origin)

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
            cell.columns = span_of(attributes.get("colspan", ""))
            cell.rows = span_of(attributes.get("rowspan", ""))


def span_of(value: str, default: int = 1) -> int:
    return int(value) if re.fullmatch(r"\d{1,4}", value) else default


def badge(address: str) -> str | None:
    """The words on a badge, without its colour. None if it fetches them from a file of results."""
    if not (match := BADGE.search(address)):
        return ""
    path, query = unquote(match["path"]), dict(parse_qsl(match["query"] or ""))
    if re.match(r"badge/dynamic|endpoint|https\b", path):
        return None
    kind, _, words = re.sub(r"\.(?:svg|png)$", "", path).partition("/")
    if kind not in ("badge", "static") or words == "v1":
        parts = []
    elif "badgen" in match["host"]:
        parts = words.split("/")[:2]
    else:
        parts = [
            part.replace("--", "-").replace("_", " ")
            for part in re.split(r"(?<!-)-(?!-)", words)[:-1]
        ]
    *label, message = parts or [""]
    return f"{query.get('label', ' '.join(label))} {query.get('message', message)}".strip()


def _hides(name: str, attributes: dict[str, str]) -> bool:
    hiding_style = HIDING_STYLE.search(attributes.get("style", ""))
    return name in HIDING or "hidden" in attributes or bool(hiding_style)
