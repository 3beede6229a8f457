"""The life of an estimator that is made from moments: fitted at once, or streamed and built on first use."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable
from typing import Any, ClassVar, Generic, TypeVar

from .. import _core
from .._base.arguments import Array, Data, frozen
from .._data.columns import Columns, restore_names
from .._data.dispatch import update_ledger
from .._data.ledger import Ledger, Settings, State, describe_moments, restore_moments
from .._data.rows import Reading
from .._store.stored import Description
from .estimator import Estimator
from .moments import Accumulator, ClassMoments

Model = TypeVar("Model", _core.Classifier, _core.Transform)


class MomentEstimator(Estimator, Generic[Model]):
    #: Everything that fitting sets. `fit` replaces it whole, so a failed call changes nothing.
    _ledger: Ledger | None = None
    _accumulator: ClassVar[type[Accumulator]]
    #: The structures of moments that it can be made from. The first is the one that it keeps itself.
    _structures: ClassVar[tuple[str, ...]]
    #: What the ledger must leave memory for.
    _purpose: ClassVar[str] = "model"

    def _check_settings(self, settings: Settings) -> None:
        """Refuse, before any pass over the data, the settings that are wrong whatever the data."""
        raise NotImplementedError

    def _build(self, moments: _core.Moments, state: State, as_version_1: bool) -> Model:
        raise NotImplementedError

    def _snapshot(self) -> tuple[_core.Moments, State]:
        """The moments, which have no classes if the model was made from parameters, and their state."""
        if self._ledger is None:
            raise self._not_fitted()
        moments, state = self._ledger.snapshot()
        if not len(state.classes) and state.left_out is None:
            raise self._not_fitted()
        return moments, state

    def _current(self) -> State:
        state = self._snapshot()[1]
        return state if len(state.classes) else self._fitted()[1]

    def _columns(self) -> Columns:
        return self._current().columns

    def _built(self, moments: _core.Moments, state: State) -> Model:
        """The model of a snapshot, which streaming leaves unbuilt until it is needed."""
        if state.model is None:
            state.require_rows(is_labelled=self._accumulator is ClassMoments)
            state.model = self._build(moments, state, False)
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
            raise self._not_fitted(str(cause)) from None

    def _derived(self, name: str, make: Callable[[Model], Array]) -> Array:
        """A fitted array, copied out of the core once."""
        model, state = self._fitted()
        if name not in state.derived:
            state.derived[name] = frozen(make(model))
        array: Array = state.derived[name]
        return array

    def _checked_settings(self) -> Settings:
        """The settings for one fit, which no later change to the caller's lists can reach."""
        settings = self.get_params()
        self._check_settings(settings)
        for name in ("priors", "costs"):
            if settings.get(name) is not None:
                settings[name] = copy.deepcopy(settings[name])
        return settings

    def _empty_ledger(self) -> Ledger:
        return Ledger.empty(self._structures[0], type(self).__name__, self._purpose)

    def _adopt(self, ledger: Ledger) -> None:
        """Make `ledger` the estimator's, if a model can be built from it."""
        self._built(*ledger.snapshot())
        self._ledger = ledger

    def _fit(self, X: Data, y: Data, weights: Data, reading: Reading) -> None:
        ledger = self._empty_ledger()
        update_ledger(ledger, X, y, weights, reading, self._checked_settings())
        self._adopt(ledger)

    def _fit_moments(self, moments: Accumulator) -> None:
        name = type(self).__name__
        if not isinstance(moments, self._accumulator):
            raise TypeError(
                f"{name}.fit_moments takes {self._accumulator.__name__}, not {type(moments).__name__}"
            )
        if (structure := moments._ledger.structure) not in self._structures:
            needed = " or ".join(map(repr, self._structures))
            raise ValueError(f"{name} needs moments with covariance={needed}, not {structure!r}")
        self._adopt(moments._ledger.copy_for(name, self._checked_settings(), self._purpose))

    def _partial_fit(
        self, X: Data, y: Data, weights: Data, reading: Reading, allowed: Array | None = None
    ) -> None:
        settings = self._checked_settings()
        # Of several threads that make the first call, `setdefault` gives all the same ledger.
        ledger = self._ledger or vars(self).setdefault("_ledger", self._empty_ledger())
        if _is_from_parameters(*ledger.snapshot()):
            raise ValueError("a model made by from_parameters has no moments for partial_fit to add to")
        update_ledger(ledger, X, y, weights, reading, settings, allowed)

    def _scene(self) -> dict[str, Any] | None:
        return self._current().scene

    def _remember_scene(self, scene: dict[str, Any]) -> None:
        """Keep a record of the training scene's bands, which is saved with the model."""
        self._current().scene = scene

    def _describe(self, archive: _core.Archive) -> Description:
        description: Description = {"settings": self.get_params()}
        if self._ledger is None:
            return description
        moments, state = self._ledger.snapshot()
        if not state.columns.width:
            return description
        if state.model is not None:
            state.model.store(archive)
        description |= {
            "fitted_settings": state.settings,
            "classes": state.classes,
            "feature_names": state.columns.names,
        }
        if state.scene:
            description["scene"] = state.scene
        if not _is_from_parameters(moments, state):
            description |= describe_moments(moments, state, archive)
        return description

    def _restore(self, description: Description, archive: _core.Archive) -> None:
        self._restore_params(description["settings"])
        if "fitted_settings" not in description:
            return
        owner, model = type(self).__name__, self._restore_model(description, archive)
        if "covariance" in description:
            moments, state = restore_moments(description, archive, owner)
        elif model is not None:
            moments = _core.Moments(self._structures[0], 0)
            columns = Columns(owner, model.width, restore_names(description, model.width))
            state = State(columns, description["classes"])
        else:
            raise ValueError("it holds neither a model nor moments")
        if model is not None and model.width != state.columns.width:
            raise ValueError("its model and its moments do not belong together")
        state.settings = {**self.get_params(), **description["fitted_settings"]}
        self._check_settings(state.settings)
        if model is None and archive.is_version_1:
            # A stream that was saved unbuilt must give the answers that it would have given then.
            with contextlib.suppress(ValueError):
                model = self._build(moments, state, True)
        state.model, state.scene = model, description.get("scene")
        self._ledger = Ledger(moments, state, self._purpose)

    def _restore_model(self, description: Description, archive: _core.Archive) -> Model | None:
        raise NotImplementedError


def _is_from_parameters(moments: _core.Moments, state: State) -> bool:
    return state.model is not None and not moments.class_count
