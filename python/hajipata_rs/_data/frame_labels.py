"""Labels in a column of pandas, Polars or Arrow.

Each label becomes a key of plain bytes that the core can compare. The labels themselves are fetched only for
the first row of each distinct key.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core
from .._base.arguments import Array, Data
from .._base.errors import require
from .kinds import arrow_chunks, library


def label_keys(series: Data) -> list[Array]:
    """Chunks of plain items that are equal where the labels are. All nulls have one item of their own.

    Text is never turned into one Python object for each row.
    """
    if (arrow := arrow_chunks(series)) is not None:
        return _arrow_keys(arrow)
    if library(series) == "polars":
        is_plain = series.dtype.is_integer() or series.dtype.is_float()
        keys = series if is_plain and not series.null_count() else series.hash()
        return [chunk.to_numpy() for chunk in keys.get_chunks()]
    values = series.array
    if hasattr(values, "codes"):
        return [values.codes]
    return [np.asarray(values) if isinstance(series.dtype, np.dtype) else values.factorize()[0]]


def labels_at(series: Data, rows: Array) -> tuple[Array, Array]:
    """The labels at those of `rows` that are not null, and which of `rows` are null.

    The nulls are dropped before NumPy sees them, because it would turn integers into floats to hold them.
    """
    if (arrow := arrow_chunks(series)) is not None:
        values = _arrow_rows(arrow, rows)
        is_null = values.is_null().to_numpy(zero_copy_only=False)
        return values.drop_null().to_numpy(zero_copy_only=False), is_null
    if library(series) == "polars":
        values = series.gather(rows)
        return values.drop_nulls().to_numpy(), values.is_null().to_numpy()
    values = series.array.take(rows)
    is_null = np.asarray(values.isna())
    return np.asarray(values[~is_null], getattr(values.dtype, "numpy_dtype", None)), is_null


def without_views(array: Any) -> Any:
    """Polars hands over text as views, which few of Arrow's functions take."""
    pyarrow = require("pyarrow", "frames")
    return array.cast(pyarrow.large_string()) if pyarrow.types.is_string_view(array.type) else array


def _arrow_keys(arrow: Any) -> list[Array]:
    arrow, kinds = without_views(arrow), require("pyarrow", "frames").types
    if kinds.is_dictionary(arrow.type):
        return _dictionary_keys(arrow)
    if kinds.is_string(arrow.type) or kinds.is_large_string(arrow.type):
        keys = _text_keys(arrow.chunks, np.int32 if kinds.is_string(arrow.type) else np.int64)
        if arrow.null_count:
            keys[arrow.is_null().to_numpy()] = np.iinfo(keys.dtype).max
        return [keys]
    if (kinds.is_integer(arrow.type) or kinds.is_floating(arrow.type)) and not arrow.null_count:
        return [chunk.to_numpy() for chunk in arrow.chunks]
    return [chunk.indices.fill_null(-1).to_numpy() for chunk in arrow.dictionary_encode().chunks]


def _dictionary_keys(arrow: Any) -> list[Array]:
    """The indices alone will not do: each chunk has its own dictionary, which may repeat a value."""
    if not arrow.chunks:
        return []
    entries = require("pyarrow", "frames").concat_arrays([chunk.dictionary for chunk in arrow.chunks])
    entry_keys = without_views(entries).dictionary_encode().indices
    keys = []
    start = 0
    for chunk in arrow.chunks:
        stop = start + len(chunk.dictionary)
        keys.append(entry_keys[start:stop].take(chunk.indices).fill_null(-1).to_numpy())
        start = stop
    return keys


def _text_keys(chunks: list[Any], offset_type: type) -> Array:
    """Hashes of Arrow strings, which are laid out as validity, offsets and bytes."""
    keys = np.empty(sum(map(len, chunks)), np.uint64)
    start = 0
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


def _arrow_rows(arrow: Any, rows: Array) -> Any:
    # `take` would join all the chunks first.
    pieces = [chunk for row in rows for chunk in arrow.slice(row, 1).chunks]
    pyarrow, value_type = require("pyarrow", "frames"), arrow.type
    if hasattr(arrow.type, "index_type"):
        pieces = [
            piece.dictionary.slice(piece.indices[0].as_py(), 1)
            if piece[0].is_valid
            else pyarrow.nulls(1, arrow.type.value_type)
            for piece in pieces
        ]
        value_type = arrow.type.value_type
    return without_views(pyarrow.chunked_array(pieces, value_type).combine_chunks())
