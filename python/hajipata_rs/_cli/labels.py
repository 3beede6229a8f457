"""Cells as labels."""

from __future__ import annotations

import contextlib
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from .._arguments import Array
from .reading import MISSING_CELLS

#: An integer that reads back as it was written, which 007 does not.
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_FRACTION = re.compile(r"[+-]?\d*[.,]\d*[1-9]\d*([eE][+-]?\d+)?")


class NotIntegers(Exception):
    """A column of labels has to be read as text after all."""


def read_labels(cells: Any, convert: Callable[[Any], Any]) -> tuple[Array, Array]:
    """Which rows have a label, and those labels. `convert` reads each distinct cell, giving None for none."""
    encoded = cells if hasattr(cells, "dictionary") else cells.dictionary_encode()
    distinct = [cell.strip() if isinstance(cell, str) else cell for cell in encoded.dictionary.to_pylist()]
    values = [None if cell == "" or cell != cell else convert(cell) for cell in distinct]
    positions = encoded.indices.fill_null(len(values)).to_numpy()
    is_present = np.array([value is not None for value in values] + [False])
    known = np.array([value for value in values if value is not None])
    has_label = is_present[positions]
    return has_label, known[(np.cumsum(is_present) - 1)[positions[has_label]]]


def as_integer(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    if cell.lower() in MISSING_CELLS:
        return None
    if not _PLAIN_INTEGER.fullmatch(cell):
        raise NotIntegers
    return int(cell)


def refuse_measurements(labels: Array, name: str) -> None:
    if sum(bool(_FRACTION.fullmatch(label)) for label in labels) > max(20, len(labels) / 2):
        raise ValueError(
            f"the column {name!r} is continuous ({labels[0]}, {labels[1]}, …), not a set of classes"
        )


def as_class(classes: Array, column: str) -> Callable[[Any], Any]:
    """Reads a label as the kind of label that the model has."""
    example = classes.item(0)

    def convert(cell: Any) -> Any:
        if isinstance(example, str):
            return str(cell)
        if not isinstance(cell, str):
            return cell
        if cell.lower() in MISSING_CELLS:
            return None
        with contextlib.suppress(ValueError):
            truth = {"true": True, "false": False}.get(cell.lower())
            return (
                truth if truth is not None else int(cell) if _PLAIN_INTEGER.fullmatch(cell) else float(cell)
            )
        raise ValueError(
            f"the column {column!r} has the label {cell!r}, but the model's are like {example!r}"
        )

    return convert


def _spelling(label: Any) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(label)).casefold().split()).rstrip(".")


def refuse_lookalikes(labels: Iterable[Any], accepted: Iterable[Any] = ()) -> None:
    """Words that differ only as slips of typing do would silently split a class."""
    seen = {_spelling(label): label for label in accepted}
    for label in sorted(set(labels) - set(accepted)):
        # Single letters are commonly told apart by case.
        if len(spelling := _spelling(label)) > 1 and seen.setdefault(spelling, label) != label:
            raise ValueError(
                f"the labels {seen[spelling]!a} and {label!a} differ only in case, spacing, a full stop or "
                "Unicode form: spell them alike, or pass --exact-labels if they are different classes"
            )
