"""The one place that chooses between rows in memory and a Dask collection.

A model writes each call once, for rows in memory, and passes it through a function of this module. Given a
Dask collection, that function runs the call on each block. Per-row results stay lazy, and sums are computed.
"""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from .. import _core
from .._base.arguments import UNSET, Array, Data
from .classes import locate
from .columns import Columns
from .dask.calls import map_blocks, map_blocks_to_parts, reduce_blocks
from .kinds import is_dask, refuse_images
from .ledger import Ledger, Settings, State
from .passes import Blocks, read_batch
from .rows import Reading, in_row_order, read_rows, read_weights

_Method = TypeVar("_Method", bound=Callable[..., Any])


def _frozen_copy(model: Any) -> Any:
    """A lazy result must not change when the model is fitted again. Its blocks are plain arrays."""
    duplicate = copy.copy(model)
    return duplicate.set_output(transform="default") if hasattr(duplicate, "set_output") else duplicate


def per_row(columns: Callable[[Any], Any] | None = None) -> Callable[[_Method], _Method]:
    """Let a method `(self, X)` that has a result for each row take a Dask collection too.

    `columns(self)` names the columns of the result, for when that is a lazy frame.
    """

    def decorate(method: _Method) -> _Method:
        @functools.wraps(method)
        def call(self: Any, X: Data, **options: Any) -> Any:
            # A call on one row is mostly overhead, so a plain array skips even the test.
            if type(X) is np.ndarray or not is_dask(X):
                return method(self, X, **options)
            names = columns(self) if columns else None
            refuse_images(X)
            return map_blocks(
                functools.partial(getattr(_frozen_copy(self), method.__name__), **options), X, names
            )

        return cast(_Method, call)

    return decorate


class PixelResults(NamedTuple):
    #: Arrays by name, each with one value for each row or pixel.
    parts: dict[str, Array]
    #: The shape of the rows, with their coordinates if they have any. Lazy results have None.
    row_shape: tuple[int, ...] | None


def per_pixel(
    model: Any, method: Callable[..., PixelResults], X: Data, reading: Reading, progress: Any, **options: Any
) -> PixelResults:
    """`method(model, X, reading, progress, **options)`, which takes images and returns several arrays."""
    if not is_dask(X):
        return method(model, X, reading, progress, **options)
    if progress:
        raise ValueError(
            "a lazy result has no progress to report: use Dask's own progress bar when computing it"
        )
    work = functools.partial(_parts_of_block, method, _frozen_copy(model), reading, options)
    return PixelResults(map_blocks_to_parts(work, X, reading.axis), None)


def _parts_of_block(
    method: Callable[..., PixelResults], model: Any, reading: Reading, options: dict[str, Any], block: Data
) -> dict[str, Array]:
    # A block always has its features last.
    return method(model, block, reading._replace(axis=-1), None, **options).parts


def look_up(table: Array, index: Data) -> Array:
    """`table[index]`, which is lazy if `index` is."""
    if not is_dask(index):
        return table[index]
    return cast(Array, index.map_blocks(table.__getitem__, dtype=table.dtype, meta=table[:0]))


def sum_over_rows(work: Callable[..., Any], X: Data, **others: Data) -> Any:
    """`work(X, *others)`, for `work` whose results on parts of the rows add up to its result on all.

    `others` have a value for each row, as labels do. Error messages call them by their keywords.
    """
    if not is_dask(X):
        return work(X, *others.values())
    return reduce_blocks(work, X, others)


def update_ledger(
    ledger: Ledger,
    X: Data,
    y: Data,
    weights: Data,
    reading: Reading,
    settings: Settings | None = None,
    allowed: Array | None = None,
) -> None:
    """`Ledger.update` for any rows. A Dask collection is added as one batch, or not at all."""
    if not is_dask(X):
        ledger.update(X, y, weights, reading, settings, allowed)
        return
    work = functools.partial(
        _ledger_of_block, ledger.structure, ledger.state.columns, ledger.purpose, reading
    )
    added = reduce_blocks(work, X, {"y": y, "sample_weight": weights}, reading.axis)
    if allowed is not None:
        locate("y", added.state.classes, allowed)
    ledger.add(added, settings)


def rows_for_passes(
    X: Data, y: Data, weights: Data, reading: Reading, columns: Columns, classes: Array
) -> _core.Batch | Blocks:
    """Rows that the core can pass over many times. An earlier pass has found their `columns` and `classes`."""
    if not is_dask(X):
        return read_batch(columns, reading, classes, X, weights, y)
    others = {"sample_weight": weights, "y": y}
    reduce = functools.partial(reduce_blocks, X=X, others=others, axis=reading.axis)
    return Blocks(reduce, columns, reading._replace(axis=-1), classes)


def _ledger_of_block(
    structure: str, columns: Columns, purpose: str | None, reading: Reading, X: Data, y: Data, weights: Data
) -> Ledger:
    ledger = Ledger(_core.Moments(structure, 0), State(columns), purpose)
    ledger.update(X, y, weights, reading._replace(axis=-1))
    return ledger


def ledger_of(
    X: Data, sample_weight: Data, structure: str, reading: Reading, purpose: str | None = None
) -> Ledger:
    """The moments of rows without labels, which must not be empty."""
    ledger = Ledger.empty(structure, "Moments", purpose)
    update_ledger(ledger, X, UNSET, sample_weight, reading)
    ledger.state.require_rows(is_labelled=False)
    return ledger


def moments_of(X: Data, sample_weight: Data, structure: str) -> _core.Moments:
    """The moments of a table, for a statistic that is read once. Rows in memory need no ledger."""
    if is_dask(X):
        refuse_images(X)
        moments, _ = ledger_of(X, sample_weight, structure, Reading()).snapshot()
        return moments
    rows = read_rows(X)
    sample_weight = in_row_order("sample_weight", sample_weight, X)
    return _core.summarise(structure, rows, read_weights(sample_weight, (rows.height,)))
