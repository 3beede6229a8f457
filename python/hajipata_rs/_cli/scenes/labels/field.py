"""The classes in a field of polygons or points."""

from __future__ import annotations

import math
import unicodedata
from typing import Any

import numpy as np

from ...._base.arguments import Array
from ...notes import note
from ...spelling import refuse_lookalikes
from ..codes import class_names, classes_named


def _label(value: Any, subject: str) -> Any:
    """None for an empty cell. pyogrio gives whole numbers as floats if any is missing."""
    if isinstance(value, str):
        return value.strip() or None
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float) and math.isnan(value):
        return None
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    raise ValueError(f"{subject} holds {value}, but classes are text or whole numbers")


def read_classes(values: Array, subject: str, is_exact: bool) -> tuple[Array, Array]:
    """The sorted classes, and each value's position among them, which is -1 for an empty cell."""
    labels = [_label(value, subject) for value in values.tolist()]
    classes = np.array(sorted({label for label in labels if label is not None}))
    if classes.dtype.kind == "U" and not is_exact:
        refuse_lookalikes(classes.tolist(), subject, {})
    positions = {label: position for position, label in enumerate(classes.tolist())}
    return classes, np.array([positions.get(label, -1) for label in labels])


def comparable(labels: Array, classes: Array, path: str, owner: str) -> Array:
    """`labels` in the type of the `classes` of a model or a map, so that the text 3 finds the class 3."""
    names, known = class_names(labels), class_names(classes)
    # macOS stores an accent as a character of its own, but the text is the same.
    composed = {unicodedata.normalize("NFC", name): name for name in known}
    names = [
        name if name in known else composed.get(unicodedata.normalize("NFC", name), name) for name in names
    ]
    unknown = [name for name in names if name not in known]
    if not unknown:
        return classes[[known.index(name) for name in names]]
    if isinstance(classes.item(0), str):
        spellings = dict(zip(known, classes.tolist(), strict=True))
        own = np.array([spellings.get(name, name) for name in names])
    else:
        own = classes_named(names)
    is_same_kind = isinstance(classes.item(0), str) or (own.dtype.kind == "i" and classes.dtype.kind in "iuf")
    if len(unknown) == len(names) or not is_same_kind:
        raise ValueError(
            f"{path} has labels like {unknown[:3]}, but the {owner}'s are like {known[:3]}: check --field"
        )
    note(
        f"the {owner} has no class {', '.join(map(repr, unknown))}, so those labels of {path} count as errors"
    )
    return own
