"""Quadratic and linear discriminant analysis: a full covariance for each class, or one for all.

Both have closed forms, so they can also be made from parameters, and can leave out a row without a new fit.
"""

from __future__ import annotations

from typing import Any, Self, TypeVar

import numpy as np

from .. import _core
from .._base.arguments import Array, Data, Floats, integer, is_mapping, parameter, symmetry_tolerance
from .._data.classes import locate
from .._data.dispatch import per_row
from .._data.features import Features
from .._data.labels import Labels
from .._data.ledger import Settings, State
from .._data.rows import in_row_order, missing_rule, read_for_numbers, read_rows
from .gaussian_classifier import GaussianClassifier, QuadraticClassifier, StreamingClassifier
from .transformer import Transformer

_Kind = TypeVar("_Kind", bound=GaussianClassifier)


def _from_parameters(
    cls: type[_Kind], means: Data, covariances: Floats, tolerance: float, priors: Any, classes: Data
) -> _Kind:
    """A model of the kind `cls`. Its classes are sorted, so the parameters are put in that order too."""
    means = parameter("means", means, 2)
    labels = Labels("classes", np.arange(len(means)) if classes is None else classes, None)
    if labels.shape != (len(means),) or len(labels.classes) != len(means) or len(means) < 2:
        raise ValueError(
            f"got {len(means)} means and {len(labels.classes)} distinct classes; a classifier "
            "needs more than one class, and a mean for each"
        )
    order = labels.number(np.arange(len(means))).numbers().argsort()
    if cls._family == "full":
        if len(covariances) != len(means):
            raise ValueError(f"got {len(covariances)} covariances for {len(means)} means")
        covariances = covariances[order]
    if np.ndim(priors) == 1 and len(priors) == len(means) and not is_mapping(priors):
        priors = np.asarray(priors)[order]
    estimator = cls().set_params(priors=priors)
    settings = estimator._checked_settings()
    state = State(Features(means.shape[1], owner=cls.__name__), labels.classes, settings=settings)
    spreads, decision = (list(covariances), tolerance), estimator._decision(state)
    estimator._hold(_core.from_parameters(cls._family, means[order], spreads, decision, state.classes), state)
    return estimator


def _leave_one_out(estimator: GaussianClassifier, X: Data, y: Data) -> Array:
    model, state = estimator._fitted()
    rows = read_rows(X, state.features)
    labels = Labels("y", in_row_order("y", y, X), None, (rows.height,))
    batch = _core.Batch(rows, labels.number(locate("y", labels.classes, state.classes)), None)
    return model.leave_one_out(batch, state.settings["ddof"], state.classes)


class QDA(StreamingClassifier, QuadraticClassifier):
    """Quadratic discriminant analysis, or maximum-likelihood classification: a covariance for each class.

    `priors` is `None` (class frequencies), `"equal"`, a sequence or a mapping from label.
    `costs[i][j]` is the cost of answering class j when the truth is i.
    `pooling` moves each covariance towards the pooled one, and `shrinkage` towards `shrinkage_target`
    (`"diagonal"` or `"identity"`). Each is a number from 0 to 1, `"auto"`, or `None`: automatic while a
    class has few rows, fading to the textbook's estimate as it gains more.
    `missing` says what becomes of a row with a gap: `"raise"` refuses it, `"skip"` leaves it out of a fit,
    and `"use"` fits and scores it on the features that it has.

    >>> hp.QDA(priors="equal").fit(X, y).predict([[8, 8, 8, 8]])
    array([1])
    """

    __module__ = "hajipata_rs"
    _family = "full"

    def __init__(
        self,
        priors: Any = None,
        costs: Any = None,
        pooling: float | str | None = None,
        shrinkage: float | str | None = None,
        shrinkage_target: str = "diagonal",
        ddof: float = 0,
        missing: str = "raise",
    ) -> None:
        self.priors = priors
        self.costs = costs
        self.pooling = pooling
        self.shrinkage = shrinkage
        self.shrinkage_target = shrinkage_target
        self.ddof = ddof
        self.missing = missing

    @classmethod
    def from_parameters(
        cls, means: Data, covariances: Data, priors: Any = None, classes: Data = None
    ) -> Self:
        """A model without data. Priors default to equal, and classes to 0, 1, …

        >>> hp.QDA.from_parameters([[0], [0]], [[[1]], [[9]]], classes=["narrow", "wide"]).predict([[0], [5]])
        array(['narrow', 'wide'], dtype='<U6')
        """
        matrices = parameter("covariances", covariances, 3)
        return _from_parameters(cls, means, matrices, symmetry_tolerance(covariances), priors, classes)

    def leave_one_out(self, X: Data, y: Data) -> Array:
        """Each training row's posteriors, (n, K), from the model fitted without it.

        `X` and `y` must be the unweighted training rows. The priors, the amounts of pooling and shrinkage,
        and the shrinkage target are kept.

        >>> bool((hp.QDA().fit(X, y).leave_one_out(X, y).argmax(axis=1) == y).all())
        True
        """
        return _leave_one_out(self, X, y)


class LDA(StreamingClassifier, Transformer[_core.Classifier]):
    """Linear discriminant analysis: one covariance for all classes, and Fisher's axes.

    The settings are as in `QDA`. `transform` keeps `n_components` axes, or all min(K − 1, d).

    >>> hp.LDA(n_components=1).fit(X, y).transform(X).shape
    (300, 1)
    """

    __module__ = "hajipata_rs"
    _family = "tied"
    _structures = ("pooled", "full")

    def __init__(
        self,
        priors: Any = None,
        costs: Any = None,
        shrinkage: float | str | None = None,
        shrinkage_target: str = "diagonal",
        ddof: float = 0,
        n_components: int | None = None,
        missing: str = "raise",
    ) -> None:
        self.priors = priors
        self.costs = costs
        self.shrinkage = shrinkage
        self.shrinkage_target = shrinkage_target
        self.ddof = ddof
        self.n_components = n_components
        self.missing = missing

    @classmethod
    def from_parameters(cls, means: Data, covariance: Data, priors: Any = None, classes: Data = None) -> Self:
        """A model without data. Priors default to equal, and classes to 0, 1, …

        >>> hp.LDA.from_parameters([[0, 0], [2, 0]], np.eye(2)).predict([[0.9, 5], [1.1, 5]])
        array([0, 1])
        """
        matrix = parameter("covariance", covariance, 2)
        return _from_parameters(cls, means, matrix[None], symmetry_tolerance(covariance), priors, classes)

    def _check_settings(self, settings: Settings) -> None:
        super()._check_settings(settings)
        if settings["n_components"] is not None:
            integer("n_components", settings["n_components"], 1)

    def _check_model(self, model: _core.Classifier, state: State) -> None:
        settings = state.settings
        if settings["n_components"] is None:
            return
        most = min(len(state.classes) - 1, model.width - len(model.ignored_features()))
        if settings["n_components"] > most:
            raise ValueError(
                f"n_components is {settings['n_components']}, but it is at most min(classes − 1, "
                f"features in use) = {most}"
            )

    def _axes(self) -> _core.Transform:
        model, state = self._fitted()
        if "axes" not in state.derived:
            state.derived["axes"] = model.fisher_axes(state.settings["n_components"] or model.width)
        axes: _core.Transform = state.derived["axes"]
        return axes

    def _output_names(self, inputs: list[str]) -> list[str]:
        return self._numbered_names(self._axes().outputs)

    @per_row(columns=lambda self: self.get_feature_names_out(), dimension="feature")
    def transform(self, X: Data, *, nodata: Any = None, missing: str | None = None) -> Any:
        """The rows on Fisher's axes, about the prior-weighted mean. There the pooled covariance is I.

        >>> hp.LDA().fit(X, y).transform(X).shape
        (300, 2)
        """
        axes, features = self._axes(), self._features()
        if missing_rule(missing, self._missing) == "use":
            # A row's place on the axes is linear in its features, so this gives its expected place.
            rows = _core.Rows(self._fitted()[0].impute(read_for_numbers(X, features, nodata, "use")))
        else:
            rows = self._rows(X, features, nodata, missing)
        return self._contain(axes.apply(rows), X)

    def fit_transform(self, X: Data, y: Data, sample_weight: Data = None) -> Any:
        """`fit`, then `transform`.

        >>> hp.LDA().fit_transform(X, y).shape
        (300, 2)
        """
        return self.fit(X, y, sample_weight).transform(X)

    def leave_one_out(self, X: Data, y: Data) -> Array:
        """Each training row's posteriors, (n, K), from the model fitted without it.

        `X` and `y` must be the unweighted training rows. The priors, the amount of shrinkage and its target
        are kept.

        >>> bool((hp.LDA().fit(X, y).leave_one_out(X, y).argmax(axis=1) == y).all())
        True
        """
        return _leave_one_out(self, X, y)

    @property
    def shrinkage_(self) -> float:
        """The shrinkage that was used."""
        return self._fitted()[0].shrinkage

    @property
    def covariance_(self) -> Floats:
        """The shared covariance in use."""
        return self._derived(
            "covariance", lambda model: model.covariances().reshape(model.width, model.width)
        )

    @property
    def coef_(self) -> Floats:
        """Σ⁻¹(μ − m) for each class, m being the prior-weighted mean. With two classes, their difference."""
        return self._derived("coef", lambda model: model.coefficients()[0])

    @property
    def intercept_(self) -> Floats:
        """What makes `X @ coef_.T + intercept_` the log posteriors, up to one term for each row."""
        return self._derived("intercept", lambda model: model.coefficients()[1])

    @property
    def scalings_(self) -> Floats:
        """Fisher's axes, (d, axes)."""
        return self._derived("scalings", lambda _: self._axes().matrix().T)

    @property
    def explained_variance_ratio_(self) -> Floats:
        """Each axis's share of the variance between classes."""
        return self._derived("ratios", lambda _: self._axes().variances())
