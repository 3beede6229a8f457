"""Making an error about a row of a part name its place in the whole."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

from .. import DataError


@contextlib.contextmanager
def naming_places(place_of: Callable[[int], str]) -> Iterator[None]:
    """Make an error about a row say `place_of(row)` instead."""
    try:
        yield
    except DataError as error:
        if error.row is None:
            raise
        raise error.located(None, place_of(error.row)) from None


def rows_from(top: int, left: int = 0, width: int | None = None) -> contextlib.AbstractContextManager[None]:
    """Make an error about a row of a part name its place in the whole: a row, or with `width` a pixel."""
    if width is None:
        return naming_places(lambda row: f"row {top + row}")
    return naming_places(lambda row: f"pixel ({top + row // width}, {left + row % width})")
