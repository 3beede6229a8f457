"""`evaluate` on a table."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator

from ... import Report, evaluate
from ..._models.classifier import Classifier
from ..places import rows_from
from .features import model_features
from .label_checks import LabelChecks
from .labels import BatchLabels, class_reader
from .table import Table


def reports(model: Classifier, options: Namespace) -> Iterator[Report]:
    """A report for each batch that has labels."""
    table = Table(options)
    label = table.find(options.label)
    features = model_features(table, model, options.features, [label])
    reader = class_reader(model.classes_, options.label, table.has_decimal_commas)
    checks = LabelChecks(table, label, reader, options.exact_labels, model.classes_)
    for batch in table.batches(features, [label]):
        truth = BatchLabels(batch.others[0], reader)
        checks.check(truth)
        if len(truth.values):
            with rows_from(batch.first_row):
                result = model.classify(batch.features, missing=options.missing)
            result.index = result.index[truth.has_label]
            yield evaluate(truth.values, result)
