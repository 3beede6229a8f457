"""Making an error about a row of a part name its place in the whole."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def naming_places(place_of: Callable[[int], str]) -> Iterator[None]:
    """Make an error about a row say `place_of(row)` instead."""
    try:
        yield
    except ValueError as error:
        message = re.sub(r"at row (\d+)", lambda match: f"at {place_of(int(match[1]))}", str(error), count=1)
        error.args = (message,)
        raise


def rows_from(top: int, left: int = 0, width: int | None = None) -> contextlib.AbstractContextManager[None]:
    """Make an error about a row of a part name its place in the whole: a row, or with `width` a pixel."""
    if width is None:
        return naming_places(lambda row: f"row {top + row}")
    return naming_places(lambda row: f"pixel ({top + row // width}, {left + row % width})")
