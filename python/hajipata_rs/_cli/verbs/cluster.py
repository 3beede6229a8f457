"""`hajipata cluster`."""

from __future__ import annotations

import sys
import warnings
from argparse import ArgumentParser, ArgumentTypeError, Namespace

import numpy as np

from ... import ConvergenceWarning, GaussianMixture
from ..._base.arguments import Array
from ..arguments import add_categorical, add_data, count
from ..feeds import Batch, Feed, find_gaps
from ..models import missing_rule, summary_of
from ..sources import source_of
from ..spool import spooled

ABOUT = "find clusters in unlabelled data and save them as a Gaussian mixture"


def clusters(text: str) -> int | str:
    if text != "auto" and count(text) < 1:
        raise ArgumentTypeError("there must be at least one cluster")
    return text if text == "auto" else int(text)


def add_options(verb: ArgumentParser) -> None:
    add_data(verb, "the columns to use (default: every named column but the index)")
    add_categorical(verb)
    about = "how many clusters, or auto for the number of lowest BIC"
    verb.add_argument("-k", dest="clusters", type=clusters, required=True, metavar="N|auto", help=about)
    verb.add_argument("-o", "--output", required=True, metavar="MODEL", help="the model file to write")
    types = ["full", "tied", "diag", "spherical"]
    verb.add_argument("--covariance-type", choices=types, default="full", help="default: full")
    verb.add_argument("--seed", type=count, default=0, metavar="N", help="for the start (default: 0)")
    verb.add_argument("--skip-missing", action="store_true", help="leave out rows with a missing feature")


def _rows_that_count(rows: Array, nodata: int | None, missing: str) -> Array:
    if missing != "use":
        is_complete = ~find_gaps(rows, nodata).any(axis=1)
        return np.asarray(rows) if is_complete.all() else np.asarray(rows).compress(is_complete, axis=0)
    if not np.ma.is_masked(rows):
        return np.asarray(rows)
    # A mask would slow every pass, so masked values become NaN.
    return np.ma.filled(rows.astype(np.result_type(rows, np.float32)), np.nan)


def _fit(model: GaussianMixture, feed: Feed, missing: str) -> None:
    def thinned(block: Batch) -> Batch:
        if feed.has_categories:
            return block
        return block._replace(rows=_rows_that_count(block.rows, feed.nodata, missing))

    with spooled(feed.batches, thinned) as spool, warnings.catch_warnings():
        # The summary says whether the fit converged.
        warnings.simplefilter("ignore", ConvergenceWarning)
        with feed.locating_errors(spool.place):
            model.fit(spool.arguments().rows, nodata=feed.nodata, missing=missing)
    feed.name_features(model)


def run(options: Namespace) -> None:
    model = GaussianMixture(options.clusters, options.covariance_type, random_state=options.seed)
    if options.missing:
        model.set_params(missing=options.missing)
    with source_of(options).for_cluster(options) as feed:
        _fit(model, feed, missing_rule(model, options))
    model.save(options.output)
    print(summary_of(model), file=sys.stderr)
