"""Fixes laptime's predictions from a set's traces, and later holds them against the outcomes."""

import argparse
import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from laptime_json import Forecast, ask, errors_text, print_errors, roofline_rivals
from plan import SETS, Run

# A change is predicted by an option of `predict`, or as the fix of a finding.
OPTIONS = {"graphs": ["--graphs"], "bf16": ["--dtype", "bf16"], "batch": ["--batch", "2x"]}
FINDINGS = {"no-sync": "host-sync", "pinned": "copy", "padded": "shape"}


def times(data: Any, prefix: str = "") -> tuple[float, float, float]:
    return data[f"{prefix}step_ns"], data[f"{prefix}low_ns"], data[f"{prefix}high_ns"]


def unprofiled(program: str, run: Run, trace: Path) -> Forecast:
    now = ask(program, "predict", trace)
    groups = ["unprofiled"] + (["unprofiled, host-limited"] if now["limit"] == "host" else [])
    return Forecast(trace.stem, run.name, groups, *times(now), {"traced": now["traced_step_ns"]})


def changed(program: str, run: Run, change: str, folder: Path) -> Forecast:
    analysis = ask(program, "analyze", folder / f"{run.name}.shapes.json")
    step, peak = times(analysis["steps"], "unprofiled_"), None
    rivals = {"no change": step[0]}
    if change in OPTIONS:
        step = times(ask(program, "predict", folder / f"{run.name}.shapes.json", *OPTIONS[change]))
    if change in ("bf16", "batch"):  # A graph's memory does not count as allocated.
        with_memory = ask(program, "predict", folder / f"{run.name}.stacks.json", *OPTIONS[change])
        peak = with_memory["peak_memory_bytes"]
    # Without such a finding, laptime expects no gain.
    for finding in analysis["findings"]:
        if finding["cause"] == FINDINGS.get(change):
            step = times(finding, "predicted_")
            break
    groups = ["changes", f"changes: {change}"]
    return Forecast(f"{run.name} + {change}", run.after(change).name, groups, *step, rivals, peak)


def on_device(program: str, run: Run, folder: Path, device: str) -> Forecast:
    trace = folder / f"{run.name}.shapes.json"
    there = ask(program, "predict", trace, "--device", device)
    rivals = roofline_rivals(ask(program, "analyze", trace), there["unprofiled_step_ns"], device)
    return Forecast(run.name, run.name, [f"on the {device}"], *times(there), rivals)


def forecasts(options: argparse.Namespace) -> Iterator[Forecast]:
    for run in SETS[options.set]:
        if options.device:
            yield on_device(options.program, run, options.folder, options.device)
            continue
        for trace in sorted(options.folder.glob(f"{run.name}.*.json")):
            yield unprofiled(options.program, run, trace)
        for change in run.changes:
            yield changed(options.program, run, change, options.folder)


def fix(options: argparse.Namespace) -> None:
    print(json.dumps([asdict(forecast) for forecast in forecasts(options)], indent=1))


def score(options: argparse.Namespace) -> None:
    results, memory_errors = [], []
    for row in json.loads(options.predictions.read_text()):
        forecast = Forecast(**row)
        timed = options.folder / f"{forecast.outcome}.time"
        if not timed.exists():
            print(f"{forecast.outcome} was not measured")
            continue
        truth = json.loads(timed.read_text())
        results.append((forecast, truth["step_ns"]))
        if forecast.peak_bytes:
            memory_errors.append(forecast.peak_bytes / truth["peak_bytes"] - 1)
    print_errors(results)
    if memory_errors:
        print(f"peak memory, of {len(memory_errors)} changes: {errors_text(memory_errors)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    fixing = commands.add_parser("fix", help="print the predictions as JSON")
    fixing.add_argument("program")
    fixing.add_argument("folder", type=Path)
    fixing.add_argument("set", choices=SETS)
    fixing.add_argument("--device", help="predict only each run on this device")
    fixing.set_defaults(run=fix)
    scoring = commands.add_parser("score", help="print their errors")
    scoring.add_argument("predictions", type=Path)
    scoring.add_argument("folder", type=Path, help="where the outcomes were recorded")
    scoring.set_defaults(run=score)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
