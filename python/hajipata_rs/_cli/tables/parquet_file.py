"""A Parquet file, a batch of rows at a time."""

from __future__ import annotations

import base64
import contextlib
import functools
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ..._base.errors import require
from .numbers import has_lists

_MAGIC = b"PAR1"
_BATCH_VALUES = 1 << 21
_BATCH_BYTES = 32 << 20
#: Shared among the columns. Without buffers, a whole row group is read at once, however large it is.
_BUFFER_BYTES = 8 << 20


def has_parquet_ending(path: str) -> bool:
    return path.lower().endswith((".parquet", ".pq", ".parq"))


def is_parquet(path: str) -> bool:
    """By its ending or, as for `rows.parquet.gzip`, by the mark at its start and its end."""
    if has_parquet_ending(path):
        return True
    with open(path, "rb") as file:
        if file.read(len(_MAGIC)) != _MAGIC:
            return False
        file.seek(-len(_MAGIC), os.SEEK_END)
        return file.read() == _MAGIC


class ParquetFile:
    def __init__(self, path: str, partition: Mapping[str, str | int | None]) -> None:
        self.path = path
        self._arrow = require("pyarrow", "cli")
        with self._opened(columns=1) as file:
            self._schema = file.schema_arrow
            self.height: int = file.metadata.num_rows
            #: The positions of the columns that were saved as categories.
            self.categorical = self._dictionaries(file.metadata.metadata or {})
            index = (self._schema.pandas_metadata or {}).get("index_columns", [])
        # pandas stores an index that counts in even steps as its start and step, and not as a column.
        self._ranges = {
            str(level["name"]): range(level["start"], level["stop"], level["step"])
            for level in index
            if self._is_named_range(level)
        }
        self.names: list[str] = [*self._schema.names, *self._ranges]
        # Polars also stores a partition's columns in its files, where they keep their types.
        self._constants = {
            name: self._arrow.scalar(value) for name, value in partition.items() if name not in self.names
        }
        self.names += self._constants
        self.index_names = frozenset([*(level for level in index if isinstance(level, str)), *self._ranges])

    def _dictionaries(self, metadata: Mapping[bytes, bytes]) -> frozenset[int]:
        """pyarrow restores only dictionaries of text, but the schema that was saved has the others too."""
        saved = self._schema
        if encoded := metadata.get(b"ARROW:schema"):
            saved = self._arrow.ipc.read_schema(self._arrow.py_buffer(base64.b64decode(encoded)))
        names = {field.name for field in saved if self._arrow.types.is_dictionary(field.type)}
        return frozenset(position for position, name in enumerate(self._schema.names) if name in names)

    def _is_named_range(self, level: Any) -> bool:
        if not isinstance(level, dict) or level.get("kind") != "range" or level.get("name") is None:
            return False
        # A file that was filtered later can keep a record that no longer holds.
        is_current = len(range(level["start"], level["stop"], level["step"])) == self.height
        return is_current and str(level["name"]) not in self._schema.names

    @contextlib.contextmanager
    def _opened(self, columns: int) -> Iterator[Any]:
        try:
            with self._arrow.OSFile(os.fsencode(self.path)) as source:
                yield require("pyarrow.parquet", "cli").ParquetFile(
                    source,
                    buffer_size=max(1024, _BUFFER_BYTES // columns),
                    pre_buffer=False,
                    page_checksum_verification=True,
                    # Spark's timestamps are in microseconds. As nanoseconds, years past 2262 would wrap.
                    coerce_int96_timestamp_unit="us",
                )
        except (self._arrow.ArrowException, OSError, ValueError) as error:
            cause = " ".join(str(error).split())
            raise ValueError(f"cannot read {self.path} as Parquet: {cause}") from None

    def damage(self) -> str | None:
        """Damage is met while reading, if at all."""
        return None

    def header_hint(self, name: str) -> str:
        return ""

    def field(self, position: int) -> Any:
        """Its metadata names any extension type that pyarrow does not know, such as a period of pandas."""
        if position < len(self._schema):
            return self._schema.field(position)
        name = self.names[position]
        return self._arrow.field(name, "int64" if name in self._ranges else self._constants[name].type)

    def _list_items(self, metadata: Any, names: list[str]) -> int:
        """How many values a row has in those of `names` that hold lists, in the row group with the most."""
        lists = {field.name for field in self._schema if has_lists(field.type)}
        stems = tuple(f"{name}." for name in lists.intersection(names))
        if not stems:
            return 0
        schema = metadata.schema
        leaves = [leaf for leaf in range(len(schema)) if schema.column(leaf).path.startswith(stems)]
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        return max(
            int(sum(group.column(leaf).num_values for leaf in leaves) // max(group.num_rows, 1))
            for group in groups
        )

    def _batch_rows(self, metadata: Any, names: list[str]) -> int:
        """Fewer rows if there are many columns, or lists or long texts among them."""
        rows = _BATCH_VALUES // max(len(names) + self._list_items(metadata, names), 16)
        if metadata.num_row_groups:
            group = metadata.row_group(0)
            wanted = set(names)
            chunks = map(group.column, range(group.num_columns))
            size = sum(chunk.total_uncompressed_size for chunk in chunks if chunk.path_in_schema in wanted)
            rows = min(rows, _BATCH_BYTES * group.num_rows // max(size, 1))
        return max(rows, 64)

    def pieces(self, positions: list[int], numbers: set[int]) -> Iterator[Callable[[], list[Any]]]:
        """For each batch, a function that gives the columns at `positions`. There is at least one.

        Columns have their stored types, whether or not they are among `numbers`.
        """
        names = [self.names[position] for position in positions]
        stored = [name for name in names if name not in self._ranges and name not in self._constants]
        if self.height == 0:
            yield functools.partial(
                self._columns, self._arrow.RecordBatch.from_pylist([], self._schema), names, 0
            )
            return
        first_row = 0
        with self._opened(len(names)) as file:
            for batch in file.iter_batches(self._batch_rows(file.metadata, stored), columns=stored):
                yield functools.partial(self._columns, batch, names, first_row)
                first_row += len(batch)

    def _columns(self, batch: Any, names: list[str], first_row: int) -> list[Any]:
        columns = []
        for name in names:
            if name in self._ranges:
                part = self._ranges[name][first_row : first_row + len(batch)]
                columns.append(self._arrow.array(np.arange(part.start, part.stop, part.step)))
            elif name in self._constants:
                columns.append(self._arrow.repeat(self._constants[name], len(batch)))
            else:
                columns.append(batch.column(name))
        return columns
