"""QDA whose amounts of pooling and shrinkage are chosen by cross-validation."""

from __future__ import annotations

from typing import Any

from .. import _core
from .._base.arguments import integer
from .._data.ledger import State
from .gaussian_classifier import QuadraticClassifier
from .searching import SearchingClassifier


class RDA(SearchingClassifier, QuadraticClassifier):
    """Regularised discriminant analysis: QDA with pooling and shrinkage chosen by cross-validation.

    A class's j-th row is in fold j mod `folds`. `priors`, `costs` and `missing` are as in `QDA`.
    `cv_results_` has the arrays `pooling`, `shrinkage` and `error`, which is infinite for a singular setting.
    With `groups`, it stays plain QDA unless the best setting is clearly better.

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
        if "pooling" in state.settings:
            return super()._spec(state, version)
        return _core.Spec.rda(self._decision(state), integer("folds", state.settings["folds"], 2))

    def _adopt(self, moments: _core.Moments, state: State) -> None:
        state.settings |= state.findings.pop("choice")
        super()._adopt(moments, state)
