"""Writes schemas/, for editors, which see YAML with its usual types and before any `extends`."""

import json
import sys
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, create_model

from studylock.specs.base import PLUG_IN, Name, Spec

# Reading the keys' docstrings would slow every command, so only this script does, as they load.
Spec.model_config["use_attribute_docstrings"] = True

from studylock.specs.claims import Claims
from studylock.specs.folder import write_text
from studylock.specs.lock import Lock
from studylock.specs.protocol import Protocol
from studylock.specs.registry import Group, built_in, lookup

MODELS: dict[str, type[BaseModel]] = {"protocol": Protocol, "claims": Claims, "lock": Lock}


def _protocol_with_kinds() -> type[BaseModel]:
    """A protocol finds its kinds as it is read. A schema must list them."""

    def named(group: Group, name: str) -> Any:
        spec = lookup(group, name)
        kind: Any = Annotated[str, Field(pattern=r"\.")] if name == PLUG_IN else Literal[name]
        default = spec.model_fields["kind"].default
        return create_model(
            spec.__name__, __base__=spec, __doc__=spec.__doc__, kind=(kind, default)
        )

    def section(group: Group) -> Any:
        union = reduce(or_, (named(group, name) for name in built_in(group)))
        return dict[Name, union], Field(min_length=1)  # type: ignore[valid-type]

    sections = {"datasets": section("dataset_kinds"), "models": section("model_kinds")}
    return create_model("Protocol", __base__=Protocol, **sections)


def json_schema(name: str) -> str:
    schema = (_protocol_with_kinds() if name == "protocol" else MODELS[name]).model_json_schema()
    if name != "lock":
        schema = _as_written(schema)
    if name == "protocol":  # a file that extends another holds only a patch
        whole = {key: schema.pop(key) for key in ("properties", "required", "additionalProperties")}
        names = {"enum": list(whole["properties"])}
        schema |= {"propertyNames": names, "if": {"required": ["extends"]}, "else": whole}
    draft = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(draft | schema, indent=1, ensure_ascii=False) + "\n"


def _as_written(node: Any, key: str = "") -> Any:
    if isinstance(node, list):
        return [_as_written(item) for item in node]
    if not isinstance(node, dict) or key == "default":
        return node
    node = {"anyOf" if name == "oneOf" else name: _as_written(node[name], name) for name in node}
    if node.get("type") == "string" and "const" not in node:
        node["type"] = ["string", "number", "boolean"]  # `010` and `no` are text to us
        if "enum" in node:
            node["enum"] += [int(value) for value in node["enum"] if value.isdigit()]
    elif node.get("type") == "array" and node.get("minItems") and "prefixItems" not in node:
        if key == "columns":
            node["items"] = {"anyOf": [node["items"], {"type": "string"}]}
        else:  # one item may stand for a list of one, and `0..9` for ten labels
            return {"anyOf": [node, node["items"]]}
    return node


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent / "schemas"
    for kind in MODELS:
        write_text(folder / f"{kind}.json", json_schema(kind))
