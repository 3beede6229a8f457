"""The three ways to fit an estimator that is made from moments: at once, from given moments, or by batches.

The first two fill a new ledger, and hand it over only when a model has been built from it. The third adds to
the estimator's own ledger, and leaves the model to be built on first use.
"""

from __future__ import annotations

from typing import Any

from .._base.arguments import Array, Data
from .._data.dispatch import update_ledger
from .._data.ledger import Ledger, lacks_moments
from .._data.rows import Reading
from .estimator import Estimator
from .moments import Accumulator


def empty_ledger(estimator: Estimator[Any]) -> Ledger:
    return Ledger.empty(estimator._structures[0], type(estimator).__name__, estimator._purpose)


def adopt(estimator: Estimator[Any], ledger: Ledger) -> None:
    """Make `ledger` the estimator's, if a model can be built from it."""
    estimator._built(*ledger.snapshot())
    estimator._ledger = ledger


def fit(estimator: Estimator[Any], X: Data, y: Data, weights: Data, reading: Reading) -> None:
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
