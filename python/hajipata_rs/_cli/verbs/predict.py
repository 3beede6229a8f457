"""`hajipata predict`."""

from __future__ import annotations

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import Any

from ..arguments import add_data, add_model, count, names, up_to
from ..feeds import Batch
from ..models import load_model, missing_rule
from ..overlap import map_ahead
from ..process import require_stdout
from ..sources import source_of

ABOUT = "write each row's or pixel's label"


def side(text: str) -> int:
    if count(text) % 2 == 0:
        raise ArgumentTypeError(f"{text} is even, but a window with a pixel at its centre has an odd side")
    return int(text)


def add_options(verb: ArgumentParser) -> None:
    add_model(verb)
    add_data(verb)
    about = "a .csv, .parquet or .tif file (default: CSV on stdout)"
    verb.add_argument("-o", "--output", metavar="OUT", help=about)
    about = "columns to copy to the output"
    verb.add_argument("--keep", type=names, action="extend", default=[], metavar="A,B", help=about)
    about = "reject rows whose chi-squared tail is below P"
    verb.add_argument("--min-p-value", type=up_to(1), metavar="P", help=about)
    about = "reject rows farther than D from their class"
    verb.add_argument("--max-distance", type=up_to(math.inf), metavar="D", help=about)
    about = "reject rows whose posterior is below P"
    verb.add_argument("--min-probability", type=up_to(1), metavar="P", help=about)
    about = "for a scene, average the probabilities over N by N pixels before answering (N odd)"
    verb.add_argument("--smooth", type=side, metavar="N", help=about)
    about = (
        "each class's probability: for a scene a .tif to write, for a table (without FILE) further columns"
    )
    verb.add_argument("--probabilities", nargs="?", const=True, metavar="FILE", help=about)
    about = "for a scene, a .tif to write with each answer's probability and distance"
    verb.add_argument("--confidence", metavar="FILE", help=about)


def run(options: Namespace) -> None:
    source = source_of(options)
    if options.output in (None, "-"):
        require_stdout()
    model = load_model(options.model)
    asked = {
        name: vars(options)[name] for name in ("min_p_value", "max_distance", "min_probability", "smooth")
    }
    asked |= {"missing": missing_rule(model, options), "posteriors": bool(options.probabilities)}
    with source.for_predict(model, options) as (feed, writer):

        def answer(batch: Batch) -> Any:
            with feed.locating_errors(batch.place):
                answers = model.classify(
                    batch.rows, nodata=feed.nodata, measures=writer.needs_measures, **asked
                )
            return writer.format(batch, answers)

        # One batch is classified while the next is read and the last is written. GDAL stays on this thread.
        writer.write(map_ahead(answer, feed.batches, most_workers=1))
