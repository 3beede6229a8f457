"""The column that says which training rows belong together, and must stay in one fold."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

import numpy as np

from ..._base.arguments import Array
from ..._base.errors import require
from .labels import BatchLabels, NotWholeNumbers, whole_number_reader
from .numbers import plain_cells
from .table import Table


def group_cells(cells: Any, column: str) -> Any:
    """A batch's cells in a type that is the same for every batch."""
    arrow = require("pyarrow", "cli")
    cells = plain_cells(cells)
    if arrow.types.is_nested(cells.type):
        raise ValueError(f"a group is one value, but the column {column!r} has the type {cells.type}")
    # The distinct texts of a whole file may pass the 2 GB that plain strings can hold.
    is_text = arrow.types.is_string(cells.type) or arrow.types.is_null(cells.type)
    return cells.cast(arrow.large_string()) if is_text else cells


def _evenly_spaced(cell: Any) -> str:
    """A no-break space looks like any other, and must not split a group between folds."""
    return " ".join(str(cell).split())


def number_groups(cells: Any, table: Table, options: Namespace) -> Array:
    """Each row's group as a number, masked if it has none. Cells are read as labels are, so 1.0 is 1."""
    encoded = cells.dictionary_encode(null_encoding="encode").combine_chunks()
    try:
        distinct = BatchLabels(
            encoded.dictionary, whole_number_reader(options.groups, table.has_decimal_commas)
        )
    except (NotWholeNumbers, ValueError):
        distinct = BatchLabels(encoded.dictionary, _evenly_spaced)
    if not distinct.has_label.any():
        raise ValueError(
            f"{table.path} has no groups: the column {options.groups!r} is empty in every labelled row"
        )
    numbers = np.full(len(encoded.dictionary), -1, np.int32)
    numbers[distinct.has_label] = np.unique(distinct.values, return_inverse=True)[1]
    return np.ma.masked_less(numbers[encoded.indices.to_numpy()], 0)
