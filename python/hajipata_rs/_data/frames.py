"""Numbers in pandas, Polars and Arrow tables, read where they lie.

narwhals finds the columns. It has no way to reach their chunks, which each library gives here.
"""

from __future__ import annotations

import collections
import functools
from typing import Any

import numpy as np

from .. import _core
from .._base.arguments import Array, Data, real_array
from .._base.errors import DataError, require
from .features import Features, Names, Source, feature_names, sources_of
from .kinds import arrow_chunks, is_series, library, polars_chunks
from .lists import find_lists, null_lists, refuse_lists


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


def read(frame: Data, expected: Features | None, nodata: float | None) -> tuple[_core.Rows, Names]:
    """The `expected` columns of `frame`, or all of them, and the features' names if they have any."""
    table = _wrap(frame)
    present = table.columns
    is_named = _are_names(present)
    positions = {str(name): position for position, name in enumerate(present)}
    if len(positions) < len(present):
        raise ValueError(f"X has columns whose names read the same: {present}")
    wanted = expected.names if expected and is_named else None
    if wanted in (None, tuple(positions)) and (array := _single_array(frame)) is not None:
        titles = [(at, f"{at} ({name!r})" if is_named else name) for name, at in positions.items()]
        return _core.Rows(array, None, nodata, None, titles), tuple(positions) if is_named else None

    sources = sources_of(wanted, positions) if wanted else [Source(name) for name in positions]
    if absent := [name for name, _ in sources if name not in positions]:
        raise DataError(f"X lacks the column(s) {', '.join(map(repr, absent))} that the model was fitted on")
    native = table.to_native()
    cells = {f"column {name!r} of X": native[present[positions[name]]] for name, _ in sources}
    if wanted:
        columns = [
            _as_fitted(*each, positions[name], length)
            for each, (name, length) in zip(cells.items(), sources, strict=True)
        ]
    else:
        columns = _as_they_come(cells, expected.width if expected else 0)
        sources = [Source(name, *each[0].shape[1:]) for name, each in zip(positions, columns, strict=True)]
    names = wanted or feature_names(sources)
    if len(set(names)) < len(names):
        raise ValueError(
            f"X has two features that are called {collections.Counter(names).most_common(1)[0][0]!r}"
        )
    titles = [title for source in sources for title in _titles(source, positions[source.name], is_named)]
    return _core.Rows.from_columns(columns, nodata, titles), names if is_named else None


@functools.lru_cache(1024)
def _titles(source: Source, position: int, is_named: bool) -> tuple[tuple[int, str], ...]:
    """For each feature of a column, the column's position and what an error says after "column"."""
    names = feature_names([source])
    return tuple((position, f"{position} ({name!r})" if is_named else name) for name in names)


def _has_only_nulls(series: Data) -> bool:
    """Nulls alone do not show whether a column was meant for lists."""
    if library(series) == "pandas":
        return bool(series.isna().all())
    return bool((series.null_count() if library(series) == "polars" else series.null_count) == len(series))


def _as_fitted(name: str, series: Data, position: int, length: int | None) -> list[Array]:
    """The chunks of a column that held numbers in the fit, or lists of this `length`."""
    if length is None:
        return numbers(name, series)
    if lists := find_lists(name, series):
        return lists._replace(position=position).arrays(length)
    if _has_only_nulls(series):
        return null_lists(name, len(series)).arrays(length)
    # Text gets its own message.
    numbers(name, series)
    raise TypeError(f"{name} must hold a list of {length} numbers in each row, as it did in the fit")


def _as_they_come(cells: dict[str, Data], width: int) -> list[list[Array]]:
    """The chunks of each column. One without any list to measure gets the features that `width` has left."""
    columns: dict[str, list[Array]] = {}
    unmeasured = []
    for position, (name, series) in enumerate(cells.items()):
        if (lists := find_lists(name, series)) is None:
            columns[name] = numbers(name, series)
        elif (length := lists.usual_length()) is None and width:
            unmeasured.append(lists)
        else:
            columns[name] = lists._replace(position=position).arrays(length)
    if unmeasured:
        columns |= {lists.name: lists.arrays() for lists in unmeasured[1:]}
        taken = sum(chunks[0].shape[1] if chunks[0].ndim > 1 else 1 for chunks in columns.values())
        columns[unmeasured[0].name] = unmeasured[0].arrays(max(1, width - taken))
    return [columns[name] for name in cells]


def read_lists(X: Data, expected: Features | None, nodata: float | None) -> _core.Rows | None:
    """A column of lists that stands alone, or None if `X` is something else. It has no names."""
    lists = find_lists("X", X)
    if (
        lists is None
        and expected
        and is_series(X)
        and str(getattr(X, "dtype", "")) == "object"
        and _has_only_nulls(X)
    ):
        lists = null_lists("X", len(X))
    if lists is None:
        return None
    return _core.Rows.from_columns([lists.arrays(expected.width if expected else None)], nodata, [])


def has_features(frame: Data, names: tuple[str, ...]) -> bool:
    present = set(column_names(frame) or ())
    return all(name in present for name, _ in sources_of(names, present))


def input_order(frame: Data, names: Names) -> list[int] | None:
    """The features `names` in the order in which `frame` has them. None if it is read by position."""
    present = {name: position for position, name in enumerate(column_names(frame) or ())}
    if not names or not present:
        return None
    places = [present.get(name, 0) for name, length in sources_of(names, present) for _ in range(length or 1)]
    return sorted(range(len(names)), key=places.__getitem__)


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


def _refuse_nested(name: str, series: Data, chunks: list[Array]) -> None:
    refuse_lists(name, series, "number")
    if any(chunk.ndim != 1 for chunk in chunks):
        raise TypeError(f"{name} must hold one number in each row")
    if any(isinstance(cell, str) and cell.startswith("[") for chunk in chunks for cell in chunk[:1]):
        raise TypeError(
            f"{name} holds text that looks like lists, but it must hold numbers. A CSV file turns lists into "
            'text, and so does Dask unless you call dask.config.set({"dataframe.convert-string": False})'
        )


def numbers(name: str, series: Data) -> list[Array]:
    """The chunks of a numeric column where they lie. Only a chunk with nulls is copied, with NaN for them."""
    if library(series) == "polars":
        chunks = [chunk.to_numpy() for chunk in polars_chunks(series)]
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
    if any(chunk.ndim != 1 or chunk.dtype.kind == "O" for chunk in chunks):
        _refuse_nested(name, series, chunks)
    return [real_array(name, chunk) for chunk in chunks] or [np.empty(0)]
