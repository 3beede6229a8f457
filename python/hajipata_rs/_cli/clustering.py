"""Fitting a mixture to more rows than memory holds. They wait in a temporary file, which each round reads."""

from __future__ import annotations

import functools
import operator
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np

from .._base.arguments import Array
from .._base.errors import ConvergenceWarning
from .._data.features import Names
from .._data.ledger import Ledger
from .._data.passes import Blocks
from .._data.rows import Reading, read_table
from .._models.mixture import GaussianMixture

#: Batches are joined until they hold so many bytes. Data that is smaller stays in memory.
_BLOCK_BYTES = 32 << 20


class _StoredBlocks:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._stored_count = 0
        #: The rows that have not filled a block.
        self._latest: list[Array] = []

    def add(self, rows: Array) -> None:
        self._latest.append(rows)
        if sum(part.nbytes for part in self._latest) >= _BLOCK_BYTES:
            np.save(self._file, np.concatenate(self._latest))
            self._stored_count += 1
            self._latest = []

    def __iter__(self) -> Iterator[Array]:
        self._file.seek(0)
        for _ in range(self._stored_count):
            yield np.load(self._file)
        if len(self._latest) > 1:
            self._latest = [np.concatenate(self._latest)]
        yield from self._latest

    def reduce(self, work: Any) -> Any:
        return functools.reduce(operator.add, (work(block, None) for block in self))


def _without_mask(rows: Array) -> Array:
    """A file keeps no mask, so masked values become NaN."""
    if not np.ma.is_masked(rows):
        return np.asarray(rows)
    return np.ma.filled(rows.astype(np.result_type(rows, np.float32)), np.nan)


def fit_to_batches(
    model: GaussianMixture, batches: Iterable[tuple[Array, Array]], reading: Reading, names: Names
) -> None:
    """Each batch is some rows, and which are complete. The rest are left out, unless the model uses gaps."""
    uses_gaps = model.missing == "use"
    ledger = Ledger.empty("diagonal", type(model).__name__)
    with tempfile.TemporaryFile() as file, warnings.catch_warnings():
        # The summary says whether the fit converged.
        warnings.simplefilter("ignore", ConvergenceWarning)
        blocks = _StoredBlocks(file)
        for rows, is_complete in batches:
            table = read_table(rows, None, reading._replace(missing="skip"))
            ledger.add_table(table._replace(names=names), None, None, None)
            if uses_gaps or is_complete.all():
                blocks.add(_without_mask(rows))
            else:
                blocks.add(np.asarray(rows)[is_complete])
        rereading = reading._replace(missing="use") if uses_gaps else Reading()
        model._fit_to(
            Blocks(blocks.reduce, ledger.state.features, rereading), ledger, model._checked_settings(), None
        )
