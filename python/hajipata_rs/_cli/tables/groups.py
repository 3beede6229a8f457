"""The column that says which training rows belong together, and must stay in one fold.

A group's number follows from its cell alone, so that a stream need not remember the groups that it has met.
"""

from __future__ import annotations

import hashlib
from typing import Any

import numpy as np

from ..._base.arguments import Array
from ..._base.errors import require
from .labels import BatchLabels, NotWholeNumbers, Reader
from .numbers import plain_cells


def _hashed(cell: Any) -> int:
    """Two groups that share a hash would only be held out together."""
    if isinstance(cell, np.datetime64):
        cell = np.datetime_as_string(cell, unit="auto")
    elif isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    # A no-break space looks like any other, and must not split a group between folds.
    text = " ".join(str(cell).split())
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


def number_groups(cells: Any, is_used: Array, column: str, whole_numbers: Reader | None) -> Array:
    """Each used row's group as a number, masked if it has none.

    With a reader of `whole_numbers`, 1.0 is 1 and NA is no group. Any other cell raises `NotWholeNumbers`.
    """
    types, cells = require("pyarrow", "cli").types, plain_cells(cells)
    if types.is_nested(cells.type):
        raise ValueError(f"a group is one value, but the column {column!r} has the type {cells.type}")

    def read(cell: Any) -> int | None:
        if whole_numbers is None:
            return _hashed(cell)
        try:
            value = cell if type(cell) is int and cell < 2**63 else whole_numbers(cell)
        except ValueError:
            raise NotWholeNumbers from None
        return value if value is None or type(value) is int else _hashed(value)

    groups = BatchLabels(cells.filter(is_used), read)
    numbers = np.zeros(len(groups.has_label), np.int64)
    numbers[groups.has_label] = groups.values
    return np.ma.array(numbers, mask=~groups.has_label)
