"""The models that can answer for a row or a pixel, and their files."""

from __future__ import annotations

from argparse import Namespace
from typing import TypeAlias

import numpy as np

from .. import LDA, MDA, QDA, RDA, GaussianMixture, NaiveBayes, NearestMean, load
from .._base.arguments import Array

Classifier: TypeAlias = QDA | LDA | RDA | MDA | NaiveBayes | NearestMean
Model: TypeAlias = Classifier | GaussianMixture


def classes_of(model: Model) -> Array:
    """A mixture's are the numbers of its components."""
    return np.arange(model.n_components_) if isinstance(model, GaussianMixture) else model.classes_


def missing_rule(model: Model, options: Namespace) -> str:
    """The `missing` of every call. It is never "raise": a table refuses gaps itself, to name the cell."""
    return "use" if "use" in (options.missing, model.missing) else "skip"


def load_model(path: str) -> Model:
    model = load(path)
    if not isinstance(model, Model):
        raise ValueError(f"{path} holds a {type(model).__name__}, not a classifier")
    return model
