"""A table of one or more files in any format: its columns by name, and its rows in batches."""

from __future__ import annotations

import functools
import statistics
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ... import Features, get_threads
from ..._base.arguments import Array, Floats
from ..._base.errors import require
from ..feeds import Batch, Feed, rows_at
from ..overlap import map_ahead
from ..progress import tracked
from .categories import CategoricalColumn
from .column_names import ColumnNames
from .column_types import kind_of
from .numbers import LEAVE_OUT_ADVICE, BadCell, has_flat_lists, has_lists, plain_cells, read_numbers
from .parquet_file import ParquetFile, is_parquet
from .text_file import TextFile

File: TypeAlias = ParquetFile | TextFile


class FeatureColumns(NamedTuple):
    """The columns that hold the features."""

    #: Those that hold numbers.
    positions: list[int]
    #: The length of each column's lists, or None for a column of plain numbers.
    lengths: list[int | None]
    #: A column of categories stands here as one feature.
    record: Features
    categorical: Sequence[CategoricalColumn] = ()
    #: Gives any better cure for text in the column at a position.
    text_advice: Callable[[int], str] = lambda _: ""

    def with_categories(self, columns: list[CategoricalColumn]) -> FeatureColumns:
        taken = {column.position for column in columns}
        lengths = {
            at: length for at, length in zip(self.positions, self.lengths, strict=True) if at not in taken
        }
        return FeatureColumns(list(lengths), list(lengths.values()), self.record, columns)

    def feed(self, batches: Iterator[Batch]) -> Feed:
        return Feed(self.record, batches, has_categories=bool(self.categorical))

    def frame(self, numbers: Floats, cells: dict[int, Any], is_written: bool) -> Any:
        """An Arrow table of the numbers and the categories, or None if there are only numbers."""
        if not self.categorical:
            return None
        columns = list(numbers.T)
        for column in self.categorical:
            columns.insert(column.slot, column.read(cells[column.position], is_written))
        return require("pyarrow", "cli").table(columns, self.record.names)

    def position_of(self, feature: int) -> int:
        return int(np.repeat(self.positions, [length or 1 for length in self.lengths])[feature])


class TableRows(NamedTuple):
    file: File
    #: Counted within the file.
    first_row: int
    #: Rows by the features that are numbers, with NaN for missing cells.
    features: Floats
    #: Arrow columns, as written.
    others: list[Any]
    #: All the features as an Arrow table, if some are categories.
    frame: Any = None

    @property
    def values(self) -> Any:
        """What a model takes."""
        return self.features if self.frame is None else self.frame

    def place(self, row: int) -> str:
        return f"row {self.first_row + row} of {self.file.path}"

    def is_blank(self) -> Array:
        """A row without any feature is a blank line."""
        is_blank = np.asarray(np.isnan(self.features).all(axis=1))
        for column in self.frame.columns if self.frame is not None and is_blank.any() else ():
            is_blank &= column.is_null(nan_is_null=True).to_numpy()
        return is_blank

    def batch(self, is_used: Array, labels: Any = None, groups: Any = None) -> Batch:
        """`labels` and `groups` are those of the rows that are used."""
        rows = self.values if is_used.all() else rows_at(self.values, np.flatnonzero(is_used))
        # A batch's `place` may be kept for longer than its cells.
        place = self._replace(features=np.empty(0), others=[], frame=None).place
        return Batch(rows, lambda row: place(np.flatnonzero(is_used)[row]), labels, groups)


def _refusal(file: File, message: str) -> ValueError:
    damage = file.damage()
    return ValueError(f"cannot read {file.path}: {damage}" if damage else message)


class Table:
    def __init__(self, options: Namespace) -> None:
        require("pyarrow", "cli").set_cpu_count(get_threads())
        #: What messages call the whole table.
        self.path: str = options.data
        self.has_decimal_commas: bool = options.decimal == ","
        files: list[File] = [
            ParquetFile(path, partition) if is_parquet(path) else TextFile(path, options)
            for path, partition in options.parts
        ]
        # A part without rows may have no columns, or any types.
        self.files = [file for file in files if file.height != 0] or files[:1]
        self._columns = ColumnNames(tuple(file.names) for file in self.files)
        self._layouts = {file: self._columns.layouts[tuple(file.names)] for file in self.files}
        self.names = self._columns.names

    def __contains__(self, name: object) -> bool:
        return bool(self._columns.matches(str(name)))

    def find(self, name: str, cure: str = "") -> int:
        """The position of a column that every file has."""
        found, first = self._columns.matches(name), self.files[0]
        if len(found) > 1:
            names = [self.names[position] for position in found]
            raise ValueError(f"{self.path}: the column {name!r} is ambiguous: it has {names}")
        if not found:
            problem = f"{self.path} has no column {name!r}; it has {self.names[:30]}"
            raise _refusal(first, ". ".join(filter(None, [problem, first.header_hint(name), cure])))
        self.require_everywhere(found[0])
        return found[0]

    def require_everywhere(self, position: int, cure: str = "") -> None:
        for file, layout in self._layouts.items():
            if position not in layout:
                name = self.names[position].strip()
                holder = next(other for other in self.files if position in self._layouts[other])
                problem = (
                    f"{file.path} has no column {name!r}, which {holder.path} has; it has {file.names[:30]}"
                )
                raise _refusal(file, ". ".join(filter(None, [problem, cure or file.header_hint(name)])))

    def is_index(self, position: int) -> bool:
        """Whether a file marks a column as its index, or has no name for it, as for row numbers."""
        name = self.names[position]
        return not name.strip() or name.startswith("__index_level_") or name in self._index_names

    @functools.cached_property
    def _index_names(self) -> frozenset[str]:
        """One that another file has as a plain column is no index, or the order of the files would matter."""
        marked = frozenset().union(*(file.index_names for file in self.files))
        return marked.difference(*(set(file.names) - file.index_names for file in self.files))

    def field(self, file: File, position: int) -> Any:
        """A column's Arrow type and metadata in one file."""
        return file.field(self._layouts[file][position])

    def is_categorical(self, position: int) -> bool:
        """Whether any file says so by the column's type."""
        return any(self._layouts[file][position] in file.categorical for file in self.files)

    def files_by_kind(self, position: int) -> dict[str, list[File]]:
        """The files that hold each kind of value in a column."""
        kind, files = functools.cache(kind_of), dict[str, list[File]]()
        for file in self.files:
            files.setdefault(kind(self.field(file, position).type), []).append(file)
        return files

    def list_length(self, position: int) -> int | None:
        """The usual length in the first batch that has lists in a column, or None for any other column."""
        files = [file for file in self.files if has_lists(self.field(file, position).type)]
        if not files:
            return None
        name = f"{files[0].path}: the column {self.names[position].strip()!r}"
        for cells in self.column(position, files):
            if not has_flat_lists(cells.type):
                raise ValueError(f"{name} must hold flat lists of numbers. {LEAVE_OUT_ADVICE}")
            lengths = plain_cells(cells).value_lengths().drop_null().to_pylist()
            if lengths and (length := statistics.mode(lengths)):
                return int(length)
        raise ValueError(f"{name} has no lists with numbers in them. {LEAVE_OUT_ADVICE}")

    def read(self, features: FeatureColumns, others: Sequence[int]) -> Iterator[TableRows]:
        """All rows in order. There is at least one batch, so that even no rows have types."""
        if len(self.files) > 1:
            self._try_odd_files(features)
        heights = [file.height for file in self.files]
        total = None if None in heights else sum(filter(None, heights))
        yield from tracked(
            self._rows(self.files, features, others), lambda rows: len(rows.features), total, "rows"
        )

    def _try_odd_files(self, features: FeatureColumns) -> None:
        """A file with another kind of value in a feature should fail before a long pass over the others."""
        odd = [files[0] for each in features.positions for files in self.files_by_kind(each).values()]
        for file in dict.fromkeys(odd):
            if file is not self.files[0]:
                next(self._rows([file], features, []))

    def _pieces(
        self, files: list[File], positions: list[int], numbers: set[int]
    ) -> Iterator[tuple[File, Callable[[], list[Any]]]]:
        for file in files:
            layout = self._layouts[file]
            for piece in file.pieces(
                [layout[each] for each in positions], {layout[each] for each in numbers}
            ):
                yield file, piece

    def _rows(
        self, files: list[File], features: FeatureColumns, others: Sequence[int]
    ) -> Iterator[TableRows]:
        categorical = [column.position for column in features.categorical]
        positions = list(dict.fromkeys([*features.positions, *categorical, *others]))

        def read_piece(item: tuple[File, Callable[[], list[Any]]]) -> tuple[File, TableRows | BadCell]:
            file, piece = item
            columns = dict(zip(positions, piece(), strict=True))
            cells = [columns[position] for position in features.positions]
            # A cell's row is known only once the pieces before it have been counted.
            try:
                numbers = read_numbers(
                    cells, features.lengths, len(columns[positions[0]]), self.has_decimal_commas
                )
            except BadCell as cell:
                cell.column = features.positions[cell.column]
                return file, cell
            try:
                frame = features.frame(numbers, columns, isinstance(file, TextFile))
            except BadCell as cell:
                return file, cell
            return file, TableRows(file, 0, numbers, [columns[position] for position in others], frame)

        rows_read = dict.fromkeys(files, 0)
        pieces = self._pieces(files, positions, numbers=set(features.positions) - set(others))
        for file, result in map_ahead(read_piece, pieces):
            if isinstance(result, BadCell):
                cure = (result.is_text and features.text_advice(result.column)) or result.cure
                raise self.problem(result.what, file, rows_read[file] + result.row, result.column, cure)
            yield result._replace(first_row=rows_read[file])
            rows_read[file] += len(result.features)

    def columns(self, positions: list[int], files: list[File]) -> Iterator[tuple[File, list[Any]]]:
        """The cells of some columns in some of the files, in batches."""
        return map_ahead(lambda item: (item[0], item[1]()), self._pieces(files, positions, numbers=set()))

    def column(self, position: int, files: list[File]) -> Iterator[Any]:
        return (cells for _, (cells,) in self.columns([position], files))

    def problem(self, what: str, file: File, row: int, position: int, cure: str) -> ValueError:
        place = f"row {row}, column {self.names[position].strip()!r} (rows count from 0, below the header)"
        return _refusal(file, f"{file.path}: at {place} there is {what}. {cure}")
