"""What a model remembers of a column of categories, and which indicator stands for each value."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import heapq
import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from .._base.arguments import Floats
from .classes import is_absent

#: None is the null, and a boolean is an `int`.
Category: TypeAlias = str | int | float | None

#: So many categories get an indicator of their own.
MOST_INDICATED = 64
#: The others are remembered only up to this number, so that a column of ids cannot swell a model.
MOST_RARE = 10_000
#: To the core, a number past the last indicator stands for the average category.
_AVERAGE = 255
_BOOLEANS = {"true": True, "false": False}


def as_category(name: str, value: Any) -> Category:
    """A `value` of the column `name` in the one form that it has whichever library held it."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, np.bool_ | np.integer | np.floating) and not isinstance(value, np.timedelta64):
        value = value.item()
    if not hasattr(value, "__len__") and is_absent(value):
        return None
    if isinstance(value, int):
        return value if isinstance(value, bool) else int(value)
    if isinstance(value, float):
        # A gap turns a column of integers into floats.
        return int(value) if value.is_integer() else value
    if hasattr(value, "closed_left"):
        return str(value)  # An interval, which is what `pandas.cut` makes.
    raise TypeError(
        f"{name} has a value of the type {type(value).__name__}, but categories must be text, numbers or "
        "booleans: convert them to text"
    )


def _order(category: Category) -> tuple[bool, Any]:
    return category is None, category


def _unlike(names: list[str], name: str) -> str:
    """`name` in as many brackets as tell it from the `names` of real categories."""
    return _unlike(names, f"({name})") if name in names else name


@dataclasses.dataclass(frozen=True)
class Categories:
    """A `column` that stands for one indicator for each of its `values`, and one for any others."""

    column: str
    values: tuple[Category, ...]
    #: The categories that share the last indicator.
    rare: tuple[Category, ...]
    #: The weight of the training rows that had each of `values` and `rare`.
    weights: tuple[float, ...]
    #: If the rare ones were too many to list, their weight. Every unknown value but null then counts as one.
    unlisted: float | None = None

    @classmethod
    def commonest(cls, column: str, weights: Mapping[Category, float]) -> Categories:
        """From the weight of every category. The result does not depend on the order in which they come."""
        if len({isinstance(each, str) for each in weights if each is not None}) > 1:
            raise TypeError(f"column {column!r} of X mixes text and numbers: convert its categories to text")
        # Without any rows the fit fails later, with its usual message.
        weights = weights or {None: 0.0}
        values = set(heapq.nsmallest(MOST_INDICATED, weights, lambda each: (-weights[each], _order(each))))
        rare, unlisted = weights.keys() - values, None
        if len(rare) > MOST_RARE:
            rare, unlisted = rare & {None}, 0.0
        blank = cls(column, tuple(sorted(values, key=_order)), tuple(sorted(rare, key=_order)), (), unlisted)
        return blank.weighed(weights)

    def weighed(self, weights: Mapping[Category, float]) -> Categories:
        """The same categories, for rows in which they have these `weights`."""
        listed = tuple(weights.get(each, 0.0) for each in self.values + self.rare)
        unlisted = None
        if self.unlisted is not None:
            unlisted = math.fsum(weight for each, weight in weights.items() if each not in self._positions)
        return dataclasses.replace(self, weights=listed, unlisted=unlisted)

    def __add__(self, other: Categories) -> Categories:
        """For the rows of both, which must have the same `meaning`."""
        weights = tuple(map(sum, zip(self.weights, other.weights, strict=True)))
        unlisted = None if self.unlisted is None else self.unlisted + (other.unlisted or 0.0)
        return dataclasses.replace(self, weights=weights, unlisted=unlisted)

    @property
    def meaning(self) -> tuple[Any, ...]:
        return self.column, self.values, self.rare, self.unlisted is None

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        """The names of the indicators."""
        names = [str(each) for each in self.values if each is not None]
        real = names.copy()
        if None in self.values:
            names.insert(self.values.index(None), _unlike(real, "(null)"))
        if self.rare or self.unlisted is not None:
            names.append(_unlike(real, "(other)"))
        return tuple(f"{self.column}={name}" for name in names)

    @functools.cached_property
    def shares(self) -> Floats:
        """Each indicator's mean over the training rows, which is what an unseen category counts as."""
        count = len(self.values)
        weights = [*self.weights[:count], math.fsum(self.weights[count:]) + (self.unlisted or 0.0)]
        total = math.fsum(weights) or 1.0
        return np.array([weight / total for weight in weights[: len(self.names)]])

    @functools.cached_property
    def _positions(self) -> dict[Category, int]:
        return {each: position for position, each in enumerate(self.values + self.rare)}

    @functools.cached_property
    def _holds_text(self) -> bool | None:
        """None if the column had nothing but nulls."""
        return next((isinstance(each, str) for each in self.values if each is not None), None)

    def has_room_for(self, category: Category) -> bool:
        return category in self._positions or (category is not None and self.unlisted is not None)

    def read(self, name: str, value: Any) -> Category:
        """A `value` of a later table as a category. Text may spell a number, as it does in a CSV file."""
        category = as_category(name, value)
        if category is None or self._holds_text in (None, isinstance(category, str)):
            return category
        if not isinstance(category, str):
            # A number does not say how it was spelt, and it may be a code.
            raise TypeError(
                f"{name} has the value {category!r}, but its categories are text, such as "
                f"{self.values[0]!r}: pass it as text"
            )
        for parse in (int, float, lambda text: _BOOLEANS[text.lower()]):
            with contextlib.suppress(ValueError, KeyError):
                return as_category(name, parse(category))
        raise TypeError(
            f"{name} has the text {category!r}, but its categories are values such as {self.values[0]!r}"
        )

    def indicator_of(self, name: str, value: Any) -> int:
        """The number by which the core knows what a `value` of the column `name` stands for."""
        position = self._positions.get(value) if value is None or type(value) in (str, int) else None
        if position is None:
            value = self.read(name, value)
            position = self._positions.get(value)
        if position is None:
            return len(self.values) if self.unlisted and value is not None else _AVERAGE
        # The rare ones share the last indicator. One that no training row had is as good as unseen.
        return min(position, len(self.values)) if self.weights[position] else _AVERAGE

    def is_sound(self) -> bool:
        listed, weights = self.values + self.rare, (*self.weights, self.unlisted or 0.0)
        return (
            isinstance(self.column, str)
            and 0 < len(self.values) <= MOST_INDICATED
            and all(isinstance(each, Category) and each == each for each in listed)
            and len({isinstance(each, str) for each in listed if each is not None}) < 2
            and len(set(listed)) == len(listed) == len(self.weights)
            and isinstance(self.unlisted, int | float | None)
            and all(isinstance(weight, int | float) and weight >= 0 for weight in weights)
            and math.isfinite(sum(weights))
        )

    def describe(self) -> dict[str, Any]:
        """The entry in a model file."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    @classmethod
    def restore(cls, entry: Mapping[str, Any]) -> Categories:
        values, rare, weights = (tuple(entry[key]) for key in ("values", "rare", "weights"))
        return cls(entry["column"], values, rare, weights, entry["unlisted"])

    def __reduce__(self) -> tuple[Any, ...]:
        """What is cached need not travel."""
        return Categories, tuple(self.describe().values())


def add_categories(ours: Sequence[Categories], theirs: Sequence[Categories]) -> tuple[Categories, ...]:
    """For the sum of two sets of moments."""
    if [each.meaning for each in ours] != [each.meaning for each in theirs]:
        raise ValueError("cannot add moments whose columns have different categories")
    return tuple(first + second for first, second in zip(ours, theirs, strict=True))
