"""The base of every spec model, shared field types, and errors that name file and line."""

import json
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails

from studylock.specs.document import Document, Plain
from studylock.specs.errors import InputError, suggest
from studylock.specs.registry import Group, built_in, lookup, registered
from studylock.specs.tasks import bare, metric_spellings, task_named

FORMAT = 1
PLUG_IN = "a.plugin"
NO_KIND = "expected a mapping with the key 'kind'"
Names = Mapping[str, Collection[str]]


@dataclass(frozen=True)
class _UnknownKey:
    valid: Collection[str]


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _mark_unknown_keys(cls, data: Any) -> Any:
        """pydantic's error for a stray key holds only its value, so that carries the valid keys."""
        if not isinstance(data, dict):
            return data
        valid = cls.model_fields
        return {key: value if key in valid else _UnknownKey(valid) for key, value in data.items()}

    def resolved(self, *without: str) -> dict[str, Any]:
        """Canonical content. A key that defaults to None can be added without moving a hash."""
        return self.model_dump(mode="json", exclude_none=True, exclude=set(without))


S = TypeVar("S", bound=BaseModel)


def validate(model: type[S], document: Document, names: Names | None = None) -> S:
    """The model, or one error that lists every problem. `names` holds what may be referred to."""
    check_format(document.data.get("format"), document.path)
    problems = list(document.problems)
    try:
        spec = model.model_validate(document.data, context=names)
    except ValidationError as error:
        for details in error.errors():
            key = document.known(details["loc"])
            where = ".".join(map(str, key))
            problems.append((document.places[key], f"{where}: {_message(details)}".lstrip(": ")))
    if problems:
        problems.sort(key=lambda problem: (problem[0].path, problem[0].line))
        raise InputError("\n".join(dict.fromkeys(f"{place}: {text}" for place, text in problems)))
    return spec


def check_format(stated: object, path: object, latest: int = FORMAT) -> None:
    if re.fullmatch(r"[0-9]{1,9}", str(stated)) and int(str(stated)) > latest:
        raise InputError(
            f"{path} is in format {stated}, and this studylock reads format {latest}. "
            "Upgrade studylock."
        )


def _message(error: ErrorDetails) -> str:
    found, context = error["input"], error.get("ctx", {})
    match error["type"]:
        case "extra_forbidden" if isinstance(found, _UnknownKey):
            return f"unknown key; {suggest(str(error['loc'][-1]), found.valid)}"
        case "missing":
            return f"the key {error['loc'][-1]!r} is required"
        case "literal_error" | "union_tag_invalid":
            given = str(context.get("tag", found))
            valid = re.findall(r"'([^'.]+)'", context.get("expected") or context["expected_tags"])
            return f"{given!r} is not valid here; {suggest(given, valid)}"
        case "union_tag_not_found" | "model_attributes_type":
            return NO_KIND
        case "value_error":
            return str(context["error"])
        case "tuple_type":
            return (
                f"expected a pair such as [a, b], found {found!r:.60}. A list of them is [[a, b]]"
            )
        case "model_type" | "dict_type":
            return f"expected a mapping of keys to values, found {found!r:.60}"
    return f"{error['msg'].replace('Input should be', 'expected')}, found {found!r:.60}"


def of_kind(group: Group, default: str | None = None) -> BeforeValidator:
    """Reads a mapping as the class that is registered under its `kind`."""

    def read(value: Any, info: ValidationInfo) -> Any:
        name = value.get("kind", default) if isinstance(value, dict) else None
        if name is None:
            raise ValueError(NO_KIND)
        name = str(name)
        if name not in built_in(group) and name not in registered(group):
            if "." not in name:
                raise ValueError(f"{name!r} is not valid here; {suggest(name, registered(group))}")
            name = PLUG_IN  # a function, which an audit can do without
        return lookup(group, name).model_validate(value, context=info.context)

    return BeforeValidator(read)


def refers_to(noun: str) -> AfterValidator:
    def check(name: str, info: ValidationInfo) -> str:
        valid = (info.context or {}).get(noun)
        if valid is not None and name not in valid:
            hint = _metric_hint(name, valid) if noun.endswith("metric") else suggest(name, valid)
            raise ValueError(f"unknown {noun} {name!r}; {hint}")
        return name

    return AfterValidator(check)


def _metric_hint(name: str, valid: Collection[str]) -> str:
    for task in built_in("tasks"):
        meant, _ = metric_spellings(task_named(task).metrics).get(bare(name), (None, False))
        if meant and meant in valid:
            return suggest(meant, valid)
    for task in built_in("tasks"):
        if name in task_named(task).metrics:
            return f"it is for a dataset with `task: {task}`"
    if name in registered("metrics"):
        return f"it is for a dataset with `task: {lookup('metrics', name).task}`"
    if "." in name and not any("." in known for known in valid):
        return "a name with a dot is a plug-in's, so install the package that offers it"
    return suggest(name, valid)


def algorithm(latest: int) -> Any:
    """Raise `latest` when a change to the code would change the rows that a kind records."""
    about = "The version of this kind's code. A frozen study keeps the one that it froze."
    return Field(default=latest, ge=1, le=latest, description=about)


def _name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}", text):
        raise ValueError(f"{text!r} is not a name: use up to 100 letters, digits, _ . or -")
    return text


def _distinct(items: list[str]) -> list[str]:
    if repeated := [item for item, count in Counter(items).items() if count > 1]:
        raise ValueError(f"{repeated[0]!r} is listed twice")
    return items


def _rising(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] >= ends[1]:
        raise ValueError("expected the lowest value, and then the highest")
    return ends


def _typed(value: Any) -> Any:
    """Give unquoted scalars their JSON types, for fields that have no type of their own."""
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    if not isinstance(value, Plain):
        return value
    if value.lower() in ("true", "false") or re.fullmatch(r"-?(0|[1-9][0-9]{0,17})", value):
        return json.loads(value.lower())
    if re.fullmatch(r"-?([0-9]*\.[0-9]+|[0-9]+\.|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?", value):
        return float(value)
    return str(value)


def expand_range(value: Any) -> Any:
    if isinstance(value, str) and (ends := re.fullmatch(r"([0-9]{1,6})\.\.([0-9]{1,6})", value)):
        return [str(number) for number in range(int(ends[1]), int(ends[2]) + 1)]
    return value


def _with_ranges(value: Any) -> Any:
    if not isinstance(value, str | list):
        return value
    items = map(expand_range, [value] if isinstance(value, str) else value)
    return [id_ for item in items for id_ in (item if isinstance(item, list) else [item])]


T = TypeVar("T")
Ranged = BeforeValidator(expand_range)
"""`0..4` stands for a list of those numbers."""
Distinct = AfterValidator(_distinct)
Rising = AfterValidator(_rising)
OneOrMany = Annotated[
    list[T],
    Field(min_length=1),
    Distinct,
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]
Ids = Annotated[OneOrMany[Annotated[str, Field(min_length=1)]], BeforeValidator(_with_ranges)]
Format = Annotated[int, Field(ge=1, le=FORMAT)]
Name = Annotated[str, AfterValidator(_name)]
Text = Annotated[str, Field(min_length=1)]
Share = Annotated[float, Field(ge=0, le=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Options = Annotated[dict[str, JsonValue], BeforeValidator(_typed)]
DatasetName = Annotated[str, refers_to("dataset")]
ModelName = Annotated[str, refers_to("model")]
MetricName = Annotated[str, refers_to("metric")]
