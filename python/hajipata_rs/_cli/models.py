"""The models that can answer for a row or a pixel, and their files."""

from __future__ import annotations

import sys
from argparse import Namespace
from typing import TypeAlias

from .. import load
from .._base.arguments import Array
from .._models.classifier import Classifier
from .._models.mixture import GaussianMixture

Model: TypeAlias = Classifier | GaussianMixture


def classes_of(model: Model) -> Array:
    """A mixture's are the numbers of its components."""
    return model._current().classes


def uses_gaps(model: Model, options: Namespace) -> bool:
    """Whether incomplete rows count. A model that was fitted with them answers for them too."""
    return "use" in (options.missing, model._missing)


def load_model(path: str) -> Model:
    model = load(path)
    if not isinstance(model, Model):
        raise ValueError(f"{path} holds a {type(model).__name__}, not a classifier")
    return model


def save_and_report(model: Model, path: str, report: str, moments: bool = True) -> None:
    model.save(path, moments=moments)
    # Without a stderr, print would write to stdout.
    if sys.stderr is not None:
        print(report, file=sys.stderr)
