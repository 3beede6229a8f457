"""The result of `classify`: each row's position among the classes, which becomes a label on request."""

from __future__ import annotations

import numbers
from typing import Any, Self

import numpy as np

from .. import _core
from .._base.arguments import Array
from .._data.dispatch import PixelResults, look_up
from .classification_summary import summarise

#: The `index` of a row with a missing value.
NO_DATA = _core.NO_DATA
#: The `index` of a row that failed a threshold.
REJECTED = _core.REJECTED


class Classification:
    """Each row's class, with the probability of that class and the distance to it.

    `index` is the position in `classes`, or `NO_DATA` or `REJECTED`. `probability` and `distance` are
    float32, NaN for no data, and kept for rejected rows. So are `posteriors`, which are `None` unless
    `classify` was asked for them. With `measures=False`, `probability` and `distance` are `None`.

    For an image, each has the shape of its pixels, and `posteriors` has the classes on the axis of the bands.

    >>> result = hp.QDA().fit(X, y).classify([X[0], [99, 0, 0, 0], [np.nan, 0, 0, 0]], min_p_value=1e-6)
    >>> result.index.tolist() == [0, hp.REJECTED, hp.NO_DATA]
    True
    """

    __module__ = "hajipata_rs"
    #: The shape of the rows that were classified. `evaluate` needs the coordinates that it may carry.
    _row_shape: tuple[int, ...] | None = None

    def __init__(
        self,
        classes: Array,
        index: Array,
        probability: Any = None,
        distance: Any = None,
        posteriors: Array | None = None,
    ) -> None:
        self.posteriors = posteriors
        self.classes = classes
        self.index = index
        self.probability = probability
        self.distance = distance

    @classmethod
    def _of(cls, classes: Array, results: PixelResults) -> Self:
        classification = cls(classes, **results.parts)
        classification._row_shape = results.row_shape
        return classification

    def labels(self, fill: Any) -> Array:
        """The labels, with `fill` for missing and rejected rows, in a type that holds both.

        >>> hp.QDA().fit(X, y).classify([X[0], [np.nan] * 4]).labels(fill=-1)
        array([ 0, -1])
        """
        table = np.empty(len(self.classes) + 2, _common_type(self.classes, fill))
        # `NO_DATA` and `REJECTED` are negative, and pick the last two entries.
        table[:-2] = self.classes
        table[-2:] = fill
        return look_up(table, self.index)

    def __repr__(self) -> str:
        return f"<Classification of shape {self.index.shape} into {len(self.classes)} classes>"

    def _repr_html_(self) -> str:
        return summarise(self.classes, self.index).as_html("Classification")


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
