"""The cost of `laptime analyze` on folders of many ranks, on two cores."""

import sys
from pathlib import Path

from checks import Check
from inputs import REFERENCE_BYTES, reference_trace
from jobs import copies_job, fsdp_job
from parts import Part, Setup, run_parts
from usage import Usage, in_turn, pinned

LARGE_RANKS = 64
MAX_JOB_MB = 400
MAX_IDLE_CORES = 0.3  # of two
FEW_RANKS, GROWTH = 128, 8
MAX_CPU_GROWTH = 1.15 * GROWTH


def analyze(setup: Setup, jobs: list[Path], rounds: int) -> list[Usage]:
    commands = {job.name: [setup.laptime, "analyze", job] for job in jobs}
    with pinned(2):
        usages = in_turn(commands, setup.rounds(rounds))
    for usage in usages:
        if "unmatched" in usage.message:
            sys.exit(usage.message)
    return usages


def large(setup: Setup) -> list[Check]:
    ranks = setup.scaled(LARGE_RANKS, least=4)
    jobs = [
        copies_job(setup.folder, reference_trace(setup.folder, setup.trace), ranks),
        fsdp_job(setup.folder, ranks, REFERENCE_BYTES),
    ]
    usages = analyze(setup, jobs, rounds=3)
    idle_cores = max(2 - usage.cpu / usage.wall for usage in usages)
    return [
        (f"Peak MB, {ranks} ranks", max(usage.peak_mb for usage in usages), MAX_JOB_MB),
        (f"Idle cores of 2, {ranks} ranks", idle_cores, MAX_IDLE_CORES),
    ]


def many(setup: Setup) -> list[Check]:
    ranks = setup.scaled(FEW_RANKS, least=4)
    jobs = [fsdp_job(setup.folder, factor * ranks, 1) for factor in (1, GROWTH)]
    few, more = analyze(setup, jobs, rounds=5)
    return [(f"Growth of CPU time, {GROWTH}x ranks", more.cpu / few.cpu, MAX_CPU_GROWTH)]


PARTS: dict[str, Part] = {"large": large, "many": many}

if __name__ == "__main__":
    sys.exit(run_parts(__doc__, PARTS))
