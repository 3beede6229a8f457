"""QDA whose amounts of pooling and shrinkage are chosen by cross-validation.

The search needs the rows and not only their moments, so RDA cannot be fitted by batches.
"""

from __future__ import annotations

from typing import Any

from .. import _core
from .._base.arguments import integer, number
from .._data.ledger import State
from .gaussian_classifier import QuadraticClassifier
from .searching import SearchingClassifier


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
    _findings = ("cv_results",)

    def __init__(self, priors: Any = None, costs: Any = None, folds: int = 5, missing: str = "raise") -> None:
        self.priors = priors
        self.costs = costs
        self.folds = folds
        self.missing = missing

    def _spec(self, state: State, version: int = _core.FORMAT_VERSION) -> _core.Spec:
        settings = state.settings
        choice = None
        if "pooling" in settings:
            choice = (
                number("pooling", settings["pooling"], 0, 1),
                number("shrinkage", settings["shrinkage"], 0, 1),
            )
        return _core.Spec.rda(self._decision(state), integer("folds", settings["folds"], 2), choice, version)

    def _adopt(self, moments: _core.Moments, state: State) -> None:
        state.settings |= state.findings.pop("choice")
        super()._adopt(moments, state)
