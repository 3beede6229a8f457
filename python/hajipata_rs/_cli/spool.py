"""Rows that a fit reads more than once. They wait in a temporary file, since memory may not hold them."""

from __future__ import annotations

import contextlib
import itertools
import os
import pickle
import tempfile
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

from .. import Batches
from .feeds import Batch, joined, some_row

#: Batches are joined until they hold so many bytes. Data that is smaller stays in memory.
_BLOCK_BYTES = 32 << 20


class Arguments(NamedTuple):
    """What the library's calls take. Each is an array, `Batches` or None."""

    rows: Any
    labels: Any
    groups: Any


def _size(batch: Batch) -> int:
    return sum(values.nbytes for values in batch.arrays() if values is not None)


class Spool:
    """Blocks of rows. Each is read from the batches when it is first needed, and from the file after that."""

    def __init__(self, batches: Iterator[Batch], file: IO[bytes], thinned: Callable[[Batch], Batch]) -> None:
        self._batches = batches
        self._file = file
        self._thinned = thinned
        #: Where each block starts in the file.
        self._starts: list[int] = []
        #: The block in memory, and its number. Rows, labels and groups each ask for it in turn.
        self._block, self._number = self._next_block(), 0
        self.is_empty = self._block is None
        self._is_small = self._block is None or _size(self._block) < _BLOCK_BYTES
        if not self._is_small:
            self._store()

    def _next_block(self) -> Batch | None:
        parts, size = [], 0
        while size < _BLOCK_BYTES and (batch := next(self._batches, None)):
            parts.append(batch)
            size += _size(batch)
        return joined(parts) if parts else None

    def _store(self) -> None:
        if self._block:
            self._starts.append(self._file.seek(0, os.SEEK_END))
            pickle.dump(self._thinned(self._block).arrays(), self._file, pickle.HIGHEST_PROTOCOL)

    def _turn_to(self, number: int) -> Batch | None:
        if number != self._number:
            self._block, self._number = None, number
            if number < len(self._starts):
                self._file.seek(self._starts[number])
                rows, *others = pickle.load(self._file)
                self._block = Batch(rows, some_row, *others)
            else:
                self._block = self._next_block()
                self._store()
        return self._block

    def __iter__(self) -> Iterator[Batch]:
        for number in range(1) if self._is_small else itertools.count():
            if not (block := self._turn_to(number)):
                return
            yield block

    def place(self, row: int) -> str:
        """For a row of the block that was handed out last."""
        return (self._block.place if self._block else some_row)(row)

    def arguments(self) -> Arguments:
        """Arrays for small data, and otherwise `Batches`."""
        first = {name: getattr(self._block, name, None) for name in ("rows", "labels", "groups")}
        if self._is_small:
            return Arguments(**first)
        return Arguments(*(None if first[name] is None else Batches(_Field(self, name)) for name in first))


class _Field:
    """One field of each block, as often as it is asked for."""

    def __init__(self, spool: Spool, name: str) -> None:
        self._spool = spool
        self._name = name

    def __iter__(self) -> Iterator[Any]:
        return (getattr(block, self._name) for block in self._spool)


@contextlib.contextmanager
def spooled(
    batches: Iterator[Batch], thinned: Callable[[Batch], Batch] = lambda block: block
) -> Iterator[Spool]:
    """`thinned` gives what the passes after the first need of a block."""
    # The system removes a file without a name even if the process is killed.
    with tempfile.TemporaryFile() as file:
        yield Spool(batches, file, thinned)
