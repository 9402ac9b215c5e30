"""Decides which of the things that a program calls again and again is its step.

The choice rests on counts and sizes, so that two runs of a program choose alike. The first source
that is called leads, until a better one shows itself.
"""

from __future__ import annotations

import enum
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from .timer import Clock

# A source that has been called this often is in a loop, and is no part of setting up.
_CALLS_OF_LOOP = 3
# A lighter source needs this many calls to show that the leader has stopped.
_CALLS_TO_OUTLAST = 10
# A source that does not lead remembers the ends of this many calls.
_REMEMBERED_CALLS = 1000


class Priority(enum.IntEnum):
    CALL = 0  # of a model, a graph, or a compiled or jitted function
    MARK = 1  # of a server
    OPTIMIZER = 2


@dataclass(eq=False)
class Source:
    priority: Priority
    name: str  # as in "calls of GPT"
    make_clock: Callable[[], Clock]
    weight: int = 0  # the elements in a model's parameters, or in a function's arrays
    began: int = 0  # when its first step began, by `perf_counter_ns`
    calls: int = 0
    ends: deque[int] = field(default_factory=lambda: deque(maxlen=_REMEMBERED_CALLS))

    def note_call(self, began: int, ended: int) -> None:
        self.began = self.began or began
        self.calls += 1
        self.ends.append(ended)

    def has_run_alone(self, calls: int, other: Source) -> bool:
        """Whether this has been called so often since the last call of `other`."""
        return len(self.ends) >= calls and self.ends[-calls] > other.ends[-1]


def takes_lead(source: Source, leader: Source, is_measured: bool) -> bool:
    """`is_measured` says that the leader's steps have been timed and traced."""
    if source.priority != leader.priority:
        return source.priority > leader.priority
    if source.weight > leader.weight:
        # A text encoder is heavier than a denoiser, but does not displace one that still runs.
        if is_measured:
            return source.has_run_alone(_CALLS_OF_LOOP, leader)
        return source.calls >= min(leader.calls, _CALLS_OF_LOOP)
    if is_measured or not source.has_run_alone(_CALLS_TO_OUTLAST, leader):
        return False
    # A helper may be called many times within one step, so the silence must be long too.
    return source.ends[-1] - leader.ends[-1] > leader.ends[-1] - leader.ends[0]
