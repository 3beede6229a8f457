"""The `--categorical` option that would let a fit read a table's columns of text."""

from __future__ import annotations

import csv
import io
import itertools
import shlex

from .column_types import TEXT
from .labels import distinct_cells
from .numbers import MISSING_CELLS, is_number
from .table import Table

#: A message should not wait for a pass over a huge table.
_MOST_BATCHES = 32
#: Text among more numbers than this, such as ? or a slip of typing, does not make them categories.
_MOST_NUMBERS = 20


def _text_columns(table: Table, positions: list[int], culprit: int) -> set[int]:
    numbers = {position: set[str]() for position in positions if TEXT in table.files_by_kind(position)}
    words = {position: set[str]() for position in numbers}
    measured = set()
    for _, columns in itertools.islice(table.columns(list(numbers), table.files), _MOST_BATCHES):
        for position, cells in zip(numbers, columns, strict=True):
            if position in measured or len(words[position]) > _MOST_NUMBERS:
                continue
            for cell in distinct_cells(cells)[0]:
                if isinstance(cell, str) and cell.strip().lower() not in MISSING_CELLS:
                    (numbers if is_number(cell) else words)[position].add(cell)
            if len(numbers[position]) > max(_MOST_NUMBERS, len(words[position])):
                measured.add(position)
        if culprit in measured:
            break
    return {position for position in words if words[position] or position == culprit} - measured


def text_advice(table: Table, positions: list[int], named: list[int], culprit: int) -> str:
    """For text in the column `culprit`. `positions` are read as numbers, and the option has those `named`."""
    found = _text_columns(table, positions, culprit)
    if culprit not in found:
        return ""
    line = io.StringIO()
    csv.writer(line).writerow(table.names[position].strip() for position in sorted(found.union(named)))
    names = line.getvalue().removesuffix("\r\n")
    return (
        "If a column is no feature, name the features with --features. If the columns of text hold "
        f"categories, pass --categorical{'=' if names.startswith('-') else ' '}{shlex.quote(names)}"
    )
