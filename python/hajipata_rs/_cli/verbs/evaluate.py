"""`hajipata evaluate`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ... import GaussianMixture, evaluate
from ..arguments import add_data, add_json, add_label, add_model
from ..json_output import print_json, report_values
from ..models import load_model, missing_rule
from ..process import require_stdout
from ..sources import source_of

ABOUT = "compare a model's answers with known labels"


def add_options(verb: ArgumentParser) -> None:
    add_model(verb)
    add_label(verb)
    add_data(verb)
    add_json(verb)


def run(options: Namespace) -> None:
    require_stdout()
    source, model = source_of(options), load_model(options.model)
    if isinstance(model, GaussianMixture):
        raise ValueError(
            f"{options.model} holds clusters, which have no labels to compare with: use `hajipata fit`"
        )
    missing, report = missing_rule(model, options), None
    with source.for_evaluate(model, options) as feed:
        for batch in feed.batches:
            with feed.locating_errors(batch.place):
                answers = model.classify(batch.rows, nodata=feed.nodata, missing=missing, measures=False)
                part = evaluate(batch.labels, answers)
            report = part if report is None else report + part
    if report is None:
        raise ValueError(f"{options.data} has no labelled rows")
    if options.json:
        print_json(report_values(report))
    else:
        print(report)
