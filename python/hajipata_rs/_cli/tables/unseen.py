"""Noting the columns whose categories are mostly new to a model, which then learns little from them."""

from __future__ import annotations

import collections
from collections.abc import Iterator

from ... import Features
from ..._base.errors import require
from ..notes import note
from .table import TableRows


class UnseenCategories:
    def __init__(self, features: Features) -> None:
        arrow = require("pyarrow", "cli")
        # A model that does not list all its categories, as for ids, cannot tell which are new.
        self._known = {
            record.column: arrow.array(
                [None if value is None else str(value) for value in record.values + record.rare], "string"
            )
            for record in features.categories
            if record.unlisted is None
        }
        self._counts = collections.Counter[str]()
        self._examples: dict[str, str | None] = {}
        self._rows = 0

    def counting(self, parts: Iterator[TableRows]) -> Iterator[TableRows]:
        compute = require("pyarrow.compute", "cli")
        for rows in parts:
            if rows.frame is not None:
                frame = rows.frame.filter(~rows.is_blank())
                self._rows += len(frame)
                for name in filter(set(frame.column_names).__contains__, self._known):
                    unseen = frame[name].filter(compute.invert(compute.is_in(frame[name], self._known[name])))
                    if len(unseen):
                        self._counts[name] += len(unseen)
                        self._examples.setdefault(name, unseen[0].as_py())
            yield rows

    def note(self) -> None:
        for name, count in self._counts.items():
            if count > self._rows / 2:
                new, known = (
                    "an empty cell" if value is None else ascii(value[:60])
                    for value in (self._examples[name], self._known[name][0].as_py())
                )
                note(
                    f"{count:,} of the {self._rows:,} rows have a category in the column {name!r} that the "
                    f"model never saw, such as {new}, and count as the average one. Check the spelling: the "
                    f"model's are like {known}"
                )
