"""The `hajipata` command."""

from __future__ import annotations

import signal
import sys
from collections.abc import Sequence

from .._base.printing import printable
from . import process
from .verbs import VERBS, parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command. A user's mistake is one message and exit code 1, or 2 for wrong usage."""
    process.prepare_streams()
    options = parser().parse_args(arguments)
    # A program that calls `main` keeps its own handlers.
    if arguments is None:
        process.exit_on_signals()
    try:
        VERBS[options.command].run(options)
        process.flush_stdout()
    except BrokenPipeError:
        process.finish_stdout()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        process.finish_stdout()
        print(f"hajipata: {printable(str(error)) or 'out of memory'}", file=sys.stderr)
        return 1
    return 0
