"""What every estimator is: settings, and a ledger with all that fitting has learned.

The settings follow scikit-learn's protocol. The ledger holds the core's model, and the moments that the model
was made from if there are any. A stream leaves the model unbuilt, and `_fitted` builds it on first use.
"""

from __future__ import annotations

import contextlib
import copy
import functools
import inspect
from collections.abc import Callable
from typing import Any, ClassVar, Generic, Self, TypeVar

from .. import _core
from .._base.arguments import UNSET, Array, Unset, frozen
from .._base.errors import NotFittedError, compatible
from .._data.features import Features, Names, checked, describe_features, restore_features
from .._data.ledger import Ledger, Settings, State, describe_moments, lacks_moments, restore_moments
from .._data.left_out import LeftOut
from .._data.rows import read_rule
from .._results.model_summaries import estimator_html
from .._store.findings import restore_finding
from .._store.stored import Description, Stored
from . import scikit_learn

#: The core's object that a fitted estimator holds.
Model = TypeVar("Model")


class Estimator(Stored, Generic[Model]):
    """Settings are the constructor's arguments, kept as given and checked by `fit`."""

    _estimator_type: ClassVar[str | None] = None
    _is_transformer: ClassVar[bool] = False
    #: Everything that fitting sets. `fit` replaces it whole, so a failed call changes nothing.
    _ledger: Ledger | None = None
    #: The structures of moments that it can be made from. The first is the one that it keeps itself.
    _structures: ClassVar[tuple[str, ...]] = ("full",)
    #: What the ledger must leave memory for.
    _purpose: ClassVar[str] = "model"
    #: The names of what a fit finds and saves besides the model, such as the errors of a search.
    _findings: ClassVar[tuple[str, ...]] = ()

    # What a subclass defines.

    def _check_settings(self, settings: Settings) -> None:
        """Refuse, before any pass over the data, the settings that are wrong whatever the data."""
        raise NotImplementedError

    def _build(self, moments: _core.Moments, state: State, version: int) -> Model:
        """Make the model from any moments that it keeps, by the rules of this format `version`."""
        raise NotImplementedError

    def _restore_model(self, description: Description, archive: _core.Archive) -> Model | None:
        """The model in a file, or None if the file holds only moments."""
        raise NotImplementedError

    # The settings.

    @classmethod
    @functools.cache
    def _defaults(cls) -> dict[str, Any]:
        parameters = inspect.signature(cls).parameters.values()
        return {
            each.name: each.default
            for each in parameters
            if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        }

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings.

        >>> hp.Standardizer().get_params()
        {'ddof': 0}
        """
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **params: Any) -> Self:
        """Change settings for the next `fit`.

        >>> hp.QDA().set_params(shrinkage=0.1)
        QDA(shrinkage=0.1)
        """
        if unknown := params.keys() - self._defaults():
            raise ValueError(
                f"Invalid parameter {min(unknown)!r} for {type(self).__name__}: it has "
                f"{list(self._defaults())}"
            )
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        defaults = self._defaults()
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name])
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def _repr_html_(self) -> str:
        return estimator_html(self)

    @property
    def _missing(self) -> str:
        """The setting `missing`, which not every estimator has. It takes effect without a new fit."""
        return getattr(self, "missing", "raise")

    def _restore_params(self, settings: dict[str, Any]) -> None:
        vars(self).update({name: settings.get(name, default) for name, default in self._defaults().items()})

    def _checked_settings(self) -> Settings:
        """The settings for one fit, which no later change to the caller's lists can reach."""
        settings = self.get_params()
        self._check_settings(settings)
        read_rule(self._missing)
        for name in ("priors", "costs"):
            if settings.get(name) is not None:
                settings[name] = copy.deepcopy(settings[name])
        return settings

    # What fitting has learned.

    def _hold(self, model: Model, state: State) -> None:
        """Become fitted with a model that comes without moments."""
        state.model = model
        self._ledger = Ledger(_core.Moments(self._structures[0], 0), state, self._purpose)

    def _replace_model(self, fitted: State, model: Model) -> None:
        """Copies of the estimator share its state, so that is replaced too."""
        moments, state = self._snapshot()
        if state is not fitted:
            raise ValueError(f"this {type(self).__name__} was fitted again during the call")
        state = copy.copy(state)
        state.model = model
        self._ledger = Ledger(moments, state, self._purpose)

    def _snapshot(self) -> tuple[_core.Moments, State]:
        """The moments, which have no classes if the model came without them, and their state."""
        if self._ledger is None:
            raise self._not_fitted()
        moments, state = self._ledger.snapshot()
        if not len(state.classes) and state.left_out is None:
            raise self._not_fitted()
        return moments, state

    def _current(self) -> State:
        state = self._snapshot()[1]
        return state if len(state.classes) else self._fitted()[1]

    def _features(self) -> Features:
        """What the estimator was fitted on. Raises `NotFittedError` before that."""
        return self._current().features

    def _built(self, moments: _core.Moments, state: State) -> Model:
        """The model of a snapshot, which streaming leaves unbuilt until it is needed."""
        if state.model is None:
            state.require_rows(is_labelled=self._estimator_type == "classifier")
            state.model = self._build(moments, state, _core.FORMAT_VERSION)
        model: Model = state.model
        return model

    def _fitted(self) -> tuple[Model, State]:
        # A call on one row is mostly overhead, so the usual case takes the shortest way.
        if self._ledger is not None and (state := self._ledger.core.state).model is not None:
            return state.model, state
        moments, state = self._snapshot()
        try:
            return self._built(moments, state), state
        except ValueError as cause:
            raise self._not_fitted(str(cause)) from cause

    def _derived(self, name: str, make: Callable[[Model], Array]) -> Array:
        """A fitted array, copied out of the core once."""
        model, state = self._fitted()
        if name not in state.derived:
            state.derived[name] = frozen(make(model))
        array: Array = state.derived[name]
        return array

    def _not_fitted(self, cause: str = "call fit first") -> NotFittedError:
        return compatible(NotFittedError, f"This {type(self).__name__} is not fitted yet: {cause}")

    @property
    def features_(self) -> Features:
        """The record of the features, which is saved with the model. Assign one to name those of an array."""
        return self._features()

    @features_.setter
    def features_(self, features: Features) -> None:
        known = self._features()
        moments, state = self._snapshot()
        # Copies of the estimator share its state.
        state = copy.copy(state)
        state.features = checked(features, known.width)._replace(owner=known.owner)
        self._ledger = Ledger(moments, state, self._purpose)

    @property
    def left_out_(self) -> LeftOut | None:
        """The training rows that were left out for a missing value, or None if none were.

        It has the `classes` that lost any, how many `rows` each lost, and for each class and feature how many
        of those had `gaps` there. Its `describe(model.features_)` says that in one line.
        """
        return self._current().left_out

    @property
    def n_features_in_(self) -> int:
        """The number of features in the training rows."""
        return self._features().width

    def _feature_names(self) -> Names:
        return self._features().names

    # Files and pickles.

    def _to_save(self, moments: bool) -> Self:
        self._features()
        if moments:
            return self
        compact = copy.copy(self)
        compact._hold(*self._fitted())
        return compact

    def _describe(self, archive: _core.Archive) -> Description:
        description: Description = {"settings": self.get_params()}
        if self._ledger is None:
            return description
        moments, state = self._ledger.snapshot()
        if not state.features.width:
            return description
        if state.model is not None:
            state.model.store(archive)
        description |= {
            "fitted_settings": state.settings,
            "classes": state.classes,
            **describe_features(state.features),
        }
        description |= {name: state.findings[name] for name in self._findings}
        if not isinstance(self.get_params().get("random_state"), int | None):
            # A generator cannot be stored, but the seed that the fit drew from it can.
            description["settings"]["random_state"] = state.settings["random_state"]
        if not lacks_moments(moments, state):
            description |= describe_moments(moments, state, archive)
        elif state.left_out:
            description["left_out"] = state.left_out._asdict()
        return description

    def _restore(self, description: Description, archive: _core.Archive) -> None:
        self._restore_params(description["settings"])
        if "fitted_settings" not in description:
            return
        owner = type(self).__name__
        model: Any = self._restore_model(description, archive)
        if "covariance" in description:
            moments, state = restore_moments(description, archive, owner)
        elif model is not None:
            moments = _core.Moments(self._structures[0], 0)
            features = restore_features(description, model.width, owner)
            state = State(
                features, description["classes"], LeftOut.restore(description.get("left_out"), model.width)
            )
        else:
            raise ValueError("it holds neither a model nor moments")
        if model is not None and model.width != state.features.width:
            raise ValueError("its model and its moments do not belong together")
        state.settings = {**self.get_params(), **description["fitted_settings"]}
        self._check_settings(state.settings)
        if model is None and archive.version < _core.FORMAT_VERSION:
            # A stream that was saved unbuilt must give the answers that it would have given then.
            with contextlib.suppress(ValueError):
                model = self._build(moments, state, archive.version)
        state.model = model
        state.findings = {name: restore_finding(description, name) for name in self._findings}
        self._ledger = Ledger(moments, state, self._purpose)

    # The rest of scikit-learn's protocol.

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_features_in_")

    def get_metadata_routing(self) -> Any:
        """What `fit`, `partial_fit` and `score` want from scikit-learn's metadata routing.

        >>> hp.QDA().set_fit_request(sample_weight=True).get_metadata_routing().fit.requests
        {'sample_weight': True}
        """
        return scikit_learn.routing(self)

    def set_fit_request(self, *, sample_weight: bool | str | Unset | None = UNSET) -> Self:
        """Say whether scikit-learn should route weights to `fit`.

        >>> model = hp.QDA().set_fit_request(sample_weight=True)
        """
        scikit_learn.request(self, "fit", sample_weight=sample_weight)
        return self

    def set_partial_fit_request(
        self, *, classes: bool | str | Unset | None = UNSET, sample_weight: bool | str | Unset | None = UNSET
    ) -> Self:
        """Say whether scikit-learn should route weights, and a classifier's `classes`, to `partial_fit`.

        >>> model = hp.QDA().set_partial_fit_request(sample_weight=True)
        """
        routed = scikit_learn.routed_arguments(self, "partial_fit")
        if not routed:
            raise TypeError(f"{type(self).__name__} has no partial_fit")
        if classes is not UNSET and "classes" not in routed:
            raise TypeError(f"the partial_fit of {type(self).__name__} takes no classes")
        scikit_learn.request(self, "partial_fit", classes=classes, sample_weight=sample_weight)
        return self

    def set_score_request(self, *, sample_weight: bool | str | Unset | None = UNSET) -> Self:
        """Say whether scikit-learn should route weights to `score`.

        >>> model = hp.QDA().set_score_request(sample_weight=False)
        """
        scikit_learn.request(self, "score", sample_weight=sample_weight)
        return self

    def __sklearn_tags__(self) -> Any:
        return scikit_learn.tags(self._estimator_type, self._is_transformer, self._missing == "use")
