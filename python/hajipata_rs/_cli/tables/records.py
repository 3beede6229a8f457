"""Splitting lines of text into cells, slowly but with care.

pyarrow splits nearly all of a file. This reads the header, and the blocks that pyarrow would refuse or
misread: it takes a quote after a space as text, and lets an unclosed quote swallow the rows below.
Python's `csv` module is no help there, because it refuses a space after a closing quote.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

#: The rest of a quoted cell. Two quotes in a row stand for one, and do not close it.
_UP_TO_CLOSING_QUOTE = re.compile(r'([^"]*(?:""[^"]*)*)"(?!")')
#: Past this, a quote is taken to be unclosed, so that it cannot draw a whole file into memory.
_MOST_CHARACTERS_IN_QUOTES = 64 << 20


class LineError(ValueError):
    """A line that cannot be a row of the table."""


class Record(NamedTuple):
    """One row's cells. It takes several lines if a quoted cell holds line breaks. Lines count from 1."""

    cells: list[str]
    first_line: int
    last_line: int

    @property
    def is_blank(self) -> bool:
        return len(self.cells) == 1 and not self.cells[0].strip()

    def fits(self, width: int) -> bool:
        """Whether it has `width` cells, not counting empty ones past those."""
        return len(self.cells) >= width and not "".join(self.cells[width:]).strip()

    def describe(self, delimiter: str) -> str:
        start = delimiter.join(self.cells)[:60]
        return f"line {self.first_line} ({start!r}) has {len(self.cells)} cell(s)"


class Records:
    """The records in some lines. It never takes a line beyond the record that it gives."""

    def __init__(self, lines: Iterable[str], delimiter: str, lines_above: int) -> None:
        self._lines = iter(lines)
        self._delimiter = delimiter
        self._line_number = lines_above
        padding = "" if " " in delimiter else " *"
        self._opening_quote = re.compile(f'{padding}"')
        self._rest_of_cell = re.compile(rf"(.*?)({re.escape(delimiter)}|[\r\n]|\Z)")

    def __iter__(self) -> Iterator[Record]:
        for line in self._lines:
            self._line_number += 1
            first_line = self._line_number
            cells = self._split(line) if '"' in line else line.rstrip("\r\n").split(self._delimiter)
            yield Record(cells, first_line, self._line_number)

    def _split(self, line: str) -> list[str]:
        cells = []
        position = 0
        while True:
            quoted = None
            opened_on = self._line_number
            if opening := self._opening_quote.match(line, position):
                quoted, line, position = self._read_quoted(line, opening.end())
            rest = self._rest_of_cell.match(line, position)
            assert rest is not None
            text, ending = rest.groups()
            if quoted is not None and text.strip():
                raise LineError(
                    f"the quote that opens on line {opened_on} is unclosed, or has text after its end "
                    f"({text[:30]!r}). Put the whole cell in quotes, and double each quote inside it"
                )
            cells.append(text if quoted is None else quoted)
            if ending != self._delimiter:
                return cells
            position = rest.end()

    def _read_quoted(self, line: str, position: int) -> tuple[str, str, int]:
        """The text up to the closing quote, the line that this is on, and the position after it."""
        opened_on = self._line_number
        parts = []
        length = 0
        while not (closing := _UP_TO_CLOSING_QUOTE.match(line, position)):
            parts.append(line[position:])
            length += len(line)
            line = next(self._lines, "")
            if not line or length > _MOST_CHARACTERS_IN_QUOTES:
                raise LineError(f"the quote that opens on line {opened_on} is unclosed. Close or remove it")
            position = 0
            self._line_number += 1
        parts.append(closing[1])
        return "".join(parts).replace('""', '"'), line, closing.end()
