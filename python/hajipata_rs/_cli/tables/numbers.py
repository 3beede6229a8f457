"""Cells as numbers."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from ..._base.arguments import Floats, real_array
from ..._base.errors import require

#: Cells that mean "missing", in lower case and without padding.
MISSING_CELLS = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none")
#: A number with either decimal mark. Python's and pyarrow's regular expressions both read it.
NUMBER = r"[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?"
LEAVE_OUT_ADVICE = "If it is no feature, name the features with --features"
_FRACTION = re.compile(r"[+-]?\d*[.,]\d*[1-9]\d*([eE][+-]?\d+)?")


class BadCell(Exception):
    """A cell of a batch's features cannot be read. `column` counts columns, and not lists' items."""

    def __init__(self, row: int, column: int, what: str, cure: str, is_text: bool = False) -> None:
        self.row = row
        self.column = column
        self.what = what
        self.cure = cure
        self.is_text = is_text


def is_number(cell: str) -> bool:
    return re.fullmatch(NUMBER, cell.strip()) is not None


def is_fraction(cell: str) -> bool:
    return _FRACTION.fullmatch(cell.strip()) is not None


def plain_cells(cells: Any) -> Any:
    """The values behind a dictionary or an extension type, and text of any layout as plain strings."""
    arrow = require("pyarrow", "cli")
    if isinstance(cells, arrow.ExtensionArray):
        return plain_cells(cells.storage)
    if isinstance(cells, arrow.DictionaryArray):
        return plain_cells(cells.dictionary).take(cells.indices)
    if str(cells.type) in ("large_string", "string_view"):
        return cells.cast(arrow.string())
    if str(cells.type) in ("large_binary", "binary_view"):
        return cells.cast(arrow.binary())
    if arrow.types.is_float16(cells.type):
        return cells.cast(arrow.float32())
    return cells


def has_lists(kind: Any) -> bool:
    """Whether an Arrow type, or the one that stores it, is any of the kinds of list."""
    return str(getattr(kind, "storage_type", kind)).partition("<")[0].endswith(("list", "list_view"))


def has_flat_lists(kind: Any) -> bool:
    is_tensor = len(getattr(kind, "shape", ())) > 1
    return has_lists(kind) and not is_tensor and not getattr(kind, "storage_type", kind).value_type.num_fields


def _parse(cells: Any, has_decimal_commas: bool) -> Any:
    """Text as float64, with nulls for missing cells. It raises ArrowInvalid for any other text."""
    arrow, compute = require("pyarrow", "cli"), require("pyarrow.compute", "cli")
    if has_decimal_commas:
        # A point could then be a thousands separator, so it must not be read at all.
        cells = compute.replace_substring(compute.replace_substring(cells, ".", "?"), ",", ".")
    try:
        return cells.cast(arrow.float64())
    except arrow.ArrowInvalid:
        cells = compute.utf8_trim_whitespace(cells)
        is_missing = compute.is_in(compute.ascii_lower(cells), arrow.array(MISSING_CELLS))
        return compute.if_else(is_missing, None, cells).cast(arrow.float64())


def _first_unreadable(cells: Any, has_decimal_commas: bool) -> int:
    """pyarrow does not say where a cast fails, so halve the cells until one is left."""
    start, stop = 0, len(cells)
    while stop - start > 1:
        middle = (start + stop) // 2
        try:
            _parse(cells[start:middle], has_decimal_commas)
            start = middle
        except require("pyarrow", "cli").ArrowInvalid:
            stop = middle
    return start


def _cure(cell: str, has_decimal_commas: bool) -> str:
    if is_number(cell) and has_decimal_commas:
        return "If the file has decimal points, leave out --decimal , (thousands separators are not read)"
    if is_number(cell):
        return "If the file has decimal commas, pass --decimal , (thousands separators are not read)"
    return "Mend the cell, or remove its row. If the column is no feature, name the features with --features"


def _read_text(columns: dict[int, Any], height: int, has_decimal_commas: bool) -> Floats:
    """All the columns in one call, so that a wide table costs no more than a tall one."""
    arrow = require("pyarrow", "cli")
    cells = arrow.chunked_array(list(columns.values()))
    try:
        numbers: Floats = _parse(cells, has_decimal_commas).to_numpy()
    except arrow.ArrowInvalid:
        place = _first_unreadable(cells, has_decimal_commas)
        cell = cells[place].as_py()
        column, row = divmod(place, height)
        what = f"{cell[:60]!r}, which is not a number"
        cure = _cure(cell, has_decimal_commas)
        raise BadCell(row, list(columns)[column], what, cure, not is_number(cell)) from None
    return numbers.reshape(len(columns), height)


def _read_typed(cells: Any, column: int) -> Any:
    arrow = require("pyarrow", "cli")
    kind = cells.type
    if arrow.types.is_floating(kind) or arrow.types.is_integer(kind):
        return cells.to_numpy(zero_copy_only=False)
    if arrow.types.is_boolean(kind):
        return cells.cast(arrow.float64()).to_numpy(zero_copy_only=False)
    if arrow.types.is_decimal(kind):
        # The direct cast can miss the nearest float.
        return cells.cast(arrow.string()).cast(arrow.float64()).to_numpy(zero_copy_only=False)
    return _read_nulls(cells, column, "a number")


def _read_nulls(cells: Any, column: int, wanted: str) -> float:
    """Cells of the wrong type can only be gaps."""
    if cells.null_count == len(cells):
        return np.nan
    row = int(cells.is_valid().to_numpy(zero_copy_only=False).argmax())
    what = f"a value of the type {cells.type}, which is not {wanted}"
    raise BadCell(row, column, what, f"Convert the column. {LEAVE_OUT_ADVICE}")


def _read_lists(cells: Any, column: int, length: int) -> Any:
    if not has_flat_lists(cells.type):
        return _read_nulls(cells, column, "a list of numbers")
    lists = plain_cells(cells)
    lengths = lists.value_lengths().fill_null(length).to_numpy()
    if len(odd := np.flatnonzero(lengths != length)):
        what = f"a list of {lengths[odd[0]]} numbers, but each must have {length}"
        raise BadCell(odd[0], column, what, "Mend the list, or make it null if it is missing")
    try:
        # Null lists add no items.
        items = real_array("the column", lists.flatten().to_numpy(zero_copy_only=False)).reshape(-1, length)
    except TypeError:
        return _read_nulls(cells, column, "a list of numbers")
    if not lists.null_count:
        return items
    numbers = np.full((len(lists), length), np.nan)
    numbers[lists.is_valid().to_numpy(zero_copy_only=False)] = items
    return numbers


def read_numbers(
    columns: list[Any], lengths: list[int | None], height: int, has_decimal_commas: bool
) -> Floats:
    """Arrow columns as one array of rows by features, with NaN for missing cells.

    `lengths` has the length of each column's lists, or None for a column of plain numbers.
    """
    arrow = require("pyarrow", "cli")
    starts = np.cumsum([0, *(length or 1 for length in lengths)])
    # The array is laid out as the cells are: lists by rows, and plain numbers by columns.
    numbers = np.empty((height, starts[-1]), order="C" if any(lengths) else "F")
    texts = {}
    for column, (cells, length) in enumerate(zip(columns, lengths, strict=True)):
        if length:
            numbers[:, starts[column] : starts[column + 1]] = _read_lists(cells, column, length)
            continue
        if not isinstance(cells, arrow.StringArray | arrow.DoubleArray):
            cells = plain_cells(cells)
        if isinstance(cells, arrow.StringArray):
            texts[column] = cells
        else:
            numbers[:, starts[column]] = _read_typed(cells, column)
    if texts:
        numbers.T[starts[list(texts)]] = _read_text(texts, height, has_decimal_commas)
    if (is_infinite := np.isinf(numbers)).any():
        row, feature = np.argwhere(is_infinite)[0]
        raise BadCell(row, int(starts.searchsorted(feature, "right")) - 1, "infinity", "Mend the cell")
    return numbers
