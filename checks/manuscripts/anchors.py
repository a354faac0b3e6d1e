"""Holding manuscripts to claims: each anchored number, and every number in a marked section."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from studylock.checks.manuscripts.documents import Documents, Read, Reading, from_disk
from studylock.checks.manuscripts.numbers import DIGITS, END, START, whole_number
from studylock.checks.manuscripts.page import MarkedSection, Unread
from studylock.specs.claim_files import Stated
from studylock.specs.errors import InputError, Place, suggest
from studylock.specs.folder import Folder
from studylock.specs.printed import FORMS, LEVEL, Printed

_WHOLE = "|".join(FORMS[form] for form in ("interval", "ratio", "range", "number"))
# An anchor may have the ± among its own words.
ANY_FORM = f"(?>{FORMS['spread']})|(?>{FORMS['bound']})|(?>{_WHOLE})"
SLOTS = {"{}": "\ue000", "{_}": "\ue001"}  # characters that no markup touches
GAP = r"[\s|*_^]*+"
Found = tuple[Place, str]


class Manuscripts:
    def __init__(self, folder: Folder, read: Read = from_disk) -> None:
        self._study, self._documents = folder.name, Documents(folder, read)
        self._strict = read is from_disk

    def path(self, name: str, named_at: Place) -> Path:
        path = self._documents.path(name, named_at.path.parent)
        if self._strict and not self._documents.exists(path):
            raise InputError(f"{named_at}: {path} does not exist.")
        return path

    def at_anchor(self, stated: Stated) -> Iterator[Found]:
        """What stands at each place that fits, spelt as in the claim if it is the same."""
        claim = stated.claim
        assert claim.anchor and claim.printed and claim.written
        path = self.path(claim.anchor.file, stated.place)
        for reading in self.readings(path):
            page, spans = reading.page, list(self._fitting(reading, path, stated))
            for span in spans:
                place, text = page.origin(span.start).place, page.text[span.start : span.stop]
                if (header := claim.anchor.header) and not _is_under(reading, header, span.start):
                    yield place, f"no header like {header!r} above it"
                level = re.search(LEVEL, text, re.IGNORECASE)  # no claim checks that
                skipped = range(*level.span()) if level else ()
                reading.claimed.update(at for at in span if at - span.start not in skipped)
                yield place, claim.printed if _same(text, claim.written) else " ".join(text.split())
            if not spans:
                yield (
                    stated.place,
                    f"no {claim.written.form} at {claim.anchor.text!r} in {claim.anchor.file}",
                )

    def is_marked(self, stated: Stated) -> bool:
        """Whether a claim's number stands in a marked section."""
        if not stated.claim.anchor:
            return False
        path = self.path(stated.claim.anchor.file, stated.place)
        return any(
            section.start < span.stop <= section.end
            for reading in self.readings(path)
            for span in self._fitting(reading, path, stated)
            for section in self._ours(reading.page.sections)
        )

    def readings(self, path: Path) -> list[Reading]:
        return self._documents.reading(path)

    def has_marked_text(self, path: Path) -> bool:
        return all(
            any(
                reading.page.text[
                    max(section.start, extent.start) : min(section.end, extent.stop)
                ].strip()
                for section in self._ours(reading.page.sections)
                for extent in reading.page.extents[path]
            )
            for reading in self.readings(path)
        )

    def unclaimed(self, reading: Reading, ignore: Sequence[str]) -> Iterator[Found]:
        """Ask only once every anchor has been looked up."""
        text, excused = reading.page.text, reading.claimed | reading.names
        for words in filter(None, (_words(reading.render(each)) for each in ignore)):
            for found in re.finditer(START + words + END, text, re.IGNORECASE):
                excused.update(range(*found.span()))
        for section in self._ours(reading.page.sections):
            for found in DIGITS.finditer(text, section.start, section.end):
                if not excused.issuperset(range(*found.span())):
                    yield reading.page.origin(found.start()).place, f"none for {found[0]}"

    def unread(self, reading: Reading, ignore: Sequence[str]) -> Iterator[Found]:
        """Markers that mark nothing, and markup that may print a number or change a claimed one."""
        page = reading.page
        yield from ((origin.place, problem) for origin, problem in page.faults)
        for section in page.sections:
            name = section.study
            if name not in (None, self._study) and name not in self._documents.studies:
                hint = suggest(str(name), sorted(self._documents.studies))
                yield section.origin.place, f"a marker for no study, {name!r}; {hint}"
        for each in page.unread:
            matters = self._ours(each.sections) or _touches_a_claim(reading, each)
            if matters and each.markup not in ignore:
                yield each.origin.place, f"that {each.markup} {each.why}"

    def _ours(self, sections: Sequence[MarkedSection]) -> list[MarkedSection]:
        return [each for each in sections if each.study in (None, self._study)]

    def _fitting(self, reading: Reading, path: Path, stated: Stated) -> Iterator[range]:
        claim, page = stated.claim, reading.page
        assert claim.anchor and claim.parsed
        pattern = _anchor(reading, claim.anchor.text, claim.parsed.form)
        for found in pattern.finditer(page.text) if pattern else ():
            start, end = found.span("number")
            around = [each for each in page.sections if each.start < end <= each.end]
            digit = DIGITS.search(page.text, start, end)
            # Another study's section may use the same words for its own numbers.
            theirs = around and not self._ours(around)
            named = digit and digit.start() in reading.names
            if any(end - 1 in each for each in page.extents[path]) and not (theirs or named):
                yield whole_number(
                    page.text, start, claim.parsed.form, not claim.sql, start == found.start()
                )


def _anchor(reading: Reading, text: str, form: str) -> re.Pattern[str] | None:
    slotted = re.sub(r"\{_?\}", lambda found: SLOTS[found[0]], text)
    seen = reading.render(slotted)
    seen = (
        seen if seen.strip("\ue000\ue001 \n") else slotted
    )  # such as "> {}", which is no quotation
    slots = {"\ue000": f"(?P<number>{FORMS[form]})", "\ue001": f"(?:{ANY_FORM})"}
    parts = [
        START + slots[part] + END if part in slots else _words(part)
        for part in re.split("([\ue000\ue001])", seen)
    ]
    once = seen.count("\ue000") == 1
    return re.compile(GAP.join(filter(None, parts)), re.IGNORECASE) if once else None


def _words(seen: str) -> str:
    """Spaces, cell borders and the kind of a dash make no difference."""
    words = re.findall(r"[^\s|*_^]+", seen)
    pattern = GAP.join("[-–—−]+".join(map(re.escape, re.split("[-–—−]+", each))) for each in words)
    # A letter or a digit at either end must not be part of a longer word.
    first, last = (words[0][0], words[-1][-1]) if words else ("", "")
    return _edge(first, "(?<!{})") + pattern + _edge(last, "(?!{})")


def _edge(character: str, guard: str) -> str:
    if not (character.isascii() and character.isalnum()):
        return ""
    return guard.format("[A-Za-z0-9]" if character.isdigit() else "[A-Za-z]")


def _is_under(reading: Reading, header: str, position: int) -> bool:
    """Whether these words come earlier in the same table, or else in the same paragraph."""
    text, table = reading.page.text, reading.page.table_at(position)
    start = table.start if table else text.rfind("\n\n", 0, position) + 1
    words = _words(reading.render(header))
    found = list(re.compile(words, re.IGNORECASE).finditer(text, start, position)) if words else []
    if not (table and table.rows):
        return bool(found)
    # A number to the left of the header stands in some other column.
    return any(
        (table.column_at(each.start()) or 0) <= (table.column_at(position) or 0) for each in found
    )


def _touches_a_claim(reading: Reading, unread: Unread) -> bool:
    text, at = reading.page.text, unread.position
    before, after = at - 1 - (text[at - 1 : at] == " "), at + (text[at : at + 1] == " ")
    return before in reading.claimed or after in reading.claimed


def _same(text: str, printed: Printed) -> bool:
    try:
        return Printed.parse(text).says_the_same(printed)
    except ValueError:
        return False
