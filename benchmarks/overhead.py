"""What a step of `StepProfiler` costs the loop, beside an empty `with` block."""

import contextlib
import io
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from statistics import median

from checks import report

import laptime

MAX_OFF_OVER_EMPTY = 5


def microseconds(step: Callable[[], AbstractContextManager[laptime.Step]], count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        with step() as this:
            this.record(loss=1.0)
    return (time.perf_counter() - start) / count * 1e6


def step_costs() -> dict[str, float]:
    """The median of rounds that take turns."""
    empty = contextlib.nullcontext(laptime.Step())
    off = laptime.StepProfiler(overrides="enable_profiler=false log_steps=false")
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.redirect_stdout(io.StringIO()),
        laptime.StepProfiler(log_steps=True, framework="none", output_dir=folder) as on,
    ):
        rounds = [
            (
                microseconds(lambda: empty, 100_000),
                microseconds(off.step, 100_000),
                microseconds(on.step, 1000),
            )
            for _ in range(11)
        ]
    return dict(
        zip(("empty", "off", "logging"), map(median, zip(*rounds, strict=True)), strict=True)
    )


def main() -> int:
    costs = step_costs()
    for name, cost in costs.items():
        print(f"A step, {name:24} {cost:7.2f} µs, {cost / costs['empty']:.1f}x the empty block")
    ratio = costs["off"] / costs["empty"]
    return report(
        [("A step with the profiler off, over an empty block", ratio, MAX_OFF_OVER_EMPTY)]
    )


if __name__ == "__main__":
    sys.exit(main())
