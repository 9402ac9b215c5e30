"""Runs laptime, and sums up the errors of its predictions."""

import json
import statistics
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# Dense peaks in TFLOP/s, and bandwidths in GB/s, as in data/devices.yaml.
PEAKS: dict[str, dict[str, float]] = {
    "H100 SXM": {"memory": 3350, "bf16": 989.4, "fp16": 989.4, "fp32": 66.9},
    "H200": {"memory": 4800, "bf16": 989, "fp16": 989, "fp32": 67},
    "MI300X": {"memory": 5300, "bf16": 1307.4, "fp16": 1307.4, "fp32": 163.4},
}


def ask(program: str, *words: str | Path) -> Any:
    done = subprocess.run(
        [program, *words, "--format", "json"], capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout)


def roofline_ns(analysis: Any, device: str) -> float:
    """Each line at the device's peaks. One without a cost keeps its time."""
    peaks, total = PEAKS[device], 0.0
    for line in analysis["ledger"]:
        if line["category"] == "idle":
            continue
        if line["bytes"] is None or line["category"] == "copy":
            total += line["ns"]
            continue
        arithmetic = (line["flops"] or 0) / peaks.get(line["dtype"], peaks["fp32"]) / 1000
        total += line["calls"] * max(arithmetic, line["bytes"] / peaks["memory"])
    return total


def roofline_rivals(analysis: Any, now_ns: float, device: str) -> dict[str, float]:
    """What simpler methods predict for another device, from a trace on an H100."""
    there = roofline_ns(analysis, device)
    return {
        "no change": now_ns,
        "plain roofline": there,
        "ratio of rooflines": now_ns * there / roofline_ns(analysis, "H100 SXM"),
    }


@dataclass
class Forecast:
    name: str
    outcome: str  # The run that confirms it.
    groups: list[str]  # The figures that it counts in.
    step_ns: float
    low_ns: float
    high_ns: float
    rivals: dict[str, float] = field(default_factory=dict)
    peak_bytes: float | None = None


def errors_text(errors: Sequence[float]) -> str:
    sizes = [abs(error) for error in errors]
    return f"median {statistics.median(sizes):.1%}, worst {max(sizes):.1%}"


def print_errors(results: Sequence[tuple[Forecast, float]]) -> None:
    """Prints each forecast beside its true time, and then the figures of each group."""
    for one, true in results:
        held = "" if one.low_ns <= true <= one.high_ns else "  missed"
        times = f"{one.step_ns / 1e6:8.2f} ({one.low_ns / 1e6:.2f} to {one.high_ns / 1e6:.2f})"
        print(f"{one.name:66} {times:28} {true / 1e6:8.2f} {one.step_ns / true - 1:+7.1%}{held}")
    for group in sorted({group for one, _ in results for group in one.groups}):
        rows = [(one, true) for one, true in results if group in one.groups]
        held_count = sum(one.low_ns <= true <= one.high_ns for one, true in rows)
        errors = errors_text([one.step_ns / true - 1 for one, true in rows])
        print(f"{group}: {errors}; the interval held in {held_count} of {len(rows)}")
        for rival in rows[0][0].rivals:
            print(f"  {rival}: {errors_text([one.rivals[rival] / true - 1 for one, true in rows])}")
