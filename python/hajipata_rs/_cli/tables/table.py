"""A table in any format: its columns by name, and its rows in batches."""

from __future__ import annotations

import collections
import statistics
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import Features, get_threads
from ..._base.arguments import Array, Floats
from ..._base.errors import require
from ..feeds import Batch
from ..overlap import map_ahead
from ..progress import tracked
from .numbers import NotANumber, has_flat_lists, plain_cells, read_numbers
from .parquet_file import ParquetFile, is_parquet
from .text_file import TextFile

#: Ways to compare names, the strictest first.
_SPELLINGS: tuple[Callable[[str], str], ...] = (str, str.strip, lambda name: name.strip().casefold())


class FeatureColumns(NamedTuple):
    """The columns that hold the features."""

    positions: list[int]
    #: The length of each column's lists, or None for a column of plain numbers.
    lengths: list[int | None]
    record: Features

    def position_of(self, feature: int) -> int:
        return int(np.repeat(self.positions, [length or 1 for length in self.lengths])[feature])


class TableRows(NamedTuple):
    first_row: int
    #: Rows by features, with NaN for missing cells.
    features: Floats
    #: Arrow columns, as written.
    others: list[Any]

    def place(self, row: int) -> str:
        return f"row {self.first_row + row}"

    def is_blank(self) -> Array:
        """A row without any feature is a blank line."""
        return np.asarray(np.isnan(self.features).all(axis=1))

    def batch(self, is_used: Array, labels: Any = None, groups: Any = None) -> Batch:
        """`labels` and `groups` are those of the rows that are used."""
        rows = self.features if is_used.all() else self.features[is_used]
        return Batch(rows, lambda row: self.place(np.flatnonzero(is_used)[row]), labels, groups)


class Table:
    def __init__(self, options: Namespace) -> None:
        require("pyarrow", "cli").set_cpu_count(get_threads())
        self.path: str = options.data
        self.has_decimal_commas: bool = options.decimal == ","
        self._file = ParquetFile(self.path) if is_parquet(self.path) else TextFile(options)
        self.names = self._file.names
        self._positions = [self._positions_by(spelling) for spelling in _SPELLINGS]

    def _positions_by(self, spelling: Callable[[str], str]) -> dict[str, list[int]]:
        positions = collections.defaultdict(list)
        for position, name in enumerate(self.names):
            positions[spelling(name)].append(position)
        return positions

    def __contains__(self, name: object) -> bool:
        return any(
            spelling(str(name)) in known for spelling, known in zip(_SPELLINGS, self._positions, strict=True)
        )

    def find(self, name: str, cure: str = "") -> int:
        """The position of a column. An exact name wins; otherwise padding and case do not matter."""
        for spelling, positions in zip(_SPELLINGS, self._positions, strict=True):
            found = positions.get(spelling(name), [])
            if len(found) == 1:
                return found[0]
            if found:
                names = [self.names[position] for position in found]
                raise ValueError(f"{self.path}: the column {name!r} is ambiguous: it has {names}")
        problem = f"{self.path} has no column {name!r}; it has {self.names[:30]}"
        raise self._refusal(". ".join(filter(None, [problem, self._file.header_hint(name), cure])))

    def is_index(self, position: int) -> bool:
        """Whether the file marks a column as its index, or has no name for it, as for row numbers."""
        name = self.names[position]
        return not name.strip() or name.startswith("__index_level_") or name in self._file.index_names

    def metadata_of(self, position: int) -> dict[bytes, bytes] | None:
        return self._file.metadata_of(position) if isinstance(self._file, ParquetFile) else None

    def list_length(self, position: int) -> int | None:
        """The usual length in the first batch that has lists in a column, or None for any other column."""
        if not isinstance(self._file, ParquetFile) or self.names[position] not in self._file.list_names:
            return None
        name = f"{self.path}: the column {self.names[position].strip()!r}"
        cure = "If it is no feature, name the features with --features"
        for piece in self._file.pieces([position], numbers=set()):
            (cells,) = piece()
            if not has_flat_lists(cells.type):
                raise ValueError(f"{name} must hold flat lists of numbers. {cure}")
            lengths = plain_cells(cells).value_lengths().drop_null().to_pylist()
            if lengths and (length := statistics.mode(lengths)):
                return int(length)
        raise ValueError(f"{name} has no lists with numbers in them. {cure}")

    def read(self, features: FeatureColumns, others: Sequence[int]) -> Iterator[TableRows]:
        """All rows in order. There is at least one batch, so that even no rows have types."""
        positions = list(dict.fromkeys([*features.positions, *others]))

        def read_piece(piece: Callable[[], list[Any]]) -> tuple[Floats, list[Any]]:
            columns = dict(zip(positions, piece(), strict=True))
            cells = [columns[position] for position in features.positions]
            numbers = read_numbers(cells, features.lengths, self.has_decimal_commas)
            return numbers, [columns[position] for position in others]

        results = map_ahead(
            read_piece, self._file.pieces(positions, numbers=set(features.positions) - set(others))
        )
        first_row = 0
        try:
            for numbers, cells in tracked(results, lambda result: len(result[0]), self._file.height, "rows"):
                yield TableRows(first_row, numbers, cells)
                first_row += len(numbers)
        except NotANumber as cell:
            raise self.problem(
                cell.what, first_row + cell.row, features.positions[cell.column], cell.cure
            ) from None

    def column(self, position: int) -> Iterator[Any]:
        """The cells of one column, in batches."""
        return map_ahead(lambda piece: piece()[0], self._file.pieces([position], numbers=set()))

    def problem(self, what: str, row: int, position: int, cure: str) -> ValueError:
        place = f"row {row}, column {self.names[position].strip()!r} (rows count from 0, below the header)"
        return self._refusal(f"{self.path}: at {place} there is {what}. {cure}")

    def _refusal(self, message: str) -> ValueError:
        damage = self._file.damage()
        return ValueError(f"cannot read {self.path}: {damage}" if damage else message)
