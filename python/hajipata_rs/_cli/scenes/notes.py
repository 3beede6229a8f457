"""Telling the user of a choice that a file left to the command."""

from __future__ import annotations

import sys

from ..._base.printing import printable


def note(text: str) -> None:
    print(f"hajipata: note: {printable(text)}", file=sys.stderr)
