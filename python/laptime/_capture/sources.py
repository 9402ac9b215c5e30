"""Decides which of the things that a program calls again and again is its step.

The first source that is called leads, until a better one shows itself. Within a loop, the choice
rests on counts and sizes, so that two runs of a program choose alike. Of loops that follow each
other, the longest leads.
"""

from __future__ import annotations

import enum
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from .timer import Clock

# A source that has been called this often is in a loop, and is no part of setting up.
_CALLS_OF_LOOP = 3
# A source needs this many calls in a row to show that the leader has stopped.
_CALLS_TO_OUTLAST = 10
# A source that does not lead remembers the ends of this many calls.
_REMEMBERED_CALLS = 1000
# A program may make a new function for each step, so only this many others are followed.
_MAX_RIVALS = 1000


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

    first_end: int = 0
    # These count only while another source leads. A round is its calls within one of those steps.
    rounds: int = 0
    round_calls: int = 0
    round_start: int = 0  # the end of that round's first call

    @property
    def span_ns(self) -> int:
        """How long it has been in a loop. The first call, which may compile, is no part of that."""
        return self.ends[-1] - self.first_end

    @property
    def round_ns(self) -> int:
        return self.ends[-1] - self.round_start


class Election:
    """Hears of each call, and keeps what the leader's steps do not show of the others."""

    def __init__(self) -> None:
        self.leader: Source | None = None
        self._rivals: dict[Source, None] = {}  # of the leader's priority, since it took the lead
        self._calls_at_lead = 0
        self._earlier_loops_ns = 0

    def note_call(self, source: Source, began: int, ended: int, is_measured: bool) -> bool:
        """Returns whether the source leads. `is_measured` says that the leader has been traced."""
        leader = self.leader
        is_rival = (
            leader is not None and source is not leader and source.priority == leader.priority
        )
        if leader is not None and is_rival:
            if source not in self._rivals or source.ends[-1] < leader.ends[-1]:
                source.rounds += 1
                source.round_calls, source.round_start = 0, ended
            source.round_calls += 1
            if len(self._rivals) < _MAX_RIVALS:
                self._rivals[source] = None
        source.began, source.first_end = source.began or began, source.first_end or ended
        source.calls += 1
        source.ends.append(ended)
        if source is not leader and (leader is None or _takes_lead(source, leader, is_measured)):
            self._hand_over(source)
        return source is self.leader

    def summary(self) -> dict[str, object]:
        """Returns the step log's line on the program's other loops. See docs/logs.md."""
        leader = self.leader
        assert leader is not None
        steps = leader.calls - self._calls_at_lead
        later = [
            each
            for each in self._rivals
            if each.ends[-1] > leader.ends[-1] and each.round_calls >= _CALLS_OF_LOOP
        ]
        start = min((each.round_start for each in later), default=0)
        end = max((each.ends[-1] for each in later), default=0)
        recurring = [each for each in self._rivals if each.rounds >= _CALLS_OF_LOOP]
        return {
            "other_loops_ns": self._earlier_loops_ns + end - start,
            "steps_for_each": {each.name: steps / each.rounds for each in recurring},
        }

    def _hand_over(self, source: Source) -> None:
        leader = self.leader
        if leader is None or leader.priority != source.priority:
            self._earlier_loops_ns = 0  # What comes before training is a part of starting up.
        elif source.first_end > leader.ends[-1]:
            self._earlier_loops_ns += leader.span_ns
        for rival in self._rivals:
            rival.rounds = 0
        self._rivals.clear()
        self.leader, self._calls_at_lead = source, source.calls


def _takes_lead(source: Source, leader: Source, is_measured: bool) -> bool:
    if source.priority != leader.priority:
        return source.priority > leader.priority
    # A text encoder is heavier than a denoiser, but does not displace one that has been measured.
    if source.weight > leader.weight and not is_measured:
        return source.calls >= min(leader.calls, _CALLS_OF_LOOP)
    # A helper may be called many times within one step, so the leader's silence must be long too.
    return source.round_calls >= _CALLS_TO_OUTLAST and source.round_ns > leader.span_ns
