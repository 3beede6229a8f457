"""Telling the user of something that may need a look."""

from __future__ import annotations

import contextlib
import sys
import warnings
from collections.abc import Iterator

from .._base.printing import printable


def note(text: str) -> None:
    print(f"hajipata: note: {printable(text)}", file=sys.stderr)


@contextlib.contextmanager
def warnings_as_notes(prefix: str = "") -> Iterator[None]:
    with warnings.catch_warnings(record=True) as remarks:
        warnings.simplefilter("always")
        yield
    for text in dict.fromkeys(str(remark.message) for remark in remarks):
        note(prefix + text)
