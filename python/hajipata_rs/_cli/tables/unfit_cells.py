"""Refusing the cells that a fit cannot take, by their place in the file."""

from __future__ import annotations

import numpy as np

from ..._base.arguments import Array
from .table import Batch, Features, Table

#: The model refuses larger values too, but it would count their rows from the start of a batch.
_LARGEST_VALUE = 1e150
MISSING_VALUE = "a missing value (empty, NA or NaN)"
SKIP_ROWS = "Pass --skip-missing to leave such rows out"


def refuse_unfit_cells(
    table: Table, features: Features, batch: Batch, is_used: Array, takes_gaps: bool
) -> None:
    """Only the rows that are used matter."""
    is_unfit = (batch.features > _LARGEST_VALUE) | (batch.features < -_LARGEST_VALUE)
    if not takes_gaps:
        is_unfit |= np.isnan(batch.features)
    is_unfit &= is_used[:, None]
    if not is_unfit.any():
        return
    row, column = np.argwhere(is_unfit)[0]
    value = batch.features[row, column]
    place = (batch.first_row + row, features.position_of(column))
    if np.isnan(value):
        raise table.problem(MISSING_VALUE, *place, f"{SKIP_ROWS}, or --missing use to fit on what they have")
    cure = "Mend the cell, or empty it if it stands for a missing value"
    raise table.problem(f"{value:g}, which is beyond ±{_LARGEST_VALUE:g}", *place, cure)
