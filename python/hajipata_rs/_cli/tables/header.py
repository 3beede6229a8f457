"""Finding a text file's delimiter and its columns' names from its first lines."""

from __future__ import annotations

import collections
import contextlib
import csv
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .numbers import is_fraction, is_number
from .quotes import LineError, UnclosedQuote, with_plain_quotes

#: The first that fits is taken: commas and spaces also occur in names and numbers. `csv.Sniffer` will not
#: do, because it takes the spaces around a word in apostrophes for delimiters.
_DELIMITERS = "\t;|, "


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


def records_in(
    lines: Iterable[str], delimiter: str, lines_above: int, strips: bool = False
) -> Iterator[Record]:
    """Python's `csv` is slower than pyarrow, but it takes lines of any width, and counts them."""
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=strips)
    last_line = lines_above
    for cells in reader:
        first_line, last_line = last_line + 1, lines_above + reader.line_num
        yield Record(cells or [""], first_line, last_line)


class Sample(NamedTuple):
    """The first records that are not blank, as one delimiter splits them."""

    delimiter: str
    records: list[Record]

    @property
    def usual_width(self) -> int:
        """The commonest number of cells below the first record."""
        widths = collections.Counter(len(record.cells) for record in self.records[1:] or self.records)
        return widths.most_common(1)[0][0]

    @property
    def has_row_names(self) -> bool:
        """R writes each row's name first, and leaves the header one cell short."""
        width = len(self.records[0].cells)
        if self.usual_width != width + 1:
            return False
        rows = [record for record in self.records[1:] if len(record.cells) == width + 1]
        if all(row.fits(width) for row in rows):
            return False  # The lines just end with a delimiter.
        # Repeats and measurements are no names. Then the header has lost a cell, and any could be the one.
        names = [row.cells[0] for row in rows]
        return len(set(names)) == len(names) and sum(map(is_fraction, names)) <= len(names) / 2

    @property
    def names(self) -> list[str]:
        header = self.records[0].cells
        return ["", *header] if self.has_row_names else header

    @property
    def row_width(self) -> int:
        """The cells in a row. They outnumber the names if the rows end with delimiters."""
        return max(len(self.names), self.usual_width)

    @property
    def has_fitting_header(self) -> bool:
        """Whether at least half of the rows have a cell for each name."""
        width = len(self.names)
        rows = self.records[1:] or self.records
        return sum(row.fits(width) for row in rows) >= len(rows) / 2


def _split(lines: list[str], delimiter: str, skipped: int) -> Sample:
    # These lines may still have spaces before their quotes.
    records = records_in(lines, delimiter, skipped, strips=delimiter != " ")
    return Sample(delimiter, [record for record in records if not record.is_blank])


def _is_plausible(sample: Sample, has_decimal_commas: bool) -> bool:
    """Whether the delimiter is one, and not a part of the cells of a single column."""
    if not sample.records or sample.usual_width == 1:
        return False
    if sample.delimiter == " ":
        # Runs of spaces line columns up, so they do not mark empty cells.
        return all(all(record.cells) for record in sample.records)
    return not (sample.delimiter == "," and has_decimal_commas and len(sample.records[0].cells) == 1)


def _guess(lines: list[str], skipped: int, has_decimal_commas: bool) -> Sample:
    """If no delimiter fits the header too, one that splits the rows shows what is wrong with it."""
    plausible = []
    for delimiter in _DELIMITERS:
        if _is_plausible(sample := _split(lines, delimiter, skipped), has_decimal_commas):
            if sample.has_fitting_header and len(sample.records[0].cells) > 1:
                return sample
            plausible.append(sample)
    return plausible[0] if plausible else _split(lines, ";" if has_decimal_commas else ",", skipped)


def _line_of_real_header(sample: Sample) -> int:
    """Below a title, the header is the first line that is as wide as the rows, or R's shorter one."""
    width = sample.usual_width
    first = next(index for index, record in enumerate(sample.records) if len(record.cells) == width)
    is_data = any(map(is_number, sample.records[first].cells))
    if first > 0 and is_data and len(sample.records[first - 1].cells) == width - 1:
        first -= 1
    return sample.records[first].first_line


def _misfit(sample: Sample) -> LineError:
    """Why the first line cannot be the header of the rows."""
    header = sample.records[0]
    real_line = _line_of_real_header(sample)
    if real_line > header.first_line:
        cure = f"If it is a title, pass --skip {real_line - 1}; if it is the header, name every column in it"
    elif len(header.cells) == 1 and sample.delimiter == ",":
        cure = "If the file is one column with decimal commas, pass --decimal , or else name every column"
    else:
        cure = "Name every column in the header, and put quotes around cells that hold the delimiter"
    return LineError(f"{header.describe(sample.delimiter)}, but most have {sample.usual_width}. {cure}")


def find_header(lines: list[str], skipped: int, delimiter: str | None, has_decimal_commas: bool) -> Sample:
    """Split the first `lines`, which are not all blank, so that the first record is their header."""
    sample = _split(lines, delimiter, skipped) if delimiter else _guess(lines, skipped, has_decimal_commas)
    if not sample.records:
        raise LineError("its header is empty")
    header_lines = lines[: sample.records[0].last_line - skipped]
    with_plain_quotes("".join(header_lines), sample.delimiter, skipped)
    if not sample.has_fitting_header and len(sample.names) < sample.usual_width:
        # A faulty quote joins rows, and is then the cause. But the sample may just end inside quotes.
        with contextlib.suppress(UnclosedQuote):
            with_plain_quotes("".join(lines), sample.delimiter, skipped)
        raise _misfit(sample)
    # A title over two columns is one cell short too, and so is a name over decimal commas. R quotes its own.
    is_bare_word = len(sample.records[0].cells) == 1 and not "".join(lines).lstrip().startswith('"')
    if sample.has_row_names and is_bare_word and not delimiter:
        raise _misfit(sample)
    return sample
