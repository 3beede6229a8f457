"""Checking what a file says that a fit found besides its model, so that no later call stumbles over it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._base.arguments import integer, number


def _is_column(values: Any) -> bool:
    return isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "if"


def _is_table(table: Any) -> bool:
    columns = table.values()
    return "error" in table and all(map(_is_column, columns)) and len(set(map(len, columns))) == 1


def _is_choice(choice: Any) -> bool:
    if "refining_rounds" in choice:
        integer("refining_rounds", choice["refining_rounds"], 0, 1000)
        number("temperature", choice["temperature"], 1, 1e6)
    if "pooling" in choice:
        amounts = choice["pooling"], choice["shrinkage"]
        return amounts == (None, None) or all(0 <= amount <= 1 for amount in amounts)
    integer("n_components", choice["n_components"], 1, _core.MAX_CLASSES)
    integer("rounds", choice["rounds"], 0, 1000)
    return number("prior_strength", choice["prior_strength"], 0, 1e6) > 0


_IS_SOUND: dict[str, Callable[[Any], bool]] = {
    "cv_results": _is_table,
    "choice": _is_choice,
    "means": lambda means: means.dtype.kind == "f" and bool(np.isfinite(means).all()),
    "lower_bounds": _is_column,
    "bic": _is_column,
    "converged": lambda flag: isinstance(flag, bool),
    "count": lambda count: isinstance(count, int | float) and 0 <= count < np.inf,
}


def restore_finding(description: dict[str, Any], name: str) -> Any:
    with contextlib.suppress(ValueError, TypeError, LookupError, AttributeError):
        if _IS_SOUND[name](description[name]):
            return description[name]
    raise ValueError(f"the entry {name!r} of its description is damaged")
