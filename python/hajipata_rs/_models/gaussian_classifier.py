"""Classifiers with one Gaussian for each class.

Such a model is made from the moments of each class, and its family says what the covariances have in common.
It has boundaries in closed form. If the moments are all that it needs, it can also be fitted by batches.
"""

from __future__ import annotations

from typing import Any, ClassVar, Self

from .. import _core
from .._base.arguments import UNSET, Axis, Data, Floats, amount, choice, number
from .._data.classes import position
from .._data.labels import Labels
from .._data.ledger import State
from .._data.rows import Reading
from .._results.boundary import Boundary
from .._store.stored import Description
from . import fitting
from .classifier import Classifier
from .gaussian import Gaussian
from .moments import ClassMoments


class GaussianClassifier(Classifier):
    """A classifier with one Gaussian for each class."""

    #: The core's name for the kind of covariance.
    _family: ClassVar[str]

    def _spec(self, state: State, version: int = _core.FORMAT_VERSION) -> _core.Spec:
        settings = state.settings
        return _core.Spec.gaussians(
            self._family,
            self._decision(state),
            amount("pooling", settings.get("pooling")),
            amount("shrinkage", settings.get("shrinkage")),
            choice("shrinkage_target", settings.get("shrinkage_target", "diagonal"), "diagonal", "identity"),
            number("ddof", settings.get("ddof", 0)),
            version,
        )

    def _build(self, moments: _core.Moments, state: State, version: int) -> _core.Classifier:
        model = self._whole_spec(state, version).fit(moments, state.classes)[0]
        self._check_model(model, state)
        return model

    def _restore_model(self, description: Description, archive: _core.Archive) -> _core.Classifier | None:
        model = _core.Classifier.restore(archive)
        if model and (model.family, model.counts().shape) != (self._family, description["classes"].shape):
            raise ValueError("its model is not the one that it describes")
        return model

    def boundary(self, a: Any, b: Any) -> Boundary:
        """The boundary between the classes labelled `a` and `b`.

        >>> hp.QDA().fit(X, y).boundary(0, 1).S.shape
        (4, 4)
        """
        model, state = self._fitted()
        S, c, F, pair = model.boundary(position("a", a, state.classes), position("b", b, state.classes))
        return Boundary(S, c, F, pair, state.features)

    def gaussian(self, label: Any) -> Gaussian:
        """p(x | class) for one label.

        >>> hp.QDA().fit(X, y).gaussian(1).mean.round()
        array([8., 8., 8., 8.])
        """
        model, state = self._fitted()
        return Gaussian._of(model.gaussian(position("label", label, state.classes)), state.features)

    def separability(self) -> Floats:
        """Jeffries–Matusita distances between classes, (K, K): 0 for the same, 2 for no overlap.

        >>> hp.LDA.from_parameters([[0], [2]], [[1]]).separability().round(3)
        array([[0.   , 0.787],
               [0.787, 0.   ]])
        """
        model, state = self._fitted()
        return model.separability(state.classes)

    @property
    def moments_(self) -> ClassMoments | None:
        """A copy of the moments of the training rows; `None` for a model that came without them."""
        has_moments = self._snapshot()[0].class_count > 0
        return ClassMoments._of(self._ledger) if self._ledger and has_moments else None


class QuadraticClassifier(GaussianClassifier):
    """A classifier in which each class has a full covariance of its own."""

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

    @property
    def shrinkage_(self) -> float:
        """The shrinkage that was used."""
        return self._fitted()[0].shrinkage


class StreamingClassifier(GaussianClassifier):
    """A classifier that needs nothing but the moments of its rows."""

    def fit(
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
        """Fit to rows `X` with labels `y`, in one pass. A weight of 3 counts as three rows.

        `X` may be an image with its features along `axis`. A value is missing when it is NaN, null,
        masked or equal to `nodata`; `missing` overrides the setting of that name, and `nodata` turns its
        `"raise"` into `"skip"`. Using gaps takes further passes, and counting categories takes one. Rows
        labelled `unlabeled` are left out.

        >>> hp.QDA().fit(X, y, unlabeled=2).classes_
        array([0, 1])
        """
        return self._fit(X, y, sample_weight, Reading.of(axis, nodata, missing, unlabeled, self._missing))

    def partial_fit(
        self,
        X: Data,
        y: Data,
        classes: Data = None,
        sample_weight: Data = None,
        *,
        axis: Axis = -1,
        nodata: Any = None,
        missing: str | None = None,
        unlabeled: Any = UNSET,
    ) -> Self:
        """Add a batch, of old or new classes. The model is that of one `fit` on all rows so far.

        It is factored on first use, so batches stay cheap. `classes`, if given, only checks the labels.
        A batch cannot use gaps, so under `missing="use"` an incomplete row is an error.

        >>> hp.LDA().partial_fit(X[:100], y[:100]).partial_fit(X[100:], y[100:]).score(X, y)
        1.0
        """
        allowed = None if classes is None else Labels("classes", classes, None).classes
        reading = Reading.of(axis, nodata, missing, unlabeled, self._missing)
        fitting.partial_fit(self, X, y, sample_weight, reading._replace(categories="declared"), allowed)
        return self

    def fit_moments(self, moments: ClassMoments) -> Self:
        """Fit to the rows that `moments` has seen.

        >>> hp.NaiveBayes().fit_moments(hp.QDA().fit(X, y).moments_).score(X, y)
        1.0
        """
        fitting.fit_moments(self, moments, ClassMoments)
        return self
