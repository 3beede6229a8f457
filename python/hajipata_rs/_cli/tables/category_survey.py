"""A pass over the columns of categories before a fit, since the last cell can decide a column's type."""

from __future__ import annotations

from typing import Any

from ..._base.errors import require
from ..notes import note
from ..spelling import plain_spelling
from .categories import CategoricalColumn, text_category, value_in
from .column_types import NUMBERS, TEXT
from .label_checks import look_like_ids
from .labels import distinct_cells
from .numbers import LEAVE_OUT_ADVICE
from .table import Table
from .text_file import TextFile

#: A fit counts every category in memory.
_MOST_CATEGORIES = 1_000_000
_BOOLEANS = "values of the type bool"
_NULLS = "values of the type null"


def require_category_types(table: Table, position: int) -> None:
    for kind, files in table.files_by_kind(position).items():
        if kind not in (NUMBERS, TEXT, _BOOLEANS, _NULLS):
            raise ValueError(
                f"{files[0].path}: the column {table.names[position].strip()!r} holds {kind}, but "
                "categories must be text, numbers or booleans: convert it to text"
            )


class _Survey:
    """The distinct cells of one column."""

    def __init__(self, table: Table, position: int) -> None:
        self._table = table
        self._position = position
        self._title = f"the column {table.names[position].strip()!r}"
        self._written: set[str] = set()
        self._stored: set[Any] = set()
        self._rows = 0
        require_category_types(table, position)

    def add(self, cells: Any, is_written: bool) -> None:
        found = (cell for cell in distinct_cells(cells)[0] if cell is not None and cell == cell)
        (self._written if is_written else self._stored).update(found)
        self._rows += len(cells) - cells.null_count
        if max(len(self._written), len(self._stored)) > _MOST_CATEGORIES:
            raise ValueError(
                f"{self._table.path}: {self._title} has over {_MOST_CATEGORIES:,} distinct values, which is "
                f"too many for categories. {LEAVE_OUT_ADVICE}"
            )

    def _values(self) -> dict[Any, Any] | None:
        """The number, boolean or null that each text stands for, or None if the categories are text."""
        typed = [cell for cell in self._stored if not isinstance(cell, str)]
        if self._stored and not typed:
            return None
        texts = self._written.union(self._stored.difference(typed))
        values = {text: value_in(text, self._table.has_decimal_commas) for text in texts}
        examples = {
            float if type(value) is int else type(value): value
            for value in (*values.values(), *typed)
            if value is not None
        }
        if len(examples) == 1 and str not in examples:
            return values
        if typed:
            first, second, *_ = examples.values()
            raise ValueError(
                f"{self._table.path}: {self._title} holds both {first!r} and {second!r}, so its values "
                "cannot be matched: write it in one way in every file"
            )
        return None

    def _note_doubts(self, categories: set[Any]) -> None:
        if look_like_ids(len(categories), self._rows):
            note(
                f"{self._title} looks like ids: it has {len(categories):,} categories in {self._rows:,} "
                f"rows. {LEAVE_OUT_ADVICE}"
            )
            return
        spellings: dict[str, str] = {}
        for text in sorted(each for each in categories if isinstance(each, str)):
            if (earlier := spellings.setdefault(plain_spelling(text), text)) != text:
                note(
                    f"{earlier!a} and {text!a} in {self._title} count as two categories. If they are one, "
                    "spell them alike"
                )
                return

    def column(self, slot: int) -> CategoricalColumn:
        arrow, values = require("pyarrow", "cli"), self._values()

        def read(cell: Any, is_written: bool) -> Any:
            return text_category(cell, is_written) if values is None else values.get(cell, cell)

        categories = {read(cell, True) for cell in self._written}
        categories = categories.union(read(cell, False) for cell in self._stored) - {None}
        self._note_doubts(categories)
        try:
            kind = arrow.string() if values is None else arrow.array(list(categories)).type
        except (arrow.ArrowException, OverflowError):
            raise ValueError(
                f"{self._table.path}: {self._title} has numbers that are too large: convert it to text"
            ) from None
        return CategoricalColumn(self._position, slot, read, kind)


def survey_categories(table: Table, slots: dict[int, int]) -> list[CategoricalColumn]:
    """`slots` has each column's place among the features, by its position in the table."""
    surveys = [_Survey(table, position) for position in slots]
    for file, columns in table.columns(list(slots), table.files) if slots else ():
        for survey, cells in zip(surveys, columns, strict=True):
            survey.add(cells, isinstance(file, TextFile))
    return [survey.column(slot) for survey, slot in zip(surveys, slots.values(), strict=True)]
