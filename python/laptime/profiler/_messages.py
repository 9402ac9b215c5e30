"""What the profiler prints. A closed pipe or a full disk is no reason to lose the training."""

import sys
from contextlib import suppress


def say(message: str) -> None:
    """A remark of its own, which goes beside the loop's output and not into it."""
    with suppress(OSError, RuntimeError):  # the latter if a signal interrupted another print
        print(f"laptime: {message}", file=sys.stderr, flush=True)


def show(text: str) -> None:
    with suppress(OSError):
        print(text, flush=True)
