"""A table's rows as batches, for `fit`, `cluster` and `evaluate`."""

from __future__ import annotations

import contextlib
from argparse import Namespace
from collections.abc import Iterator

import numpy as np

from ..feeds import Batch, Feed, Training
from ..models import Classifier
from .features import choose_features, model_features, training_features
from .label_checks import LabelChecks, refuse_mixed_kinds
from .labels import class_reader
from .table import Table
from .training_rows import TrainingRows, refuse_unfit_cells
from .unseen import UnseenCategories


@contextlib.contextmanager
def for_fit(options: Namespace) -> Iterator[Training]:
    table = Table(options)
    yield TrainingRows(table, options).training()


@contextlib.contextmanager
def for_cluster(options: Namespace) -> Iterator[Feed]:
    table = Table(options)
    features = training_features(table, choose_features(table, options.features, []), options)

    def batches() -> Iterator[Batch]:
        for rows in table.read(features, []):
            # Blank lines are dropped. But if all features are categories, such a row is one of nulls.
            is_used = ~rows.is_blank() if features.positions else np.ones(len(rows.features), bool)
            refuse_unfit_cells(table, features, rows, is_used, options)
            yield rows.batch(is_used)

    yield features.feed(batches())


@contextlib.contextmanager
def for_evaluate(model: Classifier, options: Namespace) -> Iterator[Feed]:
    table = Table(options)
    label = table.find(options.label)
    features = model_features(table, model, options.features, [label])
    refuse_mixed_kinds(table, label)
    reader = class_reader(model.classes_, options.label, table.has_decimal_commas)
    checks = LabelChecks(table, label, reader, options.exact_labels, model.classes_)
    unseen = UnseenCategories(model.features_)

    def batches() -> Iterator[Batch]:
        for rows in unseen.counting(table.read(features, [label])):
            labels = checks.read(rows)
            if len(labels.values):
                yield rows.batch(labels.has_label, labels.values)

    yield features.feed(batches())
    unseen.note()
