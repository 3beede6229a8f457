"""What `RDA` and `MDA` share: they choose their settings by cross-validation, on rows in memory."""

from __future__ import annotations

import functools
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from .. import _core
from .._base.arguments import UNSET, Array, Axis, Data, Floats, frozen, integer
from .._data.completion import completed, plain_model
from .._data.groups import read_groups
from .._data.kinds import refuse_dask
from .._data.labels import Labels
from .._data.ledger import Ledger
from .._data.passes import read_batch
from .._data.rows import Reading, read_table, read_weights
from . import fitting, scikit_learn
from .classifier import Classifier


class Search(NamedTuple):
    """Checked training rows, and how to deal them to folds."""

    #: Their moments. Its state has the settings of this fit.
    ledger: Ledger
    batch: _core.Batch
    #: The labels by their numbers in the batch. Those without rows are not among the ledger's classes.
    labels: Array
    folds: int
    groups: Array | None

    def record(self, trials: list[list[float]], *names: str) -> None:
        """Keep a table of the settings that were tried, as `cv_results_`."""
        columns = np.reshape(trials, (-1, len(names))).T.copy()
        self.ledger.state.findings["cv_results"] = dict(zip(names, columns, strict=True))


class SearchingClassifier(Classifier):
    """A classifier whose `fit` takes `groups`."""

    _findings: ClassVar[tuple[str, ...]] = ("cv_results",)

    def _search(self, search: Search) -> None:
        """Replace the ledger, or raise and change nothing."""
        raise NotImplementedError

    def fit(
        self,
        X: Data,
        y: Data,
        sample_weight: Data = None,
        *,
        groups: Data = None,
        axis: Axis = -1,
        nodata: Any = None,
        missing: str | None = None,
        unlabeled: Any = UNSET,
    ) -> Self:
        """Choose the settings by cross-validation, and fit to all the rows with them.

        `groups` has the shape of `y`. Rows of one group, such as a polygon or a patient, stay in one fold.
        The other arguments are those of `QDA.fit`.

        >>> hp.RDA().fit(X, y, groups=np.arange(300) // 10).score(X, y)
        1.0
        """
        refuse_dask("X", X)
        settings = self._checked_settings()
        folds = integer("folds", settings["folds"], 2)
        reading = Reading(axis, nodata, missing, unlabeled).with_default(self._missing)
        table = read_table(X, None, reading)
        labels = Labels("y", y, reading.unlabeled, table.shape)
        weights = read_weights(sample_weight, table.shape)
        group_numbers = read_groups(groups, table.shape)
        ledger = fitting.empty_ledger(self)
        batch = ledger.add_table(table, labels, weights, settings, leaves_gaps=True)
        if batch.uses_gaps:
            read = functools.partial(
                read_batch, ledger.state.features, reading, X=X, weights=sample_weight, y=y
            )
            ledger = completed(ledger, read, plain_model("full"))
        ledger.state.require_rows(is_labelled=True)
        self._search(Search(ledger, batch, labels.classes, folds, group_numbers))
        return self

    def set_fit_request(self, *, sample_weight: Any = UNSET, groups: Any = UNSET) -> Self:
        """Say whether scikit-learn should route weights and groups to `fit`.

        >>> model = hp.MDA().set_fit_request(groups=True)
        """
        scikit_learn.request(self, "fit", sample_weight=sample_weight, groups=groups)
        return self

    @property
    def cv_results_(self) -> dict[str, Floats]:
        """An array for each setting that was searched, and `error`: the mean cost out of fold."""
        return {name: frozen(values) for name, values in self._current().findings["cv_results"].items()}
