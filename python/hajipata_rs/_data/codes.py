"""A column of pandas, Polars or Arrow as codes into a list of values, whether it is stored so or not."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._base.arguments import Array, Data
from .._base.errors import require
from .categories import Categories
from .frame_labels import without_views
from .kinds import arrow_chunks, library
from .lists import refuse_lists

#: For so few rows it is quickest to fetch each one's value.
_FEW_ROWS = 8
#: Polars lists values quickly, and takes long to start a query.
_FEW_POLARS_ROWS = 500


class Coded(NamedTuple):
    """Some consecutive rows."""

    #: Each row's position in `values`, or -1 for a null.
    codes: Array
    #: They may repeat, be null, or be of no row.
    values: list[Any]


def is_categorical(series: Data) -> bool:
    if library(series) == "polars":
        polars = require("polars", "frames")
        return isinstance(series.dtype, polars.Categorical | polars.Enum)
    if (arrow := arrow_chunks(series)) is not None:
        return hasattr(arrow.type, "index_type")
    return hasattr(series.dtype, "categories")


def declared_values(series: Data) -> list[Any]:
    """What the type of a column allows. A Polars `Categorical` shares its list with other columns."""
    if not is_categorical(series):
        return []
    if (arrow := arrow_chunks(series)) is not None:
        return [value for chunk in arrow.chunks for value in chunk.dictionary.to_pylist()]
    if library(series) == "polars" and not isinstance(series.dtype, require("polars", "frames").Enum):
        return []
    return list(series.dtype.categories.to_list())


def conversion(series: Data, label: Any) -> str:
    """The code that makes categories of the column that has this `label`."""
    if library(series) == "polars":
        return f"X = X.with_columns(pl.col({label!r}).cast(pl.Categorical))"
    if library(series) == "pyarrow":
        position = f"X.schema.get_field_index({label!r})"
        return f"X = X.set_column({position}, {label!r}, X[{label!r}].dictionary_encode())"
    return f'X[{label!r}] = X[{label!r}].astype("category")'


def coded_parts(name: str, series: Data) -> Iterator[Coded]:
    height = len(series)
    if library(series) == "polars":
        is_listed = height <= _FEW_POLARS_ROWS or series.dtype.is_object()
        yield _by_row(series.to_list()) if is_listed else _polars_codes(name, series)
    elif (arrow := arrow_chunks(series)) is not None:
        for chunk in arrow.chunks:
            # Arrow cannot encode a nested type, whose values are refused later.
            is_listed = len(chunk) <= _FEW_ROWS or chunk.type.num_fields
            yield _by_row(chunk.to_pylist()) if is_listed else _arrow_codes(chunk)
    elif height <= _FEW_ROWS:
        yield _by_row(list(map(series.array.__getitem__, range(height))))
    elif is_categorical(series):
        yield _of_dictionary(series.array.codes, series.array.categories)
    else:
        refuse_lists(name, series, "category")
        yield _of_dictionary(*series.factorize())


def _by_row(values: list[Any]) -> Coded:
    return Coded(np.arange(len(values)), values)


def _of_dictionary(codes: Array, dictionary: Any) -> Coded:
    """A slice of a column keeps the whole dictionary, which is too slow to read for every slice."""
    if len(dictionary) > len(codes):
        used = np.unique(codes[codes >= 0])
        codes, dictionary = np.where(codes < 0, -1, used.searchsorted(codes)), dictionary.take(used)
    return Coded(codes, dictionary.tolist())


def _arrow_codes(chunk: Any) -> Coded:
    if not hasattr(chunk.type, "index_type"):
        chunk = without_views(chunk).dictionary_encode()
    indices = chunk.indices.cast("int32").fill_null(-1) if chunk.indices.null_count else chunk.indices
    return _of_dictionary(indices.to_numpy(), without_views(chunk.dictionary))


def _polars_codes(name: str, series: Any) -> Coded:
    refuse_lists(name, series, "category")
    polars, values = require("polars", "frames"), series.unique().drop_nulls()
    if not len(values):
        return Coded(np.full(len(series), -1, np.int8), [])
    if not is_categorical(series):
        codes = series.replace_strict(values, np.arange(len(values)), default=-1, return_dtype=polars.Int32)
        return Coded(codes.to_numpy(), values.to_list())
    # Its own codes count the values of a pool, which other columns may have filled.
    own, used = series.to_physical(), values.to_physical().to_numpy()
    renumbered = np.full(int(used.max()) + 2, -1, np.min_scalar_type(-len(used)))
    renumbered[used] = np.arange(len(used))
    own = own.cast(polars.Int32).fill_null(-1) if own.null_count() else own
    return Coded(renumbered[own.to_numpy()], values.to_list())


def indicators(name: str, series: Data, categories: Categories) -> tuple[Array, Array]:
    """The column as the core takes it: a byte for each row, and the average category."""
    # The code of a null is -1, which picks the None at the end.
    parts = [
        np.array([categories.indicator_of(name, value) for value in (*values, None)], np.uint8)[codes]
        for codes, values in coded_parts(name, series)
    ]
    numbers = parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, np.uint8), *parts])
    return numbers, categories.shares
