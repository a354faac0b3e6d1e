"""Users' text stays text, whatever it is written into."""

import re


def line(text: object) -> str:
    """One line with no control characters, which a terminal would obey and XML forbids."""
    if (text := str(text)).isprintable():
        return text
    unsafe = r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\ud800-\udfff\ufffe\uffff]"
    return re.sub(unsafe, lambda match: " " if match[0].isspace() else "\ufffd", text)


def markdown(text: object) -> str:
    special = r"[\\`*\[\]<>|&#~$]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|^[-+=]|(?<=^\d)[.)](?= )"
    return re.sub(special, r"\\\g<0>", line(text))


def code(text: object, most: int = 200) -> str:
    """A Markdown code span."""
    text = line(text)
    text = text if len(text) <= most else f"{text[: most - 1]}…"
    ticks, gap = _fence(text, 1), " " if "`" in text else ""
    return f"{ticks}{gap}{text or ' '}{gap}{ticks}"


def fenced(lines: list[str], most: int = 1_000) -> str:
    """A Markdown block of code."""
    text = "\n".join(line(raw)[:most] for raw in lines)
    return f"{_fence(text, 3)}text\n{text}\n{_fence(text, 3)}"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def spreadsheet(value: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    formula = isinstance(value, str) and re.match(r"\s*[-=+@]|[\t\r]", value)
    return f"'{value}" if formula and not re.fullmatch(r"[-+]?[0-9.]+", str(value)) else value


def annotation(text: object, is_property: bool = False) -> str:
    """For a GitHub Actions workflow command."""
    special = "%\r\n:," if is_property else "%\r\n"
    return "".join(f"%{ord(char):02X}" if char in special else char for char in str(text))
