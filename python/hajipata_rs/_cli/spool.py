"""Rows that a fit reads more than once. They wait in a temporary file, since memory may not hold them."""

from __future__ import annotations

import contextlib
import math
import tempfile
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from .._base.arguments import Array

#: Batches are joined until they hold so many bytes. Data that is smaller stays in memory.
_BLOCK_BYTES = 32 << 20


class Spool:
    """Add all the rows first. Then read them in blocks, or as one array."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        #: The type and shape of each block in the file.
        self._blocks: list[tuple[np.dtype[Any], tuple[int, ...]]] = []
        #: The rows that have not filled a block.
        self._latest: list[Array] = []

    def add(self, rows: Array) -> None:
        self._latest.append(rows)
        if sum(part.nbytes for part in self._latest) >= _BLOCK_BYTES:
            self._write_latest()

    def _write_latest(self) -> None:
        dtype = np.result_type(*{part.dtype for part in self._latest})
        for part in self._latest:
            self._file.write(np.ascontiguousarray(part, dtype).data)
        self._file.flush()
        self._blocks.append((dtype, (sum(map(len, self._latest)), self._latest[0].shape[1])))
        self._latest = []

    def __iter__(self) -> Iterator[Array]:
        self._file.seek(0)
        for dtype, shape in self._blocks:
            yield np.fromfile(self._file, dtype, math.prod(shape)).reshape(shape)
        if len(self._latest) > 1:
            self._latest = [np.concatenate(self._latest)]
        yield from self._latest

    def as_one_array(self) -> Array:
        """For rows of one type. The array maps the file, and outlives the spool."""
        if not self._blocks:
            return np.concatenate(self._latest)
        if self._latest:
            self._write_latest()
        dtype, (_, width) = self._blocks[0]
        return np.memmap(self._file, dtype, "r").reshape(-1, width)


@contextlib.contextmanager
def empty_spool() -> Iterator[Spool]:
    # The system removes a file without a name even if the process is killed.
    with tempfile.TemporaryFile() as file:
        yield Spool(file)
