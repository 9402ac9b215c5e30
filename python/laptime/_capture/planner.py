"""Decides, from the times of the steps so far, when they are steady and which of them to trace."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

# A leading step that is this many times the usual one is warm-up.
_WARMUP_FACTOR = 1.15
# Among the first steps, one that is this many times the usual one ends the warm-up, unless such
# steps recur. It compiled again, or the program only tried its model out before it.
_SETUP_FACTOR = 5
_MAX_SETUP_STEPS = 64
# A program may compile several times, so among the very first steps it need only be the last.
_MAX_COMPILING_STEPS = 12
# Steps are level if the earlier half of them is no slower than the later by this factor.
_LEVEL_FACTOR = 1.1
# Steps that never get level are traced after this many times the wanted count, plus the warm-up.
_PATIENCE = 3
_MAX_WARMUP_STEPS = 20
# A step of a kind of its own is longer than the usual one by this share of it.
_MIN_SLOW_EXCESS = 0.5
# Two such steps may be noise, unless they are this many times the usual one.
_SURELY_SLOW_FACTOR = 2
# They are of two kinds if one takes this many times the other.
_UNLIKE_FACTOR = 5
# Slow steps that take less of the time than this are not worth a trace of their own.
_MIN_SLOW_SHARE = 0.02
# A trace is of other steps than the later ones if those are this many times quicker, or slower.
# A profiler that stays attached slows them too.
_SPED_UP_FACTOR = 1.3
_SLOWED_FACTOR = 2
# Steps that lie within this share of each other need not be many.
_QUIET_SPREAD = 0.04
# A window has this many steps, or as many as fit into its time, but enough to show their noise.
_WINDOW_STEPS = 5
_WINDOW_NS = 2e9
_MIN_WINDOW_STEPS = 2
# To hold each kind of step, it may grow to this.
_MAX_WINDOW_STEPS = 64
_MAX_WINDOW_NS = 10e9


class Sample(NamedTuple):
    """A step that ran without the profiler."""

    number: int
    ns: int
    mark: str = ""
    size: int = 0  # the elements of a model's first input


class Plan(NamedTuple):
    start: int  # The profiler starts before this step.
    steady_from: int  # The first step after the warm-up.
    length: int  # It marks this many steps, after a few that let the loop settle.
    aim: int = 0  # If not 0, a rare step that the window must hold.


class Cycle(NamedTuple):
    """Rare steps that come evenly."""

    period: int
    last: int


def usual_ns(samples: Sequence[Sample]) -> int:
    return sorted(sample.ns for sample in samples)[(len(samples) - 1) // 2]


def mean_ns(samples: Sequence[Sample]) -> float:
    return sum(sample.ns for sample in samples) / len(samples)


def _count_setup(times: list[int], usual: int) -> int:
    """Counts the steps up to the last that set something up. It is never the last of all."""
    for index in reversed(range(min(_MAX_SETUP_STEPS, len(times) - 1))):
        if times[index] <= _SETUP_FACTOR * usual:
            continue
        earlier = times[:index] if index >= _MAX_COMPILING_STEPS else []
        if times[index] > 2 * max(earlier + times[index + 1 :]):
            return index + 1
    return 0


def without_warmup(samples: list[Sample]) -> list[Sample]:
    """Keeps at least the last step."""
    usual = usual_ns(samples[len(samples) // 2 :])

    def skip_slow(first: int) -> int:
        while first + 1 < len(samples) and samples[first].ns > _WARMUP_FACTOR * usual:
            first += 1
        return first

    first = skip_slow(0)
    first += _count_setup([sample.ns for sample in samples[first:]], usual)
    return samples[skip_slow(first) :]


def steady_steps(samples: list[Sample], wanted: int) -> list[Sample] | None:
    """Returns the steps after the warm-up, once there are `wanted` of them at one level."""
    steady = without_warmup(samples)
    may_be_setup = len(steady) <= _MAX_SETUP_STEPS and steady[-1].ns > _SETUP_FACTOR * usual_ns(
        steady
    )
    if len(steady) < wanted or may_be_setup:
        return None
    recent, half = steady[-wanted:], wanted // 2
    is_level = half < 2 or usual_ns(recent[:half]) <= _LEVEL_FACTOR * usual_ns(recent[-half:])
    if is_level or len(samples) >= _PATIENCE * wanted + _MAX_WARMUP_STEPS:
        return steady
    return None


def are_quiet(samples: list[Sample]) -> bool:
    times = [sample.ns for sample in samples]
    return max(times) <= (1 + _QUIET_SPREAD) * min(times)


def _of_odd_size(samples: list[Sample]) -> list[Sample]:
    """Returns the steps of other sizes, if most have one: the prefills among decodes."""
    size, count = Counter(sample.size for sample in samples).most_common(1)[0]
    if 2 * count < len(samples):
        return []
    return [sample for sample in samples if sample.size != size]


def _slow_steps(samples: list[Sample]) -> list[Sample]:
    usual = usual_ns(samples)
    second_longest, longest = sorted(sample.ns for sample in samples)[-2:]
    limit = usual + max(_MIN_SLOW_EXCESS * usual, (second_longest - usual) / 2)
    slow = [sample for sample in samples if sample.ns > limit]
    excess = sum(sample.ns - usual for sample in slow)
    if excess < _MIN_SLOW_SHARE * mean_ns(samples) * len(samples):
        return []
    is_pair = second_longest >= max(_SURELY_SLOW_FACTOR * usual, longest / _UNLIKE_FACTOR)
    return slow if len(slow) > 2 or is_pair else []


def find_cycle(samples: list[Sample]) -> Cycle | None:
    """The samples may have gaps, where steps were traced."""
    if len(samples) < 3:
        return None
    rare = _of_odd_size(samples) or _slow_steps(samples)
    if len(rare) < 2:
        return None
    period = min(after.number - before.number for before, after in zip(rare, rare[1:]))
    last = rare[-1].number
    in_phase = [sample for sample in samples if (sample.number - last) % period == 0]
    return Cycle(period, last) if period > 1 and in_phase == rare else None


def _longest_absence(samples: list[Sample]) -> int:
    """Returns how many steps in a row are sure to hold each kind that recurs."""
    odd = set(_of_odd_size(samples))
    last_seen: dict[object, int] = {}
    longest = 0
    for sample in samples:
        # A server's kind is in its mark's words, and in which of its counts are zero.
        kind = re.sub(r"[1-9]\d*", "", sample.mark), sample in odd
        longest = max(longest, sample.number - last_seen.get(kind, sample.number))
        last_seen[kind] = sample.number
    return longest


def plan_window(samples: list[Sample], start: int) -> Plan:
    """Plans a window that begins at the step `start`, or later if it must wait for a rare step."""
    mean, first = max(mean_ns(samples), 1), samples[0].number
    length = max(min(_WINDOW_STEPS, int(_WINDOW_NS / mean)), _MIN_WINDOW_STEPS)
    most = max(min(_MAX_WINDOW_STEPS, int(_MAX_WINDOW_NS / mean)), length)
    if samples[-1].mark:
        return Plan(start, first, min(max(2 * _longest_absence(samples), 2 * length), most))
    cycle = find_cycle(samples)
    if cycle is None:
        return Plan(start, first, min(max(_longest_absence(samples), length), most))
    if cycle.period <= most:
        # With whole periods, the trace has the loop's own mix. Two show the period itself.
        periods = 2 if 2 * cycle.period <= most // 2 else 1
        return Plan(start, first, periods * cycle.period)
    lead = _WINDOW_STEPS  # the steps that settle, and some usual ones
    aim = start + lead + (cycle.last - start - lead) % cycle.period
    return Plan(aim - lead, first, _WINDOW_STEPS, aim)


def is_trace_outdated(traced: range, usual_then: int, samples: list[Sample]) -> bool:
    """Whether later steps have shown something that the `traced` ones lack."""
    usual_now = usual_ns(samples[len(samples) // 2 :])
    if not traced or not usual_then / _SPED_UP_FACTOR <= usual_now <= usual_then * _SLOWED_FACTOR:
        return True
    cycle = find_cycle(samples)
    return cycle is not None and all((number - cycle.last) % cycle.period for number in traced)
