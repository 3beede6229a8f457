"""Dask arrays and frames: moments are reduced on the cluster, and per-row results stay lazy."""

from __future__ import annotations

import contextlib
import copy
import functools
import operator
import uuid
from typing import Any

import numpy as np

from ._arguments import UNSET, Array, Data, integer
from ._classification import Classification, Progress, Threshold
from ._errors import require
from ._rows import Reading, is_dask, refuse_images, rows_from

dask = require("dask", "dask")
arrays = require("dask.array", "dask")

#: Results that one task of a reduction adds.
_FAN_IN = 4


def _is_array(data: Data) -> bool:
    return isinstance(data, arrays.Array)


def _has_sizes(data: Data) -> bool:
    return _is_array(data) and not np.isnan(sum(data.shape))


def _by_rows(X: Data, axis: int = -1) -> Data:
    """`X` with its features last and in one block."""
    if not hasattr(X, "npartitions") or not hasattr(X, "ndim"):
        raise TypeError(f"X must be a Dask array or frame, not a {type(X).__name__}")
    if not _is_array(X) or X.ndim < 2:
        return X
    X = arrays.moveaxis(X, integer("axis", axis, -X.ndim, X.ndim - 1), -1)
    if np.isnan(X.shape[-1]):
        X = X.copy().compute_chunk_sizes()
    return X if X.numblocks[-1] == 1 else X.rechunk({X.ndim - 1: -1})


def _row_chunks(X: Data) -> tuple[tuple[int, ...], ...]:
    """The sizes of the blocks of rows. Where they are unknown, finding them costs a pass."""
    if not _is_array(X):
        return (tuple(X.map_partitions(len).compute()),)
    chunks: tuple[tuple[int, ...], ...] = (X if _has_sizes(X) else X.copy().compute_chunk_sizes()).chunks
    return chunks[: max(1, X.ndim - 1)]


def _blocks(data: Data) -> list[Any]:
    # Unoptimised, so that what X and y share is computed once.
    return list(np.ravel(data.to_delayed(optimize_graph=False))) if _is_array(data) else data.to_delayed()


def _beside(X: Data, name: str, other: Data) -> list[Any]:
    """Labels or weights, cut as the rows of `X` are."""
    if other is None or other is UNSET or np.isscalar(other):
        return [other] * X.npartitions
    is_frame = is_dask(other) and not _is_array(other)
    if (
        is_frame
        and not _is_array(X)
        and other.npartitions == X.npartitions
        and other.divisions == X.divisions
    ):
        return _blocks(other)
    chunks = _row_chunks(X)
    if is_frame:
        other = other.to_dask_array(lengths=True)
    elif not is_dask(other):
        other = arrays.from_array(np.asanyarray(other), chunks=-1, name=False)
    elif not _has_sizes(other):
        other = other.copy().compute_chunk_sizes()
    shape = tuple(map(sum, chunks))
    if other.shape not in (shape, (*shape, 1)):
        raise ValueError(f"{name} has shape {other.shape}, but the rows of X have shape {shape}")
    return _blocks(other.rechunk((*chunks, *other.chunks[len(chunks) :])))


def _first_rows(X: Data) -> list[int | None]:
    if _has_sizes(X) and X.ndim <= 2:
        return np.cumsum([0, *X.chunks[0][:-1]]).tolist()  # type: ignore[no-any-return]
    return [None] * X.npartitions


def _run_block(work: Any, index: int, first_row: int | None, *blocks: Any) -> Any:
    """Errors count rows from the start of the data where that is known, and otherwise name the block."""
    try:
        with contextlib.nullcontext() if first_row is None else rows_from(first_row):
            return work(*blocks)
    except ValueError as error:
        if first_row is None:
            error.args = (f"{error} (in block {index})",)
        raise


def _shared(value: Any) -> Any:
    """One key in the graph, which every task reads."""
    return dask.delayed(value, name=f"hajipata-{uuid.uuid4().hex}", traverse=False)


def _add(*parts: Any) -> Any:
    return functools.reduce(operator.add, parts)


def _reduce(work: Any, X: Data, others: dict[str, Data]) -> Any:
    """The sum of `work` over the blocks, as a tree whose shape does not depend on the workers."""
    columns = [_blocks(X), *(_beside(X, name, other) for name, other in others.items())]
    shared, blocks = _shared(functools.partial(work)), zip(_first_rows(X), *columns, strict=True)
    parts = [
        dask.delayed(_run_block, pure=False)(shared, index, *block) for index, block in enumerate(blocks)
    ]
    while len(parts) > 1:
        parts = [
            dask.delayed(_add, pure=False)(*parts[start : start + _FAN_IN])
            for start in range(0, len(parts), _FAN_IN)
        ]
    return parts[0].compute()


def reduce_blocks(work: Any, X: Data, y: Data, weights: Data, reading: Reading) -> Any:
    """The sum of `work` on each block of rows, with its labels and weights."""
    return _reduce(work, _by_rows(X, reading.axis), {"y": y, "sample_weight": weights})


def sum_blocks(model: Any, method: str, X: Data, *labels_and_weights: Data) -> Any:
    others = dict(zip(("y", "sample_weight"), labels_and_weights, strict=False))
    return _reduce(getattr(model, method), _by_rows(X), others)


def _snapshot(model: Any) -> Any:
    """A lazy result must not change when the model is fitted again. Its blocks are plain arrays."""
    snapshot = copy.copy(model)
    return snapshot.set_output(transform="default") if hasattr(snapshot, "set_output") else snapshot


def _no_rows(X: Data) -> Data:
    return np.empty((*[0] * max(1, X.ndim - 1), *X.shape[1:][-1:]), X.dtype) if _is_array(X) else X._meta


def _on_block(block: Array, work: Any, block_info: Any = None) -> Any:
    start, index = block_info[0]["array-location"][0][0], block_info[0]["chunk-location"]
    return _run_block(work, index, None if np.isnan(start) or block.ndim > 2 else int(start), block)


def _on_partition(partition: Any, work: Any, columns: Any) -> Any:
    values, pandas = work(partition), require("pandas", "dask")
    if values.ndim == 1 and not values.dtype.names:
        return pandas.Series(values, index=partition.index)
    return pandas.DataFrame(values, index=partition.index, columns=columns)


def _map(work: Any, X: Data, columns: Any = None) -> Any:
    """`work` on each block. Trying it on no rows refuses wrong columns now, and gives the result's type."""
    example, shared = work(_no_rows(X)), _shared(functools.partial(work))
    if not _is_array(X):
        return X.map_partitions(_on_partition, shared, columns, meta=_on_partition(X._meta, work, columns))
    chunks = X.chunks[: max(1, X.ndim - 1)]
    is_flat = example.ndim == len(chunks)
    shape = (
        {"drop_axis": list(range(len(chunks), X.ndim)), "chunks": chunks}
        if is_flat
        else {"chunks": (*chunks, example.shape[-1:])}
    )
    return X.map_blocks(_on_block, shared, dtype=example.dtype, meta=example[..., :0], **shape)


def map_rows(model: Any, method: str, X: Data) -> Array:
    """A lazy array for an array, and a lazy series or frame for a frame."""
    refuse_images(X)
    columns = model.get_feature_names_out() if method == "transform" else getattr(model, "classes_", None)
    lazy: Array = _map(getattr(_snapshot(model), method), _by_rows(X), columns)
    return lazy


def _classify_block(model: Any, options: dict[str, Any], X: Data) -> Array:
    result = model.classify(X, **options)
    parts = {"index": result.index, "probability": result.probability, "distance": result.distance}
    records = np.empty(result.index.shape, [(name, part.dtype) for name, part in parts.items()])
    for name, part in parts.items():
        records[name] = part
    return records


def classify(
    model: Any, X: Data, reading: Reading, thresholds: tuple[Threshold, ...], progress: Progress
) -> Classification:
    """A result whose three parts are lazy arrays."""
    if progress:
        raise ValueError(
            "a lazy result has no progress to report: use Dask's own progress bar when computing it"
        )
    options = dict(zip(("min_p_value", "max_distance", "min_probability"), thresholds, strict=True))
    work = functools.partial(
        _classify_block, _snapshot(model), options | {"nodata": reading.nodata, "missing": reading.missing}
    )
    records = _map(work, _by_rows(X, reading.axis))
    parts = [records[name] for name in ("index", "probability", "distance")]
    return Classification(
        model.classes_, *(part if _is_array(part) else part.to_dask_array() for part in parts)
    )
