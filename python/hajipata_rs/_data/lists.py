"""A column that has a list of numbers in each row, such as an embedding.

Arrow and Polars keep the lists of a chunk end to end, so lists of one length are already rows by features.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._base.arguments import Array, Data, real_array
from .._base.errors import Column, DataError, Row, require
from .classes import is_absent
from .kinds import arrow_chunks, is_series, library, polars_chunks

#: The length of a null list.
_NULL = -1
_ARROW_LISTS = ("list<", "large_list<", "fixed_size_list<", "list_view<", "large_list_view<")


class _Chunk(NamedTuple):
    lengths: Array
    #: Gives the numbers of the lists that are not null, end to end. It is called once their lengths agree.
    numbers: Callable[[], Any]


class Lists(NamedTuple):
    #: What error messages call the column.
    name: str
    chunks: list[_Chunk]
    #: The length that the column's type prescribes, if it does.
    fixed_length: int | None = None
    #: Among a table's columns.
    position: int | None = None

    def _fault(self, *problem: str | Row) -> DataError:
        return DataError(self.name if self.position is None else Column(self.position, self.name), *problem)

    def usual_length(self) -> int | None:
        """The commonest length, so that an error names the odd row. It is None if there are only nulls."""
        if self.fixed_length is not None or not self.chunks:
            return self.fixed_length
        lengths = np.concatenate([chunk.lengths for chunk in self.chunks])
        if len(lengths) and lengths[0] != _NULL and (lengths == lengths[0]).all():
            return int(lengths[0])
        distinct, first_rows, counts = np.unique(lengths[lengths != _NULL], True, return_counts=True)
        return int(distinct[np.lexsort((first_rows, -counts))[0]]) if len(distinct) else None

    def arrays(self, length: int | None = None) -> list[Array]:
        """Each chunk as rows by features, where it lies. One with nulls is copied, with NaN for them."""
        if length is None and (length := self.usual_length()) is None:
            if any(len(chunk.lengths) for chunk in self.chunks):
                raise self._fault(" has only null lists, so its number of features is unknown")
            length = 1
        if length == 0:
            raise self._fault(" has empty lists, which hold no features")
        first_row = 0
        for lengths, _ in self.chunks:
            if len(odd := np.flatnonzero((lengths != length) & (lengths != _NULL))):
                row = Row(first_row + int(odd[0]))
                raise self._fault(
                    f" has a list of {lengths[odd[0]]} numbers at ", row, f", but each must have {length}"
                )
            first_row += len(lengths)
        return [self._array(chunk, length) for chunk in self.chunks] or [np.empty((0, length))]

    def _array(self, chunk: _Chunk, length: int) -> Array:
        is_present = chunk.lengths == length
        count = np.count_nonzero(is_present)
        numbers = real_array(self.name, chunk.numbers()).reshape(count, length)
        if count == len(is_present):
            return numbers
        array = np.full(
            (len(is_present), length), np.nan, numbers.dtype if numbers.dtype.kind == "f" else float
        )
        array[is_present] = numbers
        return array


def find_lists(name: str, column: Data) -> Lists | None:
    """The lists in a column of any library or in a flat array of objects, or None if it has none."""
    if isinstance(column, Lists):
        return column
    if library(column) == "pandas" and hasattr(column, "isna") and not hasattr(column, "index"):
        column = require("pandas", "frames").Series(column, copy=False)
    if not is_series(column):
        is_cells = type(column) is np.ndarray and column.ndim == 1 and column.dtype == object
        return _python_lists(name, column) if is_cells else None
    if library(column) == "polars":
        return _polars_lists(name, column)
    if (arrow := arrow_chunks(column)) is not None:
        return _arrow_lists(name, arrow)
    return _python_lists(name, column.to_numpy()) if column.dtype == object else None


def refuse_lists(name: str, column: Data, item: str) -> None:
    if (lists := find_lists(name, column)) and any(len(chunk.lengths) for chunk in lists.chunks):
        raise TypeError(f"{name} holds lists, but it must hold one {item} in each row")


def null_lists(name: str, height: int) -> Lists:
    return Lists(name, [_Chunk(np.full(height, _NULL), lambda: np.empty(0))])


def _not_flat(name: str) -> TypeError:
    return TypeError(f"{name} must hold flat lists of numbers")


def _arrow_lists(name: str, arrow: Any) -> Lists | None:
    kind = getattr(arrow.type, "storage_type", arrow.type)
    if not str(kind).startswith(_ARROW_LISTS):
        return None
    if kind.value_type.num_fields or len(getattr(arrow.type, "shape", ())) > 1:
        raise _not_flat(name)
    fixed_length = getattr(kind, "list_size", None)

    def read(chunk: Any) -> _Chunk:
        chunk = getattr(chunk, "storage", chunk)
        if fixed_length is not None and not chunk.null_count:
            lengths = np.broadcast_to(fixed_length, len(chunk))
        else:
            lengths = chunk.value_lengths().fill_null(_NULL).to_numpy()
        return _Chunk(lengths, lambda: chunk.flatten().to_numpy(zero_copy_only=False))

    return Lists(name, list(map(read, arrow.chunks)), fixed_length)


def _polars_lists(name: str, series: Any) -> Lists | None:
    if series.dtype.is_object():
        return _python_lists(name, series.to_numpy())
    if hasattr(series.dtype, "ext_storage"):
        series = series.ext.storage()
    if not hasattr(series.dtype, "inner"):
        return None
    if series.dtype.inner.is_nested():
        raise _not_flat(name)
    fixed_length = getattr(series.dtype, "size", None)

    def read(chunk: Any) -> _Chunk:
        if fixed_length is not None and not chunk.null_count():
            lengths = np.broadcast_to(fixed_length, len(chunk))
        else:
            lists = chunk.list if fixed_length is None else chunk.arr
            lengths = lists.len().cast(int).fill_null(_NULL).to_numpy()
        return _Chunk(lengths, lambda: chunk.drop_nulls().explode().to_numpy())

    return Lists(name, list(map(read, polars_chunks(series))), fixed_length)


def _is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple) or getattr(cell, "ndim", 0) > 0


def _python_lists(name: str, cells: Array) -> Lists | None:
    """The first cell that is not null decides. Without cells, as in Dask's outline, it may hold lists."""
    if len(cells) and not _is_list(
        next((cell for cell in cells if _is_list(cell) or not is_absent(cell)), 0)
    ):
        return None
    lengths = np.fromiter((len(cell) if _is_list(cell) else _NULL for cell in cells), np.int64, len(cells))
    for row in np.flatnonzero(lengths == _NULL):
        if not is_absent(cells[row]):
            raise TypeError(
                f"{name} holds lists, but at row {row} it has a value of the type {type(cells[row]).__name__}"
            )
    return Lists(name, [_Chunk(lengths, lambda: _stack(name, cells[lengths != _NULL].tolist()))])


def _stack(name: str, lists: list[Any]) -> Array:
    # NumPy would drop the masks of masked arrays.
    if any(issubclass(kind, np.ma.MaskedArray) for kind in set(map(type, lists))):
        lists = [np.ma.array(each, float).filled(np.nan) for each in lists]
    try:
        numbers = np.array(lists)
    except ValueError:
        raise _not_flat(name) from None
    if numbers.ndim > 2:
        raise _not_flat(name)
    return numbers
