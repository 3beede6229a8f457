"""Columns whose type differs from file to file."""

from __future__ import annotations

from typing import Any

from ..._base.errors import require
from .numbers import plain_cells

NUMBERS, TEXT = "numbers", "text"


def _plain_type(stored: Any) -> Any:
    return plain_cells(require("pyarrow", "cli").nulls(0, stored)).type


def kind_of(stored: Any) -> str:
    """What a message calls the values of an Arrow type. Those of one kind can be compared."""
    types, plain = require("pyarrow", "cli").types, _plain_type(stored)
    if types.is_integer(plain) or types.is_floating(plain) or types.is_decimal(plain):
        return NUMBERS
    if types.is_timestamp(plain):
        return "timestamps with a time zone" if plain.tz else "timestamps"
    return TEXT if types.is_string(plain) else f"values of the type {plain}"


def common_type(first: Any, second: Any) -> Any:
    """A type that holds the values of both, or None. Beside text, as in a CSV file, values become text."""
    arrow = require("pyarrow", "cli")
    if first == second or arrow.types.is_null(second):
        return first
    plain = [_plain_type(first), _plain_type(second)]
    try:
        schemas = [arrow.schema({"": each}) for each in plain]
        return arrow.unify_schemas(schemas, promote_options="permissive").types[0]
    except arrow.ArrowException:
        can_be_text = arrow.string() in plain and not any(map(arrow.types.is_nested, plain))
        return arrow.string() if can_be_text else None
