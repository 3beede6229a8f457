"""`hajipata info`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ... import load
from ..arguments import add_json, add_model
from ..json_output import print_json
from ..models import Model
from ..process import require_stdout

ABOUT = "describe a saved model"

_FITTED = (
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
#: The model's attribute for each key of the JSON.
_ATTRIBUTES = {"n_features": "n_features_in_", "features": "feature_names_in_"} | {
    name: f"{name}_" for name in _FITTED
}


def add_options(verb: ArgumentParser) -> None:
    add_model(verb)
    add_json(verb)


def run(options: Namespace) -> None:
    require_stdout()
    model = load(options.model)
    if not options.json:
        print(model.summary() if isinstance(model, Model) else model)
        return
    print_json(
        {"model": type(model).__name__}
        | {key: getattr(model, name) for key, name in _ATTRIBUTES.items() if hasattr(model, name)}
    )
