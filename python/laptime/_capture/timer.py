"""Times steps from the end of one to the end of the next, and writes the step log."""

from __future__ import annotations

import json
import time
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from .frameworks import Framework

# Very short steps are read and written in batches, to spread the cost of that.
_NS_BETWEEN_WRITES = 5_000_000
_MAX_SECONDS_OF_LAST_STEPS = 5


class Moment(NamedTuple):
    host_ns: int
    event: Any = None  # The device reaches it when the work that came before is done.


class Clock:
    """The host's clock. Others follow a device, which the host may run far ahead of."""

    def __init__(self, framework: Framework) -> None:
        self.framework = framework

    def now(self, result: Any = None) -> Moment:
        """`result` is what the step's last call returned."""
        return Moment(time.perf_counter_ns())

    def wait(self, result: Any = None) -> None:
        """Waits for the devices."""
        self.framework.wait()

    def end_traced_step(self, result: Any) -> None:
        """Does what the trace needs, so that a step's marker covers its work."""

    def has_passed(self, moment: Moment) -> bool:
        return True

    def between(self, start: Moment, end: Moment) -> int:
        return end.host_ns - start.host_ns

    def can_interrupt(self) -> bool:
        """Whether the profiler may be stopped at this point of the main thread."""
        return True


class Call(NamedTuple):
    """What is known of the call that ends a step."""

    size: int = 0  # the elements of a model's first input
    mark: str = ""  # a server's name for the step
    entered: Moment | None = None  # when that mark began


@dataclass
class TimedStep:
    number: int
    start: Moment
    end: Moment
    call: Call
    notes: dict[str, Any]  # further keys of its line
    duration_ns: int = 0  # known once the device has reached its end


class Timer:
    def __init__(self, clock: Clock, path: Path, header: dict[str, object], began: int) -> None:
        self.count = 0  # of the steps that have ended on the host
        self._clock = clock
        self._start = Moment(began)
        self._pending: deque[TimedStep] = deque()
        self._last_write = 0
        self._file = path.open("wb", buffering=0)
        self.write(header)

    def end_step(self, end: Moment, call: Call, notes: dict[str, Any]) -> None:
        self._pending.append(TimedStep(self.count, self._start, end, call, notes))
        self._start = end
        self.count += 1

    def restart_step(self) -> None:
        """Leaves the time since the last step's end out of the next. It was laptime's own."""
        self._start = self._clock.now()

    def await_device(self) -> None:
        """Gives up in time, since the device may be stuck in a collective with a dead rank."""
        deadline = time.monotonic() + _MAX_SECONDS_OF_LAST_STEPS
        while not self._clock.has_passed(self._start) and time.monotonic() < deadline:
            time.sleep(0.001)

    def take_finished(self, at_once: bool = False) -> list[TimedStep]:
        """Logs and returns the steps that the device has finished since the last call."""
        if not at_once and self._start.host_ns - self._last_write < _NS_BETWEEN_WRITES:
            return []
        self._last_write = self._start.host_ns
        steps = []
        while self._pending and self._clock.has_passed(self._pending[0].end):
            steps.append(self._pending.popleft())
        if steps:
            self._file.write("".join(map(self._measure, steps)).encode())
        return steps

    def write(self, line: dict[str, object]) -> None:
        self._file.write(json.dumps(line).encode() + b"\n")

    def close(self) -> None:
        self._file.close()

    def _measure(self, step: TimedStep) -> str:
        """Fills in the step's duration, and returns its line."""
        step.duration_ns = max(self._clock.between(step.start, step.end), 0)
        duration, notes = step.duration_ns, step.notes
        if step.call.entered is not None:
            before = min(max(self._clock.between(step.start, step.call.entered), 0), duration)
            duration -= before
            notes = {**notes, "mark": step.call.mark, "before_ns": before}
        rest = f", {json.dumps(notes)[1:-1]}" if notes else ""
        return f'{{"step": {step.number}, "duration_ns": {duration}{rest}}}\n'
