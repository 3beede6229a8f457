"""The life of an estimator that is made from moments: fitted at once, or streamed and built on first use."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable
from typing import Any, ClassVar, Generic, TypeVar

from . import _core
from ._arguments import Array, Data, frozen
from ._moments import Accumulator, require_rows, restore_names
from ._rows import Columns, Reading
from ._sklearn import Estimator
from ._store import Description

Model = TypeVar("Model", _core.Classifier, _core.Transform)
Settings = dict[str, Any]


class State(Generic[Model]):
    """Everything that fitting sets. It is replaced whole, so a failed call changes nothing."""

    def __init__(
        self, columns: Columns, classes: Array, settings: Settings, moments: Accumulator | None
    ) -> None:
        self.columns, self.classes, self.moments = columns, classes, moments
        #: As they were at the fit, which later calls of `set_params` must not change.
        self.settings = settings | {
            name: copy.deepcopy(settings[name])
            for name in ("priors", "costs")
            if settings.get(name) is not None
        }
        self.model: Model | None = None
        self.derived: dict[str, Any] = {}
        #: What the command knows of the bands of the scene that it fitted the model to. It is plain JSON.
        self.scene: dict[str, Any] | None = None


class MomentEstimator(Estimator, Generic[Model]):
    _state: State[Model] | None = None
    _accumulator: ClassVar[type[Accumulator]]
    #: The structures of moments that it can be made from. The first is the one that it keeps itself.
    _structures: ClassVar[tuple[str, ...]]

    def _check_settings(self, settings: Settings) -> None:
        """Refuse, before any pass over the data, the settings that are wrong whatever the data."""
        raise NotImplementedError

    def _build(self, moments: _core.Moments, settings: Settings, as_version_1: bool) -> Model:
        raise NotImplementedError

    def _current(self) -> State[Model]:
        if self._state is None:
            raise self._not_fitted()
        return self._state

    def _columns(self) -> Columns:
        return self._current().columns

    def _built(self, state: State[Model]) -> Model:
        """The model of `state`, which streaming leaves unbuilt until it is needed."""
        if state.model is None:
            assert state.moments is not None
            state.model = self._build(state.moments._filled(), state.settings, False)
        return state.model

    def _fitted(self) -> tuple[Model, State[Model]]:
        state = self._state or self._current()
        try:
            return state.model or self._built(state), state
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
        settings = self.get_params()
        self._check_settings(settings)
        return settings

    def _state_of(self, moments: Accumulator, settings: Settings) -> State[Model]:
        columns = moments._columns(type(self).__name__)
        assert columns is not None
        return State(columns, moments._classes(), settings, moments)

    def _built_state(self, moments: Accumulator, settings: Settings) -> State[Model]:
        require_rows(moments)
        state = self._state_of(moments, settings)
        self._built(state)
        return state

    def _new_moments(self) -> Accumulator:
        moments = object.__new__(self._accumulator)
        Accumulator.__init__(moments, self._structures[0])
        return moments

    def _fit(self, X: Data, y: Data, weights: Data, reading: Reading) -> None:
        settings, moments = self._checked_settings(), self._new_moments()
        moments._update(X, y, weights, reading)
        self._state = self._built_state(moments, settings)

    def _fit_moments(self, moments: Accumulator) -> None:
        name = type(self).__name__
        if not isinstance(moments, self._accumulator):
            raise TypeError(
                f"{name}.fit_moments takes {self._accumulator.__name__}, not {type(moments).__name__}"
            )
        if moments._structure not in self._structures:
            needed = " or ".join(map(repr, self._structures))
            raise ValueError(f"{name} needs moments with covariance={needed}, not {moments._structure!r}")
        self._state = self._built_state(moments._copy(), self._checked_settings())

    def _partial_fit(
        self, X: Data, y: Data, weights: Data, reading: Reading, allowed: Array | None = None
    ) -> None:
        settings, before = self._checked_settings(), self._state
        if before and before.moments is None:
            raise ValueError("a model made by from_parameters has no moments for partial_fit to add to")
        moments = before.moments if before and before.moments else self._new_moments()
        try:
            moments._update(X, y, weights, reading, type(self).__name__, allowed)
        except KeyboardInterrupt:
            # A short batch is added whole before the interruption is noticed.
            self._state = before and self._state_of(moments, before.settings)
            raise
        if len(moments._classes()):
            self._state = self._state_of(moments, settings)
            self._state.scene = before and before.scene

    def _describe(self, archive: _core.Archive) -> Description:
        description: Description = {"settings": self.get_params()}
        if (state := self._state) is None:
            return description
        if state.model:
            state.model.store(archive)
        description |= {
            "fitted_settings": state.settings,
            "classes": state.classes,
            "feature_names": state.columns.names,
        }
        if state.scene:
            description["scene"] = state.scene
        return description | (state.moments._describe(archive) if state.moments else {})

    def _restore(self, description: Description, archive: _core.Archive) -> None:
        self._restore_params(description["settings"])
        if "fitted_settings" not in description:
            return
        settings = {**self.get_params(), **description["fitted_settings"]}
        self._check_settings(settings)
        moments, model = None, self._restore_model(description, archive)
        if "covariance" in description:
            moments = self._new_moments()
            moments._restore(description, archive)
        widths = {part.width for part in (model, moments and moments._filled()) if part}
        if len(widths) != 1:
            raise ValueError("its model and its moments do not belong together")
        if model is None and moments and archive.is_version_1:
            # A stream that was saved unbuilt must give the answers that it would have given then.
            with contextlib.suppress(ValueError):
                model = self._build(moments._filled(), settings, True)
        columns = Columns(type(self).__name__, width := widths.pop(), restore_names(description, width))
        self._state = State(columns, frozen(description["classes"]), settings, moments)
        self._state.model, self._state.scene = model, description.get("scene")

    def _scene(self) -> dict[str, Any] | None:
        return self._current().scene

    def _remember_scene(self, scene: dict[str, Any]) -> None:
        """Keep a record of the training scene's bands, which is saved with the model."""
        self._current().scene = scene

    def _restore_model(self, description: Description, archive: _core.Archive) -> Model | None:
        raise NotImplementedError
