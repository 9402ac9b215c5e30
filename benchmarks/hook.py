"""What the hook of `laptime run` adds to a step of 10 ms, before its window and after it."""

import argparse
import fcntl
import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from checks import report
from hook_loops import GPU_LOOPS, LOOPS

MAX_PERCENT_BEFORE = 1
# With more steps asked for than a loop has, all of its steps come before the window.
OPTIONS = {"off": ["--no-trace"], "before": ["--steps", "1000"], "after": []}
SHARE_GPU = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}


def step_seconds(laptime: str, loop: str, rounds: int) -> dict[str, float]:
    """The loop's own measure of its step under each of OPTIONS, as the median of its rounds."""
    program = str(Path(__file__).with_name("hook_loops.py"))
    with tempfile.TemporaryDirectory() as folder, Path(folder, "turn").open("w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        processes = []
        for number, name in itertools.product(range(rounds), OPTIONS):
            record = f"{folder}/{name}-{number}"
            command = [laptime, "run", "-o", record, *OPTIONS[name], "--", sys.executable, program]
            # The processes take turns by themselves, so each gets a lock on the GPU of its own.
            variables = {"LAPTIME_LOCK_DIR": tempfile.mkdtemp(dir=folder), **SHARE_GPU}
            processes.append(
                subprocess.Popen(
                    [*command, loop, folder],
                    env=os.environ | variables,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                )
            )
        while len(list(Path(folder).glob("*.ready"))) < sum(p.poll() is None for p in processes):
            time.sleep(0.1)
        fcntl.flock(turn, fcntl.LOCK_UN)
        statuses = [process.wait() for process in processes]
        if any(statuses):
            logs = "".join(path.read_text() for path in Path(folder).glob("*/output.log"))
            sys.exit(f"{loop} failed:\n{logs}")
        return {
            name: median(
                float(path.read_text().split()[-1])
                for path in Path(folder).glob(f"{name}-*/output.log")
            )
            for name in OPTIONS
        }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("laptime")
    parser.add_argument("--gpu", action="store_true", help="also run the loops that need CUDA")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default="", metavar="TEXT", help="run the loops named so")
    arguments = parser.parse_args()
    checks = []
    for loop in [*(GPU_LOOPS if arguments.gpu else ()), *LOOPS]:
        if arguments.only not in loop:
            continue
        off, before, after = step_seconds(arguments.laptime, loop, arguments.rounds).values()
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
