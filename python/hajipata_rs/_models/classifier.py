"""What all classifiers share: the calls that score rows, and answer with labels, posteriors or distances.

Nothing here asks how a class is modelled, or how the model was fitted. The calls that need one Gaussian for
each class are in `gaussian_classifier.py`.
"""

from __future__ import annotations

from typing import Any, ClassVar, Self

import numpy as np

from .. import _core
from .._base.arguments import (
    UNSET,
    Array,
    Axis,
    Data,
    Floats,
    choice,
    frozen,
    integer,
    is_mapping,
    number,
    parameter,
)
from .._base.progress import Progress
from .._data.classes import by_class, locate, lookup_type, union
from .._data.data_arrays import axis_number, like
from .._data.dispatch import count_categories, in_memory, per_row, source_of, sum_over_rows
from .._data.features import Features
from .._data.groups import read_groups
from .._data.kinds import is_data_array
from .._data.labels import Labels
from .._data.ledger import Ledger, Settings, State
from .._data.rows import (
    Reading,
    in_row_order,
    missing_rule,
    read_for_numbers,
    read_rows,
    read_table,
    read_weights,
)
from .._results.classification import Classification
from .._results.model_summaries import estimator_text
from .answers import classify
from .estimator import Estimator
from .fitting import empty_ledger, fit_model
from .moments import Moments
from .thresholds import Threshold, Thresholds


def _priors_by_class(priors: Any, classes: Array) -> list[float] | None:
    """The setting `priors` in the order of `classes`. None stands for the frequencies of the classes."""
    if priors is None:
        return None
    if isinstance(priors, str):
        return [1 / len(classes)] * len(classes)
    if is_mapping(priors):
        priors = by_class("priors", dict(priors), classes, None)
        if None in priors:
            raise ValueError(f"priors has no entry for the class {classes.item(priors.index(None))!r}")
    values: list[float] = parameter("priors", priors, 1).tolist()
    return values


def _classes_of(classifier: Classifier) -> Array:
    return classifier.classes_


class Classifier(Estimator[_core.Classifier]):
    """The calls that any model of labelled classes can answer."""

    _estimator_type = "classifier"
    _default_priors: ClassVar[str | None] = None

    def _spec(self, state: State, version: int = _core.FORMAT_VERSION) -> _core.Spec:
        """How to fit the settings of `state`. What a search has chosen there is kept."""
        raise NotImplementedError

    def _whole_spec(self, state: State, version: int = _core.FORMAT_VERSION) -> _core.Spec:
        """`_spec`, with what the features of `state` add to it."""
        return self._spec(state, version).with_indicators(state.features.indicators)

    def _check_settings(self, settings: Settings) -> None:
        self._spec(State(Features(0), settings=settings))

    def _check_model(self, model: _core.Classifier, state: State) -> None:
        """Refuse the settings that only the model shows to be wrong."""

    def _decision(self, state: State) -> tuple[list[float] | None, Floats | None]:
        """The priors and the costs, as the core takes them. Without classes, the priors are left out."""
        priors, costs = state.settings["priors"], state.settings["costs"]
        priors = self._default_priors if priors is None else priors
        if isinstance(priors, str):
            choice("priors, if it is text,", priors, "equal")
        return (
            _priors_by_class(priors, state.classes) if len(state.classes) else None,
            None if costs is None else parameter("costs", costs, 2),
        )

    def _fit(
        self,
        X: Data,
        y: Data,
        weights: Data,
        reading: Reading,
        groups: Data = None,
        progress: Progress = None,
    ) -> Self:
        settings, reading = self._checked_settings(), reading._replace(categories="seen")
        self._adopt(
            *fit_model(
                self._whole_spec, empty_ledger(self), settings, X, y, weights, reading, groups, progress
            )
        )
        return self

    def _adopt(self, moments: _core.Moments, state: State) -> None:
        self._check_model(state.model, state)
        self._ledger = Ledger(moments, state, self._purpose)

    def _scores(self, output: str, X: Data, nodata: Any, missing: str | None) -> Array:
        model, state = self._fitted()
        if output == "decisions" and len(state.classes) == 2:
            output = "log_odds"
        return model.scores(output, read_for_numbers(X, state.features, nodata, missing, self._missing))

    @per_row()
    def predict(self, X: Data) -> Array:
        """The label of each row: that of the largest posterior, or of the smallest expected cost.

        >>> hp.QDA().fit(X, y).predict(X[::100])
        array([0, 1, 2])
        """
        model, state = self._fitted()
        rows = read_rows(X, state.features, self._missing)
        classes = state.classes
        if classes.dtype.hasobject:
            # The core copies labels as bytes, which it must not do with Python objects.
            return classes[model.predict(rows, np.arange(len(classes), dtype=lookup_type(classes)))]
        return model.predict(rows, classes)

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The share of rows that `predict` gets right.

        >>> hp.LDA().fit(X, y).score(X, y)
        1.0
        """
        self._fitted()
        right, total = sum_over_rows(self._tally, X, y=y, sample_weight=sample_weight)
        if not total > 0:
            raise ValueError("X has no rows to score: it has 0 samples, or each is of weight zero")
        return float(right / total)

    def _tally(self, X: Data, y: Data, sample_weight: Data) -> Floats:
        """The weight of the rows that are answered rightly, and of all."""
        model, state = self._fitted()
        rows = read_rows(X, state.features, self._missing)
        truth = Labels("y", in_row_order("y", y, X), None, (rows.height,))
        _, ours, theirs = union(state.classes, truth.classes)
        is_right = model.predict(rows, ours.astype(np.uint32)) == truth.number(theirs).numbers()
        sample_weight = truth.labelled_weights(in_row_order("sample_weight", sample_weight, X))
        if sample_weight is None:
            return np.array([np.count_nonzero(is_right), rows.height], float)
        tally = Moments().update(is_right[:, None], sample_weight)
        right = tally.count * tally.mean[0] if tally.count else 0.0
        return np.array([right, tally.count])

    @per_row(columns=_classes_of, dimension="class")
    def predict_proba(self, X: Data, *, nodata: Any = None, missing: str | None = None) -> Array:
        """The posterior of each class, (n, K).

        A value is missing when it is NaN, null, masked or equal to `nodata`. `missing` overrides the setting
        of that name. Under `"skip"` an incomplete row gives NaN, and that replaces `"raise"` in an image or
        where `nodata` is given. Every call that answers each row with numbers takes these keywords.

        >>> hp.LDA.from_parameters([[0], [2]], [[1]]).predict_proba([[1]])
        array([[0.5, 0.5]])
        """
        return self._scores("probabilities", X, nodata, missing)

    @per_row(columns=_classes_of, dimension="class")
    def predict_log_proba(self, X: Data, *, nodata: Any = None, missing: str | None = None) -> Array:
        """The logarithm of `predict_proba`, which stays finite where that underflows.

        >>> hp.LDA.from_parameters([[0], [2]], [[1]]).predict_log_proba([[1001]])
        array([[-2000.,     0.]])
        """
        return self._scores("log_probabilities", X, nodata, missing)

    @per_row(columns=_classes_of, dimension="class")
    def discriminants(self, X: Data, *, nodata: Any = None, missing: str | None = None) -> Array:
        """g = D² + ln|Σ| − 2 ln P for each class, (n, K). The smallest wins.

        >>> hp.QDA().fit(X, y).discriminants(X[:1]).argmin(axis=1)
        array([0])
        """
        return self._scores("discriminants", X, nodata, missing)

    @per_row(columns=_classes_of, dimension="class")
    def decision_function(self, X: Data, *, nodata: Any = None, missing: str | None = None) -> Array:
        """A score for each class, (n, K), of which the largest wins. With two classes, the second's log odds.

        It is −g/2. LDA and NearestMean leave out the term that all classes share, so theirs is linear.

        >>> hp.LDA.from_parameters([[0], [2]], [[1]]).decision_function([[1], [2]])
        array([0., 2.])
        """
        return self._scores("decisions", X, nodata, missing)

    @per_row(columns=_classes_of, dimension="class")
    def mahalanobis(self, X: Data, *, nodata: Any = None, missing: str | None = None) -> Array:
        """The distance to each class, (n, K).

        >>> hp.LDA.from_parameters([[0], [2]], [[4]]).mahalanobis([[6]])
        array([[3., 2.]])
        """
        return self._scores("distances", X, nodata, missing)

    @per_row()
    def score_samples(self, X: Data, *, nodata: Any = None, missing: str | None = None) -> Array:
        """ln p(x) under the mixture of all classes, (n,).

        >>> hp.LDA.from_parameters([[-1], [1]], [[1]]).score_samples([[0]]).round(3)
        array([-1.419])
        """
        return self._scores("log_density", X, nodata, missing)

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
        """The class, its probability and the distance to it, for each row or pixel, in one pass.

        `min_p_value` (the χ² tail of the squared distance) and `max_distance` reject what belongs to no
        class; `min_probability` rejects what lies between two. Each is a number, or a mapping from the
        answered label. `progress` is True for a bar, or a function of (rows_done, rows_total).

        A row with a missing value is no data. With `missing="use"`, here or as the model's setting, it is
        scored on the features that it has, and `"raise"` refuses it. `smooth=N` averages the posteriors over
        the N × N pixels around each pixel before it answers. `posteriors=True` also keeps those of all
        classes. `measures=False` leaves out the probability and the distance, which is faster.

        >>> scene = X.T.reshape(4, 15, 20)
        >>> hp.QDA().fit(X, y).classify(scene, axis=0).index.shape
        (15, 20)
        """
        thresholds = Thresholds(min_p_value, max_distance, min_probability)
        reading = Reading(axis, nodata, missing_rule(missing, self._missing, expects_gaps=True))
        return classify(self, X, reading, thresholds, progress, smooth, posteriors, measures)

    def _validation(
        self,
        X: Data,
        y: Data,
        folds: int,
        groups: Data,
        weights: Data,
        reading: Reading,
        fitted: State | None,
    ) -> tuple[_core.Validation, Array, tuple[int, ...], Features]:
        """The rows, their classes, shape and features. Those of a `fitted` model must have its columns."""
        X, folds = in_memory(X), integer("folds", folds, 2)
        features, reading = fitted.features if fitted else Features(0), reading._replace(categories="seen")
        table = read_table(X, features if fitted else None, reading)
        if table.uncounted:
            features = count_categories(X, y, weights, reading, features)
            table = read_table(X, features, reading)
        labels = Labels("y", y, reading.unlabeled, table.shape)
        # As in a fit, a label whose rows all have the weight 0 is no class.
        counts = labels.have_weight(weights)
        classes = fitted.classes if fitted else labels.classes[counts]
        positions = np.full(len(counts), _core.NO_CLASS)
        positions[counts] = locate("y", labels.classes[counts], classes)
        numbers = labels.number(positions)
        batch = _core.Batch(
            table.rows, numbers, read_weights(weights, table.shape), read_groups(groups, table.shape)
        )
        return _core.Validation(batch, classes, folds), classes, table.shape, features

    def out_of_fold(
        self,
        X: Data,
        y: Data,
        folds: int = 5,
        groups: Data = None,
        *,
        sample_weight: Data = None,
        axis: Axis = -1,
        nodata: Any = None,
        missing: str | None = None,
        unlabeled: Any = UNSET,
    ) -> Array:
        """Each row's posteriors, (n, K), from a model of these settings fitted without the row's fold.

        The columns are the sorted labels of `y`. Rows of one of the `groups` stay in one fold, and a row that
        is never held out gets NaN. The model need not be fitted, and is not changed. The keywords are those
        of `fit`.

        >>> float((hp.LDA().out_of_fold(X, y).argmax(axis=1) == y).mean())
        1.0
        """
        reading = Reading.of(axis, nodata, missing, unlabeled, self._missing)
        rows, classes, shape, features = self._validation(X, y, folds, groups, sample_weight, reading, None)
        posteriors = rows.posteriors(
            self._whole_spec(State(features, classes, None, self._checked_settings()))
        )
        number = axis_number(X, axis)
        posteriors = np.moveaxis(posteriors.reshape(*shape, len(classes)), -1, number)
        return like(X, number, posteriors, "class", classes) if is_data_array(X) else posteriors

    def calibrate(
        self,
        X: Data,
        y: Data,
        folds: int = 5,
        groups: Data = None,
        *,
        sample_weight: Data = None,
        axis: Axis = -1,
        nodata: Any = None,
        missing: str | None = None,
        unlabeled: Any = UNSET,
    ) -> Self:
        """Make the probabilities as sure as the model is right, given its training rows.

        It takes the calibration of least log loss out of fold. That corrects each class's share too, so it
        can change labels. The arguments are those of `out_of_fold`. Of Dask input or `Batches`, it uses a
        sample.

        >>> noisy = np.where(np.arange(300) % 10 == 0, 0, y)
        >>> hp.QDA().fit(X, noisy).calibrate(X, noisy).temperature_ != 1
        True
        """
        model, state = self._fitted()
        reading = Reading.of(axis, nodata, missing, unlabeled, self._missing)
        source = source_of(
            X, y, sample_weight, groups, reading, state.features, state.classes, is_strict=True
        )
        rows = _core.Validation(source, state.classes, integer("folds", folds, 2))
        self._replace_model(state, rows.calibrated(self._whole_spec(state), model))
        return self

    def distance_threshold(
        self, X: Data, y: Data, rate: float = 0.01, folds: int = 5, *, groups: Data = None
    ) -> float:
        """The `max_distance` that rejects `rate` of new rows like these, Gaussian or not.

        It is a quantile of each row's distance under a model fitted without the row's fold. Rows of one
        of the `groups` stay in one fold.

        >>> 3 < hp.QDA().fit(X, y).distance_threshold(X, y, rate=0.01) < 5
        True
        """
        _, state = self._fitted()
        rate = number("rate", rate, 0, 1)
        rows, *_ = self._validation(
            X, y, folds, groups, None, Reading.of(-1, None, None, UNSET, self._missing), state
        )
        distances = rows.distances(self._whole_spec(state))
        if not len(distances):
            raise ValueError(
                "no held-out row has a distance: each lacks every feature that the other rows have"
            )
        return float(np.quantile(distances, 1 - rate, overwrite_input=True))

    def summary(self) -> str:
        """Classes, counts, priors and means, and what was ignored or regularised.

        >>> print(hp.LDA().fit([[0], [2], [4], [6]], ["a", "a", "b", "b"]).summary())
        LDA: 2 classes, 1 feature, 4 rows
        class  count  prior  mean
        a          2    0.5     1
        b          2    0.5     5
        Ignored features: none
        Regularisation: none
        """
        return estimator_text(self)

    @property
    def classes_(self) -> Array:
        """The labels, sorted."""
        return self._current().classes

    @property
    def counts_(self) -> Floats:
        """Each class's number of rows, or the sum of their weights."""
        moments = self._snapshot()[0]
        return moments.counts() if moments.class_count else self._fitted()[0].counts()

    @property
    def means_(self) -> Floats:
        """The class means, (K, d)."""
        moments, state = self._snapshot()
        if state.model is None and moments.class_count:
            return frozen(moments.means())
        return self._derived("means", _core.Classifier.means)

    @property
    def temperature_(self) -> float:
        """What calibration divides the log odds of a close decision by. It is 1 before that."""
        return self._fitted()[0].temperature

    @property
    def priors_(self) -> Floats:
        """The priors in use."""
        return self._derived("priors", _core.Classifier.weights)

    @property
    def ignored_features_(self) -> Array:
        """The positions of the columns that are constant or redundant, and do not count."""
        return self._derived("ignored", lambda model: np.array(model.ignored_features(), np.intp))
