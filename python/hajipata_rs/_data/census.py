"""Counting the categories in training rows, which comes before their moments.

The counts of a fit say which categories get an indicator. Those of a later batch only add to their shares.
"""

from __future__ import annotations

import dataclasses
import functools

import numpy as np

from .._base.arguments import UNSET, Array, Data
from .._base.errors import Column, DataError
from . import frames
from .categories import Categories, Category, as_category
from .codes import coded_parts, declared_values
from .features import Features, Names, require_distinct
from .kinds import is_frame
from .labels import Labels
from .rows import Reading, column_values, read_table, read_weights

#: `np.bincount` copies its input as wide numbers, so it is given this many rows at a time.
_ROWS_COUNTED = 1 << 16

_Weights = dict[Category, float]


@dataclasses.dataclass
class Census:
    #: The features. Before a model knows its categories, a column of them stands here under its own name.
    names: Names
    #: For each column of categories, the weight of the rows that have each.
    weights: dict[str, _Weights]

    def __add__(self, other: Census) -> Census:
        if (self.names, list(self.weights)) != (other.names, list(other.weights)):
            raise ValueError(
                f"the parts of X must have the same columns, but one has {self.names} with categories in "
                f"{list(self.weights)}, and another {other.names} with categories in {list(other.weights)}"
            )
        totals = {column: weights.copy() for column, weights in self.weights.items()}
        for column, total in totals.items():
            for category, weight in other.weights[column].items():
                total[category] = total.get(category, 0.0) + weight
        return Census(self.names, totals)

    def record(self, known: Features) -> Features:
        """The features by which to read the rows that were counted, with the weights of only those rows."""
        if known.width:
            categories = tuple(each.weighed(self.weights[each.column]) for each in known.categories)
            return known._replace(categories=categories)
        found = {column: Categories.commonest(column, weights) for column, weights in self.weights.items()}
        names = tuple(
            each for name in self.names or () for each in (found[name].names if name in found else [name])
        )
        require_distinct(names)
        return Features(len(names), names, (), known.owner, tuple(found.values()))


def take_census(known: Features, reading: Reading, X: Data, y: Data, sample_weight: Data) -> Census:
    """Count the rows in memory that a fit would count, for a model that has these `known` features so far."""
    table = read_table(X, known if known.width else None, reading)
    labels = None if y is UNSET else Labels("y", y, reading.unlabeled, table.shape)
    numbers = labels.number(np.arange(len(labels.classes))) if labels else None
    is_counted = table.rows.counted(numbers, read_weights(sample_weight, table.shape))
    row_weights = None
    if sample_weight is not None:
        row_weights = column_values("sample_weight", sample_weight, table.shape)[0]
    columns = frames.Columns.of(X, known) if is_frame(X) else None
    records = {each.column: each for each in known.categories}
    weights = {}
    for column in records or table.uncounted:
        if not columns or column not in columns.positions:
            raise DataError(f"X must be a table with the column {column!r}, whose categories are counted")
        name, series, record = frames.title_of(column), columns.series(column), records.get(column)
        weights[column] = found = _weigh(name, series, record, is_counted, row_weights)
        if record:
            _refuse_new(Column(columns.positions[column], name), record, found)
        elif reading.categories == "declared":
            for value in declared_values(series):
                found.setdefault(as_category(name, value), 0.0)
    return Census(table.names if not records else known.names, weights)


def _weigh(
    name: str, series: Data, record: Categories | None, is_counted: Array, row_weights: Array | None
) -> _Weights:
    read = functools.partial(record.read if record else as_category, name)
    found: _Weights = {}
    start = 0
    for codes, values in coded_parts(name, series):
        rows = slice(start, start := start + len(codes))
        weights = None if row_weights is None else row_weights[rows]
        totals = _totals(codes, len(values), is_counted[rows], weights)
        for value, total in zip((None, *values), totals.tolist(), strict=True):
            if total:
                category = read(value)
                found[category] = found.get(category, 0.0) + total
    return found


def _totals(codes: Array, count: int, is_counted: Array, weights: Array | None) -> Array:
    """The weight of the nulls, and then of each of so many codes."""
    totals, step = np.zeros(count + 1), max(_ROWS_COUNTED, count)
    for start in range(0, len(codes), step):
        few = slice(start, start + step)
        kept = slice(None) if is_counted[few].all() else is_counted[few]
        bins = np.add(codes[few][kept], 1, dtype=np.intp, casting="unsafe")
        totals += np.bincount(bins, None if weights is None else weights[few][kept], count + 1)
    return totals


def _refuse_new(column: Column, record: Categories, found: _Weights) -> None:
    """Moments cannot gain a feature."""
    for category in found:
        if record.has_room_for(category):
            continue
        if category is None:
            problem = " has a null, which the first batch had not"
            cure = "Fill the nulls with a category that its type declares, or start with a batch that has one"
        else:
            problem = f" has the new category {category!r}"
            cure = (
                "Declare them all there, with pd.CategoricalDtype([...]), pl.Enum([...]) or a whole Arrow "
                "dictionary"
            )
        raise DataError(
            column,
            f"{problem}. A stream takes its categories from its first batch. {cure}. Or call fit with "
            "hp.Batches, which finds the categories of all the batches",
        )
