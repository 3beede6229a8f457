"""The ways to fit an estimator: to all its rows at once, from given moments, or by batches.

The first two fill a new ledger, and hand it over only when a model has been built from it. The third adds to
the estimator's own ledger, and leaves the model to be built on first use.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._base.arguments import UNSET, Array, Data
from .._base.errors import ConvergenceWarning, compatible
from .._base.progress import Progress, reporting
from .._data.classes import union
from .._data.dispatch import source_of, update_ledger
from .._data.ledger import Ledger, Settings, State, lacks_moments
from .._data.rows import Reading
from .estimator import Estimator
from .moments import Accumulator


def fit_model(
    spec_for: Callable[[State], _core.Spec],
    ledger: Ledger,
    settings: Settings | None,
    X: Data,
    y: Data,
    weights: Data,
    reading: Reading,
    groups: Data = None,
    progress: Progress = None,
) -> tuple[_core.Moments, State]:
    """Fit any classifier, mixture or Gaussian. Returns the moments of the rows, and a state with the model.

    One pass into the empty `ledger` finds the features, the classes and the moments of the complete rows.
    Any categories are counted in a pass before it. The core does the rest, and gets the rows again if it has
    gaps to fill or needs more than moments.
    """
    uses_gaps = reading.missing == "use"
    update_ledger(ledger, X, y, weights, reading, fills_gaps=uses_gaps)
    complete, seen = ledger.snapshot()
    classes, positions, lost = seen.classes, None, seen.left_out
    if uses_gaps and lost and lost.have_values().any():
        classes, places, _ = union(classes, lost.classes[lost.have_values()])
        positions = places.tolist()
        if not complete.class_count:
            complete = _core.Moments(ledger.structure, seen.features.width)
    state = State(seen.features, classes, lost, settings)
    state.require_rows(is_labelled=y is not UNSET)
    spec, source = spec_for(state), None
    if spec.needs_rows or positions is not None:
        source = source_of(X, y, weights, groups, reading, state.features, classes)
    with reporting(progress, spec.most_rounds, "rounds") as report:
        state.model, completed, state.findings, doubts = spec.fit(
            complete, classes, positions, source, report
        )
    for doubt, features in doubts:
        if features:
            doubt += f", above all {' and '.join(state.features.titles[j] for j in sorted(set(features)))}"
        warnings.warn(compatible(ConvergenceWarning, doubt), stacklevel=3 if y is UNSET else 4)
    if completed and lost:
        gained = np.array(completed.row_counts(), np.int64)
        gained[positions] -= np.array(complete.row_counts(), np.int64)
        state.left_out = lost.after_filling(classes, gained)
    return completed or complete, state


def empty_ledger(estimator: Estimator[Any]) -> Ledger:
    return Ledger.empty(estimator._structures[0], type(estimator).__name__, estimator._purpose)


def adopt(estimator: Estimator[Any], ledger: Ledger) -> None:
    """Make `ledger` the estimator's, if a model can be built from it."""
    estimator._built(*ledger.snapshot())
    estimator._ledger = ledger


def fit_transformer(estimator: Estimator[Any], X: Data, y: Data, weights: Data, reading: Reading) -> None:
    ledger = empty_ledger(estimator)
    update_ledger(ledger, X, y, weights, reading, estimator._checked_settings())
    adopt(estimator, ledger)


def fit_moments(estimator: Estimator[Any], moments: Accumulator, expected: type[Accumulator]) -> None:
    name = type(estimator).__name__
    if not isinstance(moments, expected):
        raise TypeError(f"{name}.fit_moments takes {expected.__name__}, not {type(moments).__name__}")
    structure = moments._ledger.structure
    if structure not in estimator._structures:
        needed = " or ".join(map(repr, estimator._structures))
        raise ValueError(f"{name} needs moments with covariance={needed}, not {structure!r}")
    adopt(estimator, moments._ledger.copy_for(name, estimator._checked_settings(), estimator._purpose))


def partial_fit(
    estimator: Estimator[Any], X: Data, y: Data, weights: Data, reading: Reading, allowed: Array | None = None
) -> None:
    settings = estimator._checked_settings()
    # Of several threads that make the first call, `setdefault` gives all the same ledger.
    ledger = estimator._ledger or vars(estimator).setdefault("_ledger", empty_ledger(estimator))
    if lacks_moments(*ledger.snapshot()):
        raise ValueError(
            "this model has no moments for partial_fit to add to: it was made by from_parameters, or saved "
            "with moments=False"
        )
    update_ledger(ledger, X, y, weights, reading, settings, allowed)
