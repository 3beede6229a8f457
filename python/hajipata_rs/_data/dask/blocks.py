"""Cutting Dask rows into blocks, each with its own labels and weights.

Columns of one frame stay in one graph, and meet partition by partition. Anything else is paired by position,
which is refused unless the rows are sure to come in the same order on both sides.
"""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from ..._base.arguments import UNSET, Data, integer
from ..._base.errors import require
from ..kinds import is_dask, is_frame, is_series
from ..rows import aligned
from . import expressions
from .graphs import are_reordered_alike, reordering_steps, repeatable_array, repeatable_graph

#: The sizes of the blocks along each axis of the rows.
Chunks = tuple[tuple[int, ...], ...]


def _arrays() -> Any:
    return require("dask.array", "dask")


def delayed(value: Any, **options: Any) -> Any:
    return require("dask", "dask").delayed(value, **options)


def _unique_name() -> str:
    return f"hajipata-{os.urandom(16).hex()}"


def is_array(data: Data) -> bool:
    return isinstance(data, _arrays().Array)


def _is_dask_frame(data: Data) -> bool:
    """A series is one too."""
    return is_dask(data) and hasattr(type(data), "divisions") and data.ndim > 0


def has_sizes(data: Data) -> bool:
    return is_array(data) and not np.isnan(sum(data.shape))


def _require_rows(name: str, data: Data) -> None:
    if not is_array(data) and not _is_dask_frame(data):
        raise TypeError(f"{name} must be a Dask array or frame, not a {type(data).__name__}")


def shared(value: Any) -> Any:
    """One key in the graph, which every task reads."""
    return delayed(value, name=_unique_name(), traverse=False)


def by_rows(X: Data, axis: int = -1) -> Data:
    """`X` with its features last and in one block."""
    _require_rows("X", X)
    if not is_array(X) or X.ndim < 2:
        return X
    X = _arrays().moveaxis(X, integer("axis", axis, -X.ndim, X.ndim - 1), -1)
    if np.isnan(X.shape[-1]):
        X = X.copy().compute_chunk_sizes()
    return X if X.numblocks[-1] == 1 else X.rechunk({X.ndim - 1: -1})


def paired_blocks(X: Data, others: dict[str, Data]) -> list[tuple[Any, ...]]:
    """For each block of `X`, that block and the parts of `others` that belong to its rows."""
    given = {"X": X, **others}
    ready = _ready_to_run(given)
    by_position = [name for name in others if not _needs_no_cutting(ready["X"], ready[name])]
    for name in by_position:
        if not _are_in_one_order(given, ready, name):
            raise ValueError(
                f"the rows of X and {name} cannot be paired: a merge, shuffle or sort leaves their order "
                f"uncertain. Pass X and {name} as columns of one Dask frame, or call .persist() on the "
                "frame before taking arrays or values from it"
            )

    rows = _blocks(ready["X"], is_repeatable=bool(by_position))
    chunks = _row_chunks(ready["X"], rows) if by_position else ()
    columns = [rows]
    for name in others:
        if name in by_position:
            columns.append(_cut(name, ready[name], chunks))
        elif is_dask(ready[name]):
            columns.append(_blocks(ready[name], is_repeatable=bool(by_position)))
        else:
            columns.append([ready[name]] * len(rows))
    return list(zip(*columns, strict=True))


def _ready_to_run(given: dict[str, Data]) -> dict[str, Data]:
    ready = dict(given)
    frames = {}
    for name, data in given.items():
        if is_array(data):
            ready[name] = repeatable_array(data)
        elif is_dask(data):
            _require_rows(name, data)
            frames[name] = data
    if frames:
        ready.update(zip(frames, expressions.optimise_together(list(frames.values())), strict=True))
    return ready


def _needs_no_cutting(X: Data, other: Data) -> bool:
    if other is None or other is UNSET or np.isscalar(other):
        return True
    if not _is_dask_frame(X) or not _is_dask_frame(other):
        return False
    return expressions.share_partitions(X, other)


def _are_in_one_order(given: dict[str, Data], ready: dict[str, Data], name: str) -> bool:
    if is_dask(given[name]) and are_reordered_alike(ready["X"], ready[name]):
        return True
    return _has_certain_order(given["X"]) and _has_certain_order(given[name])


def _has_certain_order(data: Data) -> bool:
    if _is_dask_frame(data):
        return expressions.has_certain_order(data)
    return not is_dask(data) or not reordering_steps(data)


def _blocks(data: Data, is_repeatable: bool = True) -> list[Any]:
    """Nothing is optimised here, so that what X and y share is computed once."""
    if is_array(data):
        return list(np.ravel(data.to_delayed(optimize_graph=False)))
    partitions: list[Any] = data.to_delayed(optimize_graph=False)
    if not is_repeatable:
        return partitions
    layer = _unique_name()
    graph = repeatable_graph(data, layer)
    return [type(partition)(partition.key, graph, layer=layer) for partition in partitions]


def _lengths(blocks: list[Any]) -> tuple[int, ...]:
    return tuple(require("dask", "dask").compute(*map(delayed(len), blocks)))


def _with_sizes(array: Data) -> Data:
    return array if has_sizes(array) else array.copy().compute_chunk_sizes()


def _row_chunks(X: Data, blocks: list[Any]) -> Chunks:
    """The sizes of the blocks of rows. Where they are unknown, finding them costs a pass."""
    if not is_array(X):
        return (_lengths(blocks),)
    chunks: Chunks = _with_sizes(X).chunks
    return chunks[: max(1, X.ndim - 1)]


def _check_shape(name: str, shape: tuple[int, ...], chunks: Chunks) -> None:
    rows = tuple(map(sum, chunks))
    if shape not in (rows, (*rows, 1)):
        raise ValueError(f"{name} has shape {shape}, but the rows of X have shape {rows}")


def _cut(name: str, other: Data, chunks: Chunks) -> list[Any]:
    """Labels or weights, cut as the rows are."""
    # A table is never turned into an array, which would make floats of integers with nulls.
    if _is_dask_frame(other):
        parts = _blocks(other)
        lengths = _lengths(parts)
    elif is_series(other) or is_frame(other):
        parts, lengths = [shared(other)], (len(other),)
    else:
        if not is_dask(other):
            other = _arrays().from_array(np.asanyarray(aligned(name, other, None)), chunks=-1, name=False)
        array = _with_sizes(other)
        _check_shape(name, array.shape, chunks)
        return _blocks(array.rechunk((*chunks, *array.chunks[len(chunks) :])))
    _check_shape(name, (sum(lengths),), chunks)
    return _cut_table(parts, lengths, chunks[0])


def _cut_table(parts: list[Any], lengths: tuple[int, ...], wanted: tuple[int, ...]) -> list[Any]:
    """The rows of `parts`, which have these `lengths`, in blocks of the `wanted` lengths."""
    part_stops = np.cumsum(lengths)
    part_starts = part_stops - lengths
    blocks = []
    start = 0
    for length in wanted:
        stop = start + length
        overlapping = np.flatnonzero((part_starts < stop) & (part_stops > start))
        pieces = []
        # An empty block still needs a piece, to have the right type.
        for index in overlapping if len(overlapping) else [0]:
            offset = int(part_starts[index])
            pieces.append(delayed(_slice)(parts[index], max(0, start - offset), stop - offset))
        blocks.append(pieces[0] if len(pieces) == 1 else delayed(_join)(pieces))
        start = stop
    return blocks


def _slice(table: Data, start: int, stop: int) -> Data:
    return table.iloc[start:stop] if hasattr(table, "iloc") else table[start:stop]


def _join(partitions: list[Any]) -> Any:
    return require("dask.dataframe.dispatch", "dask").concat(partitions)
