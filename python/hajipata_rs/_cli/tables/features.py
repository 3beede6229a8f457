"""Choosing the columns that are features."""

from __future__ import annotations

import collections
import functools
from argparse import Namespace
from collections.abc import Sequence

from ... import Features
from ..._base.errors import require
from ..models import Model
from .categories import CategoricalColumn, model_reader
from .category_survey import require_category_types, survey_categories
from .numbers import LEAVE_OUT_ADVICE
from .table import FeatureColumns, Table
from .text_advice import text_advice


def _flat_names(column: str, length: int | None) -> list[str]:
    return [column] if length is None else [f"{column}[{item}]" for item in range(length)]


def _features(table: Table, positions: list[int], lengths: list[int | None]) -> FeatureColumns:
    if not positions:
        raise ValueError(f"{table.path} has no columns to use as features")
    names: list[str] = []
    for position, length in zip(positions, lengths, strict=True):
        names += _flat_names(table.names[position].strip(), length)
    name, uses = collections.Counter(names).most_common(1)[0]
    if uses > 1:
        raise ValueError(f"{table.path}: the column {name!r} is ambiguous: it would be used twice")
    return FeatureColumns(positions, lengths, Features(len(names), tuple(names)))


def choose_features(table: Table, wanted: Sequence[str] | None, others: list[int]) -> FeatureColumns:
    """The `wanted` columns or, without any, all but the index and `others`."""
    if wanted is None:
        positions = [
            position
            for position in range(len(table.names))
            if not table.is_index(position) and position not in others
        ]
        for position in positions:
            table.require_everywhere(position, LEAVE_OUT_ADVICE)
    else:
        positions = [table.find(name) for name in wanted]
    return _features(table, positions, [table.list_length(position) for position in positions])


def training_features(table: Table, features: FeatureColumns, options: Namespace) -> FeatureColumns:
    """The same `features`, with categories where `--categorical` or a column's type says so."""
    named = [table.find(name) for name in options.categorical]
    for position in set(named).difference(features.positions):
        raise ValueError(
            f"--categorical is for features, but the column {table.names[position].strip()!r} is none: it "
            "holds the labels, the groups or the index, or --features leaves it out"
        )
    slots, slot = {}, 0
    for position, length in zip(features.positions, features.lengths, strict=True):
        if position in named or table.is_categorical(position):
            slots[position] = slot
        slot += length or 1
    features = features.with_categories(survey_categories(table, slots))
    return features._replace(text_advice=functools.partial(text_advice, table, features.positions, named))


def model_features(table: Table, model: Model, wanted: list[str] | None, others: list[int]) -> FeatureColumns:
    """The model's features, in its order."""
    record = model.features_
    columns = record.columns(() if wanted else table) if record.names else []
    if not wanted and columns:
        cure = "If the columns have other names, give them in the model's order to --features"
        features = _features(
            table, [table.find(name, cure) for name, _ in columns], [length for _, length in columns]
        )
    else:
        features = choose_features(table, wanted or None, others)
    names = tuple(name for column in columns for name in _flat_names(*column))
    if features.record.width == len(names) and any(column.is_categorical for column in columns):
        return _with_known_categories(table, features._replace(record=Features(len(names), names)), record)
    if features.record.width != record.width:
        raise ValueError(
            f"{table.path} has {features.record.width} features, but the model has "
            f"{len(names) or record.width}: name them with --features"
        )
    return features


def _with_known_categories(table: Table, features: FeatureColumns, known: Features) -> FeatureColumns:
    names, text = features.record.names or (), require("pyarrow", "cli").string()
    columns = []
    for record in known.categories:
        if record.column in names:
            slot = names.index(record.column)
            position = features.position_of(slot)
            require_category_types(table, position)
            columns.append(
                CategoricalColumn(position, slot, model_reader(record, table.has_decimal_commas), text)
            )
    return features.with_categories(columns)
