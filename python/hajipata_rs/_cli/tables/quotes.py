"""The guard on a text file's quotes.

pyarrow and Python's `csv` both let an unclosed quote swallow the rows below, and take a quote after a space
as text. So they only get lines in which each cell is wholly in quotes, or does not start with one.
"""

from __future__ import annotations

import re

from ..._base.errors import require

#: Two quotes in a row stand for one, and do not close the cell.
_QUOTED = re.compile(r'"[^"]*+(?:""[^"]*+)*+"')


class LineError(ValueError):
    """A line that cannot be a row of the table."""


class UnclosedQuote(LineError):
    """The text ends inside quotes."""


def count_line_breaks(text: str) -> int:
    return text.count("\n") + text.count("\r") - text.count("\r\n")


def has_only_plain_quotes(contents: bytes, delimiter: str) -> bool:
    if b'"' not in contents:
        return True
    ends = re.escape(delimiter) + r"\r\n"
    cell = f'(?:"(?:[^"]|"")*"| *[^" {ends}][^{ends}]*| *)'
    # pyarrow's regular expressions take one pass, where Python's would be slower than the reading.
    matches = require("pyarrow.compute", "cli").match_substring_regex
    return bool(matches(require("pyarrow", "cli").scalar(contents), f"^(?:{cell}[{ends}])*{cell}$").as_py())


def with_plain_quotes(text: str, delimiter: str, lines_above: int) -> str:
    """`text` without the spaces around its quoted cells. Any other fault of a quote is an error."""
    ends, padding = re.escape(delimiter) + r"\r\n", "" if delimiter == " " else " *"

    def unpadded(cell: re.Match[str]) -> str:
        if cell["quoted"]:
            return cell["quoted"]
        line = lines_above + count_line_breaks(text[: cell.start()]) + 1
        if not _QUOTED.match(text, cell.end() - 1):
            raise UnclosedQuote(f"the quote that opens on line {line} is unclosed. Close or remove it")
        raise LineError(
            f"the quote that opens on line {line} is unclosed, or has text after its end. Put the whole cell "
            "in quotes, and double each quote inside it"
        )

    whole_cell = f"(?P<quoted>{_QUOTED.pattern}){padding}(?![^{ends}])"
    return re.sub(f'(?<![^{ends}]){padding}(?:{whole_cell}|")', unpadded, text)
