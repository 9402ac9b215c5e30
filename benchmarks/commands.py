"""The cost of `laptime diff` on many lines, and of `laptime steps` on a long log."""

import json
import sys
from pathlib import Path

from checks import Check
from parts import Part, Setup, run_parts
from usage import in_turn, pinned

DISTINCT_LINES = 80_000
MAX_DIFF_OVER_ANALYZE = 8
LOGGED_STEPS = 200_000


def distinct_lines(path: Path, lines: int, first_size: int, microseconds: int) -> Path:
    """One step in which every product has a shape of its own."""
    events: list[dict[str, object]] = []

    def add(category: str, name: str, start: int, length: int, **args: object) -> None:
        pid = 0 if category == "kernel" else 1
        event = {"ph": "X", "cat": category, "name": name, "pid": pid, "tid": 1}
        events.append({**event, "ts": start, "dur": length, "args": args})

    add("user_annotation", "ProfilerStep#0", 0, lines * microseconds + 10)
    for i in range(lines):
        start = 1 + i * microseconds
        shapes = {"Input Dims": [[first_size + i, 64], [64, 64]], "Input type": ["float", "float"]}
        add("cpu_op", "aten::mm", start, 4, **shapes)
        add("cuda_runtime", "cudaLaunchKernel", start + 1, 1, correlation=i + 1)
        add("kernel", "gemm", start + 5, microseconds, correlation=i + 1, device=0, stream=7)
    path.write_text(json.dumps({"traceEvents": events}))
    return path


def diff(setup: Setup) -> list[Check]:
    """A diff of two ledgers must cost about what reading them does."""
    lines = setup.scaled(DISTINCT_LINES)
    a = distinct_lines(setup.folder / "a.json", lines, 1, 10)
    same = distinct_lines(setup.folder / "same.json", lines, 1, 20)
    other = distinct_lines(setup.folder / "other.json", lines, 10**6, 20)
    commands = {
        "analyze": [setup.laptime, "analyze", a],
        "diff, the same shapes": [setup.laptime, "diff", a, same],
        "diff, other shapes": [setup.laptime, "diff", a, other],
    }
    with pinned(2):
        analyze, of_same, of_other = in_turn(commands, rounds=1)
    return [
        ("Diff over analyze, the same shapes", of_same.cpu / analyze.cpu, MAX_DIFF_OVER_ANALYZE),
        ("Diff over analyze, other shapes", of_other.cpu / analyze.cpu, MAX_DIFF_OVER_ANALYZE),
    ]


def steps(setup: Setup) -> list[Check]:
    """Nine lines in ten are noise."""
    prefix = "I0317 10:00:13.658792 125344476638336 metric_logger.py:181] "
    noise = (prefix + "Waiting for the checkpoint manager to finish its previous save\n") * 9
    path = setup.folder / "train.log"
    with path.open("w") as log:
        for step in range(setup.scaled(LOGGED_STEPS)):
            log.write(f"{noise}{prefix}completed step: {step}, seconds: 2.0{step % 7}0, ")
            log.write("TFLOP/s/device: 340.650, Tokens/s/device: 4096.000, loss: 1.989\n")
    name = f"steps, on {path.stat().st_size / 1e6:.0f} MB"
    with pinned(2):
        in_turn({name: [setup.laptime, "steps", path]}, rounds=1)
    return []


PARTS: dict[str, Part] = {"diff": diff, "steps": steps}

if __name__ == "__main__":
    sys.exit(run_parts(__doc__, PARTS))
