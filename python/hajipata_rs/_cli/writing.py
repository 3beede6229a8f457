"""Answers as CSV or Parquet, a batch at a time."""

from __future__ import annotations

import contextlib
import csv
import gzip
import io
import itertools
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from typing import Any, BinaryIO

from .._errors import require
from .._files import replacing
from .reading import connect, is_parquet

#: What makes a spreadsheet run a cell, unless the cell is just a signed number.
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_SIGNED_NUMBER = r"^ *[+-](\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)? *$"


def _defused(cells: Any) -> Any:
    """Text that a spreadsheet would run gets an apostrophe in front."""
    arrow, compute = require("pyarrow", "cli"), require("pyarrow.compute", "cli")
    if arrow.types.is_dictionary(cells.type):
        return _defused(cells.dictionary).take(cells.indices)
    if arrow.types.is_binary(cells.type) or arrow.types.is_large_string(cells.type):
        cells = cells.cast(arrow.string())
    if not arrow.types.is_string(cells.type):
        return cells
    is_formula = compute.match_substring_regex(cells, _FORMULA)
    if not is_formula.true_count:
        return cells
    is_formula = compute.and_not(is_formula, compute.match_substring_regex(cells, _SIGNED_NUMBER))
    return compute.if_else(is_formula, compute.binary_join_element_wise("'", cells, ""), cells)


def _write_csv(batches: Iterator[Any], file: BinaryIO, delimiter: str) -> None:
    """DuckDB writes only whole files, so each batch reaches the stream by way of one."""
    arrow, connection = require("pyarrow", "cli"), connect()
    with tempfile.TemporaryDirectory() as folder:
        part = os.path.join(folder, "part.csv")
        for index, batch in enumerate(batches):
            if index == 0:
                # DuckDB would rename columns that differ only in case.
                header = io.StringIO()
                csv.writer(header, delimiter=delimiter, lineterminator="\n").writerow(
                    _defused(arrow.array(batch.schema.names)).to_pylist()
                )
                file.write(header.getvalue().encode())
            cells = arrow.table(
                {f"c{position}": _defused(column) for position, column in enumerate(batch.columns)}
            )
            try:
                connection.from_arrow(cells).write_csv(part, header=False, sep=delimiter)
            except require("duckdb", "cli").Error as error:
                raise OSError(f"cannot write the answers: {error}") from None
            with open(part, "rb") as rows:
                shutil.copyfileobj(rows, file, 1 << 20)


def _write_parquet(batches: Iterator[Any], path: str) -> None:
    first = next(batches)
    # Dictionaries do nothing for probabilities and distances but cost time.
    options = {"use_dictionary": ["label", "status"], "store_schema": False}
    with require("pyarrow.parquet", "cli").ParquetWriter(path, first.schema, **options) as writer:
        for batch in itertools.chain([first], batches):
            writer.write_batch(batch)


def write(batches: Iterator[Any], path: str | None) -> None:
    """Write Arrow record batches, of which there is at least one, to `path` or to stdout."""
    if path is None or path == "-":
        _write_csv(batches, sys.stdout.buffer, ",")
        return
    with replacing(path) as draft, contextlib.ExitStack() as stack:
        if is_parquet(path):
            _write_parquet(batches, draft)
            return
        file: Any = stack.enter_context(open(draft, "wb"))
        if path.lower().endswith(".gz"):
            file = stack.enter_context(gzip.open(file, "wb", compresslevel=4))
        _write_csv(batches, file, "\t" if path.lower().removesuffix(".gz").endswith(".tsv") else ",")
