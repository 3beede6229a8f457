"""CSV and Parquet files, streamed through DuckDB.

No name from a file or from the user ever enters a query: columns go by position, and the path and the
options are bound parameters. Every CSV cell is read as text and cast here, never by a guessed type.
"""

from __future__ import annotations

import collections
import contextlib
import glob
import os
import re
from argparse import Namespace
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import get_threads
from .._errors import require
from .progress import tracked

#: Cells that mean "missing", in lower case and without padding.
MISSING_CELLS = ("", "na", "n/a", "#n/a", "nan", "null", "none")
#: DuckDB's defaults would guess types, and read `#` as a comment and a folder `a=b` as a column.
_CSV_OPTIONS = """
    header = false, all_varchar = true, comment = '', quote = '"', escape = '"', hive_partitioning = false
"""
_DELIMITERS = ",;\t|"
_VALUES_IN_A_BATCH = 1 << 21
_NUMBER_TYPE = re.compile(r"DOUBLE|FLOAT|BOOLEAN|DECIMAL\([\d, ]+\)|U?(INTEGER|(TINY|SMALL|BIG|HUGE)INT)")


def connect() -> Any:
    """A DuckDB that never goes to the network and keeps nothing."""
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    connection = require("duckdb", "cli").connect(
        config={"threads": get_threads(), "temp_directory": "", **offline}
    )
    for setting in (
        "enable_progress_bar = false",
        "enable_external_file_cache = false",
        "streaming_buffer_size = '48MB'",
    ):
        connection.execute(f"SET {setting}")
    return connection


def is_parquet(path: str) -> bool:
    return path.lower().endswith((".parquet", ".pq", ".parq"))


class Batch(NamedTuple):
    first_row: int
    #: An Arrow table of float64, with nulls for missing cells.
    features: Any
    #: Arrow columns, as written.
    others: list[Any]


class TableFile:
    def __init__(self, options: Namespace) -> None:
        self.path: str = options.data
        self._has_decimal_commas = options.decimal == ","
        self._arrow, self._compute = require("pyarrow", "cli"), require("pyarrow.compute", "cli")
        self._connection = connect()
        self._parameters: dict[str, Any] = {"path": glob.escape(os.path.abspath(self.path))}
        self._height: int | None = None
        with self._explained():
            if is_parquet(self.path):
                self._open_parquet()
            else:
                self._open_csv(options)

    def _open_parquet(self) -> None:
        self._source = "read_parquet($path, hive_partitioning = false)"
        types = [str(column[1]) for column in self._query("*", "LIMIT 0").description]
        self._is_number = [bool(_NUMBER_TYPE.fullmatch(kind)) for kind in types]
        # DuckDB renames columns that differ only in case.
        with require("pyarrow.parquet", "cli").ParquetFile(self.path) as file:
            self.names: list[str] = file.schema_arrow.names
            self._height = file.metadata.num_rows

    def _open_csv(self, options: Namespace) -> None:
        self._parameters |= {"skip": options.skip, "encoding": options.encoding}
        self._parameters["compression"] = "gzip" if self.path.lower().endswith(".gz") else "auto"
        if options.delimiter:
            self._parameters["delim"] = options.delimiter.replace(r"\t", "\t")
        bound = ", ".join(f"{name} = ${name}" for name in self._parameters if name != "path")
        self._source = f"read_csv($path, {bound}, {_CSV_OPTIONS})"
        # The header is read as a row, because DuckDB renames columns that differ only in case.
        if (header := next(iter(self._query("*", "LIMIT 1").fetchall()), None)) is None:
            raise ValueError(f"{self.path} is empty")
        if len(header) == 1 and not options.delimiter:
            self._refuse_ragged_lines(
                [line or "" for (line,) in self._query("*", "LIMIT 30000").fetchall()], options.skip
            )
        self.names = [name or "" for name in header]
        self._is_number = [False] * len(header)

    def _refuse_ragged_lines(self, lines: list[str], skipped: int) -> None:
        """When no delimiter splits all lines alike, DuckDB reads each line as one cell."""
        mark = max(_DELIMITERS, key="".join(lines).count)
        counts = [line.count(mark) + 1 for line in lines]
        usual = collections.Counter(counts).most_common(1)[0][0]
        odd = next((index for index, count in enumerate(counts) if count != usual), None)
        if usual > 1 and odd is not None:
            cure = "Mend it, or give the right --delimiter"
            if odd == 0:
                cure = (
                    f"If it is a title, pass --skip {skipped + counts.index(usual)}; if the file is one "
                    "column with decimal commas, pass --delimiter ';' --decimal ,"
                )
            raise ValueError(
                f"{self.path}: line {skipped + odd + 1} ({lines[odd][:60]!r}) has {counts[odd]} "
                f"cell(s), but most have {usual}. {cure}"
            )

    def _query(self, columns: str, rest: str = "") -> Any:
        return self._connection.sql(f"SELECT {columns} FROM {self._source} {rest}", params=self._parameters)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        """Reword DuckDB's errors, whose advice is about its own options."""
        try:
            yield
        except (require("duckdb", "cli").Error, self._arrow.ArrowException, OSError) as error:
            text = str(error)
            cause = " ".join(text.partition("Possible")[0].partition("\n\n")[0].split())
            if "encod" in text.partition("Possible")[0] and "search space" not in text:
                cause = (
                    "it is not text in the expected encoding. Pass --encoding latin-1 or --encoding "
                    "utf-16, or save it as UTF-8"
                )
            elif "sniffing" in text:
                cause = (
                    "its lines do not split alike. Look for an unclosed quote, mixed line endings, a row "
                    "with too few or too many cells (--delimiter), or a title above the header (--skip)"
                )
            raise ValueError(f"cannot read {self.path}: {cause}") from None

    def find(self, name: str) -> int:
        """The position of a column. An exact name wins; otherwise padding and case do not matter."""
        for normal in (str, str.strip, lambda text: text.strip().casefold()):
            found = [
                position for position, present in enumerate(self.names) if normal(present) == normal(name)
            ]
            if len(found) == 1:
                return found[0]
            if found:
                raise ValueError(
                    f"{self.path}: the column {name!r} is ambiguous: it has {[self.names[j] for j in found]}"
                )
        hint = "" if is_parquet(self.path) else ". If that is not the header, pass --skip or --delimiter"
        raise ValueError(f"{self.path} has no column {name!r}; it has {self.names[:30]}{hint}")

    def batches(self, features: dict[str, int], others: Sequence[int]) -> Iterator[Batch]:
        """All rows in order. `features` maps the name that each is to have to its position."""
        numbers, failures = [], []
        for position in features.values():
            cell = f"#{position + 1}"
            if self._is_number[position]:
                numbers.append(f"CAST({cell} AS DOUBLE)")
                continue
            text = f"CAST({cell} AS VARCHAR)"
            # With decimal commas a point could be a thousands separator, so it must not be read at all.
            number = (
                f"TRY_CAST(translate({text}, ',.', '.?') AS DOUBLE)"
                if self._has_decimal_commas
                else f"TRY_CAST({text} AS DOUBLE)"
            )
            numbers.append(number)
            failures.append((position, f"CASE WHEN {number} IS NULL THEN {text} END"))
        columns = [*numbers, *(f"#{position + 1}" for position in others), *(query for _, query in failures)]
        selection = ", ".join(f"{column} AS c{index}" for index, column in enumerate(columns))
        first_row, end = 0, len(numbers) + len(others)
        for batch in tracked(
            self._stream(selection, max(2048, _VALUES_IN_A_BATCH // end)), len, self._height, "rows"
        ):
            for (position, _), cells in zip(failures, batch.columns[end:], strict=True):
                self._refuse_text(position, cells, first_row)
            table = self._arrow.table(batch.columns[: len(numbers)], names=list(features))
            yield Batch(first_row, table, batch.columns[len(numbers) : end])
            first_row += len(batch)

    def _stream(self, selection: str, rows: int) -> Iterator[Any]:
        """At least one batch, so that even no rows have types."""
        with self._explained():
            reader = self._query(selection).to_arrow_reader(rows)
            first = next(reader, None) or self._arrow.RecordBatch.from_pylist([], reader.schema)
            yield first if is_parquet(self.path) else first.slice(1)
            yield from reader

    def is_missing(self, cells: Any) -> Any:
        trimmed = self._compute.utf8_lower(self._compute.utf8_trim_whitespace(cells.fill_null("")))
        return self._compute.is_in(trimmed, self._arrow.array(MISSING_CELLS)).to_numpy(zero_copy_only=False)

    def _refuse_text(self, position: int, cells: Any, first_row: int) -> None:
        if cells.null_count == len(cells) or not len(bad := np.flatnonzero(~self.is_missing(cells))):
            return
        value = cells[bad[0]].as_py()
        hint = "Mend the cell, or leave the column out with --features"
        if value.strip(" +-").replace(",", "").replace(".", "").isdecimal():
            hint = "If the file has decimal commas, pass --decimal , (thousands separators are not read)"
        raise self.problem(f"{value!r}, which is not a number", first_row + bad[0], position, hint)

    def problem(self, what: str, row: int, position: int, hint: str) -> ValueError:
        place = f"row {row}, column {self.names[position].strip()!r} (rows count from 0, below the header)"
        return ValueError(f"{self.path}: at {place} there is {what}. {hint}")
