"""Reading labelled rows that are to be dealt to folds."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .. import _core
from .._base.arguments import Array, Data, integer
from .classes import locate
from .groups import read_groups
from .kinds import refuse_dask
from .labels import Labels
from .ledger import State
from .rows import Reading, read_table, read_weights


class FoldedRows(NamedTuple):
    #: The batch, its classes, the number of folds and the groups.
    core: tuple[_core.Batch, Array, int, Array | None]
    classes: Array
    shape: tuple[int, ...]


def read_folded(
    X: Data, y: Data, folds: int, groups: Data, weights: Data, reading: Reading, fitted: State | None
) -> FoldedRows:
    """For a `fitted` model, the rows must have its columns, and labels among its classes."""
    refuse_dask("X", X)
    folds = integer("folds", folds, 2)
    table = read_table(X, fitted.features if fitted else None, reading)
    labels = Labels("y", y, reading.unlabeled, table.shape)
    classes = fitted.classes if fitted else labels.classes
    positions = locate("y", labels.classes, classes) if fitted else np.arange(len(classes))
    batch = _core.Batch(table.rows, labels.number(positions), read_weights(weights, table.shape))
    return FoldedRows((batch, classes, folds, read_groups(groups, table.shape)), classes, table.shape)
