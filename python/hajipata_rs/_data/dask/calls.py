"""Dask arrays and frames: moments are reduced on the cluster, and per-row results stay lazy."""

from __future__ import annotations

import contextlib
import copy
import functools
import operator
from typing import Any

import numpy as np

from ..._base.arguments import Array, Data
from ..._base.errors import require
from ..._results.classification import Classification, Progress, Threshold
from ..rows import Reading, refuse_images, rows_from
from .blocks import by_rows, has_sizes, is_array, paired_blocks, shared
from .graphs import repeatable_array

dask = require("dask", "dask")

#: Results that one task of a reduction adds.
_FAN_IN = 4


def _first_rows(X: Data, blocks: int) -> list[int | None]:
    if has_sizes(X) and X.ndim <= 2:
        return np.cumsum([0, *X.chunks[0][:-1]]).tolist()  # type: ignore[no-any-return]
    return [None] * blocks


def _run_block(work: Any, index: int, first_row: int | None, *blocks: Any) -> Any:
    """Errors count rows from the start of the data where that is known, and otherwise name the block."""
    try:
        with contextlib.nullcontext() if first_row is None else rows_from(first_row):
            return work(*blocks)
    except ValueError as error:
        if first_row is None:
            error.args = (f"{error} (in block {index})",)
        raise


def _add(*parts: Any) -> Any:
    return functools.reduce(operator.add, parts)


def _reduce(work: Any, X: Data, others: dict[str, Data]) -> Any:
    """The sum of `work` over the blocks, as a tree whose shape does not depend on the workers."""
    blocks, shared_work = paired_blocks(X, others), shared(functools.partial(work))
    parts = [
        dask.delayed(_run_block, pure=False)(shared_work, index, first_row, *blocks[index])
        for index, first_row in enumerate(_first_rows(X, len(blocks)))
    ]
    while len(parts) > 1:
        parts = [
            dask.delayed(_add, pure=False)(*parts[start : start + _FAN_IN])
            for start in range(0, len(parts), _FAN_IN)
        ]
    return parts[0].compute()


def reduce_blocks(work: Any, X: Data, y: Data, weights: Data, reading: Reading) -> Any:
    """The sum of `work` on each block of rows, with its labels and weights."""
    return _reduce(work, by_rows(X, reading.axis), {"y": y, "sample_weight": weights})


def sum_blocks(model: Any, method: str, X: Data, *labels_and_weights: Data) -> Any:
    others = dict(zip(("y", "sample_weight"), labels_and_weights, strict=False))
    return _reduce(getattr(model, method), by_rows(X), others)


def _snapshot(model: Any) -> Any:
    """A lazy result must not change when the model is fitted again. Its blocks are plain arrays."""
    snapshot = copy.copy(model)
    return snapshot.set_output(transform="default") if hasattr(snapshot, "set_output") else snapshot


def _no_rows(X: Data) -> Data:
    return np.empty((*[0] * max(1, X.ndim - 1), *X.shape[1:][-1:]), X.dtype) if is_array(X) else X._meta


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
    example, shared_work = work(_no_rows(X)), shared(functools.partial(work))
    if not is_array(X):
        from .expressions import as_argument

        meta = _on_partition(X._meta, work, columns)
        return X.map_partitions(_on_partition, as_argument(shared_work), columns, meta=meta)
    chunks = X.chunks[: max(1, X.ndim - 1)]
    is_flat = example.ndim == len(chunks)
    shape = (
        {"drop_axis": list(range(len(chunks), X.ndim)), "chunks": chunks}
        if is_flat
        else {"chunks": (*chunks, example.shape[-1:])}
    )
    return X.map_blocks(_on_block, shared_work, dtype=example.dtype, meta=example[..., :0], **shape)


def map_rows(model: Any, method: str, X: Data) -> Array:
    """A lazy array for an array, and a lazy series or frame for a frame."""
    refuse_images(X)
    columns = model.get_feature_names_out() if method == "transform" else getattr(model, "classes_", None)
    lazy: Array = _map(getattr(_snapshot(model), method), by_rows(X), columns)
    return lazy


def _classify_block(model: Any, options: dict[str, Any], X: Data) -> Array:
    result = model.classify(X, **options)
    parts = {"index": result.index, "probability": result.probability, "distance": result.distance}
    records = np.empty(result.index.shape, [(name, part.dtype) for name, part in parts.items()])
    for name, part in parts.items():
        records[name] = part
    return records


def classify_lazily(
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
    records = _map(work, by_rows(X, reading.axis))
    parts = [records[name] for name in ("index", "probability", "distance")]
    arrays = [part if is_array(part) else part.to_dask_array() for part in parts]
    # The parts may be computed one at a time, and must still list the rows in one order.
    return Classification(model.classes_, *map(repeatable_array, arrays))
