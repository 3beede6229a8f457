"""`fit`, `cluster`, `predict`, `evaluate` and `info`."""

from __future__ import annotations

import functools
import json
import math
import operator
import os
import sys
from argparse import Namespace
from typing import Any

import numpy as np

from .. import GaussianMixture, load
from .._models.classifier import Classifier
from . import scenes, tables
from .arguments import MODELS
from .models import Model
from .process import is_stdout, require_stdout


def _source(options: Namespace) -> Any:
    """The module that reads DATA."""
    if not os.path.isfile(options.data):
        problem = "is not a regular file" if os.path.exists(options.data) else "does not exist"
        raise ValueError(f"{options.data} {problem}")
    output = vars(options).get("output")
    inputs = [options.data, vars(options).get("label" if options.command == "fit" else "model", "")]
    if (
        output
        and os.path.exists(output)
        and any(os.path.isfile(each) and os.path.samefile(each, output) for each in inputs)
    ):
        raise ValueError(f"the output {output} is also an input, which would be lost")
    if output in (None, "-") and is_stdout(options.data):
        raise ValueError(f"standard output goes to the input {options.data}, which would be spoilt")
    return scenes if scenes.is_raster(options.data) else tables


def _load_model(path: str) -> Model:
    model = load(path)
    if not isinstance(model, Model):
        raise ValueError(f"{path} holds a {type(model).__name__}, not a classifier")
    return model


def _load_classifier(path: str) -> Classifier:
    model = _load_model(path)
    if not isinstance(model, Classifier):
        raise ValueError(f"{path} holds clusters, which have no labels to compare with: use `hajipata fit`")
    return model


def _print_json(values: dict[str, Any]) -> None:
    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray) and value.dtype.kind in "mM":
            return list(map(str, value))
        value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
        if isinstance(value, list):
            return list(map(plain, value))
        return None if isinstance(value, float) and not math.isfinite(value) else value

    print(json.dumps({name: plain(value) for name, value in values.items()}, default=str))


def _new_model(options: Namespace) -> Classifier:
    model: Classifier = MODELS[options.model](priors=options.priors)
    for setting in ("pooling", "shrinkage", "shrinkage_target"):
        value = getattr(options, setting)
        if value is None:
            continue
        if setting not in model.get_params():
            owners = " and ".join(name for name, kind in MODELS.items() if setting in kind().get_params())
            raise ValueError(f"--{setting.replace('_', '-')} is for {owners}, not {options.model}")
        model.set_params(**{setting: value})
    return model


def _save(model: Model, path: str, report: str) -> None:
    model.save(path)
    # Without a stderr, print would write to stdout.
    if sys.stderr is not None:
        print(report, file=sys.stderr)


def fit(options: Namespace) -> None:
    model, report = _source(options).fit(_new_model(options), options)
    _save(model, options.output, report)


def cluster(options: Namespace) -> None:
    model = GaussianMixture(options.clusters, options.covariance_type, random_state=options.seed)
    report = _source(options).cluster(model, options)
    _save(model, options.output, report)


def predict(options: Namespace) -> None:
    thresholds = {name: vars(options)[name] for name in ("min_p_value", "max_distance", "min_probability")}
    source = _source(options)
    if options.output in (None, "-"):
        require_stdout()
    elif source is tables and scenes.is_raster(options.output):
        raise ValueError(f"the answers for a table are CSV or Parquet, so they cannot go to {options.output}")
    source.predict(_load_model(options.model), thresholds, options)


def evaluate(options: Namespace) -> None:
    require_stdout()
    reports = iter(_source(options).reports(_load_classifier(options.model), options))
    if (first := next(reports, None)) is None:
        raise ValueError(f"{options.data} has no labelled rows")
    report = functools.reduce(operator.add, reports, first)
    if not options.json:
        print(report)
        return
    rows = report.confusion.sum()
    names = ("accuracy", "kappa", "classes", "confusion", "recall", "precision", "no_data")
    _print_json(
        {"rows": rows, "errors": rows - report.confusion.trace()}
        | {name: getattr(report, name) for name in names}
    )


def info(options: Namespace) -> None:
    require_stdout()
    model = load(options.model)
    if not options.json:
        print(model.summary() if isinstance(model, Model) else model)
        return
    attributes = (
        "classes",
        "counts",
        "priors",
        "n_components",
        "weights",
        "means",
        "ignored_features",
        "pooling",
        "shrinkage",
        "mean",
        "coef",
        "sigma",
    )
    names = {"n_features": "n_features_in_", "features": "feature_names_in_"} | {
        name: f"{name}_" for name in attributes
    }
    _print_json(
        {"model": type(model).__name__}
        | {key: getattr(model, name) for key, name in names.items() if hasattr(model, name)}
    )
