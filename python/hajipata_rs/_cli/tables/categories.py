"""Cells as categories.

A value in a Parquet file has a type, and stays as it is. A cell of a text file has to be interpreted.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._base.errors import require
from ..spelling import composed
from .labels import TRUTHS, NotWholeNumbers, distinct_cells, is_code, number_in, whole_number_reader
from .numbers import MISSING_CELLS, BadCell

#: Gives the category of a cell, or None for the null. It is told whether the cell is from a text file.
CategoryReader = Callable[[Any, bool], Any]


class CategoricalColumn(NamedTuple):
    position: int
    #: Its place among the features, before they become indicators.
    slot: int
    reader: CategoryReader
    #: The Arrow type of what the reader gives.
    kind: Any

    def read(self, cells: Any, is_written: bool) -> Any:
        """An Arrow dictionary. Each distinct cell is read once."""
        distinct, positions = distinct_cells(cells)
        values = []
        for number, cell in enumerate(distinct):
            try:
                values.append(self.reader(cell, is_written))
            except TypeError as error:
                what, row = f"{str(cell)[:60]!r}, which cannot be a category", np.argmax(positions == number)
                raise BadCell(int(row), self.position, what, str(error)) from None
        arrow = require("pyarrow", "cli")
        return arrow.array(values, self.kind, from_pandas=True).dictionary_encode().take(positions)


def text_category(cell: Any, is_written: bool) -> Any:
    """Only an empty cell is the null, because NA and None are often real categories."""
    return (cell.strip() or None) if is_written and cell else cell


def value_in(cell: str, has_decimal_commas: bool) -> Any:
    """The number, boolean or null that a cell spells. Any other cell, such as 007 or 1.10, stays text."""
    text = cell.strip()
    if text.lower() in TRUTHS:
        return TRUTHS[text.lower()]
    try:
        return whole_number_reader("", has_decimal_commas)(text)
    except NotWholeNumbers:
        number = None if is_code(text) else number_in(text, has_decimal_commas)
        is_shortest = number is not None and str(float(number)) == text.replace(",", ".")
        return float(text.replace(",", ".")) if is_shortest else text


def _known_text_reader(known: set[Any]) -> Callable[[str | None], str | None]:
    alike: dict[str, list[str]] = {}
    for category in known - {None}:
        alike.setdefault(composed(category), []).append(category)

    def read(cell: str | None) -> str | None:
        if cell in known:
            return cell
        text = composed(cell or "")
        if len(alike.get(text, ())) == 1:
            return alike[text][0]
        return text if text in known or text.lower() not in MISSING_CELLS else None

    return read


def model_reader(record: Any, has_decimal_commas: bool) -> CategoryReader:
    """For one of a model's `features_.categories`. It gives text, which can spell a category of any type."""
    has_text = any(isinstance(value, str) for value in record.values)
    # Equal values, such as 1 and True, get the model's own spelling.
    known = {category: category for category in record.values + record.rare}
    read_text = _known_text_reader(set(known) if has_text else set())

    def read(cell: Any, is_written: bool) -> str | None:
        if is_written and has_text:
            cell = read_text(cell)
        elif is_written and cell is not None:
            cell = value_in(cell, has_decimal_commas)
        category = record.read("The column", cell)
        return None if category is None else str(known.get(category, category))

    return read
