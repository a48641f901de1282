"""A verdict's JSON schema, in the subset that providers enforce."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]


@lru_cache(maxsize=256)
def schema_of(form: type[BaseModel]) -> Schema:
    """Every property is required and no other is allowed, as strict modes demand."""
    schema = without(form.model_json_schema(), {"title", "default", "minLength", "maxLength"})
    schema.pop("description", None)  # the docstring, which is the prompt
    return _rewrite(schema, _closed)


def without(schema: Schema, keywords: set[str]) -> Schema:
    return _rewrite(schema, lambda node: {key: value for key, value in node.items() if key not in keywords})


def _closed(node: Schema) -> Schema:
    if "properties" not in node:
        return node
    return {**node, "required": list(node["properties"]), "additionalProperties": False}


def _rewrite(schema: Any, change: Callable[[Schema], Schema]) -> Any:
    """Apply `change` to each schema within. A property that is named like a keyword is left alone."""
    if isinstance(schema, list):
        return [_rewrite(member, change) for member in schema]
    if not isinstance(schema, dict):
        return schema
    node = dict(change(schema))
    for key in node.keys() & {"properties", "$defs"}:
        node[key] = {name: _rewrite(member, change) for name, member in node[key].items()}
    for key in node.keys() & {"items", "prefixItems", "anyOf", "oneOf", "allOf", "additionalProperties"}:
        node[key] = _rewrite(node[key], change)
    return node
