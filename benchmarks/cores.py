"""How much faster `laptime analyze` is on 16 cores than on one.

It needs only Python's standard library. With fewer cores it gives the figures without judging them.
"""

import os
import sys
from pathlib import Path

from checks import AtLeast, Check
from inputs import GIGABYTE, reference_trace, tiled
from jobs import copies_job
from parts import Part, Setup, run_parts
from usage import Usage, measure, pinned, typical

CORES = 16
RANKS = 64
MIN_FILE_SPEEDUP = 6
MIN_RANKS_SPEEDUP = 12


def speedup(setup: Setup, name: str, path: Path, least: float) -> list[Check]:
    most = min(CORES, len(os.sched_getaffinity(0)))
    counts = [count for count in (1, 2, 4, 8) if count < most] + [most]
    runs: dict[int, list[Usage]] = {count: [] for count in counts}
    for _ in range(setup.rounds(3)):
        for count in counts:
            with pinned(count):
                runs[count].append(measure([setup.laptime, "analyze", path]))
    speedups = {count: typical(runs[1]).wall / typical(runs[count]).wall for count in counts}
    for count in counts:
        print(f"  Cores: {count:2} {typical(runs[count])} {speedups[count]:6.2f} times as fast")
    if most < CORES:
        print(f"  Not judged: the limit of {least} is for {CORES} cores")
        return []
    return [AtLeast(f"Speed-up on {CORES} cores, {name}", speedups[CORES], least)]


def one_file(setup: Setup) -> list[Check]:
    source = reference_trace(setup.folder, setup.trace)
    trace = tiled(source, setup.scaled(GIGABYTE), setup.folder / "large.json")
    return speedup(setup, "1 GB of JSON", trace, MIN_FILE_SPEEDUP)


def many_ranks(setup: Setup) -> list[Check]:
    ranks = setup.scaled(RANKS, least=2)
    job = copies_job(setup.folder, reference_trace(setup.folder, setup.trace), ranks)
    return speedup(setup, f"{ranks} ranks", job, MIN_RANKS_SPEEDUP)


PARTS: dict[str, Part] = {"json": one_file, "ranks": many_ranks}

if __name__ == "__main__":
    sys.exit(run_parts(__doc__, PARTS))
