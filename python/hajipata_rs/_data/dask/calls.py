"""The two ways to run a call on a Dask collection.

A reduction runs it on each block now, and adds the results. A map returns a lazy collection with a result
for each row. In both, `work` is the same function that serves rows in memory.
"""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np

from ..._base.arguments import Array, Data
from ..._base.errors import DataError, require
from .blocks import by_rows, delayed, has_sizes, is_array, paired_blocks, shared
from .expressions import as_argument
from .graphs import repeatable_array

#: Results that one task of a reduction adds.
_FAN_IN = 4


def _first_rows(X: Data, blocks: int) -> list[int | None]:
    if has_sizes(X) and X.ndim <= 2:
        return np.cumsum([0, *X.chunks[0][:-1]]).tolist()  # type: ignore[no-any-return]
    return [None] * blocks


def _run_block(work: Any, index: int, first_row: int | None, *blocks: Any) -> Any:
    """Errors count rows from the start of the data where that is known, and otherwise name the block."""
    try:
        return work(*blocks)
    except DataError as error:
        if error.row is None:
            raise
        if first_row is None:
            raise error.located(None, f"row {error.row} of block {index}") from None
        raise error.located(first_row + error.row) from None


def _add(*parts: Any) -> Any:
    return functools.reduce(operator.add, parts)


def reduce_blocks(work: Any, X: Data, others: dict[str, Data], axis: int = -1) -> Any:
    """The sum of `work` on each block of `X` and the matching parts of `others`, such as its labels.

    The results are added as a tree whose shape does not depend on the workers.
    """
    X = by_rows(X, axis)
    blocks = paired_blocks(X, others)
    shared_work = shared(functools.partial(work))
    parts = [
        delayed(_run_block, pure=False)(shared_work, index, first_row, *blocks[index])
        for index, first_row in enumerate(_first_rows(X, len(blocks)))
    ]
    while len(parts) > 1:
        parts = [
            delayed(_add, pure=False)(*parts[start : start + _FAN_IN])
            for start in range(0, len(parts), _FAN_IN)
        ]
    return parts[0].compute()


def _no_rows(X: Data) -> Data:
    """Data of the same type and columns as `X`, in memory and empty."""
    if not is_array(X):
        return X._meta
    if X.ndim < 2:
        return np.empty(0, X.dtype)
    row_shape = (0,) * (X.ndim - 1)
    return np.empty((*row_shape, X.shape[-1]), X.dtype)


def _on_block(block: Array, work: Any, block_info: Any = None) -> Any:
    start = block_info[0]["array-location"][0][0]
    first_row = None if np.isnan(start) or block.ndim > 2 else int(start)
    return _run_block(work, block_info[0]["chunk-location"], first_row, block)


def _on_partition(partition: Any, work: Any, columns: Any) -> Any:
    pandas = require("pandas", "dask")
    values = work(partition)
    if values.ndim == 1 and not values.dtype.names:
        return pandas.Series(values, index=partition.index)
    if values.dtype.names and any(values.dtype[name].shape for name in values.dtype.names):
        raise TypeError("classify keeps no posteriors for a Dask frame: call predict_proba for those")
    return pandas.DataFrame(values, index=partition.index, columns=columns)


def map_blocks(work: Any, X: Data, columns: Any = None, axis: int = -1) -> Any:
    """`work` on each block: a lazy array for an array, and a lazy series or frame for a frame."""
    X = by_rows(X, axis)
    # Trying it on no rows refuses wrong columns now, and gives the result's type.
    example = work(_no_rows(X))
    shared_work = shared(functools.partial(work))
    if not is_array(X):
        meta = _on_partition(X._meta, work, columns)
        return X.map_partitions(_on_partition, as_argument(shared_work), columns, meta=meta)
    row_chunks = X.chunks[: max(1, X.ndim - 1)]
    if example.ndim == len(row_chunks):
        shape = {"drop_axis": list(range(len(row_chunks), X.ndim)), "chunks": row_chunks}
    else:
        shape = {"chunks": (*row_chunks, example.shape[-1:])}
    results = X.map_blocks(_on_block, shared_work, dtype=example.dtype, meta=example[..., :0], **shape)
    return results if example.ndim == len(row_chunks) else np.moveaxis(results, -1, axis)


def _as_records(work: Any, X: Data) -> Array:
    parts = work(X)
    shape = next(iter(parts.values())).shape
    records = np.empty(shape, [(name, part.dtype, part.shape[len(shape) :]) for name, part in parts.items()])
    for name, part in parts.items():
        records[name] = part
    return records


def map_blocks_to_parts(work: Any, X: Data, axis: int, margin: int) -> dict[str, Array]:
    """`map_blocks` for `work` that returns a dict of arrays. Each becomes a lazy array.

    A block of an image comes with a `margin` of its neighbours' pixels, whose results are dropped.
    """
    X, overlap = by_rows(X, axis), require("dask.array.overlap", "dask")
    depths = {}
    if margin and is_array(X) and X.ndim == 3:
        # A margin can be no wider than a block. One block has no neighbours, and needs none.
        X = X.rechunk({side: -1 for side in (0, 1) if margin > X.shape[side]})
        depths = {side: margin if X.numblocks[side] > 1 else 0 for side in (0, 1)}
        X = overlap.overlap(X, {**depths, 2: 0}, "none")
    # A task has one result, so the parts travel as the fields of one array.
    records = map_blocks(functools.partial(_as_records, work), X)
    if is_array(records):
        records = overlap.trim_internal(records, depths, "none") if depths else records
        parts = {name: records[name] for name in records.dtype.names}
        parts |= {
            name: np.moveaxis(part, -1, axis) for name, part in parts.items() if part.ndim > records.ndim
        }
    else:
        parts = {name: records[name].to_dask_array() for name in records.columns}
    # The parts may be computed one at a time, and must still list the rows in one order.
    return {name: repeatable_array(part) for name, part in parts.items()}
