"""Checking the settings and the parameters of a mixture, whose shapes depend on its covariance type."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core
from .._base.arguments import Data, Floats, choice, integer, number, parameter, symmetry_tolerance
from .._data.ledger import State

COVARIANCE_TYPES = ("full", "tied", "diag", "spherical")


def component_count(value: Any) -> int | None:
    """The setting `n_components`, with None for "auto"."""
    if isinstance(value, str):
        choice("n_components, if it is text,", value, "auto")
        return None
    return integer("n_components", value, 1, _core.MAX_CLASSES)


def covariance_shape(kind: str, count: int, width: int) -> tuple[int, ...]:
    shapes = {
        "full": (count, width, width),
        "tied": (width, width),
        "diag": (count, width),
        "spherical": (count,),
    }
    return shapes[kind]


def shaped(name: str, value: Data, *shape: int) -> Floats:
    array = parameter(name, value, len(shape))
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must not hold NaN or infinity")
    return array


def read_shares(name: str, value: Data, count: int) -> list[float]:
    """The weights of the components."""
    weights = shaped(name, value, count)
    if weights.min() < 0 or abs(weights.sum() - 1) > 1e-6:
        raise ValueError(f"{name} must be at least 0 and sum to 1, not {weights}")
    shares: list[float] = (weights / weights.sum()).tolist()
    return shares


def read_spreads(name: str, value: Data, kind: str, count: int, width: int) -> tuple[list[Floats], float]:
    """Covariances or precisions as the core takes them: matrices, or single rows of variances."""
    array = shaped(name, value, *covariance_shape(kind, count, width))
    if kind == "spherical":
        array = array[:, None].repeat(width, axis=1)
    matrices = array.reshape(-1, width if kind in ("full", "tied") else 1, width)
    return list(matrices), symmetry_tolerance(value)


def mixture_spec(state: State) -> _core.Spec:
    """How to fit the settings of `state`. Until it has features, a given start is left out."""
    settings, width = state.settings, state.features.width
    count = component_count(settings["n_components"])
    kind = choice("covariance_type", settings["covariance_type"], *COVARIANCE_TYPES)
    added = None if settings["reg_covar"] is None else number("reg_covar", settings["reg_covar"], 0, 1e300)
    weights, means, precisions = (settings[f"{part}_init"] for part in ("weights", "means", "precisions"))
    if count is None and any(part is not None for part in (weights, means, precisions)):
        raise ValueError("a given start needs a number for n_components, not 'auto'")
    start: Any = (None, None, None)
    if count and width:
        start = (
            None if weights is None else read_shares("weights_init", weights, count),
            None if means is None else shaped("means_init", means, count, width),
            None if precisions is None else read_spreads("precisions_init", precisions, kind, count, width),
        )
    stop = number("tol", settings["tol"]), integer("max_iter", settings["max_iter"], 0)
    starts = integer("n_init", settings["n_init"], 1)
    spec = _core.Spec.mixture(count, kind, added, stop, starts, settings["random_state"], start)
    return spec.with_indicators(state.features.indicators)
