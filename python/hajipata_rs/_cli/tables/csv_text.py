"""Arrow columns as lines of CSV.

pyarrow's own writer puts quotes around every text, drops the unit of a duration and refuses lists.
"""

from __future__ import annotations

import json
import re
from typing import Any

import numpy as np

from ..._base.errors import require
from .numbers import plain_cells

#: What makes a spreadsheet run a cell, unless the cell is just a signed number.
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_SIGNED_NUMBER = r"^ *[+-](\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)? *$"
#: The zeros that end a fraction of a second, with the point if nothing else follows it.
_IDLE_ZEROS = r"(?:(\.\d*[1-9])|\.)0*($|[Z+-])"


def _joined(*parts: Any) -> Any:
    return require("pyarrow.compute", "cli").binary_join_element_wise(*parts, "")


def _defused(text: Any) -> Any:
    """Text that a spreadsheet would run gets an apostrophe in front."""
    compute = require("pyarrow.compute", "cli")
    is_formula = compute.match_substring_regex(text, _FORMULA)
    if not is_formula.true_count:
        return text
    is_formula = compute.and_not(is_formula, compute.match_substring_regex(text, _SIGNED_NUMBER))
    return compute.if_else(is_formula, _joined("'", text), text)


def _quoted(text: Any, delimiter: str) -> Any:
    """Quotes go only where needed. They tell an empty text from a null, and a # from a comment."""
    compute = require("pyarrow.compute", "cli")
    needs_quotes = compute.match_substring_regex(text, rf'^$|["#\r\n{re.escape(delimiter)}]')
    if not needs_quotes.true_count:
        return text
    return compute.if_else(needs_quotes, _joined('"', compute.replace_substring(text, '"', '""'), '"'), text)


def _float_text(cells: Any) -> Any:
    """The shortest text that reads back exactly. A whole number ends in .0, so that it stays a float."""
    compute = require("pyarrow.compute", "cli")
    text = cells.cast("string")
    is_whole = compute.ascii_is_decimal(compute.ascii_ltrim(text, "-"))
    return compute.if_else(is_whole, _joined(text, ".0"), text) if is_whole.true_count else text


def _value_text(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=_value_text)
    return str(value)


def _cell_text(cells: Any, delimiter: str) -> Any:
    arrow, compute = require("pyarrow", "cli"), require("pyarrow.compute", "cli")
    types = arrow.types
    if types.is_dictionary(cells.type):
        return _cell_text(cells.dictionary, delimiter).take(cells.indices)
    # An extension type, such as a UUID, means more than the values that store it.
    if not isinstance(cells, arrow.ExtensionArray):
        cells = plain_cells(cells)
    kind = cells.type
    if types.is_floating(kind):
        return _float_text(cells)
    if types.is_duration(kind):
        return _joined(cells.cast("int64").cast("string"), f" {kind.unit}")
    if types.is_timestamp(kind) or types.is_time(kind):
        return compute.replace_substring_regex(cells.cast("string"), _IDLE_ZEROS, r"\1\2")
    if types.is_integer(kind) or types.is_boolean(kind) or types.is_date(kind):
        return cells.cast("string")
    if types.is_decimal(kind):
        # pyarrow would write small ones with an exponent.
        return arrow.array([None if cell is None else f"{cell:f}" for cell in cells.to_pylist()], "string")
    if not types.is_string(kind):
        values = cells.to_pylist()
        cells = arrow.array([None if value is None else _value_text(value) for value in values], "string")
    return _quoted(_defused(cells), delimiter)


def csv_lines(columns: list[Any], delimiter: str) -> Any:
    """A buffer of UTF-8 with one line for each row. The delimiter is one byte."""
    compute = require("pyarrow.compute", "cli")
    if not len(columns[0]):
        return b""
    cells = [_cell_text(column, delimiter) for column in columns]
    # An empty cell ends each line with a delimiter. To overwrite that is faster than to join once more.
    lines = compute.binary_join_element_wise(*cells, "", delimiter, null_handling="replace")
    # Arrow keeps the texts of a column end to end in one buffer, with their offsets in another.
    _, offsets, text = lines.buffers()
    ends = np.frombuffer(offsets, np.int32)[1 : len(lines) + 1]
    characters = np.frombuffer(text, np.uint8)[: ends[-1]]
    characters[ends - 1] = ord("\n")
    return characters.data
