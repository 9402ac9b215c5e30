"""Prints the profiler's output. A closed pipe or a full disk must not end the training."""

import sys
from contextlib import suppress


def print_message(message: str) -> None:
    """Prints on standard error, so that the message stays apart from the loop's own output."""
    with suppress(OSError, RuntimeError):  # the latter if a signal interrupted another print
        print(f"laptime: {message}", file=sys.stderr, flush=True)


def print_output(text: str) -> None:
    with suppress(OSError):
        print(text, flush=True)
