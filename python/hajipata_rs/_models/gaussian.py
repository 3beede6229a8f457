"""One Gaussian: its density, its samples, and the Gaussians that follow from it.

It has no settings and never changes, so it is not an estimator. `Gaussian.fit` returns a new one.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable
from typing import Any, Self, TypeAlias

import numpy as np

from .. import _core
from .._base.arguments import (
    UNSET,
    Axis,
    Data,
    Floats,
    amount,
    frozen,
    integer,
    number,
    parameter,
    symmetry_tolerance,
)
from .._data import frames
from .._data.dispatch import in_input_order, per_row, sum_over_rows
from .._data.features import Features, Names, categories_among, describe_features, restore_features
from .._data.kinds import is_data_array, is_frame, is_series, library
from .._data.ledger import Ledger
from .._data.rows import Reading, as_points, in_row_order, missing_rule, read_for_numbers, read_rows
from .._results.model_summaries import gaussian_html
from .._results.summary import MOST_FEATURES_IN_A_REPR, brief
from .._store.stored import Description, Stored
from .fitting import fit_model

Selection: TypeAlias = int | str | Iterable[int | str]

#: `sample` draws about this many numbers at a time, so that the noise takes little memory.
_VALUES_DRAWN = 1 << 21


def _as_named_row(point: Data) -> Data:
    """A pandas Series whose index holds names, as a table of one row. Otherwise None."""
    is_named = library(point) == "pandas" and is_series(point) and point.index.inferred_type == "string"
    return point.to_frame().T.infer_objects() if is_named else None


class Gaussian(Stored):
    """A normal distribution, which cannot be changed.

    Two scalars, a mean and a variance, give the one-dimensional normal. Features of zero variance are
    ignored; any other singular covariance is an error.

    >>> float(hp.Gaussian(0, 1).pdf(0).round(4))
    0.3989
    >>> hp.Gaussian([0, 0], [[4, 0], [0, 1]]).mahalanobis([[2, 0], [0, 2]])
    array([1., 2.])
    """

    __module__ = "hajipata_rs"
    _described = ("_model", "_features", "_missing")
    _model: _core.Gaussian
    _features: Features
    #: The default of the calls that score rows.
    _missing: str

    def __init__(self, mean: Data, covariance: Data) -> None:
        names = frames.column_names(row) if (row := _as_named_row(mean)) is not None else None
        if names and is_frame(covariance) and (columns := frames.column_names(covariance)):
            if set(columns) != set(names):
                raise ValueError(f"mean has the names {names}, but covariance has {columns}")
            order = [columns.index(name) for name in names]
            is_labelled = set(getattr(covariance, "index", ())) == set(mean.index)
            covariance = np.asarray(covariance.loc[mean.index] if is_labelled else covariance)
            covariance = (covariance if is_labelled else covariance[order])[:, order]
        means = parameter("mean", np.atleast_1d(mean), 1)
        matrix = parameter("covariance", np.atleast_2d(covariance), 2)
        core = _core.Gaussian.from_parameters(means[None], matrix, symmetry_tolerance(covariance))
        self._wrap(core, Features(core.width, names))

    def _wrap(self, core: _core.Gaussian, features: Features, missing: str = "raise") -> None:
        vars(self).update(_model=core, _features=features._replace(owner="Gaussian"), _missing=missing)

    @classmethod
    def _of(cls, core: _core.Gaussian, features: Features | None = None, missing: str = "raise") -> Self:
        gaussian = object.__new__(cls)
        gaussian._wrap(core, features or Features(core.width), missing)
        return gaussian

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Gaussian cannot be changed: make a new one")

    @classmethod
    def fit(
        cls,
        X: Data,
        *,
        sample_weight: Data = None,
        shrinkage: float | str | None = None,
        ddof: float = 0,
        axis: Axis = -1,
        nodata: Any = None,
        missing: str | None = None,
    ) -> Self:
        """The maximum-likelihood Gaussian of `X`, or of a flat array of numbers.

        A column that is a combination of earlier ones follows them closely, so a row that breaks the relation
        is far away. By default the covariance is shrunk towards its diagonal only if there are too few rows.
        With `missing="use"` it keeps the rows that have gaps, and the result scores such rows too.

        >>> hp.Gaussian.fit([1, 2, 3, 6]).mean
        array([3.])
        """
        if is_data_array(X) and X.ndim == 1:
            sample_weight = in_row_order("sample_weight", sample_weight, X)
        spec = _core.Spec.density(amount("shrinkage", shrinkage), number("ddof", ddof))
        X = as_points(X)
        if getattr(X, "ndim", 2) == 1:
            X = X[:, None]
        reading = Reading.of(axis, nodata, missing)
        empty = Ledger.empty("full", "Moments", "model")
        _, state = fit_model(lambda _: spec, empty, None, X, UNSET, sample_weight, reading)
        return cls._of(
            state.model.gaussian(0), state.features, "use" if reading.missing == "use" else "raise"
        )

    @property
    def mean(self) -> Floats:
        """The mean vector."""
        return frozen(self._model.means().ravel())

    @property
    def covariance(self) -> Floats:
        """The covariance matrix."""
        return frozen(self._model.covariance())

    @property
    def features_(self) -> Features:
        """The record of the features, by which later data is matched."""
        return self._features

    def _feature_names(self) -> Names:
        return self._features.names

    def _points(self, X: Data) -> tuple[Data, bool]:
        """The rows, and whether `X` was a single point."""
        if self._features.width > 1 and getattr(X, "ndim", 2) == 1:
            if is_data_array(X):
                return X.expand_dims("point of X"), True
            if self._features.names and (row := _as_named_row(X)) is not None:
                return row, True
        X = as_points(X)
        dimensions = getattr(X, "ndim", 2)
        is_scalar = self._features.width == 1
        if dimensions < 2:
            X = X.reshape((-1, 1) if is_scalar else (1, -1))
        is_point = dimensions == 0 if is_scalar else dimensions < 2
        return X, is_point

    def _per_point(self, output: str, X: Data, nodata: Any, missing: str | None) -> Any:
        X, is_point = self._points(X)
        rows = read_for_numbers(X, self._features, nodata, missing, self._missing)
        result = self._model.scores(output, rows).reshape(-1)
        return result[0] if is_point else result

    @per_row()
    def logpdf(self, X: Data, *, nodata: Any = None, missing: str | None = None) -> Any:
        """ln N(x) for each row. A flat array is one point or, in one dimension, many.

        With `missing="use"`, a row with gaps gets the density of the features that it has. `nodata` and
        `"skip"` are as in `QDA.predict_proba`.

        >>> hp.Gaussian(0, 1).logpdf([0, 1]).round(3)
        array([-0.919, -1.419])
        """
        return self._per_point("log_density", X, nodata, missing)

    def pdf(self, X: Data, axis: Axis = -1, *, nodata: Any = None, missing: str | None = None) -> Any:
        """N(x) for each row.

        >>> hp.Gaussian(0, 1).pdf([0, 1]).round(3)
        array([0.399, 0.242])
        """
        logs = self.logpdf(X, axis, nodata=nodata, missing=missing)
        return np.exp(logs, out=logs) if type(logs) is np.ndarray else np.exp(logs)

    @per_row()
    def mahalanobis(self, X: Data, *, nodata: Any = None, missing: str | None = None) -> Any:
        """Each row's distance from the mean, in standard deviations (not its square).

        >>> hp.Gaussian(10, 4).mahalanobis([10, 16])
        array([0., 3.])
        """
        return self._per_point("distances", X, nodata, missing)

    def log_likelihood(self, X: Data, *, missing: str | None = None) -> float:
        """The sum of `logpdf`, in float64.

        >>> round(hp.Gaussian(0, 1).log_likelihood([0, 1]), 3)
        -2.338
        """
        return float(sum_over_rows(functools.partial(self._log_likelihood, missing), X))

    def _log_likelihood(self, missing: str | None, X: Data) -> float:
        rows = read_rows(self._points(X)[0], self._features, missing_rule(missing, self._missing))
        return self._model.log_likelihood(rows)

    @in_input_order
    @per_row(columns=lambda self: self._feature_names())
    def impute(self, X: Data) -> Any:
        """`X` as an array, with each gap replaced by its conditional mean.

        >>> hp.Gaussian([0, 0], [[1, 0.5], [0.5, 1]]).impute([[2, np.nan]])
        array([[2., 1.]])
        """
        points, is_point = self._points(X)
        if is_point and (is_frame(points) or is_data_array(points)):
            return np.asarray(self.impute(points))[0]
        filled = self._model.impute(read_rows(points, self._features, "use"))
        return filled.reshape(np.shape(X)) if getattr(as_points(X), "ndim", 2) < 2 else filled

    def sample(self, n: int, rng: Any = None) -> Floats:
        """`n` rows drawn from the distribution. `rng` is a seed or a NumPy generator.

        >>> hp.Gaussian([0, 0], np.eye(2)).sample(5, rng=0).shape
        (5, 2)
        """
        samples = _core.empty_rows(integer("n", n, 0), self._features.width)
        self._draw_into(samples, np.random.default_rng(rng))
        return samples

    def _draw_into(self, samples: Floats, generator: np.random.Generator) -> None:
        width = self._features.width
        step = max(8 * width, _VALUES_DRAWN // width)
        for start in range(0, len(samples), step):
            part = samples[start : start + step]
            self._model.colour(_core.Rows(generator.standard_normal(part.shape)), part)

    def _positions(self, features: Selection) -> list[int]:
        width, names, *_ = self._features
        chosen: list[Any] = [features] if isinstance(features, str | int | np.integer) else list(features)
        if len(chosen) == width and all(isinstance(each, bool | np.bool_) for each in chosen):
            chosen = np.flatnonzero(chosen).tolist()
        if unknown := [each for each in chosen if isinstance(each, str) and each not in (names or ())]:
            raise ValueError(f"there is no feature named {unknown[0]!r}")
        chosen = [
            names.index(each) if names and isinstance(each, str) else operator.index(each) for each in chosen
        ]
        positions = [integer("a feature", each, -width, width - 1) % width for each in chosen]
        if len(set(positions)) < len(positions):
            raise ValueError(f"features names one twice: {positions}")
        return positions

    def _of_features(self, core: _core.Gaussian, positions: list[int]) -> Self:
        names, used = self._features.names, self._features.used_bands
        bands = tuple(used[j]._replace(feature=feature) for feature, j in enumerate(positions) if used)
        kept = names and tuple(names[j] for j in positions)
        features = Features(
            core.width, kept, bands, categories=categories_among(kept, self._features.categories)
        )
        return self._of(core, features, self._missing)

    def marginal(self, features: Selection) -> Self:
        """The distribution of some features, given by position, by name or as a boolean mask.

        >>> hp.Gaussian([1, 2], [[3, 1], [1, 4]]).marginal([1]).covariance
        array([[4.]])
        """
        positions = self._positions(features)
        return self._of_features(self._model.marginal(positions), positions)

    def conditional(self, features: Selection, values: Data) -> Self:
        """The distribution of the other features, in their order, once these `features` have these `values`.

        >>> given = hp.Gaussian([0, 0], [[1, 0.5], [0.5, 1]]).conditional([0], [2])
        >>> given.mean, given.covariance
        (array([1.]), array([[0.75]]))
        """
        positions = self._positions(features)
        known = parameter("values", np.atleast_1d(values), 1)
        if len(known) != len(positions) or not np.isfinite(known).all():
            raise ValueError(
                f"values must be {len(positions)} finite number(s), one for each of the features"
            )
        if len(positions) == self._features.width:
            raise ValueError("features names every feature, which leaves none to have a distribution")
        point = np.full(self._features.width, np.nan)
        point[positions] = known
        others = np.flatnonzero(np.isnan(point)).tolist()
        return self._of_features(self._model.conditional(point.tolist()), others)

    def affine(self, A: Data, b: Data = 0) -> Self:
        """The distribution of Ax + b. A scalar `A` scales every feature.

        >>> hp.Gaussian(1, 1).affine(3, 2).mean
        array([5.])
        """
        matrix = parameter("A", A * np.eye(self._features.width) if np.ndim(A) == 0 else np.atleast_2d(A), 2)
        shift = parameter("b", np.full(len(matrix), b) if np.ndim(b) == 0 else b, 1)
        if not (np.isfinite(matrix).all() and np.isfinite(shift).all()):
            raise ValueError("A and b must not hold NaN or infinity")
        return self._of(self._model.affine(matrix, shift.tolist()))

    def __add__(self, other: Gaussian) -> Self:
        """The distribution of the sum of two independent variables."""
        if not isinstance(other, Gaussian):
            return NotImplemented
        ours, theirs = self._features.names, other._features.names
        have_same_names = set(ours or ()) == set(theirs or ())
        if ours and have_same_names and ours != theirs:
            # This puts the other's features in our order.
            other = other.marginal(ours)
        return self._of(
            self._model.sum(other._model), Features(self._features.width, ours if have_same_names else None)
        )

    def __repr__(self) -> str:
        if self._features.width <= MOST_FEATURES_IN_A_REPR:
            return f"<Gaussian with mean {brief(self.mean)} and covariance {brief(self.covariance)}>"
        return f"<Gaussian with mean {np.array2string(self.mean, precision=4, threshold=8)}>"

    def _repr_html_(self) -> str:
        return gaussian_html(self)

    def _describe(self, archive: _core.Archive) -> Description:
        self._model.store(archive)
        return {**describe_features(self._features), "missing": self._missing}

    def _restore(self, description: Description, archive: _core.Archive) -> None:
        core = _core.Gaussian.restore(archive)
        self._wrap(core, restore_features(description, core.width), description.get("missing", "raise"))
