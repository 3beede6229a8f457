"""Statistics that take one call. Each makes one pass over the rows, and keeps nothing."""

from __future__ import annotations

from .. import _core
from .._base.arguments import Data, Floats, number, parameter, symmetry_tolerance
from .._data.dispatch import moments_of
from .._data.kinds import is_data_array, refuse_dask
from .._data.rows import as_points


def _as_table(X: Data) -> Data:
    if is_data_array(X):
        return X.expand_dims("feature of X", -1) if X.ndim == 1 else X
    X = as_points(X)
    return X[:, None] if getattr(X, "ndim", 2) == 1 else X


def mean(X: Data, *, sample_weight: Data = None) -> Floats:
    """The mean of each column. A flat array is one column.

    >>> hp.mean([[1, 10], [3, 30]])
    array([ 2., 20.])
    """
    return moments_of(_as_table(X), sample_weight, "diagonal").means().ravel()


def covariance(X: Data, ddof: float = 0, *, sample_weight: Data = None) -> Floats:
    """The covariance matrix, divided by N − `ddof`. It is exactly symmetric.

    >>> hp.covariance([[1, 10], [3, 30]])
    array([[  1.,  10.],
           [ 10., 100.]])
    """
    ddof = number("ddof", ddof)
    return moments_of(_as_table(X), sample_weight, "full").covariance(ddof)


def correlation(X: Data, *, sample_weight: Data = None) -> Floats:
    """The correlation matrix. A constant column correlates 0 with the others.

    >>> hp.correlation([[1, 7], [3, 7]])
    array([[1., 0.],
           [0., 1.]])
    """
    return moments_of(X, sample_weight, "full").correlation()


def symmetric_eigen(A: Data) -> tuple[Floats, Floats]:
    """The eigenvalues of a symmetric matrix, descending, and its unit eigenvectors in columns.

    The largest entry of each vector is positive.

    >>> values, vectors = hp.symmetric_eigen([[1, 0], [0, 5]])
    >>> values, vectors[:, 0]
    (array([5., 1.]), array([0., 1.]))
    """
    refuse_dask("A", A)
    values, vectors = _core.symmetric_eigen(parameter("A", A, 2), symmetry_tolerance(A))
    return values, vectors.T
