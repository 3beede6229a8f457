"""`hajipata predict`."""

from __future__ import annotations

import functools
import math
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator
from typing import Any

from .. import scenes
from ..arguments import add_data, add_model, count, names, up_to
from ..feeds import Batch
from ..models import load_model, missing_rule
from ..notes import note
from ..overlap import map_ahead
from ..process import flush_stdout, require_stdout
from ..sources import source_of
from ..tally import Tally

ABOUT = "write each row's or pixel's label"


_SCENE_CAUSES = (
    "Likely causes are other units than the training scene's (declare the scale and offset), another band "
    "order (--bands), an undeclared no-data value (--nodata) and clouds (--mask)"
)
_TABLE_CAUSES = "Check their units, and look for numbers that stand for missing values"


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
    about = "reject rows farther than D from their class; inf maps a scene even if most of it is far"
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
    thresholds = {name: vars(options)[name] for name in ("min_p_value", "max_distance", "min_probability")}
    asked: dict[str, Any] = thresholds | {"smooth": options.smooth, "posteriors": bool(options.probabilities)}
    is_scene = source is scenes
    with source.for_predict(model, options) as (feed, writer):
        classify = functools.partial(model.classify, nodata=feed.nodata, missing=missing_rule(model, options))
        tally = Tally(writer, model.n_features_in_)

        def answer(batch: Batch) -> Any:
            with feed.locating_errors(batch.place):
                answers = classify(batch.rows, measures=writer.needs_measures, **asked)
            tally.count(batch, answers)
            # After smoothing, a distance is to the class of the neighbours.
            if writer.needs_measures and not options.smooth:
                tally.count_far(answers.distance)
            else:
                tally.sample_far(batch, answers, lambda rows: classify(rows).distance)
            return writer.format(batch, answers)

        def parts() -> Iterator[Any]:
            # A batch is classified while the next is read and the last written. GDAL stays on this thread.
            yield from map_ahead(answer, feed.batches, most_workers=1)
            if is_scene and tally.far > tally.with_data / 2 and set(thresholds.values()) == {None}:
                raise ValueError(
                    f"{tally.far_text()}, so nothing was written. {_SCENE_CAUSES}. To make the map all the "
                    "same, pass --max-distance inf"
                )

        writer.write(parts())
    flush_stdout()
    print(tally.text(), file=sys.stderr)
    if tally.far:
        note(f"{tally.far_text()}. {_SCENE_CAUSES if is_scene else _TABLE_CAUSES}")
