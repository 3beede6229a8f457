"""The numbers that stand for classes on a map, where 0 is no data."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from ..._base.arguments import Array
from ..._base.printing import printable

_TAG = re.compile(r"CLASS_(-?[0-9]+)")


def _is_whole(label: Any) -> bool:
    return type(label) is int or (type(label) is float and label.is_integer())


def _name(label: Any) -> str:
    """GDAL would drop control codes and leading spaces from a tag. A polygon's class is stripped too."""
    if isinstance(label, bytes):
        label = label.decode(errors="backslashreplace")
    return printable(str(int(label) if _is_whole(label) else label).strip())


def class_names(classes: Array) -> list[str]:
    """The names in a map's tags, by which labels from other files find their classes."""
    labels: dict[str, Any] = {}
    for label in classes.tolist():
        if not (name := _name(label)):
            raise ValueError(f"the class {label!r} is blank, so it has no name on a map: rename it")
        if name in labels:
            raise ValueError(
                f"the classes {labels[name]!r} and {label!r} would have the same name on a map: rename one"
            )
        labels[name] = label
    return list(labels)


def are_own_codes(classes: Array) -> bool:
    return all(_is_whole(label) and label != 0 for label in classes.tolist())


def class_codes(classes: Array) -> Array:
    """Each class's code, in the smallest type that holds them all."""
    if not are_own_codes(classes):
        return np.arange(1, len(classes) + 1, dtype=np.min_scalar_type(len(classes)))
    codes = [int(label) for label in classes.tolist()]
    if max(map(abs, codes)) >= 2**31:
        raise ValueError(
            f"a map cannot hold the model's label {max(codes, key=abs)}: fit it with labels such as 1, 2, 3"
        )
    return np.array(codes, np.min_scalar_type(max(codes)) if min(codes) > 0 else np.int32)


def names_in_tags(raster: Any) -> dict[int, str]:
    return {
        int(match[1]): _name(name) for tag, name in raster.tags(1).items() if (match := _TAG.fullmatch(tag))
    }


def classes_named(names: list[str]) -> Array:
    """The reverse of `class_names`: whole numbers if all are written as such, and otherwise text."""
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in names):
        return np.array([int(name) for name in names])
    return np.array(names)


def tagged_classes(labels: Any, classes: Array) -> dict[int, int]:
    """The position in `classes` for each code of a label raster, if its tags name only those classes."""
    positions = {name: position for position, name in enumerate(class_names(classes))}
    names = names_in_tags(labels)
    if not all(name in positions for name in names.values()):
        return {}
    return {code: positions[name] for code, name in names.items()}


def decoded(codes: Array, positions: dict[int, int], classes: Array, path: str) -> Array:
    """The labels that `codes` stand for, given the result of `tagged_classes`."""
    distinct, inverse = np.unique(codes, return_inverse=True)
    for code in distinct.tolist():
        if code not in positions:
            raise ValueError(f"{path} names its classes in tags, but has no tag CLASS_{code:g}")
    labels: Array = classes[[positions[code] for code in distinct.tolist()]][inverse]
    return labels
