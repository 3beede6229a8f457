"""`hajipata cluster`."""

from __future__ import annotations

import sys
import warnings
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator

import numpy as np

from ... import Batches, ConvergenceWarning, GaussianMixture
from ..._base.arguments import Array
from ..arguments import add_data, count
from ..feeds import Batch, Feed, find_gaps
from ..models import missing_rule, summary_of
from ..sources import source_of
from ..spool import Spool, empty_spool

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
    types = ["full", "tied", "diag", "spherical"]
    verb.add_argument("--covariance-type", choices=types, default="full", help="default: full")
    verb.add_argument("--seed", type=count, default=0, metavar="N", help="for the start (default: 0)")
    verb.add_argument("--skip-missing", action="store_true", help="leave out rows with a missing feature")


class _Passes:
    """The first pass reads the feed. The others read the spool, which has only the rows that count."""

    def __init__(self, feed: Feed, spool: Spool, uses_gaps: bool) -> None:
        self._feed = feed
        self._spool = spool
        self._uses_gaps = uses_gaps
        self._is_spooled = False
        self._batch: Batch | None = None

    def __iter__(self) -> Iterator[Array]:
        if self._is_spooled:
            yield from self._spool
            return
        for batch in self._feed.batches:
            self._batch = batch
            yield batch.rows
            self._spool.add(self._rows_that_count(batch.rows))
        self._batch, self._is_spooled = None, True

    def _rows_that_count(self, rows: Array) -> Array:
        if not self._uses_gaps:
            is_complete = ~find_gaps(rows, self._feed.nodata).any(axis=1)
            return np.asarray(rows) if is_complete.all() else np.asarray(rows).compress(is_complete, axis=0)
        if not np.ma.is_masked(rows):
            return np.asarray(rows)
        # A file keeps no mask, so masked values become NaN.
        return np.ma.filled(rows.astype(np.result_type(rows, np.float32)), np.nan)

    def place(self, row: int) -> str:
        return self._batch.place(row) if self._batch else "some row"


def _fit(model: GaussianMixture, feed: Feed, missing: str) -> None:
    with empty_spool() as spool, warnings.catch_warnings():
        # The summary says whether the fit converged.
        warnings.simplefilter("ignore", ConvergenceWarning)
        passes = _Passes(feed, spool, uses_gaps=missing == "use")
        with feed.locating_errors(passes.place):
            model.fit(Batches(passes), nodata=feed.nodata, missing=missing)
    model.features_ = feed.features


def run(options: Namespace) -> None:
    model = GaussianMixture(options.clusters, options.covariance_type, random_state=options.seed)
    if options.missing:
        model.set_params(missing=options.missing)
    with source_of(options).for_cluster(options) as feed:
        _fit(model, feed, missing_rule(model, options))
    model.save(options.output)
    print(summary_of(model), file=sys.stderr)
