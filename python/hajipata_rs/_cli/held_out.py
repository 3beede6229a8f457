"""How good the posteriors of held-out rows are."""

from __future__ import annotations

import dataclasses
import math

import numpy as np

from .._base.arguments import Array


@dataclasses.dataclass
class Scores:
    accuracy: float = math.nan
    accuracy_std_error: float = math.nan
    balanced_accuracy: float = math.nan
    log_loss: float = math.nan


def _std_error(is_right: Array, groups: Array | None) -> float:
    """The cluster-robust standard error of a ratio. A row without a group is one of its own."""
    residuals = is_right - is_right.mean()
    if groups is not None:
        is_alone = np.ma.getmaskarray(groups)
        _, numbers = np.unique(np.asarray(groups)[~is_alone], return_inverse=True)
        residuals = np.concatenate([residuals[is_alone], np.bincount(numbers, residuals[~is_alone])])
    if (count := len(residuals)) < 2:
        return math.nan
    return math.sqrt(count / (count - 1) * (residuals @ residuals)) / len(is_right)


def scores_of(posteriors: Array, truth: Array, groups: Array | None) -> Scores:
    """`truth` is each row's column of `posteriors`. Rows whose posteriors are NaN do not count."""
    own = posteriors[np.arange(len(truth)), truth]
    counts = ~np.isnan(own)
    is_right, truth = (posteriors.argmax(axis=1) == truth)[counts], truth[counts]
    sizes = np.bincount(truth)
    with np.errstate(divide="ignore"):
        losses = -np.log(own[counts])
    return Scores(
        float(is_right.mean()),
        _std_error(is_right, None if groups is None else groups[counts]),
        float((np.bincount(truth, is_right)[sizes > 0] / sizes[sizes > 0]).mean()),
        float(losses.mean()),
    )
