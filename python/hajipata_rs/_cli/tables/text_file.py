"""A CSV or TSV file, cut into blocks of whole rows that threads can split into cells.

A cell is read as text unless a number is asked for, so no type is ever guessed from the first rows.
"""

from __future__ import annotations

import contextlib
import functools
import io
import itertools
import os
from argparse import Namespace
from collections.abc import Callable, Iterator
from typing import Any, TextIO

import numpy as np

from ..._base.errors import require
from ..compression import split_compression
from .header import Record, Sample, find_header, records_in
from .quotes import LineError, UnclosedQuote, count_line_breaks, has_only_plain_quotes, with_plain_quotes

_BLOCK_CHARACTERS = 2 << 20
#: Each block costs a little time for each column, so those of a wide table grow, within these bounds.
_WIDE_COLUMNS = 1000
_WIDE_BLOCK_ROWS = 64
_WIDE_BLOCK_CELLS = 1 << 20
_WIDE_BLOCK_CHARACTERS = 16 << 20
_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 1 << 20
#: How far a block is lengthened in search of a closing quote.
_MOST_LINES_ADDED = 1000
#: Past this, a quote is taken to be unclosed, so that it cannot draw a whole file into memory.
_MOST_CHARACTERS_IN_QUOTES = 64 << 20


def _read_sample(stream: TextIO, skipped: int) -> list[str]:
    """The first lines after the skipped ones. However long they are, there are a few that are not blank."""
    lines: list[str] = []
    filled = characters = 0
    for line in _lines(stream, skipped):
        lines.append(line)
        filled += bool(line.strip())
        characters += len(line)
        if filled == _SAMPLE_LINES or (filled > 3 and characters > _SAMPLE_CHARACTERS):
            break
    return lines


def _lines(stream: TextIO, skipped: int) -> Iterator[str]:
    first = stream.readline().removeprefix("\ufeff")
    return itertools.islice(itertools.chain([first], stream), skipped, None)


def _block_size(row_characters: int, columns: int) -> int:
    if columns < _WIDE_COLUMNS:
        return _BLOCK_CHARACTERS
    rows = min(_WIDE_BLOCK_ROWS, _WIDE_BLOCK_CELLS // columns)
    return max(_BLOCK_CHARACTERS, min(rows * row_characters, _WIDE_BLOCK_CHARACTERS))


def _rest_of_quotes(stream: TextIO, most_lines: int) -> str:
    """The lines up to the one that would close an open quote."""
    lines = []
    for line in itertools.islice(stream, most_lines):
        lines.append(line)
        if line.count('"') % 2:
            break
    return "".join(lines)


def _read_block(stream: TextIO, size: int) -> str:
    """Whole lines, which as a rule do not end inside quotes."""
    block = stream.read(size) + stream.readline()
    is_open = '"' in block and block.count('"') % 2
    return block + _rest_of_quotes(stream, _MOST_LINES_ADDED) if is_open else block


def _count_lines(contents: bytes) -> int:
    """NumPy counts several times faster than `bytes.count`, and lets other threads run meanwhile."""
    return int(np.count_nonzero(np.frombuffer(contents, np.uint8) == ord("\n"))) or contents.count(b"\r")


class TextFile:
    #: The number of rows is not known beforehand, and no column is marked as an index or as categories.
    height = None
    index_names: frozenset[str] = frozenset()
    categorical: frozenset[int] = frozenset()

    def __init__(self, path: str, options: Namespace) -> None:
        self.path = path
        self._options = options
        self._encoding: str = options.encoding or "utf-8"
        self._decimal_mark: str = options.decimal
        _, self._compression = split_compression(self.path)
        self._arrow = require("pyarrow", "cli")
        self._csv = require("pyarrow.csv", "cli")
        sample, row_characters = self._sample()
        self._delimiter = sample.delimiter
        self.names = sample.names
        self._row_width = sample.row_width
        self._header_end = sample.records[0].last_line
        self._block_size = _block_size(row_characters, self._row_width)

    def _sample(self) -> tuple[Sample, int]:
        """The first records, and the length of a line. They are not kept, as there may be many files."""
        skip, delimiter = self._options.skip, self._options.delimiter
        with self._opened() as stream:
            lines = _read_sample(stream, skip)
            if not any(line.strip() for line in lines):
                raise ValueError(f"{self.path} is empty{' below the skipped lines' if skip else ''}")
            if "\0" in lines[0]:
                raise UnicodeError
            return find_header(lines, skip, delimiter, self._decimal_mark == ","), len(lines[-1])

    def field(self, position: int) -> Any:
        return self._arrow.field(self.names[position], self._arrow.string())

    def _open_bytes(self) -> Any:
        return self._arrow.input_stream(self._arrow.OSFile(os.fsencode(self.path)), self._compression)

    @contextlib.contextmanager
    def _opened(self) -> Iterator[TextIO]:
        try:
            with io.TextIOWrapper(self._open_bytes(), self._encoding, newline="") as stream:
                yield stream
        except UnicodeError:
            raise self.refusal(self._encoding_advice()) from None
        except (LineError, OSError) as error:
            raise self.refusal(str(error)) from None

    def _encoding_advice(self) -> str:
        usual = {
            "cp1252": "Windows or Latin-1 text",
            "utf-16": "Excel's Unicode text",
            "utf-16-le": "the same without a byte-order mark",
            "utf-8": "most other files",
        }
        choices = [f"--encoding {name} for {use}" for name, use in usual.items() if name != self._encoding]
        return f"it is not {self._encoding} text. Pass its encoding, such as {', '.join(choices)}"

    def refusal(self, cause: str) -> ValueError:
        return ValueError(f"cannot read {self.path}: {self.damage() or cause}")

    def damage(self) -> str | None:
        """A damaged archive gives garbled text long before its checksum fails, so look before blaming."""
        if self._compression is None:
            return None
        with self._open_bytes() as stream:
            try:
                while stream.read(_BLOCK_CHARACTERS):
                    pass
            except OSError as error:
                return f"it is damaged, cut short or not in the {self._compression} format ({error})".strip()
        return None

    def header_hint(self, name: str) -> str:
        """What to try when the column `name` is absent."""
        for record in self._sample()[0].records[1:]:
            if name.strip().casefold() in [cell.strip().casefold() for cell in record.cells]:
                return f"If the header is line {record.first_line}, pass --skip {record.first_line - 1}"
        return "If that is not the header, pass --skip or --delimiter"

    def pieces(self, positions: list[int], numbers: set[int]) -> Iterator[Callable[[], list[Any]]]:
        """For each block, a function that gives the columns at `positions`. There is at least one.

        The columns among `numbers` come as float64 where all their cells are plain numbers, to save time.
        """
        lines_above = self._header_end
        with self._opened() as stream:
            for _ in range(lines_above):
                stream.readline()
            block = _read_block(stream, self._block_size)
            while True:
                contents = block.encode()
                if not has_only_plain_quotes(contents, self._delimiter):
                    contents = self._with_plain_quotes(block, stream, lines_above).encode()
                yield functools.partial(self._split, contents, lines_above, positions, numbers)
                lines_above += _count_lines(contents)
                if not (block := _read_block(stream, self._block_size)):
                    return

    def _with_plain_quotes(self, block: str, stream: TextIO, lines_above: int) -> str:
        """The block's last cell may go on in `stream`."""
        while True:
            try:
                return with_plain_quotes(block, self._delimiter, lines_above)
            except UnclosedQuote:
                rest = _rest_of_quotes(stream, count_line_breaks(block))
                if not rest or len(block) > _MOST_CHARACTERS_IN_QUOTES:
                    raise
                block += rest

    def _split(self, contents: bytes, lines_above: int, positions: list[int], numbers: set[int]) -> list[Any]:
        margin = range(len(self.names), self._row_width)
        wanted = [*positions, *margin]
        table = self._parse(contents, wanted, numbers)
        if table is None and numbers:
            # Some cell is no plain number. As text, it can be taken as missing, or shown in a message.
            table = self._parse(contents, wanted, set())
        if not table or any(table[str(position)].null_count < len(table) for position in margin):
            return self._split_uneven_lines(contents, lines_above, positions)
        columns: list[Any] = table.combine_chunks().to_batches()[0].columns
        return columns[: len(positions)]

    def _parse(self, contents: bytes, positions: list[int], numbers: set[int]) -> Any:
        """An Arrow table whose columns are named by position, or None if pyarrow refuses the block."""
        number, text = self._arrow.float64(), self._arrow.string()
        types = {str(position): number if position in numbers else text for position in positions}
        reading = self._csv.ReadOptions(
            column_names=list(map(str, range(self._row_width))),
            block_size=len(contents) + 1,
            use_threads=False,
        )
        parsing = self._csv.ParseOptions(
            delimiter=self._delimiter, newlines_in_values=True, ignore_empty_lines=len(self.names) > 1
        )
        converting = self._csv.ConvertOptions(
            include_columns=list(types),
            column_types=types,
            decimal_point=self._decimal_mark,
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        )
        try:
            return self._csv.read_csv(self._arrow.py_buffer(contents), reading, parsing, converting)
        except self._arrow.ArrowInvalid:
            return None

    def _is_row(self, record: Record) -> bool:
        """An empty cell too many or too few is no margin: the cells before it may have been shifted."""
        if len(record.cells) == self._row_width:
            return record.fits(len(self.names))
        return len(record.cells) == len(self.names) and bool(record.cells[-1].strip())

    def _split_uneven_lines(self, contents: bytes, lines_above: int, positions: list[int]) -> list[Any]:
        """A line that has another number of cells is blank, lacks the margin, or is named in an error."""
        width = len(self.names)
        rows = []
        for record in records_in(io.StringIO(contents.decode(), newline=""), self._delimiter, lines_above):
            # In a table of one column, a blank line is a row whose cell is empty.
            if record.is_blank and width > 1:
                continue
            if not self._is_row(record):
                raise self.refusal(
                    f"{record.describe(self._delimiter)}, but the table has {width} columns. "
                    "Mend or remove the line, or give the right --delimiter"
                )
            rows.append(record.cells)
        text = self._arrow.string()
        return [self._arrow.array([row[position] or None for row in rows], text) for position in positions]
