"""Users' text in SQL, where a bound parameter will not do."""

from collections.abc import Iterable


def literal(text: str) -> str:
    parts = ["'" + part.replace("'", "''") + "'" for part in text.split("\0")]
    return parts[0] if len(parts) == 1 else "(" + " || chr(0) || ".join(parts) + ")"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""').replace("\0", "") + '"'


def matching(**columns: str | None) -> str:
    return " AND ".join(
        f"{name} IS NULL" if value is None else f"{name} = {literal(value)}"
        for name, value in columns.items()
    )


def rows_of(condition: tuple[str, str, str], table: str = "decisions") -> str:
    """One condition's rows of an evidence table, for a FROM clause."""
    keys = dict(zip(("dataset", "model", "representation"), condition, strict=True))
    return f"(FROM evidence.{table} WHERE {matching(**keys)})"


def listed(texts: Iterable[object]) -> str:
    """A list in parentheses, to follow IN."""
    return f"({', '.join(literal(str(text)) for text in texts)})"
