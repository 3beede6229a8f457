"""Finding a text file's delimiter and its columns' names from its first lines."""

from __future__ import annotations

import collections
from typing import NamedTuple

from .numbers import is_fraction, is_number
from .records import LineError, Record, Records

#: Of two that split the lines equally well, the earlier wins: commas also occur in names and numbers.
_DELIMITERS = "\t;|, "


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
    def share_that_fits(self) -> float:
        """The share of the rows that have a cell for each name."""
        width = len(self.names)
        rows = self.records[1:] or self.records
        return sum(row.fits(width) for row in rows) / len(rows)


def _split(lines: list[str], delimiter: str, skipped: int) -> Sample:
    records: list[Record] = []
    try:
        for record in Records(lines, delimiter, skipped):
            if not record.is_blank:
                records.append(record)
    except LineError:
        # Below the header, the sample may just end inside quotes. A real fault is met again later.
        if not records:
            raise
    return Sample(delimiter, records)


def _is_plausible(sample: Sample, has_decimal_commas: bool) -> bool:
    """Whether the delimiter is one, and not a part of the cells of a single column."""
    if not sample.records or sample.usual_width == 1:
        return False
    if sample.delimiter == " ":
        # Runs of spaces line columns up, so they do not mark empty cells.
        return all(all(record.cells) for record in sample.records)
    return not (sample.delimiter == "," and has_decimal_commas and len(sample.records[0].cells) == 1)


def _merit(sample: Sample) -> tuple[bool, bool, bool, float, int]:
    """What speaks for a delimiter, the weightiest first."""
    share = sample.share_that_fits
    splits_header = len(sample.records[0].cells) > 1
    return share >= 0.5, sample.delimiter != " ", splits_header, share, sample.usual_width


def _guess(lines: list[str], skipped: int, has_decimal_commas: bool) -> Sample:
    samples = []
    for delimiter in _DELIMITERS:
        try:
            samples.append(_split(lines, delimiter, skipped))
        except LineError:
            continue  # Under the wrong delimiter, quoted names seem to have text after them.
    if plausible := [sample for sample in samples if _is_plausible(sample, has_decimal_commas)]:
        return max(plausible, key=_merit)
    return _split(lines, ";" if has_decimal_commas else ",", skipped)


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
    if sample.share_that_fits < 0.5 and len(sample.names) < sample.usual_width:
        raise _misfit(sample)
    # A title over two columns is one cell short too, and so is a name over decimal commas. R quotes its own.
    is_bare_word = len(sample.records[0].cells) == 1 and not "".join(lines).lstrip().startswith('"')
    if sample.has_row_names and is_bare_word and not delimiter:
        raise _misfit(sample)
    return sample
