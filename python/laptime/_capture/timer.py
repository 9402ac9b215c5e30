"""Times steps from the end of one to the end of the next, and writes the step log."""

from __future__ import annotations

import json
import time
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from .framework import Framework

# Steps are read off a device and written in batches, to spread the cost of that. A process that is
# killed loses about this much time of them.
_NS_BETWEEN_WRITES = 200_000_000
_MAX_SECONDS_OF_LAST_STEPS = 5


class Moment(NamedTuple):
    host_ns: int
    event: Any = None  # The device reaches it when the work that came before is done.


class Clock:
    """The host's clock. Others follow a device, which the host may run far ahead of."""

    steps_per_reading = 1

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

    def release(self, moment: Moment) -> None:
        """Says that no step needs the moment any more."""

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
    # These are known once the device has reached its end.
    duration_ns: int = 0
    before_ns: int = 0  # the part of that before its mark

    def line(self) -> dict[str, object]:
        line = {"step": self.number, "duration_ns": self.duration_ns - self.before_ns, **self.notes}
        if self.call.mark:
            line.update(mark=self.call.mark, before_ns=self.before_ns)
        if self.call.size:
            line["input_size"] = self.call.size
        return line


class Timer:
    def __init__(self, clock: Clock, path: Path, header: dict[str, object], began: int) -> None:
        self.count = 0  # of the steps that have ended on the host
        self._clock = clock
        self._start = Moment(began)
        self._pending: deque[TimedStep] = deque()
        self._unwritten: list[TimedStep] = []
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
        is_due = at_once or self._start.host_ns - self._last_write >= _NS_BETWEEN_WRITES
        steps = []
        if is_due or self.count % self._clock.steps_per_reading == 0:
            while self._pending and self._clock.has_passed(self._pending[0].end):
                step = self._pending.popleft()
                self._measure(step)
                steps.append(step)
            self._unwritten += steps
        if is_due:
            self._flush()
        return steps

    def write(self, line: dict[str, object]) -> None:
        self._file.write(json.dumps(line).encode() + b"\n")

    def close(self) -> None:
        self._file.close()

    def _flush(self) -> None:
        self._last_write = self._start.host_ns
        steps, self._unwritten = self._unwritten, []
        if steps:
            self._file.write("".join(json.dumps(step.line()) + "\n" for step in steps).encode())

    def _measure(self, step: TimedStep) -> None:
        step.duration_ns = max(self._clock.between(step.start, step.end), 0)
        if step.call.entered is not None:
            before = self._clock.between(step.start, step.call.entered)
            step.before_ns = min(max(before, 0), step.duration_ns)
            self._clock.release(step.call.entered)
        self._clock.release(step.start)
