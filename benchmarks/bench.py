"""Measures `laptime analyze` side by side with `gzip -dc`; docs/performance.md has the method."""

import argparse
import gzip
import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from checks import Check, report
from formats import WRITERS
from inputs import TILES, distinct_lines, reference_trace, tiled
from jobs import copies_job, fsdp_job
from overhead import step_costs

MAX_CPU_RATIO = 0.7
MAX_WALL_RATIO = 0.45
MAX_PEAK_MB = 250
MAX_GROWTH = 1.1 * TILES  # the tenth is for noise

LARGE_RANKS = 64
LARGE_RANK_BYTES = 60_000_000
MAX_JOB_MB = 400
MAX_IDLE_CORES = 0.3  # of two
FEW_RANKS, MANY_RANKS = 128, 1024
MAX_RANK_GROWTH = 1.15 * MANY_RANKS / FEW_RANKS

EVENTS = 5_000_000
MAX_MICROSECONDS_PER_EVENT = 1
MAX_BYTES_PER_EVENT = 150

DISTINCT_LINES = 80_000
MAX_DIFF_OVER_ANALYZE = 8

MAX_MICROSECONDS_DISABLED = 2
LOGGED_STEPS = 200_000


@dataclass(frozen=True)
class Usage:
    cpu: float
    wall: float
    peak_mb: float
    status: int
    message: str


@dataclass(frozen=True)
class Comparison:
    cpu: float
    cpu_ratio: float
    wall_ratio: float
    peak_mb: float


def measure(*command: object) -> Usage:
    # GNU time gives the command's own peak; a child of Python would start from Python's.
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    start = time.perf_counter()
    done = subprocess.run(
        ["time", "--quiet", "-f", "%M", *map(str, command)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    wall = time.perf_counter() - start
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    *messages, peak_kib = done.stderr.splitlines()
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Usage(cpu, wall, int(peak_kib) * 1024 / 1e6, done.returncode, " ".join(messages))


def compare(laptime: Path, trace: Path, rounds: int) -> Comparison:
    pairs = [
        (measure("gzip", "-dc", trace), measure(laptime, "analyze", trace))
        for _ in range(rounds + 1)
    ][1:]  # the first round fills the page cache
    for pair in pairs:
        for usage in pair:
            if usage.status != 0:
                sys.exit(f"{trace}: {usage.message}")
    result = Comparison(
        median(ours.cpu for _, ours in pairs),
        median(ours.cpu / theirs.cpu for theirs, ours in pairs),
        median(ours.wall / theirs.wall for theirs, ours in pairs),
        max(ours.peak_mb for _, ours in pairs),
    )
    print(
        f"{trace.name:32} gzip -dc {median(theirs.cpu for theirs, _ in pairs):5.2f} s CPU   "
        f"analyze {result.cpu:5.2f} s CPU, {median(ours.wall for _, ours in pairs):5.2f} s wall, "
        f"{result.peak_mb:.0f} MB",
        flush=True,
    )
    return result


def endless(laptime: Path, work: Path, name: str, opening: bytes, filler: bytes) -> Usage:
    """Runs on a gzip of 10 GB that never gets anywhere, which must be refused."""
    path = work / f"{name}.json.gz"
    path.write_bytes(gzip.compress(opening) + gzip.compress(filler * 100_000_000) * 100)
    usage = measure(laptime, "analyze", path)
    if usage.status != 2:
        sys.exit(f"{path}: exit status {usage.status}, not 2")
    print(f"{path.name:32} refused in {usage.wall:.1f} s, {usage.peak_mb:.0f} MB")
    return usage


def jobs(laptime: Path, folders: list[Path], rounds: int) -> list[Usage]:
    """The run of median CPU time for each folder. They take turns, so that drift is shared."""
    turns = [[measure(laptime, "analyze", folder) for folder in folders] for _ in range(rounds)]
    results = []
    for i, folder in enumerate(folders):
        usage = sorted((turn[i] for turn in turns), key=lambda one: one.cpu)[rounds // 2]
        if usage.status != 0 or "unmatched" in usage.message:
            sys.exit(f"{folder}: {usage.message}")
        print(
            f"{folder.name:32} analyze {usage.cpu:5.2f} s CPU, {usage.wall:5.2f} s wall, "
            f"{usage.peak_mb:.0f} MB",
            flush=True,
        )
        results.append(usage)
    return results


def readers(laptime: Path, work: Path) -> list[Check]:
    """The inputs are up to 2 GB each, so only one is on disk at a time."""
    checks: list[Check] = []
    for name, write in WRITERS.items():
        with tempfile.TemporaryDirectory(dir=work) as folder:
            path = write(Path(folder), EVENTS)
            usage = sorted(
                (measure(laptime, "analyze", path) for _ in range(5)), key=lambda one: one.cpu
            )[2]
            size = sum(file.stat().st_size for file in Path(folder).iterdir())
        if usage.status != 0 or usage.message:
            sys.exit(f"{name}: {usage.message}")
        print(
            f"{name:32} analyze {usage.cpu:5.2f} s CPU for {size / 1e6:.0f} MB, "
            f"{EVENTS / usage.cpu / 1e6:.2f} million events/s, {usage.peak_mb:.0f} MB",
            flush=True,
        )
        checks += [
            (f"CPU µs per event, {name}", usage.cpu * 1e6 / EVENTS, MAX_MICROSECONDS_PER_EVENT),
            (f"Bytes per event, {name}", usage.peak_mb * 1e6 / EVENTS, MAX_BYTES_PER_EVENT),
        ]
    return checks


def many_lines(laptime: Path, work: Path) -> list[Check]:
    """A diff of two ledgers must cost about what reading them does."""
    checks: list[Check] = []
    with tempfile.TemporaryDirectory(dir=work) as folder:
        a = distinct_lines(Path(folder, "a.json"), DISTINCT_LINES, 1, 10)
        analyze = measure(laptime, "analyze", a)
        for name, first_size in {"the same shapes": 1, "other shapes": 10**6}.items():
            b = distinct_lines(Path(folder, "b.json"), DISTINCT_LINES, first_size, 20)
            diff = measure(laptime, "diff", a, b)
            if diff.status != 0:
                sys.exit(f"diff of {name}: {diff.message}")
            print(f"A diff of {DISTINCT_LINES} lines at {name}: {diff.cpu:.2f} s CPU", flush=True)
            checks.append(
                (f"Diff over analyze, {name}", diff.cpu / analyze.cpu, MAX_DIFF_OVER_ANALYZE)
            )
    return checks


def step_profiler() -> list[Check]:
    costs = step_costs()
    for name, cost in costs.items():
        print(f"A step, {name:24} {cost:7.2f} µs, {cost / costs['empty']:.1f}x the empty block")
    return [("µs for a step, profiler off", costs["off"], MAX_MICROSECONDS_DISABLED)]


def long_log(laptime: Path, work: Path) -> None:
    """Nine lines in ten are noise."""
    prefix = "I0317 10:00:13.658792 125344476638336 metric_logger.py:181] "
    noise = (prefix + "Waiting for the checkpoint manager to finish its previous save\n") * 9
    with tempfile.TemporaryDirectory(dir=work) as folder:
        path = Path(folder, "train.log")
        with path.open("w") as log:
            for step in range(LOGGED_STEPS):
                log.write(f"{noise}{prefix}completed step: {step}, seconds: 2.0{step % 7}0, ")
                log.write("TFLOP/s/device: 340.650, Tokens/s/device: 4096.000, loss: 1.989\n")
        usage, size = measure(laptime, "steps", path), path.stat().st_size / 1e6
    print(
        f"A log of {size:.0f} MB: steps {usage.cpu:.2f} s CPU, {usage.peak_mb:.0f} MB", flush=True
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("laptime", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="a folder for the large inputs")
    parser.add_argument("--trace", type=Path, help="a gzipped trace of about 60 MB of JSON")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    laptime = args.laptime.resolve()

    trace = args.trace or reference_trace(args.work)
    small = compare(laptime, trace, rounds=21)
    large = compare(laptime, tiled(trace, TILES, args.work), rounds=5)
    event = b'{"traceEvents": [{"ph": "X", "name": "'
    refused = [
        endless(laptime, args.work, "spaces", b"", b" "),
        endless(laptime, args.work, "endless-string", event, b"a"),
    ]
    large_jobs = jobs(
        laptime,
        [
            copies_job(args.work, trace, LARGE_RANKS),
            fsdp_job(args.work, LARGE_RANKS, LARGE_RANK_BYTES),
        ],
        rounds=3,
    )
    few, many = jobs(
        laptime, [fsdp_job(args.work, ranks, 1) for ranks in (FEW_RANKS, MANY_RANKS)], rounds=5
    )

    checks = [
        ("CPU time over gzip's", small.cpu_ratio, MAX_CPU_RATIO),
        ("Wall time over gzip's", small.wall_ratio, MAX_WALL_RATIO),
        (f"CPU time over gzip's, x{TILES}", large.cpu_ratio, MAX_CPU_RATIO),
        (f"Wall time over gzip's, x{TILES}", large.wall_ratio, MAX_WALL_RATIO),
        (f"Peak MB, x{TILES}", large.peak_mb, MAX_PEAK_MB),
        (f"Growth of CPU time, x{TILES}", TILES * large.cpu_ratio / small.cpu_ratio, MAX_GROWTH),
        (f"Growth of peak memory, x{TILES}", large.peak_mb / small.peak_mb, MAX_GROWTH),
        ("Peak MB on endless input", max(usage.peak_mb for usage in refused), MAX_PEAK_MB),
        (f"Peak MB, {LARGE_RANKS} ranks", max(job.peak_mb for job in large_jobs), MAX_JOB_MB),
        (
            f"Idle cores of 2, {LARGE_RANKS} ranks",
            max(2 - job.cpu / job.wall for job in large_jobs),
            MAX_IDLE_CORES,
        ),
        (
            f"Growth of CPU time, {MANY_RANKS // FEW_RANKS}x ranks",
            many.cpu / few.cpu,
            MAX_RANK_GROWTH,
        ),
        *readers(laptime, args.work),
        *many_lines(laptime, args.work),
        *step_profiler(),
    ]
    long_log(laptime, args.work)
    return report(checks)


if __name__ == "__main__":
    sys.exit(main())
