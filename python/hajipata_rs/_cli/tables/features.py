"""Choosing the columns that are features."""

from __future__ import annotations

import collections
from collections.abc import Sequence

from ..models import Model
from .table import Table


def choose_features(
    table: Table, wanted: Sequence[str] | None, others: list[int], cure: str = ""
) -> list[int]:
    """The positions of the `wanted` columns or, without any, of all but the index and `others`."""
    if wanted is None:
        positions = [
            position
            for position in range(len(table.names))
            if not table.is_index(position) and position not in others
        ]
    else:
        positions = [table.find(name, cure) for name in wanted]
    if not positions:
        raise ValueError(f"{table.path} has no columns to use as features")
    name, uses = collections.Counter(feature_names(table, positions)).most_common(1)[0]
    if uses > 1:
        raise ValueError(f"{table.path}: the column {name!r} is ambiguous: it would be used twice")
    return positions


def feature_names(table: Table, positions: list[int]) -> list[str]:
    return [table.names[position].strip() for position in positions]


def model_features(table: Table, model: Model, wanted: list[str] | None, others: list[int]) -> list[int]:
    """The positions of the model's features, in its order."""
    cure = "" if wanted else "If the columns have other names, give them in the model's order to --features"
    positions = choose_features(table, wanted or model._columns().names, others, cure)
    if len(positions) != model.n_features_in_:
        raise ValueError(
            f"{table.path} has {len(positions)} features, but the model has {model.n_features_in_}: "
            "name them with --features"
        )
    return positions
