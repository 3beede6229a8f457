"""QDA whose amounts of pooling and shrinkage are chosen by cross-validation.

The search needs the rows and not only their moments, so RDA cannot be fitted by batches.
"""

from __future__ import annotations

from typing import Any

from .. import _core
from .._base.arguments import Array, integer
from .._data.ledger import Settings, State
from . import fitting
from .gaussian_classifier import QuadraticClassifier
from .searching import Search, SearchingClassifier


class RDA(SearchingClassifier, QuadraticClassifier):
    """Regularised discriminant analysis: QDA with pooling and shrinkage chosen by cross-validation.

    A class's j-th row is in fold j mod `folds`. `priors`, `costs` and `missing` are as in `QDA`.
    `cv_results_` has the arrays `pooling`, `shrinkage` and `error`, which is infinite for a singular setting.

    >>> model = hp.RDA().fit(X, y)
    >>> float(model.cv_results_["error"].min())
    0.0
    """

    __module__ = "hajipata_rs"
    _family = "full"

    def __init__(self, priors: Any = None, costs: Any = None, folds: int = 5, missing: str = "raise") -> None:
        self.priors = priors
        self.costs = costs
        self.folds = folds
        self.missing = missing

    def _search(self, search: Search) -> None:
        state = search.ledger.state
        trials: list[list[float]] = []
        if len(state.classes) > 1:
            settings = self._core_settings(state.settings, state.classes)
            trials, best = settings.try_amounts(
                search.batch, len(search.labels), state.classes, search.folds, search.groups
            )
            state.settings["pooling"], state.settings["shrinkage"] = best or (1.0, 1.0)
        search.record(trials, "pooling", "shrinkage", "error")
        fitting.adopt(self, search.ledger)

    def _learner(self, settings: Settings, classes: Array, fitted: State | None) -> _core.Learner:
        return self._core_settings(settings, classes).learner(integer("folds", settings["folds"], 2))
