"""What the hook of `laptime run` adds to a step of 10 ms, before its window and after it."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from checks import report
from hook_loops import GPU_LOOPS, LOOPS

MAX_PERCENT_BEFORE = 1
# With more steps asked for than a loop has, all of its steps come before the window.
OPTIONS = {"off": ["--no-trace"], "before": ["--steps", "1000"], "after": []}


def step_seconds(laptime: str, loop: str, options: list[str]) -> float:
    """The loop's own measure of its step."""
    program = Path(__file__).with_name("hook_loops.py")
    with tempfile.TemporaryDirectory() as folder:
        command = [laptime, "run", "-o", folder, *options, "--", sys.executable, str(program), loop]
        subprocess.run(command, check=True, capture_output=True)
        return float(Path(folder, "output.log").read_text().split()[-1])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("laptime")
    parser.add_argument("--gpu", action="store_true", help="also run the loops that need CUDA")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    checks = []
    for loop in [*LOOPS, *(GPU_LOOPS if arguments.gpu else ())]:
        rounds = [
            [step_seconds(arguments.laptime, loop, options) for options in OPTIONS.values()]
            for _ in range(arguments.rounds)
        ]
        off, before, after = (median(times) for times in zip(*rounds, strict=True))
        print(
            f"{loop:24} {off * 1e3:6.2f} ms   before the window {before / off - 1:+7.2%}"
            f"   after it {after / off - 1:+7.2%}",
            flush=True,
        )
        # A host's pace differs between processes by more than the limit.
        if loop != "limited by launches":
            checks.append((f"{loop}, %", 100 * (before / off - 1), float(MAX_PERCENT_BEFORE)))
    return report(checks)


if __name__ == "__main__":
    sys.exit(main())
