"""Making an error about a row of a part name its place in the whole."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator


@contextlib.contextmanager
def rows_from(top: int, left: int = 0, width: int | None = None) -> Iterator[None]:
    """Make an error about a row of a part name its place in the whole: a row, or with `width` a pixel."""

    def place(match: re.Match[str]) -> str:
        if width is None:
            return f"at row {top + int(match[1])}"
        line, sample = divmod(int(match[1]), width)
        return f"at pixel ({top + line}, {left + sample})"

    try:
        yield
    except ValueError as error:
        error.args = (re.sub(r"at row (\d+)", place, str(error), count=1),)
        raise
