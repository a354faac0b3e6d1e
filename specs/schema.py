"""JSON Schemas for editors, which see YAML with its usual types and before any `extends`."""

import json
import sys
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from studylock.specs.claims import Claims
from studylock.specs.folder import write_text
from studylock.specs.lock import Lock
from studylock.specs.protocol import Protocol

MODELS: dict[str, type[BaseModel]] = {"protocol": Protocol, "claims": Claims, "lock": Lock}


def json_schema(name: str) -> str:
    schema = MODELS[name].model_json_schema()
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
        return [_as_written(each) for each in node]
    if not isinstance(node, dict) or key == "default":
        return node
    node = {"anyOf" if k == "oneOf" else k: _as_written(v, k) for k, v in node.items()}
    if node.get("type") == "string" and "const" not in node:
        node["type"] = ["string", "number", "boolean"]  # `010` and `no` are text to us
        if "enum" in node:
            node["enum"] += [int(each) for each in node["enum"] if each.isdigit()]
    elif node.get("type") == "array" and node.get("minItems") and "prefixItems" not in node:
        if key == "columns":
            node["items"] = {"anyOf": [node["items"], {"type": "string"}]}
        else:  # one item may stand for a list of one, and `0..9` for ten labels
            return {"anyOf": [node, node["items"]]}
    return node


if __name__ == "__main__":
    for each in MODELS:
        write_text(Path(sys.argv[1], f"{each}.json"), json_schema(each))
