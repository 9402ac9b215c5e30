"""What every family shares: its arguments, the wait for its turn, timing and profiling.

A family is run as `FAMILY.py VARIANT MODE OUT`, and writes OUT.json.gz and OUT.time.
"""

import itertools
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

VARIANT, MODE, OUT = sys.argv[1], sys.argv[2], Path(sys.argv[3])
TRACE = f"{OUT}.json.gz"
WAIT_STEPS, WARMUP_STEPS = 1, 2  # of the profiler's schedule
# In the mode `plain`, this many times the timed steps come first, for laptime to trace.
PLAIN_LEAD = 2

Step = Callable[[], object]

OUT.parent.mkdir(parents=True, exist_ok=True)


def has(change: str) -> bool:
    """A variant is one or more changes, joined by `+`."""
    return change in VARIANT.split("+")


def wait_for_turn() -> None:
    """Under record.py, runs start up together and are then measured one at a time."""
    if turn := os.environ.get("TURN_FILE"):
        Path(f"{turn}.ready").touch()
        while not Path(f"{turn}.go").exists():
            time.sleep(0.1)


def save_times(total_s: float, stamps: list[float]) -> None:
    """The mean includes the final wait for the device. Single steps are as the host saw them."""
    steps = [round((end - start) * 1e3, 3) for start, end in itertools.pairwise(stamps)]
    times = {
        "mean_ms": round(total_s * 1e3 / len(steps), 3),
        "median_ms": statistics.median(steps),
        "steps_ms": steps,
    }
    Path(f"{OUT}.time").write_text(json.dumps(times))


def make_profiler(active: int, path: str = TRACE) -> Any:
    """The profiler that MODE names. README.md lists the modes."""
    # Imported late, so that a family can set its environment before PyTorch loads.
    from torch.profiler import profile, schedule

    if MODE == "bare":
        return profile()
    return profile(
        schedule=schedule(wait=WAIT_STEPS, warmup=WARMUP_STEPS, active=active, repeat=1),
        record_shapes=MODE != "noshapes",
        with_stack=MODE == "stack",
        profile_memory=MODE == "stack",
        on_trace_ready=lambda profiler: profiler.export_chrome_trace(path),
    )


def measure(
    step: Step,
    warm: int = 6,
    timed: int = 40,
    active: int = 4,
    path: str = TRACE,
    save: bool = True,
) -> None:
    """Runs `warm` steps, times `timed` without a profiler, and then profiles `active`."""
    import torch

    if MODE == "plain":
        warm += PLAIN_LEAD * max(timed, 10)
    for _ in range(warm):
        step()

    torch.cuda.synchronize()
    stamps = [time.perf_counter()]
    for _ in range(timed):
        step()
        stamps.append(time.perf_counter())
    torch.cuda.synchronize()
    if save:
        save_times(time.perf_counter() - stamps[0], stamps)

    if MODE == "plain":
        return
    if MODE == "bare":
        with make_profiler(active) as profiler:
            for _ in range(active):
                step()
        profiler.export_chrome_trace(path)
    else:
        with make_profiler(active, path) as profiler:
            for _ in range(WAIT_STEPS + WARMUP_STEPS + active):
                step()
                profiler.step()
