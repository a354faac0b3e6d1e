"""The text that a PDF shows, in the order in which it was set."""

import ctypes
import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from studylock.checks.manuscripts.pdf.items import SYMBOL, UNMAPPED, is_number, items
from studylock.specs import limits
from studylock.specs.libraries import require_extra

SCRIPT = "\x01"  # stands before digits in a smaller font
HYPHEN = "\x02\ufffe"  # PDFium's two marks for one that ends a line
THIN = 0.37  # of a digit's width: more than a thin space, and less than any between words
NO_FONT_MAP = (
    "its fonts do not say which character each shape is; "
    "add \\usepackage{lmodern}, or install cm-super"
)


class UnreadablePdf(ValueError):
    pass


@dataclass
class Pdf:
    items: list[str] = field(default_factory=list)
    """Each line ends with a line break."""
    noise: set[int] = field(default_factory=set)
    """The indexes of items that the source may lack, such as line numbers and footnote marks."""
    places: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))

    def add_line(self, line: str) -> None:
        found = [(item, at) for item, at in items(line) if item != SYMBOL]
        for index, (item, at) in enumerate(found):
            is_aside = index in (0, len(found) - 1) or line.endswith(SCRIPT, 0, at)
            neighbours = (other for other, _ in found[max(index - 1, 0) : index + 2])
            if (item.isdigit() and is_aside) or (
                item == UNMAPPED and not any(map(is_number, neighbours))
            ):
                self.noise.add(len(self.items))
            self._add(item)
        self._add("\n")

    def _add(self, item: str) -> None:
        self.places[item].append(len(self.items))
        self.items.append(item)


def read_pdf(content: bytes) -> Pdf:
    require_extra("pdf", "pypdfium2")
    import pypdfium2

    pdf = Pdf()
    pdf.add_line("")
    try:
        with pypdfium2.PdfDocument(content) as document:
            if len(document) > limits.PDF_PAGES:
                raise UnreadablePdf(f"it is past the limit of {limits.PDF_PAGES:,} pages")
            for page in document:
                for line in re.split(rf"[\r\n{HYPHEN}]+", _PageText(page).text()):
                    pdf.add_line(line)
    except pypdfium2.PdfiumError as error:
        raise UnreadablePdf(str(error).rstrip(".")) from None
    if not any(map(str.isalnum, pdf.places)):
        raise UnreadablePdf(NO_FONT_MAP if UNMAPPED in pdf.places else "it has no text")
    return pdf


class _PageText:
    def __init__(self, page: Any) -> None:
        from pypdfium2 import raw

        self._raw, self._page, self._text = raw, page, page.get_textpage()
        self._handle, self._bounds = self._text.raw, page.get_bbox()

    def text(self) -> str:
        raw, handle = self._raw, self._handle
        codes = (
            raw.FPDFText_GetUnicode(handle, index) for index in range(self._text.count_chars())
        )
        typed = "".join(
            chr(code) if 0 < code < 0xD800 or 0xDFFF < code < 0x110000 else " " for code in codes
        )
        shown = list(typed)
        for match in re.finditer(r"[^\sA-Za-z0-9.,]", typed):
            if match[0] not in HYPHEN and raw.FPDFText_HasUnicodeMapError(handle, match.start()):
                shown[match.start()] = UNMAPPED
        for digits in re.finditer("[0-9]+", typed):
            self._part_digits(range(*digits.span()), typed, shown)
        return "".join(shown)

    def _part_digits(self, digits: range, typed: str, shown: list[str]) -> None:
        """Take out those that cannot be seen, and mark where a number ends and where it goes on."""
        start = digits.start
        before = max(start - (2 if typed.endswith(" ", 0, start) else 1), 0)
        size = self._size(before)
        for index in digits:
            size, earlier = self._size(index), size
            if not self._is_visible(index):
                shown[index] = " "
            elif abs(size - earlier) > 0.1 * earlier and (index > start or typed[before] != "."):
                shown[index] = (SCRIPT if size < earlier else " ") + typed[index]
        if start >= 2 and re.fullmatch("[0-9,] ", typed[start - 2 : start]):
            left, _, right, _ = self._text.get_charbox(start, loose=True)
            if 0 <= left - self._text.get_charbox(start - 2, loose=True)[2] < THIN * (right - left):
                shown[start - 1] = "\u2009"

    def _size(self, index: int) -> float:
        return float(self._raw.FPDFText_GetFontSize(self._handle, index))

    def _is_visible(self, index: int) -> bool:
        left, bottom, right, top = box = self._text.get_charbox(index)
        edges = self._bounds
        if right < edges[0] or top < edges[1] or left > edges[2] or bottom > edges[3]:
            return False
        channels = [ctypes.c_uint() for _ in "rgba"]
        self._raw.FPDFText_GetFillColor(self._handle, index, *channels)
        *colour, alpha = (channel.value for channel in channels)
        mode = self._raw.FPDFTextObj_GetTextRenderMode(
            self._raw.FPDFText_GetTextObject(self._handle, index)
        )
        is_plain = (
            min(colour) < 240 and alpha > 25 and mode != self._raw.FPDF_TEXTRENDERMODE_INVISIBLE
        )
        return is_plain or self._stands_out(box)

    def _stands_out(self, box: tuple[float, ...]) -> bool:
        """White text shows on a dark cell."""
        edges, (left, bottom, right, top) = self._bounds, box
        trim = (top - bottom) / 5  # a rule may touch it
        margins = left - edges[0], bottom + trim - edges[1], edges[2] - right, edges[3] - top + trim
        turns = self._page.get_rotation() // 90
        crop = [max(margins[(side - turns) % 4] - 0.5, 0) for side in range(4)]
        pixels = self._page.render(scale=3, crop=crop, grayscale=True).to_numpy()
        return int(pixels.max()) - int(pixels.min()) > 40
