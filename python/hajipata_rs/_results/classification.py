"""The result of `classify`, and the arguments that shape it."""

from __future__ import annotations

import contextlib
import numbers
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from .. import _core
from .._base.arguments import Array, number
from .._base.errors import require
from .._data.labels import by_class
from .._data.rows import Table, is_dask

#: The `index` of a row with a missing value.
NO_DATA = _core.NO_DATA
#: The `index` of a row that failed a threshold.
REJECTED = _core.REJECTED

Threshold: TypeAlias = float | Mapping[Any, float] | None
Progress: TypeAlias = bool | Callable[[int, int], object] | None


class Classification:
    """Each row's class, with the probability of that class and the distance to it.

    `index` is the position in `classes`, or `NO_DATA` or `REJECTED`. `probability` and `distance` are
    float32, NaN for no data, and kept for rejected rows.

    >>> result = hp.QDA().fit(X, y).classify([X[0], [99, 0, 0, 0], [np.nan, 0, 0, 0]], min_p_value=1e-6)
    >>> result.index.tolist() == [0, hp.REJECTED, hp.NO_DATA]
    True
    """

    __module__ = "hajipata_rs"
    #: The shape of the rows that were classified. `evaluate` needs the coordinates that it may carry.
    _row_shape: tuple[int, ...] | None = None

    def __init__(self, classes: Array, index: Array, probability: Array, distance: Array) -> None:
        self.classes, self.index, self.probability, self.distance = classes, index, probability, distance

    def labels(self, fill: Any) -> Array:
        """The labels, with `fill` for missing and rejected rows, in a type that holds both.

        >>> hp.QDA().fit(X, y).classify([X[0], [np.nan] * 4]).labels(fill=-1)
        array([ 0, -1])
        """
        table = np.empty(len(self.classes) + 2, _common_type(self.classes, fill))
        table[:-2], table[-2:] = self.classes, fill
        if is_dask(self.index):
            lazy: Any = self.index
            labels: Array = lazy.map_blocks(table.__getitem__, dtype=table.dtype, meta=table[:0])
            return labels
        return table[self.index]

    def __repr__(self) -> str:
        return f"<Classification of shape {self.index.shape} into {len(self.classes)} classes>"


def _common_type(classes: Array, fill: Any) -> np.dtype[Any]:
    """The type of `classes` if it holds `fill`, or else the smallest that changes neither."""
    kind = classes.dtype.kind
    is_whole = isinstance(fill, numbers.Integral)
    if kind in "biuf" and np.asarray(fill).dtype.kind in "biuf":
        if kind == "i" and is_whole and np.iinfo(classes.dtype).min <= fill <= np.iinfo(classes.dtype).max:
            return classes.dtype
        common = np.result_type(classes, np.min_scalar_type(fill) if is_whole else np.asarray(fill).dtype)
        if (
            common.kind != "f"
            or kind == "f"
            or (not is_whole and np.abs(classes.astype(float)).max() < 2**53)
        ):
            return common
    elif kind in "SUmM" and np.asarray(fill).dtype.kind == kind:
        return np.result_type(classes, np.asarray(fill))
    return np.dtype(object)


def _per_class(
    name: str, threshold: Threshold, classes: Array, high: float, absent: float
) -> list[float] | None:
    if threshold is None:
        return None
    if isinstance(threshold, Mapping):
        return [number(name, value, 0, high) for value in by_class(name, threshold, classes, absent)]
    return [number(name, threshold, 0, high)] * len(classes)


@contextlib.contextmanager
def _reporting(progress: Progress, total: int) -> Iterator[Callable[[int], object] | None]:
    if callable(progress):
        progress(0, total)
        yield lambda done: progress(done, total)
        progress(total, total)
    elif progress is True:
        with require("tqdm", "progress").tqdm(total=total, unit=" rows", unit_scale=True) as bar:
            yield lambda done: bar.update(done - bar.n)
            bar.update(total - bar.n)
    elif progress is None or progress is False:
        yield None
    else:
        raise TypeError(f"progress must be True or a function of (rows_done, rows_total), not {progress!r}")


def classify(
    model: _core.Classifier,
    classes: Array,
    table: Table,
    skip_missing: bool,
    thresholds: tuple[Threshold, Threshold, Threshold],
    progress: Progress,
) -> Classification:
    min_p_value, max_distance, min_probability = thresholds
    bounds = [
        _per_class("min_p_value", min_p_value, classes, 1, 0),
        _per_class("max_distance", max_distance, classes, np.inf, np.inf),
        _per_class("min_probability", min_probability, classes, 1, 0),
    ]
    with _reporting(progress, table.rows.height) as report:
        parts = model.classify(table.rows, table.shape, skip_missing, bounds, report)
    result = Classification(classes, *parts)
    result._row_shape = table.shape
    return result
