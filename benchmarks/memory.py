"""Peak memory on very large traces, and how memory and time grow with ten times the input."""

import gzip
import sys
from functools import partial
from pathlib import Path

from checks import Check
from formats import KERNELS_PER_STEP, VARIETIES, WRITERS, Writer, kineto
from inputs import GIGABYTE, reference_trace, times_for
from parts import Part, Setup, run_parts
from tile import tile
from usage import Command, in_turn, measure

GROWTH = 10
# These are the sizes of the smaller inputs.
KERNELS = 1_000_000
DISTINCT_KERNELS = 100_000

MAX_PEAK_MB = 250
MAX_MEMORY_GROWTH = 1.5
MAX_CPU_GROWTH = 11

# For each command, the name of what it writes.
OUTPUTS = {"analyze": "report.txt", "export-json": "export.json", "export-sqlite": "export.sqlite"}


def growth(setup: Setup, name: str, write: Writer, size: int, commands: list[str]) -> list[Check]:
    inputs = {}
    for factor in 1, GROWTH:
        folder = setup.folder / f"x{factor}"
        folder.mkdir()
        inputs[factor] = write(folder, factor * size)
        megabytes = sum(file.stat().st_size for file in folder.iterdir()) / 1e6
        print(f"  x{factor} has {megabytes:.0f} MB", flush=True)
    checks: list[Check] = []
    for command in commands:
        output = setup.folder / OUTPUTS[command]
        runs: dict[str, Command] = {
            f"{command} x{factor}": [setup.laptime, command.partition("-")[0], path, "-o", output]
            for factor, path in inputs.items()
        }
        # An export takes far longer, and so is steady enough without a median.
        rounds = setup.rounds(3 if command == "analyze" else 1)
        remove_output = partial(output.unlink, missing_ok=True)
        small, large = in_turn(runs, rounds, before_each=remove_output)
        remove_output()
        subject = f"{name}, {command}"
        checks += [
            (f"Peak MB, {subject}", max(small.peak_mb, large.peak_mb), MAX_PEAK_MB),
            (f"Growth of memory, {subject}", large.peak_mb / small.peak_mb, MAX_MEMORY_GROWTH),
            (f"Growth of CPU time, {subject}", large.cpu / small.cpu, MAX_CPU_GROWTH),
        ]
    return checks


def tiled_trace(commands: list[str], setup: Setup) -> list[Check]:
    source = reference_trace(setup.folder, setup.trace)
    times = times_for(source, setup.scaled(GIGABYTE))
    print(f"  x1 is {source.name}, {times} times")

    def write(folder: Path, size: int) -> Path:
        return tile(source, folder / "trace.json", size)

    return growth(setup, "tiled", write, times, commands)


def loop(name: str, write: Writer, kernels: int, commands: list[str], setup: Setup) -> list[Check]:
    steps = setup.scaled(kernels // KERNELS_PER_STEP, least=5)
    return growth(setup, name, write, steps * KERNELS_PER_STEP, commands)


def endless(setup: Setup) -> list[Check]:
    """Runs on gzips of 10 GB that never get anywhere, which must be refused."""
    checks: list[Check] = []
    event = b'{"traceEvents": [{"ph": "X", "name": "'
    for name, opening, filler in ("spaces", b"", b" "), ("string", event, b"a"):
        path = setup.folder / f"{name}.json.gz"
        member = gzip.compress(filler * (GIGABYTE // 10))
        path.write_bytes(gzip.compress(opening) + member * setup.scaled(100))
        usage = measure([setup.laptime, "analyze", path], status=2)
        print(f"  {path.name:40} {usage}")
        checks.append((f"Peak MB, endless {name}", usage.peak_mb, MAX_PEAK_MB))
    return checks


def all_parts() -> dict[str, Part]:
    loops: dict[str, tuple[Writer, int]] = {name: (WRITERS[name], KERNELS) for name in WRITERS}
    for variety in VARIETIES:
        loops[f"distinct-{variety}"] = partial(kineto, distinct=variety), DISTINCT_KERNELS
    parts: dict[str, Part] = {"endless": endless}
    for group, commands in ("analyze", ["analyze"]), ("export", ["export-json", "export-sqlite"]):
        parts[f"{group}-tiled"] = partial(tiled_trace, commands)
        for name, (write, kernels) in loops.items():
            parts[f"{group}-{name}"] = partial(loop, name, write, kernels, commands)
    return parts


PARTS = all_parts()

if __name__ == "__main__":
    sys.exit(run_parts(__doc__, PARTS))
