"""A classifier with a mixture of Gaussians for each class."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core
from .._base.arguments import Array, Floats, frozen, integer, seed_from
from .._data.classes import position
from .._data.ledger import Settings, State
from .._store.stored import Description
from .mixture import GaussianMixture
from .mixture_settings import component_count
from .searching import SearchingClassifier


class MDA(SearchingClassifier):
    """Mixture discriminant analysis: several Gaussians for each class, so a class may have any shape.

    `n_components` is the most components that a class gets. `"auto"` chooses that by cross-validation, takes
    the simplest model that is as good as the best, and calibrates the posteriors. With `refine`, further
    rounds move the components to tell the classes apart. `priors`, `costs` and `missing` are as in `QDA`, and
    `random_state` seeds k-means.

    `cv_results_` has an entry for each trial in the arrays `n_components`, `prior_strength`, `rounds`,
    `pooling`, `shrinkage`, `refining_rounds`, `brier_score` and `error`. A trial of one component is RDA's.

    >>> ends = y != 1  # One class lies on both sides of the other.
    >>> hp.MDA(2).fit(X, ends).score(X, ends)
    1.0
    """

    __module__ = "hajipata_rs"
    _findings = ("cv_results", "choice", "means")

    def __init__(
        self,
        n_components: int | str = "auto",
        priors: Any = None,
        costs: Any = None,
        folds: int = 5,
        random_state: Any = 0,
        missing: str = "raise",
        refine: bool = True,
    ) -> None:
        self.n_components = n_components
        self.priors = priors
        self.costs = costs
        self.folds = folds
        self.random_state = random_state
        self.missing = missing
        self.refine = refine

    def _check_settings(self, settings: Settings) -> None:
        settings["random_state"] = seed_from(settings["random_state"])
        if not isinstance(settings["refine"], bool | np.bool_):
            raise TypeError(f"refine must be True or False, not {settings['refine']!r}")
        super()._check_settings(settings)

    def _spec(self, state: State, version: int = _core.FORMAT_VERSION) -> _core.Spec:
        settings = state.settings
        most, folds = component_count(settings["n_components"]), integer("folds", settings["folds"], 2)
        choice = state.findings.get("choice")
        return _core.Spec.mda(
            self._decision(state), most, folds, settings["random_state"], settings["refine"], choice
        )

    def _adopt(self, moments: _core.Moments, state: State) -> None:
        state.findings["means"] = moments.means()
        self._hold(state.model, state)

    def _restore_model(self, description: Description, archive: _core.Archive) -> _core.Classifier:
        model = _core.Classifier.restore(archive)
        if not model or model.counts().shape != description["classes"].shape:
            raise ValueError("its model is not the one that it describes")
        # Files of format version 2 have no such entry, and their components were not refined.
        if np.shape(description.setdefault("means", model.means())) != model.means().shape:
            raise ValueError("its class means are not those of its model")
        return model

    def mixture(self, label: Any) -> GaussianMixture:
        """p(x | class) for one label.

        >>> hp.MDA(2).fit(X, y != 1).mixture(True).weights_.round(1)
        array([0.5, 0.5])
        """
        model, state = self._fitted()
        mixture = model.mixture(position("label", label, state.classes))
        return GaussianMixture._of(mixture, "full", state.features)

    @property
    def means_(self) -> Floats:
        """The class means of the training rows, (K, d). Refining moves those of the mixtures."""
        return frozen(self._current().findings["means"])

    @property
    def n_components_(self) -> Array:
        """The number of components in each class, (K,)."""
        return self._derived("n_components", lambda model: np.array(model.class_sizes()))
