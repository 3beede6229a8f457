"""The models that can answer for a row or a pixel."""

from __future__ import annotations

from typing import TypeAlias

from .._base.arguments import Array
from .._models.classifier import Classifier
from .._models.mixture import GaussianMixture

Model: TypeAlias = Classifier | GaussianMixture


def classes_of(model: Model) -> Array:
    """A mixture's are the numbers of its components."""
    return model._current().classes
