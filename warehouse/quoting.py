"""Users' text in SQL, where a bound parameter will not do."""


def literal(text: str) -> str:
    parts = ["'" + part.replace("'", "''") + "'" for part in text.split("\0")]
    return parts[0] if len(parts) == 1 else "(" + " || chr(0) || ".join(parts) + ")"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""').replace("\0", "") + '"'


def matching(**columns: str) -> str:
    return " AND ".join(f"{name} = {literal(value)}" for name, value in columns.items())
