"""Bringing the rows with gaps into moments that have left them out.

A fit under `missing="use"` first sums the complete rows, as any fit does. If that leaves rows out, the core
passes over those until it knows what moments they are expected to have.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable

import numpy as np

from .. import _core
from .._base.arguments import Array, Data
from .._base.errors import ConvergenceWarning, compatible
from .classes import union
from .dispatch import rows_for_passes, update_ledger
from .ledger import Ledger, Settings, State
from .left_out import LeftOut
from .passes import Blocks
from .rows import Reading


def completed(
    ledger: Ledger, rows_of: Callable[[Array], _core.Batch | Blocks], model: _core.Settings
) -> Ledger:
    """`ledger` with its incomplete rows, filled under this `model`. `rows_of(classes)` gives all the rows."""
    complete, state = ledger.snapshot()
    lost = state.left_out
    if lost is None or not lost.have_values().any():
        return ledger
    classes, positions, _ = union(state.classes, lost.classes[lost.have_values()])
    if not complete.class_count:
        complete = _core.Moments(ledger.structure, state.features.width)
    moments, has_converged = model.complete(rows_of(classes), complete, positions.tolist(), classes)
    if not has_converged:
        message = "the fit did not converge, because some features are too seldom present together"
        warnings.warn(compatible(ConvergenceWarning, message), stacklevel=5)
    gained = np.array(moments.row_counts(), np.int64)
    gained[positions] -= np.array(complete.row_counts(), np.int64)
    # The rows that are still left out have no value at all.
    empty = lost.rows - LeftOut(classes, gained, lost.gaps).rows_of(lost.classes)
    gaps = empty[empty > 0, None].repeat(moments.width, axis=1)
    left_out = LeftOut(lost.classes[empty > 0], empty[empty > 0], gaps) if empty.any() else None
    return Ledger(moments, State(state.features, classes, left_out, state.settings), ledger.purpose)


def with_all_rows(
    ledger: Ledger,
    X: Data,
    y: Data,
    weights: Data,
    reading: Reading,
    model: _core.Settings,
    settings: Settings | None = None,
) -> Ledger:
    """An empty `ledger` with these rows added. If gaps are to be used, they are filled under this `model`."""
    update_ledger(ledger, X, y, weights, reading.of_complete_rows(), settings)
    if reading.rule != "use":
        return ledger
    features = ledger.state.features
    return completed(
        ledger, lambda classes: rows_for_passes(X, y, weights, reading, features, classes), model
    )


def plain_model(family: str, shrinkage: float | str | None = None) -> _core.Settings:
    """A model to fill gaps under, for a fit that has no such settings of its own."""
    return _core.Settings(family, None, None, None, shrinkage, "diagonal", 0)
