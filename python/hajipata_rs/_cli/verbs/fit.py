"""`hajipata fit`."""

from __future__ import annotations

import copy
import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from ... import MDA, RDA, NotFittedError
from ..._base.text_table import table
from ..arguments import MODELS, add_training
from ..feeds import Feed, Training
from ..models import Classifier, missing_rule, new_classifiers
from ..sources import source_of
from ..spool import spooled

ABOUT = "fit a classifier to labelled data and save it"


def add_options(verb: ArgumentParser) -> None:
    add_training(
        verb, "a table's column whose equal values keep rows in one fold, for rda, mda and --calibrate"
    )
    verb.add_argument("-o", "--output", required=True, metavar="MODEL", help="the model file to write")
    verb.add_argument("--model", choices=list(MODELS), default="qda", help="default: qda")
    about = "make the probabilities fit the errors that cross-validation finds"
    verb.add_argument("--calibrate", action="store_true", help=about)
    about = "save only what scoring needs, so that the model cannot be updated"
    verb.add_argument("--compact", action="store_true", help=about)


def _new_model(options: Namespace) -> Classifier:
    (model,) = new_classifiers([options.model], options).values()
    if options.groups is not None and not (options.calibrate or isinstance(model, RDA | MDA)):
        raise ValueError(f"--groups is for rda, mda and --calibrate, but {options.model} alone has no folds")
    return model


def _fit_in_passes(model: Classifier, feed: Feed, calibrates: bool, reading: dict[str, Any]) -> None:
    searches = isinstance(model, RDA | MDA)
    with spooled(feed.batches) as spool, feed.locating_errors(spool.place):
        if spool.is_empty:
            return
        rows, labels, groups = spool.arguments()
        model.fit(rows, labels, **({"groups": groups} if searches else {}), **reading)
        if calibrates:
            model.calibrate(rows, labels, groups=groups, **reading)


def _rows_used(model: Classifier) -> list[str]:
    """How many rows of each class the fit used, and how many it left out."""
    left_out = model.left_out_
    lost = dict(zip(left_out.classes, left_out.rows, strict=True)) if left_out else {}
    rows = [["class", "used", "left out"]]
    for label, used in zip(model.classes_, model.counts_, strict=True):
        rows.append([str(label), f"{used:.12g}", str(lost.get(label, 0))])
    return [table(rows), left_out.describe(model.features_)] if left_out else [table(rows)]


def _build(model: Classifier, path: str) -> None:
    """A stream's model is built on first use. Rows that cannot make one must fail before it is saved."""
    try:
        model.summary()
    except NotFittedError as error:
        raise error.__cause__ or ValueError(f"{path} has no rows that are labelled and complete") from None


def _fit(unfitted: Classifier, training: Training, options: Namespace) -> tuple[Classifier, list[str]]:
    """The fitted model, and the lines of its report."""
    model, feed = copy.copy(unfitted), training.feed
    reading: dict[str, Any] = {"nodata": feed.nodata, "missing": missing_rule(model, options)}
    # Folds and gaps need many passes over the rows, and a category may first appear in the last batch.
    if (
        isinstance(model, RDA | MDA)
        or options.calibrate
        or reading["missing"] == "use"
        or feed.has_categories
    ):
        _fit_in_passes(model, feed, options.calibrate, reading)
    else:
        for batch in feed.batches:
            with feed.locating_errors(batch.place):
                model.partial_fit(batch.rows, batch.labels, **reading)
    with feed.locating_errors():
        _build(model, options.data)
    feed.name_features(model)
    return model, [*_rows_used(model), *training.remarks]


def run(options: Namespace) -> None:
    source, unfitted = source_of(options), _new_model(options)
    with source.for_fit(options) as training:
        model, report = training.run(lambda attempt: _fit(unfitted, attempt, options))
    model.save(options.output, moments=not options.compact)
    print(*report, sep="\n", file=sys.stderr)
