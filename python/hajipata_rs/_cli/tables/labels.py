"""Cells as labels.

A *reader* turns one distinct cell into a label, or into None if the cell has none.
"""

from __future__ import annotations

import contextlib
import datetime
import decimal
import re
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ..._base.arguments import Array
from ..._base.errors import require
from .numbers import MISSING_CELLS, is_number, plain_cells

Reader: TypeAlias = Callable[[Any], Any]

#: A code such as 007 is not the number 7.
_LEADING_ZERO = re.compile(r"[+-]?0[0-9]")
#: 1,000 and 1.000 may be one or a thousand.
_GROUPED_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,]000")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9:.]+)?(?P<zone>Z|[+-][0-9:]{2,5})?")
_DURATION = re.compile(r"(-?[0-9]{1,18}) (s|ms|us|ns)")
TRUTHS = {"true": True, "false": False}


class NotWholeNumbers(Exception):
    """A column of labels, groups or categories has a cell that is no whole number."""


def distinct_cells(cells: Any) -> tuple[list[Any], Array]:
    """The distinct cells, with None last, and the position of each row's cell among them."""
    arrow = require("pyarrow", "cli")
    cells = plain_cells(cells)
    if arrow.types.is_nested(cells.type):
        raise ValueError(f"a label is one value, but the label column has the type {cells.type}")
    if arrow.types.is_null(cells.type):
        cells = cells.cast(arrow.string())
    encoded = cells.dictionary_encode()
    if arrow.types.is_temporal(cells.type) and not arrow.types.is_time(cells.type):
        # Model files hold NumPy's dates and durations, but not Python's.
        distinct = list(encoded.dictionary.to_numpy(zero_copy_only=False))
    else:
        distinct = encoded.dictionary.to_pylist()
    return [*distinct, None], encoded.indices.fill_null(len(distinct)).to_numpy()


def _read_label(cell: Any, reader: Reader) -> Any:
    if isinstance(cell, str):
        return reader(cell.strip()) if cell.strip() else None
    is_absent = cell is None or cell != cell
    return None if is_absent else reader(cell)


class BatchLabels:
    """The labels of a batch. Each distinct cell is read once."""

    def __init__(self, cells: Any, reader: Reader) -> None:
        distinct, positions = distinct_cells(cells)
        labels = [_read_label(cell, reader) for cell in distinct]
        is_label = np.array([label is not None for label in labels])
        self.distinct = [label for label in labels if label is not None]
        #: Which rows have a label.
        self.has_label: Array = is_label[positions]
        places_in_distinct = np.cumsum(is_label) - 1
        #: The labels of those rows.
        self.values: Array = np.array(self.distinct)[places_in_distinct[positions[self.has_label]]]


def number_in(cell: Any, has_decimal_commas: bool) -> decimal.Decimal | None:
    """The exact value of a cell that is a finite number, however it is written."""
    text = str(cell)
    other_mark = "." if has_decimal_commas else ","
    if not is_number(text) or (other_mark in text and _GROUPED_THOUSANDS.fullmatch(text)):
        return None
    if other_mark == "," and "," in text:
        return None
    try:
        return decimal.Decimal(text.replace(",", "."))
    except decimal.InvalidOperation:
        return None  # Its exponent is enormous.


def _whole_number_in(cell: Any, has_decimal_commas: bool) -> int | None:
    number = number_in(cell, has_decimal_commas)
    if number is None or not -(2**63) <= number < 2**63 or number != int(number):
        return None
    return int(number)


def is_code(cell: Any) -> bool:
    return _LEADING_ZERO.match(str(cell)) is not None


def whole_number_reader(column: str, has_decimal_commas: bool) -> Reader:
    """Reads 1, 1.0 and 1e0 as 1. Booleans, dates, durations and bytes stay as they are."""

    def read(cell: Any) -> Any:
        if isinstance(cell, bool | bytes | np.datetime64 | np.timedelta64):
            return cell
        if str(cell).lower() in MISSING_CELLS:
            return None
        number = _whole_number_in(cell, has_decimal_commas)
        if number is None and isinstance(cell, float):
            raise ValueError(f"the column {column!r} is continuous ({cell}), not a set of classes")
        if number is None or is_code(cell):
            raise NotWholeNumbers
        return number

    return read


def _date_in(cell: Any) -> np.datetime64 | None:
    if isinstance(cell, np.datetime64):
        return cell
    if not (written := _DATE.fullmatch(str(cell))):
        return None
    with contextlib.suppress(ValueError):
        if not written["zone"]:
            return np.datetime64(written[0])
        moment = datetime.datetime.fromisoformat(written[0]).astimezone(datetime.UTC)
        return np.datetime64(moment.replace(tzinfo=None))
    return None


def _duration_in(cell: Any) -> Any:
    if isinstance(cell, np.timedelta64):
        return cell
    written = _DURATION.fullmatch(str(cell))
    return written and np.array(int(written[1]), f"m8[{written[2]}]")[()]


def _meaning(label: Any, has_decimal_commas: bool) -> Any:
    """What a number or a date stands for, so that 1.0 in one file finds the class 1 of another."""
    if (date := _date_in(label)) is not None:
        return str(np.datetime_as_string(date, unit="auto"))
    return None if is_code(label) else number_in(label, has_decimal_commas)


def _text_class_reader(classes: list[str], has_decimal_commas: bool) -> Reader:
    known = set(classes)
    by_meaning: dict[Any, list[str]] = {}
    for label in classes:
        by_meaning.setdefault(_meaning(label, has_decimal_commas), []).append(label)
    by_meaning.pop(None, None)

    def read(cell: Any) -> str:
        text = cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
        if text in known:
            return text
        alike = by_meaning.get(_meaning(cell, has_decimal_commas), [])
        return alike[0] if len(alike) == 1 else text

    return read


def _label_like(example: Any, cell: Any, has_decimal_commas: bool) -> Any:
    """`cell` as the same kind of label as `example`, or None if it is of another kind."""
    if isinstance(example, np.datetime64):
        return _date_in(cell)
    if isinstance(example, np.timedelta64):
        return _duration_in(cell)
    if isinstance(example, bytes):
        return cell if isinstance(cell, bytes) else str(cell).encode()
    if str(cell).lower() in TRUTHS:
        return TRUTHS[str(cell).lower()]
    return _whole_number_in(cell, has_decimal_commas)


def class_reader(classes: Array, column: str, has_decimal_commas: bool) -> Reader:
    """Reads a cell as the kind of label that a model has."""
    example = classes[0]
    if isinstance(example, str):
        return _text_class_reader(classes.tolist(), has_decimal_commas)

    def read(cell: Any) -> Any:
        if str(cell).lower() in MISSING_CELLS:
            return None
        label = _label_like(example, cell, has_decimal_commas)
        if label is None:
            raise ValueError(
                f"the column {column!r} has the label {str(cell)!r}, but the model's are like {example}"
            )
        return label

    return read
