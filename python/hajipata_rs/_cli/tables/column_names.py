"""Matching the names of columns. An exact name wins; otherwise padding and case do not matter."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable

#: Ways to compare names, the strictest first.
_SPELLINGS: tuple[Callable[[str], str], ...] = (str, str.strip, lambda name: name.strip().casefold())


def _positions_by(spelling: Callable[[str], str], names: Iterable[tuple[int, str]]) -> dict[str, list[int]]:
    positions = collections.defaultdict(list)
    for position, name in names:
        positions[spelling(name)].append(position)
    return positions


class ColumnNames:
    """The columns of several files, in the order in which they first occur."""

    def __init__(self, headers: Iterable[tuple[str, ...]]) -> None:
        self.names: list[str] = []
        #: For each distinct header, its own position of each of the columns that it has.
        self.layouts = {header: self._add(header) for header in dict.fromkeys(headers)}
        self._positions = {
            spelling: _positions_by(spelling, enumerate(self.names)) for spelling in _SPELLINGS
        }

    def _add(self, header: tuple[str, ...]) -> dict[int, int]:
        layout: dict[int, int] = {}
        unmatched = dict(enumerate(header))
        for spelling in _SPELLINGS:
            free = _positions_by(spelling, (each for each in enumerate(self.names) if each[0] not in layout))
            for name, own in _positions_by(spelling, unmatched.items()).items():
                if spelling is str or len(own) == len(free[name]) == 1:
                    layout.update(zip(free[name], own, strict=False))
            unmatched = {own: unmatched[own] for own in sorted(unmatched.keys() - layout.values())}
        layout.update(enumerate(unmatched, len(self.names)))
        self.names += unmatched.values()
        return layout

    def matches(self, name: str) -> list[int]:
        """The positions of the columns that match `name` best."""
        found = (positions.get(spelling(name)) for spelling, positions in self._positions.items())
        return next(filter(None, found), [])
