"""Refusing labels that are no set of classes, or that would split a class."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..spelling import plain_spelling, refuse_lookalikes
from .column_types import NUMBERS, TEXT
from .labels import BatchLabels, NotWholeNumbers, Reader, is_code, number_in, whole_number_reader
from .numbers import is_fraction
from .table import File, Table, TableRows

#: So few labels may be classes whatever they look like.
_FEW_LABELS = 20
#: With more distinct labels than this for each row, nearly every row is its own class.
_MOST_LABELS_PER_ROW = 0.9
#: No model takes more classes, so counting stops there.
_MOST_LABELS_COUNTED = 1_000_000


def look_like_ids(distinct: int, rows: int) -> bool:
    return distinct > max(_FEW_LABELS, _MOST_LABELS_PER_ROW * rows)


def _has_labels(table: Table, position: int, file: File) -> bool:
    return any(BatchLabels(cells, str).distinct for cells in table.column(position, [file]))


def _has_only_whole_numbers(table: Table, position: int, file: File) -> bool:
    reader = whole_number_reader(table.names[position], table.has_decimal_commas)
    try:
        for cells in table.column(position, [file]):
            BatchLabels(cells, reader)
    except NotWholeNumbers:
        return False
    return True


def refuse_mixed_kinds(table: Table, position: int) -> None:
    """For labels or groups. Numbers in one file and names in another may stand for the same things."""
    by_kind = table.files_by_kind(position)
    if len(by_kind) == 1:
        return
    examples = {
        kind: next((file for file in files if _has_labels(table, position, file)), None)
        for kind, files in by_kind.items()
    }
    if examples.get(NUMBERS) and examples.get(TEXT):
        examples[TEXT] = next(
            (file for file in by_kind[TEXT] if not _has_only_whole_numbers(table, position, file)), None
        )
    found = [f"{kind} in {file.path}" for kind, file in examples.items() if file]
    if len(found) > 1:
        raise ValueError(
            f"the column {table.names[position].strip()!r} holds {found[0]}, but {found[1]}, so its values "
            "cannot be matched: write it in one way in every file"
        )


class LabelChecks:
    """Reads the labels of each batch before a model does. A model's own `classes` are beyond suspicion."""

    def __init__(
        self, table: Table, position: int, reader: Reader, is_exact: bool, classes: Iterable[Any] = ()
    ) -> None:
        self._table = table
        self._position = position
        self._name = table.names[position].strip()
        self._reader = reader
        self._is_exact = is_exact
        self._classes = {str(label) if isinstance(label, str) else label for label in classes}
        self._spellings = {self._spelling(label): label for label in self._classes if isinstance(label, str)}
        self._new_labels: set[Any] = set()
        self._has_counted_all = False
        self._labelled_rows = 0

    def read(self, rows: TableRows) -> BatchLabels:
        """The labels, which are the first of the other columns."""
        try:
            labels = BatchLabels(rows.others[0], self._reader)
            self._check(labels)
        except ValueError as error:
            raise ValueError(f"{rows.file.path}: {error}") from None
        return labels

    def _check(self, labels: BatchLabels) -> None:
        unseen = sorted(set(labels.distinct) - self._new_labels - self._classes)
        texts = [label for label in unseen if isinstance(label, str)]
        if not self._labelled_rows and not self._classes:
            self._refuse_measurements(texts)
        self._new_labels.update(unseen)
        self._labelled_rows += len(labels.values)
        if not self._is_exact:
            self._refuse_ids()
            refuse_lookalikes(texts, f"the column {self._name!r}", self._spellings, self._spelling)

    def _refuse_measurements(self, texts: list[str]) -> None:
        if sum(map(is_fraction, texts)) > max(_FEW_LABELS, len(texts) / 2):
            raise ValueError(
                f"the column {self._name!r} is continuous ({texts[0]}, {texts[1]}, …), not a set of classes"
            )

    def _refuse_ids(self) -> None:
        if self._has_counted_all or not look_like_ids(len(self._new_labels), self._labelled_rows):
            return
        # A file of many classes can start with one row of each, so the rest of the column decides.
        self._has_counted_all = True
        distinct = set()
        rows = 0
        for cells in self._table.column(self._position, self._table.files):
            labels = BatchLabels(cells, self._reader)
            distinct.update(set(labels.distinct) - self._classes)
            rows += len(labels.values)
            if len(distinct) > _MOST_LABELS_COUNTED:
                break
        if look_like_ids(len(distinct), rows):
            raise ValueError(
                f"the column {self._name!r} looks like ids: nearly every row is its own class "
                f"({len(distinct)} labels in {rows} rows). Give the column of classes to --label"
            )

    def _spelling(self, label: str) -> Any:
        """The number that a label writes, or else its plain spelling."""
        number = number_in(label, self._table.has_decimal_commas)
        if number is not None and not is_code(label):
            return number
        return plain_spelling(label)
