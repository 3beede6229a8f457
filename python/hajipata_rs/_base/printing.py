"""Making a user's text safe to show."""

from __future__ import annotations

import re
from collections.abc import Sequence

#: Control codes, line breaks, the marks that reorder text, and the code points that XML forbids.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """`text` with Python's escapes for the characters that a terminal would obey instead of showing."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def abridged(items: Sequence[object], most: int = 8) -> str:
    """A list for a message. A hyperspectral scene can have dozens of empty bands."""
    shown = ", ".join(map(str, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"
