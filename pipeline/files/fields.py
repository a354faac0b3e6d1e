"""One column of a user's file, or one member of a nested one, as SQL."""

import dataclasses
import re

from studylock.pipeline.files import decimal
from studylock.specs.datasets import WRAPPED
from studylock.warehouse.quoting import literal

# [0.9 0.1], tensor([0.9, 0.1], device='cpu'), c(0.9, 0.1), or {'a': np.float32(0.9), 'b': 0.1}.
AS_PRINTED = r"""
    CREATE OR REPLACE MACRO unwrapped(text) AS
        regexp_replace(text,
            '(?:np|numpy)\.\w+\(([^()]*)\)|tensor\(([^()\[,]*)[^()\[]*\)', '\1\2', 'g');
    CREATE OR REPLACE MACRO printed_items(text) AS
        regexp_extract(text, '^(?:[\w.]+\()?\[+ ?(ITEMS)\]+(?:(?:,[^\[\]]*)?\))?$', 1)
        || regexp_extract(text, '^c?\((ITEMS)\)$', 1);
    CREATE OR REPLACE MACRO as_printed(text) AS CASE
        WHEN starts_with(text, '{') THEN TRY_CAST(replace(unwrapped(text), chr(39), '"') AS JSON)
        WHEN regexp_matches(text, '^[\w.]*[\[(]') THEN to_json(TRY_CAST(string_split_regex(
            nullif(trim(printed_items(regexp_replace(unwrapped(text), '\s+', ' ', 'g')), ' ,'), ''),
            '[ ,]+') AS DOUBLE[]))
    END""".replace("ITEMS", "[-+0-9.eEnaifNA]+[ ,]+[-+0-9.eEnaifNA][-+0-9.eEnaifNA ,]*")
NUMERIC = re.compile(r"DOUBLE|FLOAT|DECIMAL.*\)|U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?")


@dataclasses.dataclass(frozen=True)
class Field:
    name: str
    sql: str
    type: str
    is_tidy: bool = dataclasses.field(default=False, compare=False)
    """No cell needs trimming or normalising, so `text` can skip that work."""

    @property
    def json(self) -> str:
        """A cell of a CSV file may hold JSON text, or what Python or R prints for the same."""
        if self.type == "VARCHAR":
            return f"coalesce(TRY_CAST({self.text} AS JSON), as_printed({self.text}))"
        return self.sql if self.type == "JSON" else f"to_json({decimal(self.sql, self.type)})"

    @property
    def text(self) -> str:
        value = f"({self.sql} ->> '$')" if self.type == "JSON" else f"{self.sql}::VARCHAR"
        if self.is_tidy or NUMERIC.fullmatch(self.type):
            return value
        value = f"replace(nfc_normalize({value}), '\r\n', '\n')"
        return f"nullif(trim(replace({value}, '\u00a0', ' '), ' \t\r\n'), '')"

    @property
    def bare(self) -> str:
        """The text, with 1 for tensor(1)."""
        return f"regexp_replace({self.text}, {literal(WRAPPED)}, '\\1')"

    def member(self, key: str) -> "Field":
        return Field(f"{self.name}.{key}".lstrip("."), f"({self.json} -> {pointer(key)})", "JSON")

    @property
    def last(self) -> "Field":
        return Field(f"{self.name}.-1", f"({self.json} -> '$[#-1]')", "JSON")


def pointer(key: str) -> str:
    return literal("/" + key.replace("~", "~0").replace("/", "~1"))
