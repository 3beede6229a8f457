"""Polynomial regression by maximum likelihood.

One pass of the core fits every degree up to the highest, so choosing among degrees costs no further pass.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from .. import _core
from .._base.arguments import Array, Data, Floats, frozen, integer, number, parameter
from .._data.dispatch import per_value
from .._data.features import Features, Names, describe_features, restore_features
from .._data.kinds import is_frame
from .._data.ledger import ONE_CLASS, State
from .._data.rows import in_row_order, read_column, read_table, read_weights
from .._store.stored import Description
from .estimator import Estimator


def _read_x(x: Data, expected: Features | None = None) -> tuple[_core.Rows, Names]:
    if is_frame(x):
        rows, _, names, _ = read_table(x, expected or Features(1, owner="PolynomialRegression"))
        return rows, names
    return read_column("x", x), None


def _read_t(t: Data, x: Data) -> _core.Rows:
    if t is None:
        raise ValueError("this call requires y to be passed, but the target y is None")
    return read_column("t", in_row_order("t", t, x))


def _read_weights(sample_weight: Data, x: Data, height: int) -> _core.Rows | None:
    return read_weights(in_row_order("sample_weight", sample_weight, x), (height,))


def _unmasked(x: Data, t: Data, sample_weight: Data = None) -> tuple[Data, Data, Data]:
    """The points whose x and t are not masked."""
    masks = [each.mask.ravel() for each in (x, t) if np.ma.isMaskedArray(each) and each.mask.any()]
    if not masks or any(np.size(each) != len(masks[0]) for each in (x, t)):
        return x, t, sample_weight
    kept = ~np.logical_or.reduce(masks)
    if np.shape(sample_weight) == kept.shape:
        sample_weight = np.ma.asarray(sample_weight)[kept]
    return np.ravel(x)[kept], np.ravel(t)[kept], sample_weight


def _degree(name: str, value: Any) -> int:
    return integer(name, value, 0, _core.MAX_DEGREE)


class PolynomialRegression(Estimator[_core.Polynomial]):
    """t = w₀ + w₁x + … + w_M·x^M + Gaussian noise, fitted by maximum likelihood.

    `degree="auto"` takes the degree of lowest BIC, up to `max_degree`.

    >>> x = np.arange(6)
    >>> hp.PolynomialRegression(2).fit(x, 1 + 3 * x + x**2).coef_
    array([1., 3., 1.])
    """

    __module__ = "hajipata_rs"
    _estimator_type = "regressor"

    def __init__(self, degree: int | str = 3, max_degree: int = 10) -> None:
        self.degree = degree
        self.max_degree = max_degree

    @classmethod
    def from_parameters(cls, coef: Data, sigma: float) -> Self:
        """A model with any w and σ, for instance to compare its likelihood with the fitted one's.

        >>> round(hp.PolynomialRegression.from_parameters([0, 1], sigma=1).log_likelihood([2], [2]), 3)
        -0.919
        """
        coefficients = parameter("coef", coef, 1).tolist()
        model = cls(degree=len(coefficients) - 1)
        model._set(_core.Polynomial(coefficients, number("sigma", sigma)), None)
        return model

    def _set(self, polynomial: _core.Polynomial, names: Names) -> None:
        self._hold(polynomial, State(Features(1, names, owner=type(self).__name__), ONE_CLASS))

    def fit(self, x: Data, t: Data, sample_weight: Data = None) -> Self:
        """Fit to the points (x, t), with x of shape (n,) or (n, 1). Masked points are left out.

        >>> hp.PolynomialRegression("auto").fit(np.arange(20), np.arange(20) ** 2).degree_
        2
        """
        is_auto = isinstance(self.degree, str) and self.degree == "auto"
        if is_auto:
            highest = _degree("max_degree", self.max_degree)
        else:
            highest = _degree("degree, unless 'auto',", self.degree)
        x, t, sample_weight = _unmasked(x, t, sample_weight)
        rows, names = _read_x(x)
        fits = _core.PolynomialFits(
            rows, _read_t(t, x), _read_weights(sample_weight, x, rows.height), highest
        )
        self._set(fits.polynomial(fits.best_degree() if is_auto else highest), names)
        return self

    def predict(self, x: Data, return_std: bool = False) -> Any:
        """The curve at each x and, with `return_std`, `sigma_` for each too: the ±σ band.

        >>> hp.PolynomialRegression(1).fit([0, 1, 2], [1, 3, 5]).predict([10])
        array([21.])
        """
        curve = self._curve(x)
        if not return_std:
            return curve
        if isinstance(curve, np.ndarray):
            return curve, np.full_like(curve, self.sigma_)
        # Arithmetic keeps a lazy curve's type and its blocks.
        return curve, curve * 0 + self.sigma_

    @per_value
    def _curve(self, X: Data) -> Any:
        polynomial, state = self._fitted()
        rows, _ = _read_x(X, state.features)
        return polynomial.predict(rows)

    def prediction_interval(self, x: Data, level: float = 0.95) -> tuple[Array, Array]:
        """Bounds `(low, high)` that hold a new t with probability `level`, by Student's t and the leverage.

        >>> line = hp.PolynomialRegression(1).fit([0, 1, 2, 3], [0, 1.1, 1.9, 3])
        >>> low, high = line.prediction_interval([4])
        >>> low.round(2), high.round(2)
        (array([3.3]), array([4.6]))
        """
        polynomial, state = self._fitted()
        rows = _read_x(x, state.features)[0]
        return polynomial.prediction_interval(rows, number("level", level, 0, 1))

    def _assess(self, x: Data, t: Data, sample_weight: Data = None) -> tuple[float, float]:
        polynomial, state = self._fitted()
        x, t, sample_weight = _unmasked(x, t, sample_weight)
        rows = _read_x(x, state.features)[0]
        return polynomial.assess(rows, _read_t(t, x), _read_weights(sample_weight, x, rows.height))

    def rms_error(self, x: Data, t: Data) -> float:
        """The root mean square of f(x) − t.

        >>> hp.PolynomialRegression.from_parameters([0, 1], sigma=1).rms_error([1, 2], [4, 5])
        3.0
        """
        return self._assess(x, t)[0]

    def log_likelihood(self, x: Data, t: Data) -> float:
        """ln P of the points (x, t) under this curve and σ.

        >>> round(hp.PolynomialRegression.from_parameters([0], sigma=2).log_likelihood([0], [2]), 3)
        -2.112
        """
        return self._assess(x, t)[1]

    def score(self, x: Data, t: Data, sample_weight: Data = None) -> float:
        """R²: the share of the variance of t that the curve explains.

        >>> hp.PolynomialRegression(1).fit([0, 1, 2], [1, 3, 5]).score([3, 4], [7, 9])
        1.0
        """
        x, t, sample_weight = _unmasked(x, t, sample_weight)
        error, _ = self._assess(x, t, sample_weight)
        targets = _read_t(t, x)
        weights = _read_weights(sample_weight, x, targets.height)
        # The spread of t is the error of the best constant.
        spread, *_ = _core.PolynomialFits(targets, targets, weights, 0).criteria(0)
        return 1 - (error / spread) ** 2 if spread else float(error == 0)

    @property
    def coef_(self) -> Floats:
        """w₀ to w_M, in the units of x. `predict` uses a better-conditioned form."""
        return frozen(self._fitted()[0].coefficients())

    @property
    def coef_std_errors_(self) -> Floats:
        """The standard errors of `coef_`; infinite with no more points than coefficients."""
        errors = self._fitted()[0].standard_errors()
        if errors is None:
            raise AttributeError("a model made by from_parameters has no standard errors")
        return frozen(errors)

    @property
    def degree_(self) -> int:
        """The degree in use."""
        return len(self.coef_) - 1

    @property
    def sigma_(self) -> float:
        """The maximum-likelihood spread of the noise: the RMS error of the fit."""
        return self._fitted()[0].sigma

    @property
    def beta_(self) -> float:
        """The precision of the noise, 1/σ²."""
        return 1 / self.sigma_ / self.sigma_ if self.sigma_ else math.inf

    @property
    def log_likelihood_(self) -> float:
        """ln P of the training points."""
        value = self._fitted()[0].maximum_log_likelihood
        if value is None:
            raise AttributeError(
                "a model made by from_parameters has no training points: call log_likelihood(x, t)"
            )
        return value

    def _describe(self, archive: _core.Archive) -> Description:
        if self._ledger is None:
            return {"settings": self.get_params()}
        polynomial, state = self._fitted()
        polynomial.store(archive)
        return {"settings": self.get_params(), **describe_features(state.features)}

    def _restore(self, description: Description, archive: _core.Archive) -> None:
        self._restore_params(description["settings"])
        if "feature_names" in description:
            self._set(_core.Polynomial.restore(archive), None)
            self.features_ = restore_features(description, 1)


def compare_degrees(
    x: Data, t: Data, degrees: Iterable[int], validation: tuple[Data, Data] | None = None
) -> dict[str, Array]:
    """Fit every degree in one pass: arrays `degree`, `rms_error`, `log_likelihood`, `aic` and `bic`.

    The last two are infinite for a degree above half the points, which `degree="auto"` never takes.
    With `validation`, a pair (x, t), there is `validation_rms_error` too.

    >>> x = np.linspace(0, 1, 50)
    >>> table = hp.compare_degrees(x, x**2 + 0.01 * np.cos(99 * x), range(6))
    >>> int(table["degree"][table["bic"].argmin()])
    2
    """
    if not isinstance(degrees, Iterable):
        raise TypeError(f"degrees must list the degrees to compare, such as range(10), not {degrees!r}")
    x, t, _ = _unmasked(x, t)
    chosen = [_degree("a degree", degree) for degree in degrees]
    if not chosen:
        raise ValueError("degrees is empty")
    fits = _core.PolynomialFits(_read_x(x)[0], _read_t(t, x), None, max(chosen))
    criteria = np.array([fits.criteria(degree) for degree in chosen]).T.copy()
    table = {
        "degree": np.array(chosen),
        **dict(zip(("rms_error", "log_likelihood", "aic", "bic"), criteria, strict=True)),
    }
    if validation is not None:
        if len(validation) != 2:
            raise ValueError("validation must be a pair (x, t)")
        x, t, _ = _unmasked(*validation)
        points = _read_x(x)[0], _read_t(t, x)
        table["validation_rms_error"] = np.array(
            [fits.polynomial(degree).assess(*points, None)[0] for degree in chosen]
        )
    return table
