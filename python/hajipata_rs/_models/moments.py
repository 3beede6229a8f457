"""Accumulators: what a pass over the rows leaves behind.

Each is the public face of a ledger. They grow by batches, add to each other, and can be fitted to later.
"""

from __future__ import annotations

from typing import Any, Self

from .. import _core
from .._base.arguments import UNSET, Array, Axis, Data, Floats, choice, number
from .._base.errors import NotFittedError, compatible
from .._data.dispatch import update_ledger
from .._data.features import Names
from .._data.ledger import Ledger, describe_moments, restore_moments
from .._data.rows import Reading
from .._store.stored import Description, Stored


class Accumulator(Stored):
    """Moments of rows in classes. Without labels there is one class."""

    def __init__(self, structure: str) -> None:
        self._ledger = Ledger.empty(structure, type(self).__name__)

    @classmethod
    def _of(cls, ledger: Ledger) -> Self:
        """An accumulator with a copy of the moments in `ledger`."""
        accumulator = object.__new__(cls)
        accumulator._ledger = ledger.copy_for(cls.__name__)
        return accumulator

    def _filled(self) -> _core.Moments:
        moments = self._ledger.snapshot()[0]
        if not moments.class_count:
            raise compatible(NotFittedError, f"This {type(self).__name__} has no rows yet: call update first")
        return moments

    def __add__(self, other: Self) -> Self:
        if not isinstance(other, type(self)):
            return NotImplemented
        return self._of(self._ledger + other._ledger)

    def __radd__(self, other: int) -> Self:
        """Lets `sum` start from 0."""
        return self._of(self._ledger) if isinstance(other, int) and other == 0 else NotImplemented

    def _feature_names(self) -> Names:
        return self._ledger.state.features.names

    def _to_save(self, moments: bool) -> Self:
        if not moments:
            raise ValueError(
                f"a {type(self).__name__} is nothing but moments, so it cannot be saved without them"
            )
        return self

    def _describe(self, archive: _core.Archive) -> Description:
        return describe_moments(*self._ledger.snapshot(), archive)

    def _restore(self, description: Description, archive: _core.Archive) -> None:
        self._ledger = Ledger(*restore_moments(description, archive, type(self).__name__))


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

    def update(
        self,
        X: Data,
        sample_weight: Data = None,
        *,
        axis: Axis = -1,
        nodata: Any = None,
        missing: str | None = None,
    ) -> Self:
        """Add rows. `axis`, `nodata` and `missing` are as in a classifier's `fit`.

        >>> hp.Moments().update([[1, 2], [3, -9], [5, 6]], nodata=-9).mean
        array([3., 4.])
        """
        update_ledger(self._ledger, X, UNSET, sample_weight, Reading.of(axis, nodata, missing))
        return self

    @property
    def count(self) -> float:
        """The number of rows, or the sum of their weights."""
        return float(self._ledger.snapshot()[0].counts().sum())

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
        axis: Axis = -1,
        nodata: Any = None,
        missing: str | None = None,
        unlabeled: Any = UNSET,
    ) -> Self:
        """Add rows, of old or new classes. The keyword arguments are as in a classifier's `fit`.

        >>> hp.ClassMoments().update([[1], [2]], ["b", "b"]).update([[3]], ["a"]).classes
        array(['a', 'b'], dtype='<U1')
        """
        update_ledger(self._ledger, X, y, sample_weight, Reading.of(axis, nodata, missing, unlabeled))
        return self

    @property
    def classes(self) -> Array:
        """The labels seen so far, sorted."""
        return self._ledger.state.classes

    @property
    def counts(self) -> Floats:
        """Each class's number of rows, or the sum of their weights."""
        return self._ledger.snapshot()[0].counts()

    @property
    def means(self) -> Floats:
        """Each class's mean, in rows."""
        return self._ledger.snapshot()[0].means()

    def __repr__(self) -> str:
        return f"<ClassMoments of {self.counts.sum():g} rows in {len(self.classes)} classes>"
