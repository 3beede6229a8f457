"""The five classifiers."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from .. import _core
from .._base.arguments import Array, Data, Floats, frozen, integer, is_mapping, parameter, symmetry_tolerance
from .._data.columns import Columns
from .._data.dispatch import per_row
from .._data.kinds import refuse_dask
from .._data.labels import Labels
from .._data.ledger import Ledger, Settings, State
from .._data.rows import Reading, read_rows, read_table, read_weights
from .._store.stored import Description
from .classifier import Classifier, StreamingClassifier
from .estimator import Transformer


class FullCovariance(Classifier):
    @property
    def shrinkage_(self) -> float:
        """The shrinkage that was used."""
        return self._fitted()[0].shrinkage


class Quadratic(FullCovariance):
    _family = "quadratic"
    _structures = ("full",)

    @property
    def covariances_(self) -> Floats:
        """The covariances in use, (K, d, d)."""
        return self._derived(
            "covariances", lambda model: model.covariances().reshape(-1, model.width, model.width)
        )

    @property
    def pooling_(self) -> Floats:
        """How far each class's covariance was moved towards the pooled one."""
        return self._derived("pooling", _core.Classifier.pooling)


class Textbook(FullCovariance, StreamingClassifier):
    """QDA and LDA, which have closed forms."""

    @classmethod
    def _from_parameters(
        cls, means: Data, covariances: Floats, tolerance: float, priors: Any, classes: Data
    ) -> Self:
        means = parameter("means", means, 2)
        labels = Labels("classes", np.arange(len(means)) if classes is None else classes, None)
        if labels.shape != (len(means),) or len(labels.classes) != len(means) or len(means) < 2:
            raise ValueError(
                f"got {len(means)} means and {len(labels.classes)} distinct classes; a classifier "
                "needs more than one class, and a mean for each"
            )
        order = labels.number(np.arange(len(means))).numbers().argsort()
        if cls._family == "quadratic":
            if len(covariances) != len(means):
                raise ValueError(f"got {len(covariances)} covariances for {len(means)} means")
            covariances = covariances[order]
        if np.ndim(priors) == 1 and len(priors) == len(means) and not is_mapping(priors):
            priors = np.asarray(priors)[order]
        model = cls().set_params(priors=priors)
        settings = model._checked_settings()
        state = State(Columns(cls.__name__, means.shape[1], None), labels.classes, settings=settings)
        state.model = model._core_settings(settings, state.classes).build(
            means[order], list(covariances), tolerance, state.classes
        )
        model._ledger = Ledger(_core.Moments(cls._structures[0], 0), state)
        return model

    def leave_one_out(self, X: Data, y: Data) -> Array:
        """Each training row's posteriors, (n, K), from the model fitted without it.

        `X` and `y` must be the unweighted training rows. The priors, the amounts of pooling and shrinkage,
        and the shrinkage target are kept.

        >>> bool((hp.QDA().fit(X, y).leave_one_out(X, y).argmax(axis=1) == y).all())
        True
        """
        model, state = self._fitted()
        return model.leave_one_out(self._labelled(X, y, state), state.settings["ddof"], state.classes)


class QDA(Quadratic, Textbook):
    """Quadratic discriminant analysis, or maximum-likelihood classification: a covariance for each class.

    `priors` is `None` (class frequencies), `"equal"`, a sequence or a mapping from label.
    `costs[i][j]` is the cost of answering class j when the truth is i.
    `pooling` moves each covariance towards the pooled one, and `shrinkage` towards `shrinkage_target`
    (`"diagonal"` or `"identity"`). Each is a number from 0 to 1, `"auto"`, or `None`: automatic while a
    class has few rows, fading to the textbook's estimate as it gains more.

    >>> hp.QDA(priors="equal").fit(X, y).predict([[8, 8, 8, 8]])
    array([1])
    """

    __module__ = "hajipata_rs"

    def __init__(
        self,
        priors: Any = None,
        costs: Any = None,
        pooling: float | str | None = None,
        shrinkage: float | str | None = None,
        shrinkage_target: str = "diagonal",
        ddof: float = 0,
    ) -> None:
        self.priors = priors
        self.costs = costs
        self.pooling = pooling
        self.shrinkage = shrinkage
        self.shrinkage_target = shrinkage_target
        self.ddof = ddof

    @classmethod
    def from_parameters(
        cls, means: Data, covariances: Data, priors: Any = None, classes: Data = None
    ) -> Self:
        """A model without data. Priors default to equal, and classes to 0, 1, …

        >>> hp.QDA.from_parameters([[0], [0]], [[[1]], [[9]]], classes=["narrow", "wide"]).predict([[0], [5]])
        array(['narrow', 'wide'], dtype='<U6')
        """
        matrices = parameter("covariances", covariances, 3)
        return cls._from_parameters(means, matrices, symmetry_tolerance(covariances), priors, classes)


class LDA(Textbook, Transformer):
    """Linear discriminant analysis: one covariance for all classes, and Fisher's axes.

    The settings are as in `QDA`. `transform` keeps `n_components` axes, or all min(K − 1, d).

    >>> hp.LDA(n_components=1).fit(X, y).transform(X).shape
    (300, 1)
    """

    __module__ = "hajipata_rs"
    _family = "linear"
    _structures = ("pooled", "full")

    def __init__(
        self,
        priors: Any = None,
        costs: Any = None,
        shrinkage: float | str | None = None,
        shrinkage_target: str = "diagonal",
        ddof: float = 0,
        n_components: int | None = None,
    ) -> None:
        self.priors = priors
        self.costs = costs
        self.shrinkage = shrinkage
        self.shrinkage_target = shrinkage_target
        self.ddof = ddof
        self.n_components = n_components

    @classmethod
    def from_parameters(cls, means: Data, covariance: Data, priors: Any = None, classes: Data = None) -> Self:
        """A model without data. Priors default to equal, and classes to 0, 1, …

        >>> hp.LDA.from_parameters([[0, 0], [2, 0]], np.eye(2)).predict([[0.9, 5], [1.1, 5]])
        array([0, 1])
        """
        matrix = parameter("covariance", covariance, 2)
        return cls._from_parameters(means, matrix[None], symmetry_tolerance(covariance), priors, classes)

    def _check_settings(self, settings: Settings) -> None:
        super()._check_settings(settings)
        if settings["n_components"] is not None:
            integer("n_components", settings["n_components"], 1)

    def _build(self, moments: _core.Moments, state: State, as_version_1: bool) -> _core.Classifier:
        model, settings = super()._build(moments, state, as_version_1), state.settings
        if settings["n_components"] is None:
            return model
        most = min(len(state.classes) - 1, model.width - len(model.ignored_features()))
        if settings["n_components"] > most:
            raise ValueError(
                f"n_components is {settings['n_components']}, but it is at most min(classes − 1, "
                f"features in use) = {most}"
            )
        return model

    def _axes(self) -> _core.Transform:
        model, state = self._fitted()
        if "axes" not in state.derived:
            state.derived["axes"] = model.fisher_axes(state.settings["n_components"] or model.width)
        axes: _core.Transform = state.derived["axes"]
        return axes

    def _output_names(self, inputs: list[str]) -> list[str]:
        return self._numbered_names(self._axes().outputs)

    @per_row(columns=lambda self: self.get_feature_names_out())
    def transform(self, X: Data) -> Any:
        """The rows on Fisher's axes, about the prior-weighted mean. There the pooled covariance is I.

        >>> hp.LDA().fit(X, y).transform(X).shape
        (300, 2)
        """
        axes = self._axes()
        return self._contain(axes.apply(read_rows(X, self._columns())), X)

    def fit_transform(self, X: Data, y: Data, sample_weight: Data = None) -> Any:
        """`fit`, then `transform`.

        >>> hp.LDA().fit_transform(X, y).shape
        (300, 2)
        """
        return self.fit(X, y, sample_weight).transform(X)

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


class NaiveBayes(StreamingClassifier):
    """Gaussian naive Bayes: variances for each class, and no correlations. The settings are as in `QDA`.

    >>> hp.NaiveBayes().fit(X, y).variances_.shape
    (3, 4)
    """

    __module__ = "hajipata_rs"
    _family = "naive"
    _structures = ("diagonal", "full")

    def __init__(self, priors: Any = None, costs: Any = None, ddof: float = 0) -> None:
        self.priors = priors
        self.costs = costs
        self.ddof = ddof

    @property
    def variances_(self) -> Floats:
        """The variances in use, (K, d)."""
        return self._derived("variances", lambda model: model.covariances().reshape(-1, model.width))


class NearestMean(StreamingClassifier):
    """One variance for all features and classes. With its default of equal priors, the nearest mean wins.

    >>> hp.NearestMean().fit([[0], [1], [10]], ["low", "low", "high"]).predict([[5], [6]])
    array(['low', 'high'], dtype='<U4')
    """

    __module__ = "hajipata_rs"
    _family = "spherical"
    _structures = ("diagonal", "pooled", "full")
    _default_priors = "equal"

    def __init__(self, priors: Any = None, costs: Any = None) -> None:
        self.priors = priors
        self.costs = costs

    @property
    def variance_(self) -> float:
        """σ²: the mean of the pooled variances."""
        return float(self._fitted()[0].covariances().max())


class RDA(Quadratic):
    """Regularised discriminant analysis: QDA with pooling and shrinkage chosen by cross-validation.

    A class's j-th row is in fold j mod `folds`. `priors` and `costs` are as in `QDA`.

    >>> model = hp.RDA().fit(X, y)
    >>> float(model.cv_results_["error"].min())
    0.0
    """

    __module__ = "hajipata_rs"

    def __init__(self, priors: Any = None, costs: Any = None, folds: int = 5) -> None:
        self.priors = priors
        self.costs = costs
        self.folds = folds

    def _fit(self, X: Data, y: Data, weights: Data, reading: Reading) -> None:
        refuse_dask("X", X)
        settings, ledger = self._checked_settings(), self._empty_ledger()
        folds = integer("folds", self.folds, 2)
        table = read_table(X, None, reading)
        labels = Labels("y", y, reading.unlabeled, table.shape)
        batch = ledger.add_table(
            table, labels, read_weights(weights, table.shape), reading.skips_missing, settings
        )
        state, classes = ledger.state, ledger.state.classes
        state.require_rows(is_labelled=True)
        trials: list[list[float]] = []
        if len(classes) > 1:
            trials, best = self._core_settings(settings, classes).try_amounts(
                batch, len(labels.classes), classes, folds
            )
            state.settings["pooling"], state.settings["shrinkage"] = best or (1.0, 1.0)
        state.derived["cv_results"] = dict(
            zip(("pooling", "shrinkage", "error"), frozen(np.reshape(trials, (-1, 3)).T.copy()), strict=True)
        )
        self._adopt(ledger)

    @property
    def cv_results_(self) -> dict[str, Floats]:
        """Arrays `pooling`, `shrinkage` and `error`: the mean cost out of fold, infinite if singular."""
        return dict(self._current().derived["cv_results"])

    def _describe(self, archive: _core.Archive) -> Description:
        return super()._describe(archive) | ({"cv_results": self.cv_results_} if self._ledger else {})

    def _restore(self, description: Description, archive: _core.Archive) -> None:
        super()._restore(description, archive)
        if self._ledger:
            self._ledger.state.derived["cv_results"] = {
                name: frozen(values) for name, values in description["cv_results"].items()
            }
