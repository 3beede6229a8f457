"""Sorted arrays of class labels: joining two, and finding labels in one.

A class is known to the core only by its position in such an array.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._base.arguments import UNSET, Array
from .._base.errors import DataError


def is_absent(label: Any) -> bool:
    # NaN differs from itself, and pandas's NA does not answer with a boolean.
    is_itself = label == label
    return label is None or not (isinstance(is_itself, bool | np.bool_) and is_itself)


def matches(values: Array, label: Any) -> Array:
    """Where `values` is `label`. NaN matches every absent label; None and UNSET match nothing."""
    if label is None or label is UNSET:
        return np.zeros(len(values), bool)
    if is_absent(label):
        return np.array([is_absent(value) for value in values], bool)
    if values.dtype.kind == "O":
        return np.array([not is_absent(value) and value == label for value in values], bool)
    result: Array = values == label
    return result


def _share_a_dtype(first: Array, second: Array) -> bool:
    """Whether NumPy's common dtype holds the sorted labels of both without changing any."""
    kinds = {first.dtype.kind, second.dtype.kind}
    if len(kinds) == 1:
        return True
    if kinds <= set("biu"):
        return bool(np.result_type(first, second).kind != "f")
    if kinds <= set("biuf"):
        # Float64 holds every whole number up to 2⁵³.
        return all(
            classes[0].item() >= -(2**53) and classes[-1].item() <= 2**53 for classes in (first, second)
        )
    return False


def union(first: Array, second: Array) -> tuple[Array, Array, Array]:
    """The sorted classes of both, and where those of each lie among them."""
    if not len(first) or not len(second):
        both = first if len(first) else second
        return both, np.arange(len(first)), np.arange(len(second))
    if first.dtype == second.dtype and len(first) == len(second) and (first == second).all():
        return first, np.arange(len(first)), np.arange(len(first))
    joined = np.concatenate([first, second], dtype=None if _share_a_dtype(first, second) else object)
    try:
        both, positions = np.unique(joined, return_inverse=True)
    except TypeError:
        raise ValueError(
            f"labels such as {first.item(0)!r} and {second.item(0)!r} are of different types"
        ) from None
    # Known labels keep their type, however a later batch spells them.
    if len(both) == len(first):
        both = first
    return both, positions[: len(first)], positions[len(first) :]


def locate(name: str, labels: Array, classes: Array) -> Array:
    """The position of each of the sorted `labels` among `classes`, which must hold them all."""
    both, known, positions = union(classes, labels)
    if len(both) > len(classes):
        stranger = labels.item(int(np.isin(positions, known).argmin()))
        raise DataError(f"{name} has the label {stranger!r}, which is not one of the classes", label=stranger)
    return positions


def position(name: str, label: Any, classes: Array) -> int:
    found = np.flatnonzero(matches(classes, label))
    if len(found) != 1:
        raise ValueError(
            f"the label {label!r}, given in `{name}`, is not one of the classes {classes[:20].tolist()}"
        )
    return int(found[0])


def by_class(name: str, mapping: Mapping[Any, Any], classes: Array, default: Any) -> list[Any]:
    """A mapping from labels as a list in the order of `classes`."""
    values = [default] * len(classes)
    positions = {label: index for index, label in enumerate(classes.tolist())}
    for label, value in mapping.items():
        values[positions[label] if label in positions else position(name, label, classes)] = value
    return values


def lookup_type(classes: Array) -> np.dtype[Any]:
    """The smallest integer type that numbers `classes`."""
    return np.min_scalar_type(len(classes))
