"""Times the runs of a set without a profiler, and then traces them. Needs a CUDA GPU with 80 GB.

Each run is a process. A wave of them starts up together, and they are measured one at a time.
"""

import argparse
import json
import multiprocessing
import os
import time
from pathlib import Path
from typing import Any

os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"  # A process that has used CUDA cannot fork.

import torch
from plan import SETS, Run
from torch.profiler import profile, schedule
from workload import Step, make_step, model_class

MODES: dict[str, dict[str, bool]] = {
    "shapes": {"record_shapes": True},
    "plain": {},
    "stacks": {"record_shapes": True, "with_stack": True, "profile_memory": True},
}
FIRST_STEPS_AT_ONCE = 4  # More would not fit in the GPU's memory.
START_LIMIT_S = 90
TRACED_NS = 150e6


def mean_step_ns(step: Step, seconds: float) -> float:
    torch.cuda.synchronize()
    start, count = time.perf_counter(), 0
    while count < 3 or time.perf_counter() - start < seconds:
        step()
        count += 1
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1e9 / count


def trace(step: Step, mode: str, step_ns: float) -> Any:
    # A host's speed wanders, so a trace of a few short steps may have it at any speed.
    active = min(max(round(TRACED_NS / step_ns), 4), 24)
    steps = schedule(wait=0, warmup=2, active=active, repeat=1)
    with profile(schedule=steps, **MODES[mode]) as traced:
        for _ in range(2 + active):
            step()
            traced.step()
    return traced


def measure(step: Step, stem: Path, modes: list[str]) -> None:
    mean_step_ns(step, 0.3)
    torch.cuda.reset_peak_memory_stats()
    # The timing comes first, since launches stay slower once a profiler has run.
    truth = {"step_ns": mean_step_ns(step, 0.8), "peak_bytes": torch.cuda.max_memory_allocated()}
    Path(f"{stem}.time").write_text(json.dumps(truth))
    print(f"{stem.name}: {truth['step_ns'] / 1e6:.2f} ms", flush=True)
    for mode in modes:
        trace(step, mode, truth["step_ns"]).export_chrome_trace(f"{stem}.{mode}.json")


def record_wave(runs: list[Run], folder: Path, modes: list[str]) -> None:
    context = multiprocessing.get_context("fork")
    starting, turn = context.Semaphore(FIRST_STEPS_AT_ONCE), context.Lock()
    all_ready, all_done = context.Barrier(len(runs)), context.Barrier(len(runs))

    def start_and_measure(run: Run) -> None:
        try:
            torch.cuda.init()
            with starting:
                step = make_step(run)
                step()
                torch.cuda.empty_cache()
        finally:
            all_ready.wait(START_LIMIT_S)
        with turn:
            measure(step, folder / run.name, modes)
            torch.cuda.empty_cache()

    def record(run: Run) -> None:
        try:
            start_and_measure(run)
        finally:
            all_done.wait(START_LIMIT_S * 2)  # A process that ends holds up the others' launches.

    processes = [context.Process(target=record, args=(run,), name=run.name) for run in runs]
    for process in processes:
        process.start()
    for process in processes:
        process.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("set", choices=SETS)
    parser.add_argument("--changed", action="store_true", help="the runs after each change")
    parser.add_argument("--modes", nargs="*", choices=MODES, default=list(MODES))
    parser.add_argument("--wave", type=int, default=10, help="how many runs start together")
    options = parser.parse_args()
    runs = SETS[options.set]
    if options.changed:
        runs = [run.after(change) for run in runs for change in run.changes]
    for run in runs:
        model_class(run)
    options.folder.mkdir(parents=True, exist_ok=True)
    for first in range(0, len(runs), options.wave):
        record_wave(runs[first : first + options.wave], options.folder, options.modes)


if __name__ == "__main__":
    main()
