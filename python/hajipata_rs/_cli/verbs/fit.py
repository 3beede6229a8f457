"""`hajipata fit`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ..._models.classifier import Classifier
from ..arguments import MODELS, add_data, add_label, up_to
from ..models import save_and_report
from ..sources import source_of

ABOUT = "fit a classifier to labelled data and save it"


def amount(text: str) -> float | str:
    return text if text == "auto" else up_to(1)(text)


def add_options(verb: ArgumentParser) -> None:
    add_label(verb)
    add_data(verb, "the columns to use (default: every named column but the label and the index)")
    verb.add_argument("-o", "--output", required=True, metavar="MODEL", help="the model file to write")
    verb.add_argument("--model", choices=list(MODELS), default="qda", help="default: qda")
    about = "give all classes one prior (default: their frequencies)"
    verb.add_argument("--priors", choices=["equal"], help=about)
    about = (
        "move each class's covariance towards the pooled one: 0 to 1, or auto, for qda (default: as needed)"
    )
    verb.add_argument("--pooling", type=amount, metavar="P", help=about)
    about = "0 to 1, or auto, for qda and lda (default: as needed)"
    verb.add_argument("--shrinkage", type=amount, metavar="S", help=about)
    about = "what shrinkage moves towards, for qda and lda (default: diagonal)"
    verb.add_argument("--shrinkage-target", choices=["diagonal", "identity"], help=about)
    about = "leave out rows with a missing feature or label"
    verb.add_argument("--skip-missing", action="store_true", help=about)
    about = "a table's column whose equal values keep rows in one fold, for rda, mda and --calibrate"
    verb.add_argument("--groups", metavar="COLUMN", help=about)
    about = "make the probabilities fit the errors that cross-validation finds"
    verb.add_argument("--calibrate", action="store_true", help=about)
    about = "save only what scoring needs, so that the model cannot be updated"
    verb.add_argument("--compact", action="store_true", help=about)


def _new_model(options: Namespace) -> Classifier:
    model: Classifier = MODELS[options.model](priors=options.priors)
    for setting in ("pooling", "shrinkage", "shrinkage_target", "missing"):
        value = getattr(options, setting)
        if value is None:
            continue
        if setting not in model.get_params():
            owners = " and ".join(name for name, kind in MODELS.items() if setting in kind().get_params())
            raise ValueError(f"--{setting.replace('_', '-')} is for {owners}, not {options.model}")
        model.set_params(**{setting: value})
    return model


def run(options: Namespace) -> None:
    model, report = source_of(options).fit(_new_model(options), options)
    save_and_report(model, options.output, report, moments=not options.compact)
