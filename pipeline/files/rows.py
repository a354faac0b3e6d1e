"""A user's file as rows, with each field as a SQL expression and each error at its line."""

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import duckdb

from studylock.pipeline.files import Loader, Wanted, decimal, load
from studylock.pipeline.files.fields import AS_PRINTED, NUMERIC, Field, pointer
from studylock.pipeline.files.joining import load_as_one
from studylock.specs.datasets import folded, label_key, normal, whole
from studylock.specs.errors import InputError, Unaccounted, suggest
from studylock.warehouse.quoting import listed, literal

NO_NUMBER = "('na', 'n/a', '#n/a', 'null', 'none', '<na>')"
PART = 64  # columns


def _by_name(fields: list[tuple[str, Field]]) -> dict[str, list[Field]]:
    found: dict[str, list[Field]] = {}
    for name, field in fields:
        found.setdefault(normal(name), []).append(field)
    return found


class Rows:
    def __init__(
        self,
        db: duckdb.DuckDBPyConnection,
        table: str,
        paths: Sequence[Path],
        wanted: Wanted = (),
        loader: Loader = load,
    ) -> None:
        self.db, self.table, self.path = db, table, paths[0]
        joined = load_as_one(db, table, paths, wanted, loader)
        self._loaded, self.sizes, self.file, self.lacking = joined
        self.locate, self.unusable = self._loaded.locate, self._loaded.unusable
        self.left_out = dict(self._loaded.left_out)
        """How many rows each key of the protocol has left out."""
        self.in_files = sum(self.sizes) + sum(self.left_out.values())
        db.execute(AS_PRINTED)
        self._keys: dict[str, list[str]] = {}
        self._lookups = count()
        self.unnamed: set[str] = set()
        if self._loaded.columns is None:
            self.refuse("json_type(json) <> 'OBJECT'", "json", "expected an object, found {}")
            self.columns = self.members(Field("", f"{table}.json", "JSON"))
        else:
            self.columns = [
                (name, Field(name, f"{table}.{sql}", type_))
                for (_, sql, type_), name in zip(self._loaded.columns, self._names(), strict=True)
            ]

        self._named = _by_name(self.columns)
        self._parts: dict[int, Rows] = {}
        self._places = {field: at for at, (_, field) in enumerate(self.columns)}
        self._examined = cache(self._examine)

    def around(self, field: Field) -> "Rows":
        """For queries about one column, which would each cost as much as the whole width."""
        columns = self._loaded.columns or []
        if len(columns) <= 2 * PART or field not in self._places:
            return self
        start = self._places[field] // PART * PART
        if start not in self._parts:
            own = ", ".join(sql for _, sql, _ in columns[start : start + PART])
            name, part = f"{self.table}_from_{start}", copy(self)
            self.db.execute(f"CREATE TABLE {name} AS SELECT {own} FROM {self.table} ORDER BY rowid")
            part.table, self._parts[start] = f"{name} AS {self.table}", part
        return self._parts[start]

    def _names(self) -> Iterator[str]:
        """A column with no name goes by its number, unless another has that for its name."""
        columns = self._loaded.columns or []
        named = {name.strip() for name, _, _ in columns}
        numbers = [str(int(sql[1:]) + 1) if sql[1:].isdigit() else "" for _, sql, _ in columns]
        self.unnamed = {
            n for n, c in zip(numbers, columns, strict=True) if not c[0].strip()
        } - named
        for (name, _, _), number in zip(columns, numbers, strict=True):
            yield name.strip() or number * (number in self.unnamed)

    @property
    def is_delimited(self) -> bool:
        return self._loaded.delimiter is not None

    def all(self, select: str, rest: str = "") -> list[tuple[Any, ...]]:
        return self.db.execute(f"SELECT {select} FROM {self.table} {rest}").fetchall()

    def refuse(self, condition: str, value: str, problem: str) -> None:
        """Raise at the first row that meets a condition. `problem` has {} for the value."""
        found = self.all(
            f"min(rowid), arg_min_null({value}, rowid), count(*)", f"WHERE {condition}"
        )
        [(row, shown, total)] = found
        if total:
            others = f" ({total - 1:,} more rows are like it)" if total > 1 else ""
            problem = problem.replace("{}", f"{shown!r:.80}", 1)
            raise InputError(f"{self._loaded.locate(row)}: {problem}{others}")

    def members(self, field: Field) -> list[tuple[str, Field]]:
        if field.sql not in self._keys:
            keys = self.all(f"DISTINCT unnest(json_keys({field.json}))", "ORDER BY 1")
            self._keys[field.sql] = [key for (key,) in keys]
        return [(key, field.member(key)) for key in self._keys[field.sql]]

    def field(self, name: str, among: list[tuple[str, Field]] | None = None) -> Field:
        """A column of that very name, or else a path into a nested one."""
        fields = self.columns if among is None else among
        named = self._named if among is None else _by_name(among)
        parts = name.split(".")
        if among is None:
            self.require_usable(name)
        for length in range(len(parts), 0, -1):
            head, rest = ".".join(parts[:length]), ".".join(parts[length:])
            found = named.get(normal(head), [])
            if len(found) > 1:
                raise InputError(f"{self.path} has {len(found)} fields named {found[0].name!r}.")
            if found:
                field = self._examined(found[0])
                return self.field(rest, self._inside(field, rest)) if rest else field
        if path := self.lacking.get(normal(parts[0])) or self.lacking.get(normal(name)):
            raise InputError(f"{path} has no field {name!r}, which the files read with it have.")
        raise InputError(f"{self.path} has no field {name!r}; {suggest(name, dict(fields))}")

    def require_usable(self, name: str) -> None:
        for unusable, why in self.unusable.items():
            if normal(unusable) in (normal(name), normal(name.partition(".")[0])):
                raise Unaccounted(why, "a field must hold a saved value for each row")

    def _examine(self, field: Field) -> Field:
        if field.type != "VARCHAR":
            return field
        plain = f"regexp_full_match({field.sql}, '[!-~]+( [!-~]+)*')"  # quicker to tell
        untidy = f"WHERE NOT {plain} AND {field.text} IS DISTINCT FROM {field.sql} LIMIT 1"
        return dataclasses.replace(field, is_tidy=not self.around(field).all("1", untidy))

    def _inside(self, field: Field, path: str) -> list[tuple[str, Field]]:
        """Its members, or the item of a list at the position that a path starts with."""
        step = path.partition(".")[0]
        if re.fullmatch("[0-9]{1,6}|-1", step):
            item = field.last if step == "-1" else field.member(step)
            is_list = f"json_type({field.json}) = 'ARRAY'"
            if self.all("1", f"WHERE {is_list} AND {item.sql} NOTNULL LIMIT 1"):
                if key := path.split(".")[1:2]:
                    self._require_in_place(field, item, key[0])
                return [(step, item)]
        return self.members(field)

    def _require_in_place(self, items: Field, item: Field, key: str) -> None:
        """As when a model thinks before some answers, so that their text is in the next block."""
        elsewhere = (
            f"[1 FOR one IN TRY_CAST({items.json} AS JSON[]) IF (one -> {pointer(key)}) NOTNULL]"
        )
        moved = (
            f"WHERE {item.member(key).sql} IS NULL AND len({elsewhere}) > 0 ORDER BY rowid LIMIT 1"
        )
        for (row,) in self.all("rowid", moved):
            raise Unaccounted(
                f"{self.locate(row)}: {item.name!r} has no {key!r}, and another item of its list "
                "has. For the last item, write -1 as the position.",
                "a position in a list must hold the same thing in every row",
            )

    def has(self, name: str) -> bool:
        try:
            return bool(self.field(name))
        except InputError:
            return False

    def required(self, name: str) -> str:
        text = self.field(name).text
        self.refuse(f"{text} IS NULL", "NULL", f"{name!r} is empty")
        return text

    def subject(self, name: str) -> str:
        """Two spellings of one subject would put it on both sides of a fold."""
        text = self.required(name)
        spellings = f"(SELECT DISTINCT {text} AS id FROM {self.table})"
        twice = f"SELECT max(id) FROM {spellings} GROUP BY lower(id) HAVING count(*) > 1"
        problem = "the subject {} is also here in another letter case. Spell it one way"
        self.refuse(f"{text} IN ({twice})", text, problem)
        return text

    def unique(self, name: str, within: str = "NULL::TEXT") -> str:
        text = self.required(name)
        if self.all("1", f"GROUP BY {text}, {within} HAVING count(*) > 1 LIMIT 1"):
            firsts = f"SELECT min(rowid) FROM {self.table} GROUP BY {text}, {within}"
            problem = "the unit {} is here a second time. Delete the row if it is a copy. To keep "
            problem += "one model's rows, use `where`, and for repetitions, `fields.run`. If it "
            problem += "only counts the rows of each fold, take out `fields.unit`"
            self.refuse(f"rowid NOT IN ({firsts})", text, problem)
        return text

    def number(self, field: Field) -> str:
        if NUMERIC.fullmatch(field.type):
            return f"{decimal(field.sql, field.type)}::DOUBLE"
        text, plain = field.text, f"TRY_CAST({field.text} AS DOUBLE)"
        if not self.around(field).all("1", f"WHERE {text} NOTNULL AND {plain} IS NULL LIMIT 1"):
            return plain
        grouped = r"[-+]?[1-9][0-9]{0,2}%s[0-9]{3}"
        commas = self.all("1", f"WHERE contains({text}, ',') LIMIT 1")
        if commas:
            mark = r"\." if self._loaded.delimiter == ";" else ","
            problem = f"{field.name!r} is {{}}: a decimal mark, or thousands? Write it plainly"
            self.refuse(f"regexp_full_match({text}, '{grouped % mark}')", text, problem)
        # Shifting the exponent gives the very double that the decimal fraction would.
        spelt = f"replace(replace({field.bare}, ',', '.'), '−', '-')"
        spelt = f"regexp_replace({spelt}, '[\\s\u00a0]*%$', 'e-2')"
        value = f"TRY_CAST({spelt} AS DOUBLE)"
        problem = f"{field.name!r} should be a number, found {{}}"
        self.refuse(f"{value} IS NULL AND lower({text}) NOT IN {NO_NUMBER}", text, problem)
        return value

    def vector(self, names: list[str]) -> str:
        """A list of these fields' numbers. There may be thousands, so all are tried at once."""
        found = [self._named.get(normal(name), []) for name in names]
        if all(len(own) == 1 and own[0].type == "VARCHAR" for own in found) and not self.unusable:
            cells = f"[{', '.join(own[0].sql for own in found)}]"
            numbers = f"TRY_CAST({cells} AS DOUBLE[])"
            if not self.all("1", f"WHERE list_count({numbers}) < list_count({cells}) LIMIT 1"):
                return numbers
        return f"[{', '.join(self.number(self.field(name)) for name in names)}]"

    def numbers(self, field: Field, exact: bool = False) -> Any:
        """As an array, with NaN for an empty cell. `exact` keeps every bit of a float32."""
        rows, text = self.around(field), field.text
        value = field.sql if exact else decimal(field.sql, field.type)
        plain = f"TRY_CAST({value if NUMERIC.fullmatch(field.type) else text} AS DOUBLE)"
        query = f"SELECT {plain}, {text} NOTNULL FROM {rows.table} ORDER BY rowid"
        values, filled = self.db.sql(query).to_arrow_table().columns
        if len(values) - values.null_count < filled.to_numpy().sum():
            query = f"SELECT {rows.number(field)} FROM {rows.table} ORDER BY rowid"
            values = self.db.sql(query).to_arrow_table()[0]
        return values.to_numpy()

    def label(self, name: str, codes: Mapping[str, str], text: str | None = None) -> str:
        """The frozen label that a field means, or NULL. `codes` has each value's label."""
        text = text or self.field(name).text
        known = {folded(value): label for value, label in codes.items()}
        if len(known) == 2:  # a threshold gives booleans where the truths are 0 and 1
            for pair in ({"0", "false"}, {"1", "true"}):
                known = {a: known[b] for a in pair for b in pair if b in known} | known
        meanings = {}
        for (value,) in self.all(f"DISTINCT {text}", f"WHERE {text} IS NOT NULL"):
            label = known.get(folded(value)) or known.get(whole(value))
            if label:
                meanings[value] = label
        if not meanings:
            return "NULL::TEXT"
        # A cast to an ENUM is a hashed look-up. A join would copy every other column as well.
        written = f"{self.table}_labels_{next(self._lookups)}"
        self.db.execute(f"CREATE TYPE {written} AS ENUM (SELECT unnest(?))", [list(meanings)])
        meant = ", ".join(map(literal, meanings.values()))
        return f"[{meant}][enum_code(TRY_CAST({text} AS {written}))::BIGINT + 1]"

    def truth(self, name: str, codes: Mapping[str, str]) -> str:
        text, label = self.required(name), self.label(name, codes)
        for (value,) in self.all(text, f"WHERE {label} IS NULL ORDER BY rowid LIMIT 1"):
            hint = suggest(value, codes)
            if value.isdigit() and "0" not in codes:
                hint += ". If it is a position in `labels`, add `indexed: truth`"
            self.refuse(f"{label} IS NULL", text, f"unknown true label {{}}; {hint}")
        return label

    def values(self, text: str) -> list[str]:
        """Each distinct one, with empty text for an empty cell."""
        return [value for (value,) in self.all(f"DISTINCT coalesce({text}, '')", "ORDER BY 1")]

    def among(self, where: Mapping[str, list[str]]) -> str:
        """SQL for the rows that have these values. Each value must be some row's."""
        tests = []
        for name, values in where.items():
            text, wanted = self.field(name).text, {label_key(value): value for value in values}
            cells = self.values(text)
            matching = [cell for cell in cells if label_key(cell) in wanted]
            found = set(map(label_key, matching))
            for key, value in wanted.items():
                if key not in found:
                    raise Unaccounted(
                        f"{self.path} has no row with {name} = {value}; {suggest(value, cells)}",
                        "each value that picks rows, as under `where`, must be some row's",
                    )
            tests.append(f"coalesce({text}, '') IN {listed(matching)}")
        return "(" + " AND ".join(tests or ["true"]) + ")"

    def keep(self, where: Mapping[str, list[str]], key: str) -> None:
        """The only way in which rows leave. `key` is the protocol's reason for it."""
        if not where:
            return
        self._places = {}  # a part would keep the rows, or number them anew
        dropping = f"DELETE FROM {self.table} WHERE NOT {self.among(where)}"
        [(dropped,)] = self.db.execute(dropping).fetchall()
        if dropped:
            self.left_out[key] = self.left_out.get(key, 0) + dropped
        if not self.all("count(*)")[0][0]:
            wanted = " and ".join(f"{name} = {' or '.join(each)}" for name, each in where.items())
            raise InputError(f"{self.path} has no row with {wanted}.")
