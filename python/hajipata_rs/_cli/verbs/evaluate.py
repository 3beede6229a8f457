"""`hajipata evaluate`."""

from __future__ import annotations

import functools
import operator
from argparse import ArgumentParser, Namespace

from ..._models.classifier import Classifier
from ..arguments import add_data, add_json, add_label, add_model
from ..json_output import print_json, report_values
from ..models import load_model
from ..process import require_stdout
from ..sources import source_of

ABOUT = "compare a model's answers with known labels"


def add_options(verb: ArgumentParser) -> None:
    add_model(verb)
    add_label(verb)
    add_data(verb)
    add_json(verb)


def _load_classifier(path: str) -> Classifier:
    model = load_model(path)
    if not isinstance(model, Classifier):
        raise ValueError(f"{path} holds clusters, which have no labels to compare with: use `hajipata fit`")
    return model


def run(options: Namespace) -> None:
    require_stdout()
    reports = iter(source_of(options).reports(_load_classifier(options.model), options))
    if (first := next(reports, None)) is None:
        raise ValueError(f"{options.data} has no labelled rows")
    report = functools.reduce(operator.add, reports, first)
    if options.json:
        print_json(report_values(report))
    else:
        print(report)
