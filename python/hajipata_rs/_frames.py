"""pandas, Polars and Arrow tables. This module is imported when the first one arrives.

narwhals finds the columns. It has no way to reach their chunks, which each library gives here.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core
from ._arguments import Array, Data, real_array
from ._errors import require
from ._rows import Names, library


def _wrap(frame: Data) -> Any:
    narwhals = require("narwhals", "frames")
    if library(frame) == "pyarrow" and not hasattr(frame, "to_batches"):
        frame = require("pyarrow", "frames").Table.from_batches([frame])
    if hasattr(type(frame), "collect"):
        raise TypeError("X is a lazy table: call .collect() on it first")
    return narwhals.from_native(frame, eager_only=True)


def read(frame: Data, wanted: Names, nodata: float | None) -> tuple[_core.Rows, Names]:
    """The `wanted` columns of `frame`, or all of them, and their names if those are text."""
    table = _wrap(frame)
    present = table.columns
    is_named = any(isinstance(name, str) for name in present)
    positions = {str(name): position for position, name in enumerate(present)}
    if len(positions) < len(present):
        raise ValueError(f"X has columns whose names read the same: {present}")
    names = wanted if wanted and is_named else tuple(positions)
    if absent := [name for name in names if name not in positions]:
        raise ValueError(f"X lacks the column(s) {', '.join(map(repr, absent))} that the model was fitted on")
    descriptions = [f"{positions[name]} ({name!r})" if is_named else str(positions[name]) for name in names]
    if names == tuple(positions) and (block := _single_block(frame)) is not None:
        rows = _core.Rows(block, None, nodata, None, descriptions)
    else:
        native = table.to_native()
        columns = [numbers(f"column {name!r} of X", native[present[positions[name]]]) for name in names]
        rows = _core.Rows.from_columns(columns, nodata, descriptions)
    return rows, names if is_named else None


def _single_block(frame: Data) -> Array | None:
    """A pandas frame that wraps one array is read as that array, whose rows may be contiguous."""
    if library(frame) != "pandas" or frame.empty:
        return None
    first_row = frame.iloc[:1].to_numpy()
    if first_row.dtype.kind not in "fiub" or not np.may_share_memory(first_row, frame.iloc[:1].to_numpy()):
        return None
    return real_array("X", frame.to_numpy())


def only_column(name: str, frame: Data) -> Data:
    table = _wrap(frame)
    if len(table.columns) != 1:
        raise ValueError(f"{name} must be one column, but it has {len(table.columns)}")
    return table.get_column(table.columns[0]).to_native()


def column_names(frame: Data) -> Names:
    names = _wrap(frame).columns
    return tuple(map(str, names)) if any(isinstance(name, str) for name in names) else None


def _arrow(series: Data) -> Any:
    """The Arrow chunks behind `series`, if it has any."""
    if library(series) == "pyarrow":
        return series if hasattr(series, "chunks") else require("pyarrow", "frames").chunked_array([series])
    if library(series) == "pandas" and getattr(series.dtype, "storage", None) == "pyarrow":
        return series.array.__arrow_array__()
    return None


def numbers(name: str, series: Data) -> list[Array]:
    """The chunks of a numeric column where they lie. Only a chunk with nulls is copied, with NaN for them."""
    if library(series) == "polars":
        chunks = [chunk.to_numpy() for chunk in (series.get_chunks() if series.n_chunks() > 1 else [series])]
    elif (arrow := _arrow(series)) is not None:
        if hasattr(arrow.type, "index_type"):
            raise TypeError(f"{name} is categorical, but it must hold numbers")
        chunks = [chunk.to_numpy(zero_copy_only=False) for chunk in arrow.chunks]
    elif hasattr(series.dtype, "categories"):
        raise TypeError(f"{name} is categorical, but it must hold numbers")
    elif (plain := getattr(series.dtype, "numpy_dtype", None)) is not None and plain.kind in "fiub":
        gaps = {"dtype": plain if plain.kind == "f" else float, "na_value": np.nan}
        chunks = [series.to_numpy(**gaps) if series.isna().any() else series.to_numpy(plain)]
    elif series.dtype == object:
        chunks = [series.to_numpy(na_value=np.nan)]
    else:
        chunks = [series.to_numpy()]
    if any(chunk.ndim != 1 for chunk in chunks):
        raise TypeError(f"{name} must hold one number in each row")
    return [real_array(name, chunk) for chunk in chunks] or [np.empty(0)]


def label_keys(series: Data) -> tuple[list[Array], Callable[[Array], Array]]:
    """Chunks of plain items that are equal where the labels are, and a way to get the labels of some rows.

    Text is never turned into one Python object for each row. Nulls come back as None or NaN.
    """
    if (arrow := _arrow(series)) is not None:
        kinds = require("pyarrow", "frames").types
        if kinds.is_dictionary(arrow.type):
            keys = [chunk.indices.fill_null(0).to_numpy() for chunk in arrow.unify_dictionaries().chunks]
        elif kinds.is_string(arrow.type) or kinds.is_large_string(arrow.type):
            keys = [_text_keys(arrow.chunks, np.int32 if kinds.is_string(arrow.type) else np.int64)]
        elif (kinds.is_integer(arrow.type) or kinds.is_floating(arrow.type)) and not arrow.null_count:
            keys = [chunk.to_numpy() for chunk in arrow.chunks]
        else:
            keys = [chunk.indices.fill_null(0).to_numpy() for chunk in arrow.dictionary_encode().chunks]
        if arrow.null_count:
            keys = [np.where(arrow.is_null().to_numpy(), -1, np.concatenate(keys).astype(np.int64))]
        return keys, lambda rows: _arrow_values(arrow, rows)
    if library(series) == "polars":
        is_plain = series.dtype.is_integer() or series.dtype.is_float()
        keys = series if is_plain and not series.null_count() else series.hash()
        return [chunk.to_numpy() for chunk in keys.get_chunks()], lambda rows: series.gather(rows).to_numpy()
    values = series.array
    if hasattr(values, "codes"):
        plain = values.codes
    else:
        plain = np.asarray(values) if isinstance(series.dtype, np.dtype) else values.factorize()[0]
    return [plain], lambda rows: _pandas_values(values.take(rows))


def _text_keys(chunks: list[Any], offset_type: type) -> Array:
    """Hashes of Arrow strings, which are laid out as validity, offsets and bytes."""
    keys, start = np.empty(sum(map(len, chunks)), np.uint64), 0
    for chunk in filter(len, chunks):
        _, offsets, text = chunk.buffers()
        ends: Array = np.frombuffer(offsets, offset_type, chunk.offset + len(chunk) + 1)[chunk.offset :]
        _core.text_keys(
            np.require(ends, None, "A"),
            np.frombuffer(text or b"", np.uint8),
            keys[start : start + len(chunk)],
        )
        start += len(chunk)
    return keys


def _arrow_values(arrow: Any, rows: Array) -> Array:
    # `take` would join all the chunks first.
    pieces = [chunk for row in rows for chunk in arrow.slice(row, 1).chunks]
    values = require("pyarrow", "frames").chunked_array(pieces, arrow.type).combine_chunks()
    values = values.dictionary_decode() if hasattr(values, "dictionary_decode") else values
    result: Array = values.to_numpy(zero_copy_only=False)
    return result


def _pandas_values(values: Any) -> Array:
    if values.isna().any():
        labels = np.array(values.astype(object))
        labels[values.isna()] = None
        return labels
    return np.asarray(values, getattr(values.dtype, "numpy_dtype", None))
