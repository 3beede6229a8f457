"""The columns that `predict` copies to its output, where each has one type whatever its files have."""

from __future__ import annotations

from typing import Any

from ..._base.errors import require
from .column_types import common_type
from .numbers import plain_cells
from .table import Table, TableRows


def kept_field(table: Table, position: int) -> Any:
    first, *others = table.files
    field = table.field(first, position)
    for file in others:
        own = table.field(file, position)
        if (common := common_type(field.type, own.type)) is None:
            raise ValueError(
                f"the kept column {field.name!r} has the type {own.type} in {file.path}, but {field.type} in "
                "the files before it: convert it, or leave it out of --keep"
            )
        if common != field.type:
            field = own if common == own.type else field.with_type(common).remove_metadata()
    return field


def kept_cells(rows: TableRows, fields: list[Any]) -> list[Any]:
    columns = []
    for cells, field in zip(rows.others, fields, strict=True):
        try:
            columns.append(cells if cells.type == field.type else plain_cells(cells).cast(field.type))
        except require("pyarrow", "cli").ArrowException as error:
            raise ValueError(
                f"{rows.file.path}: the kept column {field.name!r} does not fit the type {field.type}, which "
                f"other files need: {error}"
            ) from None
    return columns
