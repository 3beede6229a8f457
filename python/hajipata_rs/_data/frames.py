"""Numbers in pandas, Polars and Arrow tables, read where they lie.

narwhals finds the columns. It has no way to reach their chunks, which each library gives here.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core
from .._base.arguments import Array, Data, real_array
from .._base.errors import require
from .columns import Names
from .kinds import library


def _wrap(frame: Data) -> Any:
    narwhals = require("narwhals", "frames")
    if library(frame) == "pyarrow" and not hasattr(frame, "to_batches"):
        frame = require("pyarrow", "frames").Table.from_batches([frame])
    if hasattr(type(frame), "collect"):
        raise TypeError("X is a lazy table: call .collect() on it first")
    return narwhals.from_native(frame, eager_only=True)


def _are_names(columns: list[Any]) -> bool:
    """pandas numbers the columns 0, 1, 2, … when it is given no names. Any other numbers are names."""
    return any(isinstance(name, str) or str(name) != str(position) for position, name in enumerate(columns))


def read(frame: Data, wanted: Names, nodata: float | None) -> tuple[_core.Rows, Names]:
    """The `wanted` columns of `frame`, or all of them, and their names if they have any."""
    table = _wrap(frame)
    present = table.columns
    is_named = _are_names(present)
    positions = {str(name): position for position, name in enumerate(present)}
    if len(positions) < len(present):
        raise ValueError(f"X has columns whose names read the same: {present}")
    names = wanted if wanted and is_named else tuple(positions)
    if absent := [name for name in names if name not in positions]:
        raise ValueError(f"X lacks the column(s) {', '.join(map(repr, absent))} that the model was fitted on")
    descriptions = [f"{positions[name]} ({name!r})" if is_named else str(positions[name]) for name in names]
    if names == tuple(positions) and (array := _single_array(frame)) is not None:
        rows = _core.Rows(array, None, nodata, None, descriptions)
    else:
        native = table.to_native()
        columns = [numbers(f"column {name!r} of X", native[present[positions[name]]]) for name in names]
        rows = _core.Rows.from_columns(columns, nodata, descriptions)
    return rows, names if is_named else None


def _single_array(frame: Data) -> Array | None:
    """A pandas frame that wraps one array is read as that array, whose rows may be contiguous."""
    if library(frame) != "pandas" or frame.empty:
        return None
    # The first row of a nullable column is a plain array too, but says nothing of the nulls below it.
    if not isinstance(frame.iloc[:0, 0].dtype, np.dtype):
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
    return tuple(map(str, names)) if _are_names(names) else None


def arrow_chunks(series: Data) -> Any:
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
    elif (arrow := arrow_chunks(series)) is not None:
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
