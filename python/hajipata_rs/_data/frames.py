"""Numbers in pandas, Polars and Arrow tables, read where they lie.

narwhals finds the columns. It has no way to reach their chunks, which each library gives here.
"""

from __future__ import annotations

import functools
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .. import _core
from .._base.arguments import Array, Data, real_array
from .._base.errors import DataError, require
from .codes import conversion, indicators, is_categorical
from .features import Features, Names, Source, feature_names, require_distinct, sources_of
from .kinds import arrow_chunks, is_series, library, polars_chunks
from .lists import find_lists, null_lists, refuse_lists

#: Chunks of numbers, or indicators.
_CoreColumn: TypeAlias = list[Array] | tuple[Array, Array]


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


def title_of(column: str) -> str:
    return f"column {column!r} of X"


class Columns(NamedTuple):
    """The columns of a table by name."""

    native: Data
    #: What the table's own library calls each.
    labels: list[Any]
    positions: dict[str, int]
    is_named: bool

    @classmethod
    def of(cls, frame: Data, expected: Features | None = None) -> Columns:
        """Without names of their own, they take those of the `expected` columns if any holds categories."""
        if library(frame) == "pandas":
            # Wrapping it would take longer than scoring a row.
            native, labels = frame, frame.columns.tolist()
        else:
            table = _wrap(frame)
            native, labels = table.to_native(), table.columns
        names, is_named = list(map(str, labels)), _are_names(labels)
        if not is_named and expected and expected.categories:
            wanted = [name for name, _ in expected.columns()]
            if len(wanted) == len(names) or set(wanted) <= set(names):
                names, is_named = wanted if len(wanted) == len(names) else names, True
        positions = {name: position for position, name in enumerate(names)}
        if len(positions) < len(labels):
            raise ValueError(f"X has columns whose names read the same: {labels}")
        return cls(native, labels, positions, is_named)

    def series(self, name: str) -> Data:
        return self.native[self.labels[self.positions[name]]]


def read(
    frame: Data, expected: Features | None, nodata: float | None, takes_categories: bool
) -> tuple[_core.Rows, Names, tuple[str, ...]]:
    """The `expected` columns of `frame` or all of them, the features' names if any, and `Table.uncounted`."""
    table = Columns.of(frame, expected)
    _, _, positions, is_named = table
    wanted = expected.names if expected and is_named else None
    if wanted in (None, tuple(positions)) and (array := _single_array(frame)) is not None:
        titles = [(at, f"{at} ({name!r})" if is_named else name) for name, at in positions.items()]
        return _core.Rows(array, None, nodata, None, titles), tuple(positions) if is_named else None, ()
    if expected and wanted:
        return _read_fitted(table, expected, nodata), wanted, ()

    columns = _as_they_come(table, expected.width if expected else 0, takes_categories and not expected)
    uncounted = tuple(name for name, column in columns.items() if isinstance(column, tuple))
    # Categories are always found by name, if only by a number.
    is_named |= bool(uncounted)
    sources = [Source(name, *column[0].shape[1:]) for name, column in columns.items()]
    names = feature_names(sources)
    require_distinct(names)
    titles = [title for source in sources for title in _titles(source, positions[source.name], is_named)]
    return (
        _core.Rows.from_columns(list(columns.values()), nodata, titles),
        names if is_named else None,
        uncounted,
    )


def _read_fitted(table: Columns, expected: Features, nodata: float | None) -> _core.Rows:
    sources = expected.columns(table.positions)
    if absent := [name for name, _ in sources if name not in table.positions]:
        raise DataError(f"X lacks the column(s) {', '.join(map(repr, absent))} that the model was fitted on")
    categories = {each.column: each for each in expected.categories}
    columns: list[_CoreColumn] = []
    titles: list[tuple[int, str]] = []
    for source in sources:
        name, length = source
        series, position = table.series(name), table.positions[name]
        if source.is_categorical:
            columns.append(indicators(title_of(name), series, categories[name]))
        else:
            columns.append(_as_fitted(title_of(name), series, position, length))
            titles += _titles(source, position, True)
    return _core.Rows.from_columns(columns, nodata, titles)


def has_categories(frame: Data) -> bool:
    table = Columns.of(frame)
    return any(is_categorical(table.series(name)) for name in table.positions)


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


def _numbers_or_advice(name: str, series: Data, label: Any) -> list[Array]:
    """For a fit that would take the column if it were categorical."""
    try:
        return numbers(name, series)
    except TypeError as error:
        if not str(error).startswith(f"{name} holds text"):
            raise
        raise TypeError(f"{error}. If these are categories, say so: {conversion(series, label)}") from None


def _as_they_come(table: Columns, width: int, takes_categories: bool) -> dict[str, _CoreColumn]:
    """Every column. One without any list to measure gets the features that `width` has left."""
    columns: dict[str, _CoreColumn] = {}
    unmeasured = {}
    for column, position in table.positions.items():
        name, series = title_of(column), table.series(column)
        if takes_categories and is_categorical(series):
            # One blank indicator holds the column's place until its categories are counted.
            columns[column] = np.zeros(len(series), np.uint8), np.ones(1)
        elif (lists := find_lists(name, series)) is None:
            label = table.labels[position]
            columns[column] = (
                _numbers_or_advice(name, series, label) if takes_categories else numbers(name, series)
            )
        elif (length := lists.usual_length()) is None and width:
            unmeasured[column] = lists
        else:
            columns[column] = lists._replace(position=position).arrays(length)
    if unmeasured:
        first, *others = unmeasured
        columns |= {column: unmeasured[column].arrays() for column in others}
        taken = sum(chunks[0].shape[1] if chunks[0].ndim > 1 else 1 for chunks in columns.values())
        columns[first] = unmeasured[first].arrays(max(1, width - taken))
    return {column: columns[column] for column in table.positions}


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


def input_order(frame: Data, features: Features) -> list[int] | None:
    """The `features` in the order in which `frame` has them. None if it is read by position."""
    _, _, present, is_named = Columns.of(frame, features)
    if not features.names or not is_named:
        return None
    counts = {each.column: len(each.names) for each in features.categories}
    places = [
        present.get(source.name, 0)
        for source in features.columns(present)
        for _ in range(counts[source.name] if source.is_categorical else source.length or 1)
    ]
    return sorted(range(features.width), key=places.__getitem__)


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
    if is_categorical(series):
        raise TypeError(f"{name} is categorical, but it must hold numbers")
    if library(series) == "polars":
        chunks = [chunk.to_numpy() for chunk in polars_chunks(series)]
    elif (arrow := arrow_chunks(series)) is not None:
        chunks = [chunk.to_numpy(zero_copy_only=False) for chunk in arrow.chunks]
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
