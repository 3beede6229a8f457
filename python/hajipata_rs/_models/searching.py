"""What `RDA` and `MDA` share: they choose their settings by cross-validation."""

from __future__ import annotations

from typing import Any, Self

from .._base.arguments import UNSET, Axis, Data, Floats, frozen
from .._base.progress import Progress
from .._data.rows import Reading
from . import scikit_learn
from .classifier import Classifier


class SearchingClassifier(Classifier):
    """A classifier whose `fit` takes `groups`."""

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
        progress: Progress = None,
    ) -> Self:
        """Choose the settings by cross-validation, and fit to all the rows with them.

        `groups` has the shape of `y`. Rows of one group, such as a polygon or a patient, stay in one fold.
        `progress` is True for a bar, or a function of (rounds_done, rounds_total). The other arguments are
        those of `QDA.fit`. Of Dask input or `Batches`, only a sample is held in memory.

        >>> hp.RDA().fit(X, y, groups=np.arange(300) // 10).score(X, y)
        1.0
        """
        reading = Reading.of(axis, nodata, missing, unlabeled, self._missing)
        return self._fit(X, y, sample_weight, reading, groups, progress)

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
