"""A mixture of Gaussians, for clustering and for estimating a density.

In the core it is a classifier whose classes are the components, so it is scored as any classifier is.
"""

from __future__ import annotations

import math
from typing import Any, Self

import numpy as np

from .. import _core
from .._base.arguments import UNSET, Array, Axis, Data, Floats, choice, frozen, integer, parameter, seed_from
from .._base.progress import Progress
from .._data.dispatch import in_input_order, per_row, sum_over_rows
from .._data.features import Features
from .._data.ledger import Ledger, Settings, State
from .._data.rows import Reading, in_row_order, missing_rule, read_for_numbers, read_rows
from .._results.classification import Classification
from .._results.model_summaries import estimator_text
from .._store.stored import Description
from .answers import classify
from .estimator import Estimator
from .fitting import fit_model
from .gaussian import Gaussian
from .mixture_settings import (
    COVARIANCE_TYPES,
    covariance_shape,
    mixture_spec,
    read_shares,
    read_spreads,
    shaped,
)
from .moments import Moments
from .thresholds import Threshold, Thresholds


def _components_of(mixture: GaussianMixture) -> Array:
    return mixture._current().classes


class GaussianMixture(Estimator[_core.Classifier]):
    """A weighted sum of Gaussians, fitted by EM from a k-means start. The settings are scikit-learn's.

    `n_components="auto"` adds components while the BIC falls. `covariance_type` is `"full"`, `"tied"`,
    `"diag"` or `"spherical"`. A number for `reg_covar` is added to every variance. `None` allows for rounded
    values and small components instead, whatever the columns' units are. `missing` is as in `QDA`.

    >>> hp.GaussianMixture("auto").fit(X).weights_.round(2)
    array([0.33, 0.33, 0.33])
    """

    __module__ = "hajipata_rs"
    _estimator_type = "density_estimator"
    _findings = ("lower_bounds", "converged", "count", "bic")

    def __init__(
        self,
        n_components: int | str = 1,
        covariance_type: str = "full",
        tol: float = 1e-6,
        reg_covar: float | None = None,
        max_iter: int = 1000,
        n_init: int = 1,
        weights_init: Data = None,
        means_init: Data = None,
        precisions_init: Data = None,
        random_state: Any = 0,
        missing: str = "raise",
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.missing = missing

    def _check_settings(self, settings: Settings) -> None:
        settings["random_state"] = seed_from(settings["random_state"])
        mixture_spec(State(Features(0), settings=settings))

    def _restore_model(self, description: Description, archive: _core.Archive) -> _core.Classifier:
        description.setdefault("bic", np.empty(0))  # Format version 2 has none.
        model = _core.Classifier.restore(archive)
        # A file holds a spherical covariance as a diagonal one.
        family = description["fitted_settings"]["covariance_type"].replace("spherical", "diag")
        if not model or (model.family, model.weights().shape) != (family, description["classes"].shape):
            raise ValueError("its model is not the one that it describes")
        return model

    @classmethod
    def _of(cls, model: _core.Classifier, kind: str, features: Features) -> Self:
        """A mixture that was not fitted by itself."""
        count = len(model.weights())
        mixture = cls(count, kind)
        state = State(features._replace(owner=cls.__name__), np.arange(count), settings=mixture.get_params())
        state.findings = {"lower_bounds": np.empty(0), "converged": True, "count": 0.0, "bic": np.empty(0)}
        mixture._hold(model, state)
        return mixture

    @classmethod
    def from_parameters(
        cls, weights: Data, means: Data, covariances: Data, covariance_type: str = "full"
    ) -> Self:
        """A mixture without data. `covariances` has the shape that `covariances_` has for its type.

        >>> hp.GaussianMixture.from_parameters([0.5, 0.5], [[0], [4]], [[[1]], [[1]]]).predict([[1], [3]])
        array([0, 1])
        """
        kind = choice("covariance_type", covariance_type, *COVARIANCE_TYPES)
        count, width = parameter("means", means, 2).shape
        if not count or not width:
            raise ValueError(f"means needs a component and a feature, but its shape is {(count, width)}")
        shares = read_shares("weights", weights, count)
        spreads = read_spreads("covariances", covariances, kind, count, width)
        model = _core.from_parameters(
            kind, shaped("means", means, count, width), spreads, (shares, None), None
        )
        return cls._of(model, kind, Features(width))

    def fit(
        self,
        X: Data,
        y: Data = None,
        sample_weight: Data = None,
        progress: Progress = None,
        *,
        axis: Axis = -1,
        nodata: Any = None,
        missing: str | None = None,
    ) -> Self:
        """Fit to the rows `X`, with one pass over them for each round. `y` is not used.

        `progress` is True for a bar, or a function of (rounds_done, most_rounds). The other arguments are
        those of `QDA.fit`.

        >>> hp.GaussianMixture(3).fit(X.T.reshape(4, 15, 20), axis=0).means_.shape
        (3, 4)
        """
        settings = self._checked_settings()
        ledger = Ledger.empty("diagonal", type(self).__name__)
        reading = Reading.of(axis, nodata, missing, UNSET, self._missing)._replace(categories="seen")
        totals, seen = fit_model(
            mixture_spec, ledger, settings, X, UNSET, sample_weight, reading, None, progress
        )
        state = State(seen.features, np.arange(len(seen.model.weights())), seen.left_out, settings)
        state.findings = seen.findings | {"count": float(totals.counts()[0])}
        self._hold(seen.model, state)
        return self

    def fit_predict(self, X: Data, y: Data = None, sample_weight: Data = None, *, axis: Axis = -1) -> Array:
        """`fit`, and then `predict` on the same rows.

        >>> np.bincount(hp.GaussianMixture(3).fit_predict(X))
        array([100, 100, 100])
        """
        return self.fit(X, y, sample_weight, axis=axis).predict(X, axis)

    def _scores(self, output: str, X: Data, nodata: Any, missing: str | None) -> Array:
        model, state = self._fitted()
        return model.scores(output, read_for_numbers(X, state.features, nodata, missing, self._missing))

    @per_row()
    def predict(self, X: Data) -> Array:
        """The number of each row's likeliest component.

        >>> len(set(hp.GaussianMixture(3).fit(X).predict(X[::100])))
        3
        """
        model, state = self._fitted()
        return model.predict(read_rows(X, state.features, self._missing), state.classes)

    @per_row(columns=_components_of, dimension="component")
    def predict_proba(self, X: Data, *, nodata: Any = None, missing: str | None = None) -> Array:
        """The posterior of each component, (n, K).

        >>> hp.GaussianMixture.from_parameters([0.5, 0.5], [[0], [4]], [[1]], "tied").predict_proba([[2]])
        array([[0.5, 0.5]])
        """
        return self._scores("probabilities", X, nodata, missing)

    @per_row(columns=_components_of, dimension="component")
    def mahalanobis(self, X: Data, *, nodata: Any = None, missing: str | None = None) -> Array:
        """The distance to each component, (n, K).

        >>> hp.GaussianMixture.from_parameters([0.5, 0.5], [[0], [4]], [[4]], "tied").mahalanobis([[6]])
        array([[3., 1.]])
        """
        return self._scores("distances", X, nodata, missing)

    @per_row()
    def score_samples(self, X: Data, *, nodata: Any = None, missing: str | None = None) -> Array:
        """ln p(x) for each row.

        >>> hp.GaussianMixture.from_parameters([1], [[0]], [[[1]]]).score_samples([[0]]).round(3)
        array([-0.919])
        """
        return self._scores("log_density", X, nodata, missing)

    @in_input_order
    @per_row(columns=lambda self: self._feature_names())
    def impute(self, X: Data) -> Array:
        """`X` as an array, with each gap replaced by its conditional mean.

        >>> mixture = hp.GaussianMixture.from_parameters([0.5, 0.5], [[0, 0], [9, 5]], np.eye(2), "tied")
        >>> mixture.impute([[9, np.nan]]).round(3)
        array([[9., 5.]])
        """
        model, state = self._fitted()
        return model.impute(read_rows(X, state.features, "use"))

    def _tally(self, X: Data, sample_weight: Data) -> Floats:
        """The weighted sum of ln p(x), and the sum of the weights."""
        model, state = self._fitted()
        rows = read_rows(X, state.features, self._missing)
        if sample_weight is None:
            return np.array([model.log_likelihood(rows), rows.height])
        weights = in_row_order("sample_weight", sample_weight, X)
        # A row without any value adds nothing to the sum.
        logs = np.nan_to_num(model.scores("log_density", rows), copy=False)
        tally = Moments().update(logs[:, None], weights)
        return np.array([tally.count * tally.mean[0] if tally.count else 0.0, tally.count])

    def _log_likelihood(self, X: Data, sample_weight: Data) -> tuple[float, float]:
        self._fitted()
        total, count = sum_over_rows(self._tally, X, sample_weight=sample_weight)
        if not count > 0:
            raise ValueError("X has no rows to score: it has 0 samples, or each is of weight zero")
        return float(total), float(count)

    def score(self, X: Data, y: Data = None, sample_weight: Data = None) -> float:
        """The mean of `score_samples`. `y` is not used.

        >>> round(hp.GaussianMixture(3).fit(X).score(X))
        -7
        """
        total, count = self._log_likelihood(X, sample_weight)
        return total / count

    def _parameter_count(self) -> float:
        model, state = self._fitted()
        in_use = model.width - len(model.ignored_features())
        return _core.mixture_parameters(state.settings["covariance_type"], len(state.classes), in_use)

    def bic(self, X: Data, sample_weight: Data = None) -> float:
        """The Bayesian information criterion on `X`. Lower is better.

        >>> hp.GaussianMixture(3).fit(X).bic(X) < hp.GaussianMixture(2).fit(X).bic(X)
        True
        """
        total, count = self._log_likelihood(X, sample_weight)
        return -2 * total + self._parameter_count() * math.log(count)

    def aic(self, X: Data, sample_weight: Data = None) -> float:
        """Akaike's information criterion on `X`. Lower is better.

        >>> hp.GaussianMixture(3).fit(X).aic(X) < hp.GaussianMixture(2).fit(X).aic(X)
        True
        """
        return -2 * self._log_likelihood(X, sample_weight)[0] + 2 * self._parameter_count()

    def classify(
        self,
        X: Data,
        axis: Axis = -1,
        nodata: Any = None,
        missing: str | None = None,
        min_p_value: Threshold = None,
        max_distance: Threshold = None,
        min_probability: Threshold = None,
        progress: Progress = None,
        *,
        smooth: int | None = None,
        posteriors: bool = False,
        measures: bool = True,
    ) -> Classification:
        """The component, its probability and the distance to it, for each row or pixel. See `QDA.classify`.

        >>> hp.GaussianMixture(3).fit(X).classify(X.T.reshape(4, 15, 20), axis=0).index.shape
        (15, 20)
        """
        thresholds = Thresholds(min_p_value, max_distance, min_probability)
        reading = Reading(axis, nodata, missing_rule(missing, self._missing, expects_gaps=True))
        return classify(self, X, reading, thresholds, progress, smooth, posteriors, measures)

    def gaussian(self, k: int) -> Gaussian:
        """Component number `k`.

        >>> hp.GaussianMixture(3).fit(X).gaussian(0).covariance.shape
        (4, 4)
        """
        model, state = self._fitted()
        return Gaussian._of(model.gaussian(integer("k", k, 0, len(state.classes) - 1)), state.features)

    def sample(self, n_samples: int = 1, rng: Any = None) -> tuple[Floats, Array]:
        """Rows drawn from the mixture, and their components, in the order of those.

        `rng` is a seed or a NumPy generator. Without it `random_state` is the seed, so each call gives the
        same rows.

        >>> hp.GaussianMixture(3).fit(X).sample(5)[0].shape
        (5, 4)
        """
        model, state = self._fitted()
        rows = _core.empty_rows(integer("n_samples", n_samples, 1), model.width)
        generator = np.random.default_rng(seed_from(self.random_state) if rng is None else rng)
        counts = generator.multinomial(n_samples, model.weights())
        for k, part in enumerate(np.split(rows, counts.cumsum()[:-1])):
            self.gaussian(k)._draw_into(part, generator)
        return rows, state.classes.repeat(counts)

    def summary(self) -> str:
        """The weights and means of the components, and how the fit ended.

        >>> print(hp.GaussianMixture.from_parameters([0.25, 0.75], [[0], [4]], [[1]], "tied").summary())
        GaussianMixture: 2 components (tied), 1 feature
        component  weight  mean
        0            0.25     0
        1            0.75     4
        Ignored features: none
        """
        return estimator_text(self)

    @property
    def n_components_(self) -> int:
        """The number of components."""
        return len(self._current().classes)

    @property
    def bic_(self) -> dict[int, float]:
        """The BIC of each number of components that `"auto"` tried. It allows for rounded values."""
        return dict(enumerate(self._current().findings["bic"].tolist(), 1))

    @property
    def weights_(self) -> Floats:
        """The weights of the components, which sum to 1."""
        return self._derived("weights", _core.Classifier.weights)

    @property
    def means_(self) -> Floats:
        """The means of the components, (K, d)."""
        return self._derived("means", _core.Classifier.means)

    def _in_shape(self, values: Floats) -> Floats:
        """Matrices or rows of variances, one after the other, in the shape of the covariance type."""
        _, state = self._fitted()
        kind, count = state.settings["covariance_type"], len(state.classes)
        if kind == "spherical":
            values = values.reshape(count, -1).max(axis=1)
        return values.reshape(covariance_shape(kind, count, state.features.width))

    @property
    def covariances_(self) -> Floats:
        """(K, d, d) if full, (d, d) if tied, (K, d) if diag and (K,) if spherical."""
        return self._derived("covariances", lambda model: self._in_shape(model.covariances()))

    @property
    def precisions_(self) -> Floats:
        """The inverses of `covariances_`, with 0 for an ignored feature."""
        return self._derived("precisions", lambda model: self._in_shape(model.precisions()))

    @property
    def ignored_features_(self) -> Array:
        """The positions of the columns that are constant, and do not count."""
        return self._derived("ignored", lambda model: np.array(model.ignored_features(), np.intp))

    @property
    def lower_bounds_(self) -> Floats:
        """The mean log-likelihood that each round began with."""
        return frozen(self._current().findings["lower_bounds"])

    @property
    def lower_bound_(self) -> float:
        """The last of `lower_bounds_`."""
        return float(self.lower_bounds_[-1]) if self.n_iter_ else -math.inf

    @property
    def n_iter_(self) -> int:
        """The rounds that the best start took on all the rows."""
        return len(self.lower_bounds_)

    @property
    def converged_(self) -> bool:
        """Whether the last round changed the mean log-likelihood by less than `tol`."""
        return bool(self._current().findings["converged"])
