"""`hajipata info`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ... import load
from ..arguments import add_json, add_model
from ..json_output import print_json
from ..models import Model, summary_of
from ..overwriting import refuse_spoilt_inputs
from ..process import require_stdout
from ..separability import separability_of, separability_text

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
    "temperature",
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
    refuse_spoilt_inputs([options.model])
    model = load(options.model)
    if options.json:
        values = {key: getattr(model, name) for key, name in _ATTRIBUTES.items() if hasattr(model, name)}
        if isinstance(model, Model) and (bands := model.features_.used_bands):
            values["bands"] = [band.number for band in bands]
            values["band_names"] = [band.name for band in bands]
            values["band_files"] = [band.file for band in bands]
        if hasattr(model, "separability"):
            values["separability"] = separability_of(model)
        print_json({"model": type(model).__name__} | values)
        return
    print(summary_of(model) if isinstance(model, Model) else model)
    if hasattr(model, "separability"):
        print(f"\n{separability_text(model)}")
