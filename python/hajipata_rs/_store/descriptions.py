"""Descriptions as JSON, keeping the types of labels and settings.

A value that JSON lacks, such as an array or infinity, becomes an object whose key starts with `$`.
"""

from __future__ import annotations

import json
import re
from typing import Any

import numpy as np

from .. import _core
from .._base.arguments import Array, is_mapping


def _encode_array(array: Array) -> dict[str, Any]:
    values = array.astype(np.int64) if array.dtype.kind in "mM" else array
    dtype = "T" if array.dtype.kind == "T" else array.dtype.str
    return {"$array": _encode(values.tolist()), "dtype": dtype}


def _encode(value: Any) -> Any:
    if value is None or type(value) in (bool, int, str):
        return value
    if isinstance(value, float):
        return float(value) if np.isfinite(value) else {"$float": str(float(value))}
    if isinstance(value, bytes):
        return {"$bytes": value.hex()}
    if isinstance(value, np.datetime64 | np.timedelta64 | np.ndarray):
        return _encode_array(np.asarray(value))
    if isinstance(value, np.generic):
        return _encode(float(value) if isinstance(value, np.floating) else value.item())
    if isinstance(value, list | tuple):
        return [_encode(item) for item in value]
    if is_mapping(value):
        value = dict(value)
        if all(type(key) is str and not key.startswith("$") for key in value):
            return {key: _encode(item) for key, item in value.items()}
        return {"$mapping": _encode(list(value.items()))}
    if hasattr(value, "__array__"):
        return _encode_array(np.asarray(value))
    raise TypeError(f"a model file cannot hold {value!r}: labels and settings must be numbers or text")


def _decode(entry: dict[str, Any]) -> Any:
    if "$array" in entry:
        # NumPy would read a type with a comma as Python source.
        if not re.fullmatch(r"[<>|]?[biufmMOSTU]\d*(\[\w+\])?", str(entry["dtype"])):
            raise ValueError(f"it holds an array of the unknown type {entry['dtype']}")
        dtype, values = np.dtype(entry["dtype"]), np.array(entry["$array"], object)
        _core.require_memory(values.size * dtype.itemsize / 8, "its labels")
        return (values.astype(np.int64) if dtype.kind in "mM" else values).astype(dtype)[()]
    if "$mapping" in entry:
        return dict(entry["$mapping"])
    if "$bytes" in entry:
        return bytes.fromhex(entry["$bytes"])
    return float(entry["$float"]) if "$float" in entry else entry


def to_json(description: dict[str, Any]) -> str:
    return json.dumps(_encode(description), separators=(",", ":"))


def from_json(text: str) -> Any:
    return json.loads(text, object_hook=_decode)
