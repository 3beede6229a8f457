"""QDA whose amounts of pooling and shrinkage are chosen by cross-validation.

The search needs the rows and not only their moments, so RDA cannot be fitted by batches.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core
from .._base.arguments import Data, Floats, frozen, integer
from .._data.kinds import refuse_dask
from .._data.labels import Labels
from .._data.rows import Reading, read_table, read_weights
from .._store.stored import Description
from . import fitting
from .gaussian_classifier import GaussianClassifier


class RDA(GaussianClassifier):
    """Regularised discriminant analysis: QDA with pooling and shrinkage chosen by cross-validation.

    A class's j-th row is in fold j mod `folds`. `priors` and `costs` are as in `QDA`.

    >>> model = hp.RDA().fit(X, y)
    >>> float(model.cv_results_["error"].min())
    0.0
    """

    __module__ = "hajipata_rs"
    _family = "quadratic"

    def __init__(self, priors: Any = None, costs: Any = None, folds: int = 5) -> None:
        self.priors = priors
        self.costs = costs
        self.folds = folds

    def _fit(self, X: Data, y: Data, weights: Data, reading: Reading) -> None:
        refuse_dask("X", X)
        settings = self._checked_settings()
        folds = integer("folds", self.folds, 2)
        table = read_table(X, None, reading)
        labels = Labels("y", y, reading.unlabeled, table.shape)
        row_weights = read_weights(weights, table.shape)
        ledger = fitting.empty_ledger(self)
        batch = ledger.add_table(table, labels, row_weights, reading.skips_missing, settings)
        state = ledger.state
        state.require_rows(is_labelled=True)

        trials: list[list[float]] = []
        if len(state.classes) > 1:
            core_settings = self._core_settings(settings, state.classes)
            trials, best = core_settings.try_amounts(batch, len(labels.classes), state.classes, folds)
            state.settings["pooling"], state.settings["shrinkage"] = best or (1.0, 1.0)
        pooling, shrinkage, error = frozen(np.reshape(trials, (-1, 3)).T.copy())
        state.derived["cv_results"] = {"pooling": pooling, "shrinkage": shrinkage, "error": error}
        fitting.adopt(self, ledger)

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

    @property
    def cv_results_(self) -> dict[str, Floats]:
        """Arrays `pooling`, `shrinkage` and `error`: the mean cost out of fold, infinite if singular."""
        return dict(self._current().derived["cv_results"])

    def _describe(self, archive: _core.Archive) -> Description:
        description = super()._describe(archive)
        if self._ledger:
            description["cv_results"] = self.cv_results_
        return description

    def _restore(self, description: Description, archive: _core.Archive) -> None:
        super()._restore(description, archive)
        if self._ledger:
            self._ledger.state.derived["cv_results"] = {
                name: frozen(values) for name, values in description["cv_results"].items()
            }
