"""A summary of a model or a result, rendered as text or for a notebook."""

from __future__ import annotations

import html
import itertools
import numbers
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from .._base.printing import printable
from .._base.text_table import table

#: In a notebook, a table is cut to so many rows, and a text to so many characters.
MOST_ROWS = 12
_LONGEST_CELL = 40
_LONGEST_TITLE = 200
#: With more features, a `repr` leaves out the matrices.
MOST_FEATURES_IN_A_REPR = 4


def _escaped(value: object, longest: int) -> str:
    text = str(value)
    text = text if len(text) <= longest else f"{text[: longest - 1]}…"
    # Notebooks read what lies between two dollar signs as mathematics, unless a tag parts them.
    return html.escape(text).replace("$", "<span>$</span>")


def figure(value: Any) -> str:
    """A count in full, and any other number to four digits."""
    is_count = isinstance(value, numbers.Integral) or (float(value).is_integer() and abs(value) < 1e15)
    return f"{int(value):,}" if is_count else f"{value:.4g}"


def brief(values: Any) -> str:
    """A small array on one line."""
    return f"[{', '.join(map(brief, values))}]" if values.ndim else f"{values + 0.0:.4g}"


def counted(count: Any, noun: str) -> str:
    return f"{figure(count)} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def _row(cells: Sequence[object], tag: str) -> str:
    first, *others = (_escaped(cell, _LONGEST_CELL) for cell in cells)
    return f"<tr><th>{first}</th>{''.join(f'<{tag}>{cell}</{tag}>' for cell in others)}</tr>"


class Table(NamedTuple):
    header: Sequence[str]
    #: Each starts with its name. They are made as they are shown.
    rows: Iterable[Sequence[str]]
    height: int
    #: For a notebook, where longer headings do not widen the columns.
    long_header: Sequence[str] = ()

    def as_text(self) -> str:
        return table([self.header, *self.rows])

    def as_html(self, most_rows: int) -> str:
        head = _row(self.long_header or self.header, "th")
        body = "".join(_row(cells, "td") for cells in itertools.islice(self.rows, most_rows))
        if (more := self.height - most_rows) > 0:
            body += f'<tr><td colspan="{len(self.header)}">… and {figure(more)} more</td></tr>'
        return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"


class Text(str):
    """Lines that read the same printed, at a prompt and in a notebook."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


class Summary(NamedTuple):
    facts: Sequence[str]
    table: Table | None = None
    #: Lines below the table.
    notes: Sequence[str] = ()

    def as_text(self, title: str) -> str:
        details = [self.table.as_text()] if self.table else []
        return Text("\n".join([f"{title}: {', '.join(self.facts)}", *details, *map(printable, self.notes)]))

    def as_html(self, title: str, most_rows: int = MOST_ROWS) -> str:
        """Text is escaped here, and the notebook styles the table."""
        facts = ", ".join(_escaped(fact, _LONGEST_TITLE) for fact in self.facts)
        details = self.table.as_html(most_rows) if self.table else ""
        details += "".join(f"<p>{_escaped(note, _LONGEST_TITLE)}</p>" for note in self.notes)
        return f"<div><p><strong>{_escaped(title, _LONGEST_TITLE)}</strong><br>{facts}</p>{details}</div>"
