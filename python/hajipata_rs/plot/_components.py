"""Any classifier or mixture, seen as classes that each have some Gaussians."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeAlias

from .._base.arguments import Array
from .._models.gaussian import Gaussian
from .._models.gaussian_classifier import GaussianClassifier
from .._models.mda import MDA
from .._models.mixture import GaussianMixture

Model: TypeAlias = GaussianClassifier | MDA | GaussianMixture
#: Gaussians with their weights, which add up to 1.
Components: TypeAlias = list[tuple[float, Gaussian]]


def labels_of(name: str, model: Model) -> Array:
    """A mixture's classes are its components. `name` is the plot that asks."""
    if not isinstance(model, Model):
        raise TypeError(f"{name} draws a classifier or a GaussianMixture, not a {type(model).__name__}")
    return model._fitted()[1].classes


def noun_for(model: Model) -> str:
    return "component" if isinstance(model, GaussianMixture) else "class"


def components_of(mixture: GaussianMixture) -> Components:
    return [(weight, mixture.gaussian(k)) for k, weight in enumerate(mixture.weights_)]


def components_by_class(model: Model) -> Iterator[Components]:
    """One class at a time, because each may hold a large matrix."""
    for label in model._fitted()[1].classes:
        yield components_of(model.mixture(label)) if isinstance(model, MDA) else [(1, model.gaussian(label))]
