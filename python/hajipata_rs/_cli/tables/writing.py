"""Answers as CSV or Parquet, a batch at a time."""

from __future__ import annotations

import gzip
import itertools
import sys
from collections.abc import Iterator
from typing import Any

from ..._base.errors import require
from ..._base.files import writing
from ..._base.printing import printable
from ..compression import split_compression
from ..overlap import map_ahead
from .csv_text import csv_lines
from .parquet_file import has_parquet_ending

_CODED_ANSWERS = ("label", "status")


def _for_a_terminal(lines: Any) -> bytes:
    return "\n".join(map(printable, str(lines, "utf-8", "backslashreplace").split("\n"))).encode()


def _refuse_coded_values(field: Any) -> None:
    """Only the program that defines an extension type knows what its numbers mean: 648 may be 2024-01."""
    name = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode(errors="replace")
    name = getattr(field.type, "extension_name", name)
    is_coded = require("pyarrow", "cli").types.is_integer(getattr(field.type, "storage_type", field.type))
    if name and is_coded and not name.startswith("arrow."):
        raise ValueError(
            f"the kept column {field.name!r} has the type {name}, whose values would be bare codes in CSV: "
            "write the answers to a .parquet file, or convert the column to text"
        )


def _write_csv(batches: Iterator[Any], stream: Any, delimiter: str) -> None:
    arrow = require("pyarrow", "cli")
    first = next(batches)
    for field in first.schema:
        _refuse_coded_values(field)
    header = csv_lines([arrow.array([name]) for name in first.schema.names], delimiter)
    body = map_ahead(lambda batch: csv_lines(batch.columns, delimiter), itertools.chain([first], batches))
    for lines in itertools.chain([header], body):
        stream.write(_for_a_terminal(lines) if stream.isatty() else lines)


def _with_plain_answers(batch: Any) -> Any:
    """Other programs would read a dictionary as a categorical column."""
    for name in _CODED_ANSWERS:
        batch = batch.set_column(batch.schema.get_field_index(name), name, batch[name].dictionary_decode())
    return batch


def _write_parquet(batches: Iterator[Any], stream: Any) -> None:
    arrow, parquet = require("pyarrow", "cli"), require("pyarrow.parquet", "cli")
    first = next(batches)
    schema = _with_plain_answers(first[:0]).schema
    # Dictionaries do nothing for probabilities and distances but cost time.
    coded = [*_CODED_ANSWERS, *(field.name for field in schema if arrow.types.is_dictionary(field.type))]
    with parquet.ParquetWriter(stream, schema, use_dictionary=coded) as writer:

        def write_batch(batch: Any) -> None:
            writer.write_batch(_with_plain_answers(batch))

        # One worker keeps the batches in order.
        for _ in map_ahead(write_batch, itertools.chain([first], batches), most_workers=1):
            pass


def _write_file(batches: Iterator[Any], path: str) -> None:
    name, compression = split_compression(path.lower())
    delimiter = "\t" if name.endswith(".tsv") else ","
    with writing(path) as stream:
        if has_parquet_ending(path):
            _write_parquet(batches, stream)
        elif compression == "gzip":
            # pyarrow has only the slowest level. Without a name, the archive would record that of the draft.
            with gzip.GzipFile("", "wb", compresslevel=4, fileobj=stream) as compressed:
                _write_csv(batches, compressed, delimiter)
        elif compression:
            with require("pyarrow", "cli").CompressedOutputStream(stream, compression) as packed:
                _write_csv(batches, packed, delimiter)
        else:
            _write_csv(batches, stream, delimiter)


def write(batches: Iterator[Any], path: str | None) -> None:
    """Write Arrow record batches, of which there is at least one, to `path` or to stdout."""
    try:
        if path is None or path == "-":
            _write_csv(batches, sys.stdout.buffer, ",")
        else:
            _write_file(batches, path)
    except require("pyarrow", "cli").ArrowException as error:
        raise ValueError(f"cannot write the answers: {error}") from None
