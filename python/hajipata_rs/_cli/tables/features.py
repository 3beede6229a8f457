"""Choosing the columns that are features."""

from __future__ import annotations

import collections
from collections.abc import Sequence

from ..._data.features import Source, feature_names, sources_of
from ..models import Model
from .table import Features, Table


def _features(table: Table, positions: list[int], lengths: list[int | None]) -> Features:
    if not positions:
        raise ValueError(f"{table.path} has no columns to use as features")
    columns = [table.names[position].strip() for position in positions]
    names = feature_names(map(Source, columns, lengths))
    name, uses = collections.Counter(names).most_common(1)[0]
    if uses > 1:
        raise ValueError(f"{table.path}: the column {name!r} is ambiguous: it would be used twice")
    return Features(positions, lengths, names)


def choose_features(table: Table, wanted: Sequence[str] | None, others: list[int]) -> Features:
    """The `wanted` columns or, without any, all but the index and `others`."""
    if wanted is None:
        positions = [
            position
            for position in range(len(table.names))
            if not table.is_index(position) and position not in others
        ]
    else:
        positions = [table.find(name) for name in wanted]
    return _features(table, positions, [table.list_length(position) for position in positions])


def model_features(table: Table, model: Model, wanted: list[str] | None, others: list[int]) -> Features:
    """The model's features, in its order."""
    if not wanted and (names := model._features().names):
        cure = "If the columns have other names, give them in the model's order to --features"
        sources = sources_of(names, table)
        return _features(
            table, [table.find(name, cure) for name, _ in sources], [length for _, length in sources]
        )
    features = choose_features(table, wanted or None, others)
    if len(features.names) != model.n_features_in_:
        raise ValueError(
            f"{table.path} has {len(features.names)} features, but the model has {model.n_features_in_}: "
            "name them with --features"
        )
    return features
