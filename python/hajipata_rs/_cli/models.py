"""The models that can answer for a row or a pixel, and their files."""

from __future__ import annotations

import re
from argparse import Namespace
from typing import TypeAlias

import numpy as np

from .. import LDA, MDA, QDA, RDA, GaussianMixture, NaiveBayes, NearestMean, load
from .._base.arguments import Array
from .arguments import MODELS

Classifier: TypeAlias = QDA | LDA | RDA | MDA | NaiveBayes | NearestMean
Model: TypeAlias = Classifier | GaussianMixture


def classes_of(model: Model) -> Array:
    """A mixture's are the numbers of its components."""
    return np.arange(model.n_components_) if isinstance(model, GaussianMixture) else model.classes_


def _is_clustered_scene(model: Model) -> bool:
    return isinstance(model, GaussianMixture) and bool(model.features_.bands)


def map_classes_of(model: Model) -> Array:
    """The clusters of a scene go by their codes, which start at 1 because 0 is no answer."""
    return classes_of(model) + 1 if _is_clustered_scene(model) else classes_of(model)


def summary_of(model: Model) -> str:
    """It numbers clusters as `map_classes_of` does. Only their lines start with a number."""
    if not _is_clustered_scene(model):
        return model.summary()
    return re.sub(r"(?m)^\d+ +", lambda cell: str(int(cell[0]) + 1).ljust(len(cell[0])), model.summary())


def missing_rule(model: Model, options: Namespace) -> str:
    """The `missing` of every call. It is never "raise": a table refuses gaps itself, to name the cell."""
    return "use" if "use" in (options.missing, model.missing) else "skip"


def new_classifiers(names: list[str], options: Namespace) -> dict[str, Classifier]:
    """Each takes those of the options that are its settings. An option that none takes is an error."""
    models: dict[str, Classifier] = {name: MODELS[name](priors=options.priors) for name in names}
    for setting in ("pooling", "shrinkage", "shrinkage_target", "missing"):
        if (value := getattr(options, setting)) is None:
            continue
        owners = [name for name, kind in MODELS.items() if setting in kind().get_params()]
        if models.keys().isdisjoint(owners):
            raise ValueError(
                f"--{setting.replace('_', '-')} is for {' and '.join(owners)}, not {' or '.join(models)}"
            )
        for name in models.keys() & owners:
            models[name].set_params(**{setting: value})
    return models


def load_model(path: str) -> Model:
    model = load(path)
    if not isinstance(model, Model):
        raise ValueError(f"{path} holds a {type(model).__name__}, not a classifier")
    return model
