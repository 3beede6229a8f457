"""Choosing the columns that are features."""

from __future__ import annotations

import collections
from collections.abc import Sequence

from ... import Features
from ..models import Model
from .table import FeatureColumns, Table


def _features(table: Table, positions: list[int], lengths: list[int | None]) -> FeatureColumns:
    if not positions:
        raise ValueError(f"{table.path} has no columns to use as features")
    names: list[str] = []
    for position, length in zip(positions, lengths, strict=True):
        column = table.names[position].strip()
        names += [column] if length is None else (f"{column}[{item}]" for item in range(length))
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
            table.require_everywhere(position, "If it is no feature, name the features with --features")
    else:
        positions = [table.find(name) for name in wanted]
    return _features(table, positions, [table.list_length(position) for position in positions])


def model_features(table: Table, model: Model, wanted: list[str] | None, others: list[int]) -> FeatureColumns:
    """The model's features, in its order."""
    if not wanted and model.features_.names:
        cure = "If the columns have other names, give them in the model's order to --features"
        columns = model.features_.columns(table)
        return _features(
            table, [table.find(name, cure) for name, _ in columns], [length for _, length in columns]
        )
    features = choose_features(table, wanted or None, others)
    if features.record.width != model.n_features_in_:
        raise ValueError(
            f"{table.path} has {features.record.width} features, but the model has {model.n_features_in_}: "
            "name them with --features"
        )
    return features
