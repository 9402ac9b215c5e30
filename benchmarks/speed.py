"""The time of `laptime analyze` on two cores, beside that of `gzip -dc`."""

import sys
from functools import partial
from pathlib import Path

from checks import Check
from formats import KERNELS_PER_STEP, WRITERS
from inputs import EXAMPLE, GIGABYTE, REFERENCE_BYTES, reference_trace, tiled
from parts import Part, Setup, run_parts
from usage import Command, Usage, in_turn, pinned

# Starting up and reporting are much of a small trace's time.
MAX_SMALL_CPU_RATIO, MAX_LARGE_CPU_RATIO = 0.7, 0.35
MAX_WALL_RATIO = 0.45
MAX_PEAK_MB = 250

KERNELS = 1_000_000
# Not all formats can be gzipped, so their measure is gzip's time on 60 MB of the example.
MAX_FORMAT_RATIO = 8


def beside_gzip(setup: Setup, trace: Path, gzipped: Path, rounds: int) -> tuple[Usage, Usage]:
    """What `analyze` costs on `trace`, and gzip on `gzipped`."""
    programs = {"laptime": setup.laptime}
    if setup.baseline:
        programs["baseline"] = setup.baseline
    commands: dict[str, Command] = {f"gzip -dc {gzipped.name}": ["gzip", "-dc", gzipped]}
    for name, program in programs.items():
        commands[f"{name} analyze {trace.name}"] = [program, "analyze", trace]
    with pinned(2):
        gzip, *usages = in_turn(commands, setup.rounds(rounds))
    for name, usage in zip(programs, usages, strict=True):
        cpu, wall = usage.cpu / gzip.cpu, usage.wall / gzip.wall
        print(f"  {name} over gzip: {cpu:.3f} in CPU time, {wall:.3f} in wall time")
    return usages[0], gzip


def small(setup: Setup) -> list[Check]:
    trace = reference_trace(setup.folder, setup.trace)
    ours, gzip = beside_gzip(setup, trace, trace, rounds=21)
    return [
        ("CPU time over gzip's, 60 MB", ours.cpu / gzip.cpu, MAX_SMALL_CPU_RATIO),
        ("Wall time over gzip's, 60 MB", ours.wall / gzip.wall, MAX_WALL_RATIO),
    ]


def large(setup: Setup) -> list[Check]:
    source = reference_trace(setup.folder, setup.trace)
    trace = tiled(source, setup.scaled(GIGABYTE), setup.folder / "large.json.gz")
    ours, gzip = beside_gzip(setup, trace, trace, rounds=7)
    return [
        ("CPU time over gzip's, 1 GB", ours.cpu / gzip.cpu, MAX_LARGE_CPU_RATIO),
        ("Wall time over gzip's, 1 GB", ours.wall / gzip.wall, MAX_WALL_RATIO),
        ("Peak MB, 1 GB gzipped", ours.peak_mb, MAX_PEAK_MB),
    ]


def one_format(name: str, setup: Setup) -> list[Check]:
    example = tiled(EXAMPLE, setup.scaled(REFERENCE_BYTES), setup.folder / "example.json.gz")
    (setup.folder / name).mkdir()
    trace = WRITERS[name](setup.folder / name, setup.scaled(KERNELS, 10 * KERNELS_PER_STEP))
    ours, gzip = beside_gzip(setup, trace, example, rounds=5)
    if ours.message:
        sys.exit(f"{name}: {ours.message}")
    return [(f"CPU time over gzip's on the example, {name}", ours.cpu / gzip.cpu, MAX_FORMAT_RATIO)]


PARTS: dict[str, Part] = {
    "small": small,
    "large": large,
    **{name: partial(one_format, name) for name in WRITERS},
}

if __name__ == "__main__":
    sys.exit(run_parts(__doc__, PARTS))
