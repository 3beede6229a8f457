"""Standardising, decorrelating and whitening.

Each is a linear map that is made from the moments of the rows. They differ only in how they make it.
"""

from __future__ import annotations

from typing import Any, Self

from .. import _core
from .._base.arguments import UNSET, Array, Axis, Data, Floats, choice, integer, number
from .._data import frames
from .._data.dispatch import per_row
from .._data.features import Features
from .._data.images import Image
from .._data.kinds import is_data_array, is_frame
from .._data.ledger import Settings, State
from .._data.rows import Reading
from .._store.stored import Description
from . import fitting
from .moments import Moments
from .transformer import Transformer


class LinearTransformer(Transformer[_core.Transform]):
    """A linear map of the rows that is made from their moments."""

    _purpose = "rotation"

    def _check_settings(self, settings: Settings) -> None:
        number("ddof", settings["ddof"])

    def _restore_model(self, description: Description, archive: _core.Archive) -> _core.Transform | None:
        return _core.Transform.restore(archive)

    def _output_names(self, inputs: list[str]) -> list[str]:
        return self._numbered_names(self._fitted()[0].outputs)

    def fit(
        self,
        X: Data,
        y: Data = None,
        sample_weight: Data = None,
        *,
        axis: Axis = -1,
        nodata: Any = None,
        missing: str | None = None,
    ) -> Self:
        """Fit to `X`. `y` is ignored; `axis`, `nodata` and `missing` are as in a classifier's `fit`.

        >>> hp.Standardizer().fit([[1], [3]]).mean_
        array([2.])
        """
        fitting.fit_transformer(self, X, UNSET, sample_weight, Reading.of(axis, nodata, missing))
        return self

    def partial_fit(
        self,
        X: Data,
        y: Data = None,
        sample_weight: Data = None,
        *,
        axis: Axis = -1,
        nodata: Any = None,
        missing: str | None = None,
    ) -> Self:
        """Add a batch. The result is that of one `fit` on all rows so far.

        >>> hp.Standardizer().partial_fit([[1]]).partial_fit([[3]]).scale_
        array([1.])
        """
        fitting.partial_fit(self, X, UNSET, sample_weight, Reading.of(axis, nodata, missing))
        return self

    def fit_moments(self, moments: Moments) -> Self:
        """Fit to the rows that `moments` has seen.

        >>> hp.Whitener().fit_moments(hp.Moments().update(X)).rank_
        4
        """
        fitting.fit_moments(self, moments, Moments)
        return self

    @per_row(columns=lambda self: self.get_feature_names_out(), dimension="feature")
    def transform(self, X: Data, *, nodata: Any = None, missing: str | None = None) -> Any:
        """The transformed rows: float32 for float32 input, otherwise float64.

        `nodata` and `missing` are as in `QDA.predict_proba`, but gaps cannot be used.

        >>> hp.Standardizer().fit([[1], [3]]).transform([[5]])
        array([[3.]])
        """
        model, state = self._fitted()
        return self._contain(model.apply(self._rows(X, state.features, nodata, missing)), X)

    def fit_transform(
        self,
        X: Data,
        y: Data = None,
        sample_weight: Data = None,
        *,
        axis: Axis = -1,
        nodata: Any = None,
        missing: str | None = None,
    ) -> Any:
        """`fit`, then `transform`.

        >>> hp.Standardizer().fit_transform([[1], [3]]).ravel()
        array([-1.,  1.])
        """
        self.fit(X, y, sample_weight, axis=axis, nodata=nodata, missing=missing)
        return self.transform(X, axis, nodata=nodata, missing=missing)

    def _outputs_in(self, X: Data) -> Features:
        """What `inverse_transform` takes. `X` is read by name if it has the names that `transform` gives."""
        model, state = self._fitted()
        names = tuple(self.get_feature_names_out()) if is_frame(X) or is_data_array(X) else None
        if names and is_frame(X):
            names = names if frames.has_features(X, names) else None
        elif names and not any(set(names) <= set(X[dim].values.tolist()) for dim in X.dims):
            names = None
        return Features(model.outputs, names, owner=f"{state.features.owner}.inverse_transform")

    @per_row(columns=lambda self: self.features_.names, takes=_outputs_in)
    def inverse_transform(self, X: Data, *, nodata: Any = None, missing: str | None = None) -> Array:
        """The rows whose transform is `X`.

        >>> whitener = hp.Whitener().fit(X)
        >>> np.allclose(whitener.inverse_transform(whitener.transform(X)), X)
        True
        """
        expected = self._outputs_in(X.values if isinstance(X, Image) else X)
        return self._fitted()[0].undo(self._rows(X, expected, nodata, missing))

    @property
    def mean_(self) -> Floats:
        """The mean of the training rows."""
        moments = self._snapshot()[0]
        return moments.means().ravel() if moments.class_count else self._fitted()[0].mean()


class Standardizer(LinearTransformer):
    """Gives each column mean 0 and variance 1: (x − μ)/σ. A constant column becomes 0.

    >>> hp.Standardizer().fit_transform([[1, 7], [5, 7]])
    array([[-1.,  0.],
           [ 1.,  0.]])
    """

    __module__ = "hajipata_rs"
    _structures = ("diagonal", "full")
    _purpose = "model"

    def __init__(self, ddof: float = 0) -> None:
        self.ddof = ddof

    def _build(self, moments: _core.Moments, state: State, version: int) -> _core.Transform:
        return _core.Transform.standardise(moments, state.settings["ddof"])

    def _output_names(self, inputs: list[str]) -> list[str]:
        return inputs

    @property
    def scale_(self) -> Floats:
        """σ for each column, and 1 for a constant one."""
        return self._derived("scale", _core.Transform.scales)


class Decorrelator(LinearTransformer):
    """Rotates onto the eigenvectors of the covariance, Sᵀx, without centring.

    >>> rotation = hp.Decorrelator().fit(X)
    >>> np.allclose(hp.covariance(rotation.transform(X)), np.diag(rotation.explained_variance_))
    True
    """

    __module__ = "hajipata_rs"

    def __init__(self, ddof: float = 0) -> None:
        self.ddof = ddof

    def _build(self, moments: _core.Moments, state: State, version: int) -> _core.Transform:
        return _core.Transform.decorrelate(moments, state.settings["ddof"], version)

    @property
    def components_(self) -> Floats:
        """The eigenvectors, in rows."""
        return self._derived("matrix", _core.Transform.matrix)

    @property
    def explained_variance_(self) -> Floats:
        """The eigenvalues, descending."""
        return self._derived("variances", _core.Transform.variances)


class Whitener(LinearTransformer):
    """Gives the rows mean 0 and covariance I.

    `method` is `"pca"` (on the principal axes, `n_components` of them or `rank_`), `"zca"` (nearest to
    the input) or `"cholesky"` (triangular). `shrinkage` γ whitens (1 − γ)Σ + γ·(mean variance)·I instead,
    which keeps directions that hold only noise small.

    >>> np.allclose(hp.covariance(hp.Whitener("zca").fit_transform(X)), np.eye(4))
    True
    """

    __module__ = "hajipata_rs"

    def __init__(
        self, method: str = "pca", n_components: int | None = None, shrinkage: float = 0, ddof: float = 0
    ) -> None:
        self.method = method
        self.n_components = n_components
        self.shrinkage = shrinkage
        self.ddof = ddof

    def _check_settings(self, settings: Settings) -> None:
        super()._check_settings(settings)
        method = choice("method", settings["method"], "pca", "zca", "cholesky")
        number("shrinkage", settings["shrinkage"], 0, 1)
        if settings["n_components"] is not None:
            integer("n_components", settings["n_components"], 1)
            if method != "pca":
                raise ValueError(f"n_components is for method='pca', not {method!r}")

    def _build(self, moments: _core.Moments, state: State, version: int) -> _core.Transform:
        settings = state.settings
        return _core.Transform.whiten(
            moments,
            settings["method"],
            settings["n_components"],
            settings["shrinkage"],
            settings["ddof"],
            version,
        )

    @property
    def matrix_(self) -> Floats:
        """W in u = W(x − μ)."""
        return self._derived("matrix", _core.Transform.matrix)

    @property
    def rank_(self) -> int:
        """The rank of the covariance."""
        return self._fitted()[0].rank

    @property
    def explained_variance_(self) -> Floats:
        """With `"pca"`, the variance along each axis kept."""
        if self._current().settings["method"] != "pca":
            raise AttributeError("explained_variance_ exists only with method='pca'")
        return self._derived("variances", _core.Transform.variances)
