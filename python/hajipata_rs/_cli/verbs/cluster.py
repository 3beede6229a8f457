"""`hajipata cluster`."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from ... import GaussianMixture
from ..._models.mixture_settings import COVARIANCE_TYPES
from ..arguments import add_data, count
from ..models import save_and_report
from ..sources import source_of

ABOUT = "find clusters in unlabelled data and save them as a Gaussian mixture"


def clusters(text: str) -> int | str:
    if text != "auto" and count(text) < 1:
        raise ArgumentTypeError("there must be at least one cluster")
    return text if text == "auto" else int(text)


def add_options(verb: ArgumentParser) -> None:
    add_data(verb, "the columns to use (default: every named column but the index)")
    about = "how many clusters, or auto for the number of lowest BIC"
    verb.add_argument("-k", dest="clusters", type=clusters, required=True, metavar="N|auto", help=about)
    verb.add_argument("-o", "--output", required=True, metavar="MODEL", help="the model file to write")
    verb.add_argument("--covariance-type", choices=COVARIANCE_TYPES, default="full", help="default: full")
    verb.add_argument("--seed", type=count, default=0, metavar="N", help="for the start (default: 0)")
    verb.add_argument("--skip-missing", action="store_true", help="leave out rows with a missing feature")


def run(options: Namespace) -> None:
    model = GaussianMixture(options.clusters, options.covariance_type, random_state=options.seed)
    if options.missing:
        model.set_params(missing=options.missing)
    report = source_of(options).cluster(model, options)
    save_and_report(model, options.output, report)
