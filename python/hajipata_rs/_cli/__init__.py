"""The `hajipata` command."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Sequence

from . import commands
from .arguments import parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command. A user's mistake is one message and exit code 1, or 2 for wrong usage."""
    options = parser().parse_args(arguments)
    if arguments is None:
        # Exiting, unlike being killed, removes a half-written draft.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        getattr(commands, options.command)(options)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        print(f"hajipata: {error}", file=sys.stderr)
        return 1
    return 0
