"""Accumulators: what a pass over the rows leaves behind."""

from __future__ import annotations

import threading
from typing import Any, Self

import numpy as np

from . import _core
from ._arguments import UNSET, Array, Data, Floats, choice, frozen, number
from ._errors import NotFittedError, compatible
from ._labels import Labels, locate, union
from ._rows import Columns, Names, Reading, Table, is_dask, read_table, read_weights
from ._store import Description, Stored

_ONE_CLASS = frozen(np.zeros(1, np.int64))


class Accumulator(Stored):
    """Moments of rows in classes. Without labels there is one class."""

    def __init__(self, structure: str) -> None:
        self._structure = structure
        self._core: _core.Moments | None = None
        self._names: Names = None
        self._lock = threading.RLock()

    def _blank(self) -> Self:
        blank = object.__new__(type(self))
        Accumulator.__init__(blank, self._structure)
        return blank

    def _copy(self) -> Self:
        """Cheap: the numbers are shared until one of the two is updated."""
        copy = self._blank()
        with self._lock:
            copy._core, copy._names = self._core and self._core.copy(), self._names
        return copy

    def _columns(self, owner: str = "") -> Columns | None:
        return self._core and Columns(owner or type(self).__name__, self._core.width, self._names)

    def _classes(self) -> Array:
        return frozen(self._core.classes) if self._core else _ONE_CLASS[:0]

    def _filled(self) -> _core.Moments:
        if self._core is None or not len(self._core.classes):
            raise compatible(NotFittedError, f"This {type(self).__name__} has no rows yet: call update first")
        return self._core

    def _update(
        self, X: Data, y: Data, weights: Data, reading: Reading, owner: str = "", allowed: Array | None = None
    ) -> None:
        """`y` is UNSET for rows without labels. Any label outside `allowed` is an error."""
        if is_dask(X):
            from . import _dask

            added = _dask.reduce_moments(self._blank(), self._columns(owner), X, y, weights, reading)
            if allowed is not None:
                locate("y", added._classes(), allowed)
            self._add(added)
        else:
            self._update_in_memory(X, y, weights, reading, self._columns(owner), allowed)

    def _update_in_memory(
        self,
        X: Data,
        y: Data,
        weights: Data,
        reading: Reading,
        expected: Columns | None,
        allowed: Array | None = None,
    ) -> None:
        with self._lock:
            table = read_table(X, expected, reading)
            labels = None if y is UNSET else Labels("y", y, reading.unlabeled, table.shape)
            if labels and allowed is not None:
                locate("y", labels.classes, allowed)
            self._add_table(table, labels, read_weights(weights, table.shape), reading.skips_missing)

    def _add_table(
        self, table: Table, labels: Labels | None, weights: _core.Rows | None, skip: bool
    ) -> _core.Batch:
        classes, ours, theirs = union(self._classes(), labels.classes if labels else _ONE_CLASS)
        batch = _core.Batch(table.rows, labels.number(theirs) if labels else None, weights, skip)
        core = self._core or _core.Moments(self._structure, table.rows.width, classes[:0])
        core.update(batch, classes, ours.tolist())
        if self._core is None and len(core.classes):
            self._core, self._names = core, table.names
        return batch

    def _add(self, other: Self) -> None:
        other = other._copy()
        with self._lock:
            if other._structure != self._structure:
                raise ValueError(
                    f"cannot add moments that keep {self._structure} and {other._structure} covariances"
                )
            if other._core is None:
                return
            if self._core is None:
                self._core, self._names = other._core, other._names
                return
            if self._names and other._names and self._names != other._names:
                raise ValueError(f"cannot add moments of the columns {self._names} and {other._names}")
            classes, ours, theirs = union(self._classes(), other._classes())
            self._core.add(other._core, classes, ours.tolist(), theirs.tolist())
            self._names = self._names or other._names

    def __add__(self, other: Self) -> Self:
        if not isinstance(other, type(self)):
            return NotImplemented
        total = self._copy()
        total._add(other)
        return total

    def __radd__(self, other: int) -> Self:
        """Lets `sum` start from 0."""
        return self._copy() if isinstance(other, int) and other == 0 else NotImplemented

    def _feature_names(self) -> Names:
        return self._names

    def _describe(self, archive: _core.Archive) -> Description:
        snapshot = self._copy()
        if snapshot._core:
            snapshot._core.store(archive)
        return {
            "covariance": self._structure,
            "classes": snapshot._classes(),
            "feature_names": snapshot._names,
        }

    def _restore(self, description: Description, archive: _core.Archive) -> None:
        Accumulator.__init__(
            self, choice("covariance", description["covariance"], "full", "pooled", "diagonal")
        )
        self._core = _core.Moments.restore(archive, description["classes"])
        self._names = restore_names(description, self._core.width if self._core else 0)
        if (self._core.structure != self._structure) if self._core else len(description["classes"]):
            raise ValueError("its moments are not those that it describes")


def restore_names(description: Description, width: int) -> Names:
    names = description["feature_names"]
    if names is not None and len(set(names)) != width:
        raise ValueError(f"it names {len(names)} features, but holds {width}")
    return None if names is None else tuple(map(str, names))


class Moments(Accumulator):
    """The count, mean and covariance of rows that arrive in batches. Two of them add.

    >>> total = hp.Moments().update(X[:100]) + hp.Moments().update(X[100:])
    >>> total.count
    300.0
    >>> np.allclose(total.covariance(), np.cov(X.T, ddof=0))
    True
    """

    __module__ = "hajipata_rs"

    def __init__(self) -> None:
        super().__init__("full")

    @classmethod
    def _keeping(cls, structure: str) -> Self:
        moments = cls()
        moments._structure = structure
        return moments

    def update(
        self,
        X: Data,
        sample_weight: Data = None,
        *,
        axis: int = -1,
        nodata: Any = None,
        missing: str | None = None,
    ) -> Self:
        """Add rows. `axis`, `nodata` and `missing` are as in a classifier's `fit`.

        >>> hp.Moments().update([[1, 2], [3, -9], [5, 6]], nodata=-9).mean
        array([3., 4.])
        """
        self._update(X, UNSET, sample_weight, Reading(axis, nodata, missing))
        return self

    @property
    def count(self) -> float:
        """The number of rows, or the sum of their weights."""
        return float(self._core.counts().sum()) if self._core else 0.0

    @property
    def mean(self) -> Floats:
        """The mean of each column."""
        return self._filled().means().ravel()

    def covariance(self, ddof: float = 0) -> Floats:
        """The covariance matrix, divided by `count` − `ddof`.

        >>> hp.Moments().update([[0], [2]]).covariance(ddof=1)
        array([[2.]])
        """
        return self._filled().covariance(number("ddof", ddof))

    def correlation(self) -> Floats:
        """The correlation matrix. A constant column correlates 0 with the others.

        >>> hp.Moments().update([[0, 4], [2, 0]]).correlation()
        array([[ 1., -1.],
               [-1.,  1.]])
        """
        return self._filled().correlation()

    def __repr__(self) -> str:
        return f"<Moments of {self.count:g} rows>"


class ClassMoments(Accumulator):
    """Moments for each class, from which a classifier's `fit_moments` makes a model. Two of them add.

    `covariance` says what is kept: `"full"` serves every classifier, `"pooled"` LDA and NearestMean,
    and `"diagonal"` NaiveBayes and NearestMean.

    >>> moments = hp.ClassMoments().update(X[:150], y[:150]).update(X[150:], y[150:])
    >>> moments.counts
    array([100., 100., 100.])
    >>> hp.QDA().fit_moments(moments).score(X, y)
    1.0
    """

    __module__ = "hajipata_rs"

    def __init__(self, covariance: str = "full") -> None:
        super().__init__(choice("covariance", covariance, "full", "pooled", "diagonal"))

    def update(
        self,
        X: Data,
        y: Data,
        sample_weight: Data = None,
        *,
        axis: int = -1,
        nodata: Any = None,
        missing: str | None = None,
        unlabeled: Any = UNSET,
    ) -> Self:
        """Add rows, of old or new classes. The keyword arguments are as in a classifier's `fit`.

        >>> hp.ClassMoments().update([[1], [2]], ["b", "b"]).update([[3]], ["a"]).classes
        array(['a', 'b'], dtype='<U1')
        """
        self._update(X, y, sample_weight, Reading(axis, nodata, missing, unlabeled))
        return self

    @property
    def classes(self) -> Array:
        """The labels seen so far, sorted."""
        return self._classes()

    @property
    def counts(self) -> Floats:
        """Each class's number of rows, or the sum of their weights."""
        return self._core.counts() if self._core else np.zeros(0)

    @property
    def means(self) -> Floats:
        """Each class's mean, in rows."""
        return self._core.means() if self._core else np.zeros((0, 0))

    def __repr__(self) -> str:
        return f"<ClassMoments of {self.counts.sum():g} rows in {len(self.classes)} classes>"


def moments_of(X: Data, sample_weight: Data, structure: str, reading: Reading) -> Moments:
    """The moments of rows that must not be empty."""
    moments = Moments._keeping(structure)
    moments._update(X, UNSET, sample_weight, reading)
    require_rows(moments)
    return moments


def require_rows(moments: Accumulator) -> None:
    if not len(moments._classes()):
        raise ValueError(
            "X has no rows to fit: it has 0 samples, or each is unlabelled, missing or of weight zero"
        )
