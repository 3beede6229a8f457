"""`hajipata compare`."""

from __future__ import annotations

import dataclasses
import math
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import Any, NamedTuple

import numpy as np

from ... import NearestMean
from ..._base.arguments import Array
from ..._base.printing import abridged
from ..._base.text_table import table
from .. import scenes
from ..arguments import MODELS, add_json, add_training, count, names
from ..feeds import Batch, Feed, find_gaps
from ..held_out import Scores, scores_of
from ..json_output import print_json
from ..models import Classifier, new_classifiers
from ..notes import note, warnings_as_notes
from ..process import require_stdout
from ..progress import tracked
from ..sampling import Sample, sample_of
from ..sources import source_of

ABOUT = "cross-validate several models on labelled data, to choose one and state its accuracy"

_DEFAULT_MODELS = ["qda", "lda", "mda"]
_MOST_CLASSES_NAMED = 10


class _Rows(NamedTuple):
    """The rows that a fit would use."""

    #: float64, with NaN for gaps. Posteriors in float32 would underflow too soon for the log loss.
    values: Any
    classes: Array
    #: The position of each row's label among the classes.
    truth: Array
    groups: Array | None


def model_names(text: str) -> list[str]:
    chosen = [name.strip() for name in names(text)]
    if not chosen or set(chosen) - set(MODELS):
        raise ArgumentTypeError(f"{text!r} is not a list of some of {','.join(MODELS)}")
    return chosen


def folds(text: str) -> int:
    if count(text) < 2:
        raise ArgumentTypeError("there must be at least two folds")
    return int(text)


def add_options(verb: ArgumentParser) -> None:
    add_training(verb, "a table's column whose equal values keep rows in one fold")
    about = f"any of {','.join(MODELS)} (default: {','.join(_DEFAULT_MODELS)})"
    verb.add_argument("--models", type=model_names, action="extend", metavar="A,B", help=about)
    verb.add_argument("--folds", type=folds, default=5, metavar="N", help="default: 5")
    add_json(verb)


def _note_sampling(sample: Sample) -> None:
    if sample.total > len(sample.batch.rows):
        note(
            f"the figures are for a random sample of {len(sample.batch.rows):,} of the {sample.total:,} rows"
        )
    if absent := sorted(sample.classes.difference(np.unique(sample.batch.labels))):
        listed = abridged(absent, _MOST_CLASSES_NAMED)
        note(f"some classes are too rare to be in the sample, so do not count: {listed}")


def _usable_rows(batch: Batch, feed: Feed, missing: str) -> _Rows:
    # The cheapest fit refuses, in the words of `fit`, the rows and labels that no model can take.
    with feed.locating_errors(batch.place):
        model = NearestMean().fit(batch.rows, batch.labels, nodata=feed.nodata, missing=missing)
    feed.name_features(model)
    if model.left_out_:
        note(model.left_out_.describe(model.features_))
    gaps = find_gaps(batch.rows, feed.nodata)
    if not feed.has_categories:
        values = np.asarray(batch.rows, np.float64)
        values[gaps] = np.nan
        batch = batch._replace(rows=values)
    if (is_unused := gaps.all(axis=1) if missing == "use" else gaps.any(axis=1)).any():
        batch = batch.take(np.flatnonzero(~is_unused))
    return _Rows(batch.rows, *np.unique(batch.labels, return_inverse=True), batch.groups)


def _untested_text(rows: _Rows, is_untested: Array) -> str:
    lost, sizes = np.bincount(rows.truth[is_untested]), np.bincount(rows.truth)
    shares = [f"{lost[k]:,} of {sizes[k]:,} in {rows.classes[k]}" for k in np.flatnonzero(lost)]
    listed = abridged(shares, _MOST_CLASSES_NAMED)
    return (
        f"the figures leave out {lost.sum():,} row(s) that could not be held out ({listed}). To be "
        f"tested, a class needs two {'rows' if rows.groups is None else 'groups or polygons'} or more"
    )


def _cross_validate(
    name: str, model: Classifier, rows: _Rows, folds: int
) -> tuple[dict[str, Any], list[str]]:
    """The model's line of the result, and the notes on it."""
    start = time.perf_counter()
    with warnings_as_notes(f"{name}: "):
        posteriors = model.out_of_fold(rows.values, rows.classes[rows.truth], folds, rows.groups)
    seconds = time.perf_counter() - start
    scores, remarks = scores_of(posteriors, rows.truth, rows.groups), []
    if (is_untested := np.isnan(posteriors[:, 0])).any():
        remarks.append(_untested_text(rows, is_untested))
    if math.isinf(scores.log_loss):
        remarks.append(
            f"the log loss of {name} is infinite: it gives some row's true class the probability 0"
        )
    return _line(name, scores, seconds), remarks


def _line(name: str, scores: Scores, seconds: float) -> dict[str, Any]:
    return {"model": name, **dataclasses.asdict(scores), "seconds": seconds}


def _compare(models: dict[str, Classifier], rows: _Rows, folds: int) -> list[dict[str, Any]]:
    """A model that fails gets a note and no figures, unless all fail."""
    lines, remarks, failures = [], [], []
    for name in tracked(models, lambda _: 1, len(models), "models"):
        try:
            line, own_remarks = _cross_validate(name, models[name], rows, folds)
        except (ValueError, MemoryError) as error:
            failures.append(str(error) or "out of memory")
            line, own_remarks = _line(name, Scores(), math.nan), [f"{name} failed: {failures[-1]}"]
        lines.append(line)
        remarks += own_remarks
    if len(failures) == len(models):
        raise ValueError(failures[0] if len(set(failures)) == 1 else "; ".join(remarks))
    for remark in dict.fromkeys(remarks):
        note(remark)
    return lines


def _text(lines: list[dict[str, Any]]) -> str:
    rows = [list(lines[0])]
    for name, *scores, seconds in (line.values() for line in lines):
        cells = [*(f"{score:.4f}" for score in scores), f"{seconds:.2f}"]
        rows.append([name, *(cell.replace("nan", "-") for cell in cells)])
    return table(rows)


def run(options: Namespace) -> None:
    require_stdout()
    source, models = source_of(options), new_classifiers(options.models or _DEFAULT_MODELS, options)
    with source.for_fit(options) as training:
        sample = training.run(lambda attempt: sample_of(attempt.feed.batches))
    if sample is None:
        raise ValueError(f"{options.data} has no labelled rows")
    _note_sampling(sample)
    rows = _usable_rows(sample.batch, training.feed, options.missing or "skip")
    del sample
    for remark in training.remarks:
        note(remark)
    if source is scenes and rows.groups is None:
        note(
            "a label raster has no polygons, so single pixels are held out. If its labels lie in patches, "
            "the figures are too good: give the polygons to --label instead"
        )
    lines = _compare(models, rows, options.folds)
    if options.json:
        print_json(lines)
    else:
        print(_text(lines))
