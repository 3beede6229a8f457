"""The parts of a short summary in a notebook. Text is escaped here, and the notebook styles the tables."""

from __future__ import annotations

import html
import numbers
from collections.abc import Sequence
from typing import Any

#: A table is cut to so many rows, and a text to so many characters.
MOST_ROWS = 12
_LONGEST_CELL = 40
_LONGEST_TITLE = 200


def _escaped(value: object, longest: int) -> str:
    text = str(value)
    text = text if len(text) <= longest else f"{text[: longest - 1]}…"
    # Notebooks read what lies between two dollar signs as mathematics, unless a tag parts them.
    return html.escape(text).replace("$", "<span>$</span>")


def figure(value: Any) -> str:
    """A count in full, and any other number to four digits."""
    is_count = isinstance(value, numbers.Integral) or (float(value).is_integer() and abs(value) < 1e15)
    return f"{int(value):,}" if is_count else f"{value:.4g}"


def counted(count: Any, noun: str) -> str:
    return f"{figure(count)} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def _row(cells: Sequence[object], tag: str) -> str:
    first, *others = (_escaped(cell, _LONGEST_CELL) for cell in cells)
    return f"<tr><th>{first}</th>{''.join(f'<{tag}>{cell}</{tag}>' for cell in others)}</tr>"


def table(header: Sequence[object], rows: Sequence[Sequence[object]], height: int = 0) -> str:
    """Each row starts with its name. With a greater `height`, the table says how many rows it leaves out."""
    body = "".join(_row(cells, "td") for cells in rows)
    if height > len(rows):
        body += f'<tr><td colspan="{len(header)}">… and {figure(height - len(rows))} more</td></tr>'
    return f"<table><thead>{_row(header, 'th')}</thead><tbody>{body}</tbody></table>"


def summary(title: str, facts: Sequence[str], details: str = "") -> str:
    """`details` is a `table`, or nothing."""
    line = ", ".join(_escaped(fact, _LONGEST_TITLE) for fact in facts)
    return f"<div><p><strong>{_escaped(title, _LONGEST_TITLE)}</strong><br>{line}</p>{details}</div>"
