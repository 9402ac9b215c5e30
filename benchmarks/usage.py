"""Measures what commands cost."""

import math
import os
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import median

Command = Sequence[object]

# GNU time gives a command's own peak; a child of Python would start from Python's.
GNU_TIME = shutil.which("time")


@dataclass(frozen=True)
class Usage:
    cpu: float
    wall: float
    peak_mb: float  # NaN without GNU time
    message: str = ""

    def __str__(self) -> str:
        return f"{self.cpu:7.2f} s CPU {self.wall:7.2f} s wall {self.peak_mb:6.0f} MB"


def measure(command: Command, status: int = 0) -> Usage:
    """Exits unless the command ends with `status`."""
    words = list(map(str, command))
    prefix = [GNU_TIME, "--quiet", "-f", r"\n%M"] if GNU_TIME else []
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    start = time.perf_counter()
    done = subprocess.run(
        prefix + words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    wall = time.perf_counter() - start
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    messages = done.stderr.splitlines()
    peak_mb = int(messages.pop()) * 1024 / 1e6 if GNU_TIME else math.nan
    message = " ".join(messages).strip()
    if done.returncode != status:
        sys.exit(f"{' '.join(words)}: exit status {done.returncode}: {message[-2000:]}")
    return Usage(cpu, wall, peak_mb, message)


def typical(runs: Sequence[Usage]) -> Usage:
    """The median times, and the highest peak."""
    return Usage(
        median(run.cpu for run in runs),
        median(run.wall for run in runs),
        max(run.peak_mb for run in runs),
        runs[-1].message,
    )


def in_turn(
    commands: Mapping[str, Command], rounds: int, before_each: Callable[[], None] = lambda: None
) -> list[Usage]:
    """Prints and returns what each typically costs. They take turns, so that drift is shared."""
    runs: dict[str, list[Usage]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            before_each()
            runs[name].append(measure(command))
    for name in commands:
        print(f"  {name:40} {typical(runs[name])}", flush=True)
    return [typical(runs[name]) for name in commands]


@contextmanager
def pinned(cores: int) -> Iterator[None]:
    """Keeps this process, and those that it starts, to at most so many cores."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
