"""The thresholds at which `classify` rejects a row. Each is one number, or a number for each class."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._base.arguments import Array, number
from .._data.classes import by_class

Threshold: TypeAlias = float | Mapping[Any, float] | None


def _per_class(
    name: str, threshold: Threshold, classes: Array, high: float, absent: float
) -> list[float] | None:
    if threshold is None:
        return None
    if isinstance(threshold, Mapping):
        return [number(name, value, 0, high) for value in by_class(name, threshold, classes, absent)]
    return [number(name, threshold, 0, high)] * len(classes)


class Thresholds(NamedTuple):
    """The arguments of `classify`, as they were given."""

    min_p_value: Threshold
    max_distance: Threshold
    min_probability: Threshold

    def for_classes(self, classes: Array) -> list[list[float] | None]:
        """Each threshold for each class. A class that a mapping leaves out is never rejected."""
        return [
            _per_class("min_p_value", self.min_p_value, classes, high=1, absent=0),
            _per_class("max_distance", self.max_distance, classes, high=np.inf, absent=np.inf),
            _per_class("min_probability", self.min_probability, classes, high=1, absent=0),
        ]
