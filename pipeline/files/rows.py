"""A user's file as rows, with each field as a SQL expression and each error at its line."""

import dataclasses
import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from studylock.pipeline.files import LoadedColumn, Loader, Wanted, decimal, load
from studylock.pipeline.files.fields import AS_PRINTED, NUMERIC, Field, pointer
from studylock.pipeline.files.joining import load_as_one
from studylock.specs.datasets import folded, label_key, normal, whole
from studylock.specs.errors import InputError, Unaccounted, suggest
from studylock.warehouse.quoting import listed, literal

NO_NUMBER = "('na', 'n/a', '#n/a', 'null', 'none', '<na>')"
NARROW_WIDTH = 64  # columns in each narrow copy of a wide table
NamedFields = list[tuple[str, Field]]
Summary = Callable[[Field], str]
"""From a field to some aggregates of it, in SQL."""


def _by_name(fields: NamedFields) -> dict[str, list[Field]]:
    grouped: dict[str, list[Field]] = {}
    for name, field in fields:
        grouped.setdefault(normal(name), []).append(field)
    return grouped


def _has_untidy_cell(field: Field) -> str:
    plain = f"regexp_full_match({field.sql}, '[!-~]+( [!-~]+)*')"  # quicker to tell
    return f"bool_or(if({plain}, false, {field.text} IS DISTINCT FROM {field.sql}))"


def _plain_number(field: Field, exact: bool) -> str:
    """NaN for an empty cell, and NULL for one that takes more than a cast."""
    value = field.sql if exact else decimal(field.sql, field.type)
    plain = f"TRY_CAST({value if NUMERIC.fullmatch(field.type) else field.text} AS DOUBLE)"
    return f"coalesce({plain}, if({field.text} IS NULL, 'NaN'::DOUBLE, NULL))"


class Rows:
    def __init__(
        self,
        db: duckdb.DuckDBPyConnection,
        table: str,
        paths: Sequence[Path],
        wanted: Wanted = (),
        loader: Loader = load,
    ) -> None:
        self.db, self.table, self.path, self.paths = db, table, paths[0], paths
        self._loaded, self.sizes, self.missing_fields = load_as_one(
            db, table, paths, wanted, loader
        )
        self.file = f"{table}.file" if len(paths) > 1 else "0"
        self.locate, self.unusable = self._loaded.locate, self._loaded.unusable
        self.delimiter, self.is_literal = self._loaded.delimiter, self._loaded.is_literal
        self.left_out = dict(self._loaded.left_out)
        """How many rows each key of the protocol has left out."""
        self.in_files = sum(self.sizes) + sum(self.left_out.values())
        db.execute(AS_PRINTED)
        self._keys: dict[str, list[str]] = {}
        self._lookups = itertools.count()
        self.unnamed: set[str] = set()
        if self._loaded.columns is None:
            self.refuse("json_type(json) <> 'OBJECT'", "json", "expected an object, found {}")
            self.columns = self.members(Field("", f"{table}.json", "JSON"))
        else:
            self.columns = list(self._name_columns(self._loaded.columns))

        self._named = _by_name(self.columns)
        self._narrow_copies: dict[int, Rows] = {}
        self._positions = {field: index for index, (_, field) in enumerate(self.columns)}
        self._examined = cache(self._examine)
        self._summaries: dict[tuple[Summary, Field], tuple[Any, ...]] = {}
        self._numbers: dict[tuple[Field, bool], Any] = {}

    def narrowed_to(self, field: Field) -> "Rows":
        """A narrow copy that has this column, since a query costs as much as its table is wide."""
        if not (block := self._block_of(field)):
            return self
        if block.start not in self._narrow_copies:
            select = ", ".join(sql for _, sql, _ in (self._loaded.columns or [])[block])
            name, part = f"{self.table}_from_{block.start}", copy(self)
            self.db.execute(
                f"CREATE TABLE {name} AS SELECT {select} FROM {self.table} ORDER BY rowid"
            )
            part.table, self._narrow_copies[block.start] = f"{name} AS {self.table}", part
        return self._narrow_copies[block.start]

    def _block_of(self, field: Field) -> slice | None:
        """In a wide table, the columns that share this one's narrow copy."""
        if len(self.columns) <= 2 * NARROW_WIDTH or field not in self._positions:
            return None
        start = self._positions[field] // NARROW_WIDTH * NARROW_WIDTH
        return slice(start, start + NARROW_WIDTH)

    def _with_neighbours(self, field: Field) -> list[Field]:
        """In a wide table, these share a query, since planning one takes longer than running it."""
        if not (block := self._block_of(field)):
            return [field]
        return [other for _, other in self.columns[block] if other.type == field.type]

    def summary(self, field: Field, of: Summary, most: int | None = None) -> tuple[Any, ...]:
        """Aggregates over about the first `most` filled cells. Empty if no cell is filled."""
        for fields in self._with_neighbours(field), [field]:  # its first cell may follow theirs
            if (of, field) not in self._summaries:
                self._summarise(fields, of, most)
        return self._summaries.setdefault((of, field), ())

    def _summarise(self, fields: list[Field], of: Summary, most: int | None) -> None:
        examined = fields if of is _has_untidy_cell else map(self._examined, fields)
        cell = Field("", "cell", fields[0].type, all(field.is_tidy for field in examined))
        cells = f"""SELECT unnest(range({len(fields)})) AS place,
            unnest([{", ".join(field.sql for field in fields)}]) AS cell
            FROM {self.narrowed_to(fields[0]).table}"""
        first = f"WHERE {cell.text} NOTNULL LIMIT {most * len(fields)}" if most else ""
        query = f"SELECT place, {of(cell)} FROM (FROM ({cells}) {first}) GROUP BY place"
        for place, *values in self.db.execute(query).fetchall():
            self._summaries[of, fields[place]] = tuple(values)

    def _name_columns(self, columns: list[LoadedColumn]) -> Iterator[tuple[str, Field]]:
        """A column with no name goes by its number, unless another has that for its name."""
        taken = {name.strip() for name, _, _ in columns}
        for written, sql, type_ in columns:
            name = written.strip()
            if not name and (number := str(int(sql[1:]) + 1)) not in taken:
                name = number
                self.unnamed.add(name)
            yield name, Field(name, f"{self.table}.{sql}", type_)

    def all(self, select: str, rest: str = "") -> list[tuple[Any, ...]]:
        return self.db.execute(f"SELECT {select} FROM {self.table} {rest}").fetchall()

    def exists(self, condition: str) -> bool:
        return bool(self.all("1", f"WHERE {condition} LIMIT 1"))

    def count(self, condition: str = "true") -> int:
        return int(self.all("count(*)", f"WHERE {condition}")[0][0])

    def arrays(self, *expressions: str) -> Any:
        """An Arrow array for each expression, in the order of the rows."""
        query = f"SELECT {', '.join(expressions)} FROM {self.table} ORDER BY rowid"
        return self.db.sql(query).to_arrow_table().columns

    def refuse(self, condition: str, value: str, problem: str) -> None:
        """Raise at the first row that meets a condition. `problem` has {} for the value."""
        select = f"min(rowid), arg_min_null({value}, rowid), count(*)"
        [(row, shown, total)] = self.all(select, f"WHERE {condition}")
        if total:
            others = f" ({total - 1:,} more rows are like it)" if total > 1 else ""
            problem = problem.replace("{}", f"{shown!r:.80}", 1)
            raise InputError(f"{self.locate(row)}: {problem}{others}")

    def members(self, field: Field) -> NamedFields:
        if field.sql not in self._keys:
            keys = self.all(f"DISTINCT unnest(json_keys({field.json}))", "ORDER BY 1")
            self._keys[field.sql] = [key for (key,) in keys]
        return [(key, field.member(key)) for key in self._keys[field.sql]]

    def field(self, name: str, among: NamedFields | None = None) -> Field:
        """A column of that very name, or else a path into a nested one."""
        fields = self.columns if among is None else among
        named = self._named if among is None else _by_name(among)
        parts = name.split(".")
        if among is None:
            self.require_usable(name)
        for length in range(len(parts), 0, -1):
            head, rest = ".".join(parts[:length]), ".".join(parts[length:])
            matches = named.get(normal(head), [])
            if len(matches) > 1:
                problem = f"has {len(matches)} fields named {matches[0].name!r}"
                raise InputError(f"{self.path} {problem}. Rename one.")
            if matches:
                field = self._examined(matches[0])
                return self.field(rest, self._inside(field, rest)) if rest else field
        if path := self.missing_fields.get(normal(parts[0])) or self.missing_fields.get(
            normal(name)
        ):
            raise InputError(
                f"{path} has no field {name!r}, which the files read with it have. "
                "Give them all the same fields."
            )
        raise InputError(f"{self.path} has no field {name!r}; {suggest(name, dict(fields))}")

    def require_usable(self, name: str) -> None:
        for unusable, why in self.unusable.items():
            if normal(unusable) in (normal(name), normal(name.partition(".")[0])):
                raise Unaccounted(why, "a field must hold a saved value for each row")

    def _examine(self, field: Field) -> Field:
        if field.type != "VARCHAR":
            return field
        return dataclasses.replace(field, is_tidy=not any(self.summary(field, _has_untidy_cell)))

    def _inside(self, field: Field, path: str) -> NamedFields:
        """A field's members, or its list item if `path` starts with a position."""
        step, *rest = path.split(".")
        if re.fullmatch("[0-9]{1,6}|-1", step):
            item = field.last if step == "-1" else field.member(step)
            if self.exists(f"json_type({field.json}) = 'ARRAY' AND {item.sql} NOTNULL"):
                if rest:
                    self._require_in_place(field, item, rest[0])
                return [(step, item)]
        return self.members(field)

    def _require_in_place(self, items: Field, item: Field, key: str) -> None:
        """A key can move: when a model thinks before an answer, the text is in the next block."""
        holders = (
            f"[1 FOR one IN TRY_CAST({items.json} AS JSON[]) IF (one -> {pointer(key)}) NOTNULL]"
        )
        moved = f"{item.member(key).sql} IS NULL AND len({holders}) > 0"
        if first := self.all("rowid", f"WHERE {moved} ORDER BY rowid LIMIT 1"):
            raise Unaccounted(
                f"{self.locate(first[0][0])}: {item.name!r} has no {key!r}, and another item of "
                "its list has. For the last item, write -1 as the position.",
                "a position in a list must hold the same thing in every row",
            )

    def has(self, name: str) -> bool:
        try:
            return bool(self.field(name))
        except InputError:
            return False

    def required(self, name: str) -> str:
        text = self.field(name).text
        self.refuse(
            f"{text} IS NULL",
            "NULL",
            f"{name!r} is empty. Fill it in. In a log, `where` can leave the row out",
        )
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
            problem = "the unit {} is here a second time. For a copy, add `copies: left_out`. "
            problem += (
                "To keep one model's rows, use `where`, and for repetitions, `fields.run`. If it "
            )
            problem += "only counts the rows of each fold, take out `fields.unit`"
            self.refuse(f"rowid NOT IN ({firsts})", text, problem)
        return text

    def number(self, field: Field) -> str:
        if NUMERIC.fullmatch(field.type):
            return f"{decimal(field.sql, field.type)}::DOUBLE"
        text, plain = field.text, f"TRY_CAST({field.text} AS DOUBLE)"
        if not self.narrowed_to(field).exists(f"{text} NOTNULL AND {plain} IS NULL"):
            return plain
        grouped = r"[-+]?[1-9][0-9]{0,2}%s[0-9]{3}"
        if self.exists(f"contains({text}, ',')"):
            mark = r"\." if self.delimiter == ";" else ","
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
        matches = [self._named.get(normal(name), []) for name in names]
        all_text = all(len(fields) == 1 and fields[0].type == "VARCHAR" for fields in matches)
        if all_text and not self.unusable:
            cells = f"[{', '.join(fields[0].sql for fields in matches)}]"
            numbers = f"TRY_CAST({cells} AS DOUBLE[])"
            if not self.exists(f"list_count({numbers}) < list_count({cells})"):
                return numbers
        return f"[{', '.join(self.number(self.field(name)) for name in names)}]"

    def numbers(self, field: Field, exact: bool = False) -> Any:
        """As an array, with NaN for an empty cell. `exact` keeps every bit of a float32."""
        rows = self.narrowed_to(field)
        if (field, exact) not in self._numbers:
            fields = self._with_neighbours(field)
            arrays = rows._fetch(*(_plain_number(self._examined(other), exact) for other in fields))
            self._numbers.update(zip(itertools.product(fields, [exact]), arrays, strict=True))
        numbers = self._numbers.pop((field, exact))
        if np.ma.is_masked(numbers):
            [numbers] = rows._fetch(f"coalesce({rows.number(field)}, 'NaN')")
        return numbers

    def _fetch(self, *numbers: str) -> list[Any]:
        select = ", ".join(f"{sql} AS number_{index}" for index, sql in enumerate(numbers))
        query = f"SELECT {select} FROM {self.table} ORDER BY rowid"
        return list(self.db.execute(query).fetchnumpy().values())

    def label(self, name: str, codes: Mapping[str, str], text: str | None = None) -> str:
        """The frozen label that a field means, or NULL. `codes` has each value's label."""
        text = text or self.field(name).text
        known = {folded(value): label for value, label in codes.items()}
        if len(known) == 2:  # a threshold gives booleans where the truths are 0 and 1
            synonyms = {"0": "false", "false": "0", "1": "true", "true": "1"}
            known = {synonyms[value]: known[value] for value in known if value in synonyms} | known
        meanings = {}
        for (value,) in self.all(f"DISTINCT {text}", f"WHERE {text} IS NOT NULL"):
            if label := known.get(folded(value)) or known.get(whole(value)):
                meanings[value] = label
        if not meanings:
            return "NULL::TEXT"
        # A cast to an ENUM is a hashed look-up. A join would copy every other column as well.
        enum = f"{self.table}_labels_{next(self._lookups)}"
        self.db.execute(f"CREATE TYPE {enum} AS ENUM (SELECT unnest(?))", [list(meanings)])
        labels = ", ".join(map(literal, meanings.values()))
        return f"[{labels}][enum_code(TRY_CAST({text} AS {enum}))::BIGINT + 1]"

    def truth(self, name: str, codes: Mapping[str, str]) -> str:
        text, label = self.required(name), self.label(name, codes)
        if unknown := self.all(text, f"WHERE {label} IS NULL ORDER BY rowid LIMIT 1"):
            [(value,)] = unknown
            hint = suggest(value, codes)
            if value.isdigit() and "0" not in codes:
                hint += ". If it is a position in `labels`, add `indexed: truth`"
            self.refuse(f"{label} IS NULL", text, f"unknown true label {{}}; {hint}")
        return label

    def values(self, text: str) -> list[str]:
        """The distinct values of an expression, with "" for an empty cell."""
        return [value for (value,) in self.all(f"DISTINCT coalesce({text}, '')", "ORDER BY 1")]

    def among(self, where: Mapping[str, list[str]]) -> str:
        """SQL for the rows that have these values. Each value must be some row's."""
        tests = []
        for name, values in where.items():
            text, wanted = self.field(name).text, {label_key(value): value for value in values}
            cells = self.values(text)
            matching = [cell for cell in cells if label_key(cell) in wanted]
            present = set(map(label_key, matching))
            for key, value in wanted.items():
                if key not in present:
                    raise Unaccounted(
                        f"{self.path} has no row with {name} = {value}; {suggest(value, cells)}",
                        "each value that picks rows, as under `where`, must be some row's",
                    )
            tests.append(f"coalesce({text}, '') IN {listed(matching)}")
        return "(" + " AND ".join(tests or ["true"]) + ")"

    def leave_out(self, condition: str, key: str) -> None:
        """The only way to drop rows. They are counted under `key`, the protocol's reason."""
        if dropped := self._delete(condition):
            self.left_out[key] = self.left_out.get(key, 0) + dropped

    def _delete(self, condition: str) -> int:
        self._positions = {}  # no more narrow copies: their rows or rowids would differ
        self._summaries, self._numbers = {}, {}
        [(deleted,)] = self.db.execute(f"DELETE FROM {self.table} WHERE {condition}").fetchall()
        return int(deleted)

    def beside(self, query: str) -> str:
        """A query's `value` for each `row`, which is a rowid, as SQL that a field could have."""
        side = f"{self.table}_beside_{next(self._lookups)}"
        self.db.execute(f"CREATE TABLE {side} AS {query}")
        return f"(SELECT value FROM {side} WHERE {side}.row = {self.table}.rowid)"

    def gather(self, keys: str, item: str, numbers: list[str], alike: list[str]) -> None:
        """Rows with the same `keys` become one, where each of `numbers` maps an item to its own."""
        text, firsts = self.required(item), f"SELECT min(rowid) FROM {self.table} GROUP BY {keys}"
        if self.all("1", f"GROUP BY {keys}, {text} HAVING count(*) > 1 LIMIT 1"):
            problem = f"the {item} {{}} is here a second time for its unit"
            self.refuse(f"rowid NOT IN ({firsts}, {text})", text, problem)
        for name in alike:
            value = f"coalesce({self.field(name).text}, '')"
            problem = f"{name!r} is {{}}, and another value in an earlier row of this unit"
            self.refuse(f"rowid IN ({firsts}, {value} EXCEPT {firsts})", value, problem)
        for name in numbers:
            field = self.field(name)
            number = self.number(field)
            problem = f"{name!r} should be a finite number, found {{}}"
            self.refuse(f"NOT coalesce(isfinite({number}), false)", field.text, problem)
            mapping = self.beside(
                f"SELECT min(rowid) AS row, to_json(map(list({text}), list({number}))) AS value "
                f"FROM {self.table} GROUP BY {keys}"
            )
            self._named[normal(name)] = [Field(name, mapping, "JSON")]
        self.in_files -= self._delete(f"rowid NOT IN ({firsts})")

    def keep(self, where: Mapping[str, list[str]], key: str) -> None:
        if not where:
            return
        self.leave_out(f"NOT {self.among(where)}", key)
        if not self.count():
            tests = (f"{name} = {' or '.join(values)}" for name, values in where.items())
            raise InputError(
                f"{self.path} has no row with {' and '.join(tests)}. Fix the values under `where`."
            )
