"""Holds laptime's predictions against other people's measurements, which are read in place."""

import argparse
import csv
import re
import statistics
from collections import defaultdict
from pathlib import Path
from typing import Any

from laptime_json import Forecast, ask, errors_text, print_errors, roofline_rivals
from plan import SETS

PLAYBOOK_RUN = re.compile(
    r"Nodes: (?P<nodes>\d+)<br>MBS: \d+<br>GradAcc: \d+<br>GBS: 256<br>DP: (?P<dp>\d+)<br>"
    r"PP: (?P<pp>\d+)<br>TP: (?P<tp>\d+)<br>ZeRO: \d<br><br><b>Performance:</b><br>"
    r"MFU:\s*(?P<mfu>[\d.]+)%<br>tok/s/gpu:\s*(?P<each>[\d,]+)<br>tok/s: (?P<rate>[\d,]+)"
)
PLAYBOOK_TOKENS = 256 * 4096
# The runs do not name their model, but their MFU gives its GFLOPs for each token.
PLAYBOOK_MODELS = {"llama-1b": (8, 14), "llama-3b": (22, 32), "llama-8b": (52, 66)}
NEAR_BEST = 1.1

Degrees = tuple[int, int]  # Data and tensor.


def busy_ns(categories: Any, key: str) -> float:
    return float(sum(row[key] for row in categories if row["category"] != "idle"))


def check_amd(options: argparse.Namespace) -> None:
    """The hosts differ, so only the device's busy time is compared."""
    results = []
    for trace in sorted((options.folder / "h100").glob("*.json.gz")):
        twin = options.folder / "mi300" / trace.name
        analysis = ask(options.program, "analyze", trace)
        there = ask(options.program, "predict", trace, "--device", "MI300X")
        time = busy_ns(there["categories"], "predicted_ns")
        # The step's interval is the device's only where the device limits the step.
        low, high = (time * there[key] / there["step_ns"] for key in ("low_ns", "high_ns"))
        rivals = roofline_rivals(analysis, busy_ns(analysis["categories"], "ns"), "MI300X")
        forecast = Forecast(trace.name, twin.name, ["device time"], time, low, high, rivals)
        results.append(
            (forecast, busy_ns(ask(options.program, "analyze", twin)["categories"], "ns"))
        )
    print_errors(results)


def playbook_groups(page: Path, pipelines: bool) -> dict[tuple[str, int], dict[Degrees, float]]:
    """The best step of each layout, over micro-batches and ZeRO stages, by model and GPUs."""
    groups: dict[tuple[str, int], dict[Degrees, float]] = defaultdict(dict)
    for run in PLAYBOOK_RUN.finditer(page.read_text(encoding="utf-8")):
        each, rate = (float(run[key].replace(",", "")) for key in ("each", "rate"))
        if each == 0 or (run["pp"] != "1" and not pipelines):
            continue
        gflops = float(run["mfu"]) / 100 * 989e3 / each
        for model, (low, high) in PLAYBOOK_MODELS.items():
            if low <= gflops <= high:
                steps = groups[model, 8 * int(run["nodes"])]
                layout, step = (int(run["dp"]), int(run["tp"])), PLAYBOOK_TOKENS / rate * 1e9
                steps[layout] = min(step, steps.get(layout, step))
    return groups


def traces_in(folder: Path) -> dict[str, Path]:
    return {run.model: folder / f"{run.name}.shapes.json" for run in SETS["layouts"]}


def check_layouts(options: argparse.Namespace) -> None:
    """Each group's layouts are those without a pipeline that ran, and so fitted in memory."""
    traces = traces_in(options.folder)
    with_pipelines = playbook_groups(options.page, True)
    losses: dict[str, list[float]] = defaultdict(list)
    errors, held = [], []
    for (model, gpus), steps in sorted(playbook_groups(options.page, False).items()):
        if len(steps) < 2:
            continue
        changes = ["--batch", "256x", "--layout", str(gpus)]
        ranking = ask(options.program, "predict", traces[model], *changes)
        rows = {
            (row["dp"], row["tp"]): row
            for row in ranking["layouts"]
            if row["dp"] * row["tp"] == gpus and (row["dp"], row["tp"]) in steps
        }
        chosen, best = next(iter(rows)), min(steps, key=steps.__getitem__)
        errors += [row["step_ns"] / steps[layout] - 1 for layout, row in rows.items()]
        held += [row["low_ns"] <= steps[key] <= row["high_ns"] for key, row in rows.items()]
        losses["predicted"].append(steps[chosen] / steps[best])
        losses["the most data-parallel"].append(steps[max(steps)] / steps[best])
        losses["predicted, against pipelines too"].append(
            steps[chosen] / min(with_pipelines[model, gpus].values())
        )
        times = "  ".join(
            f"tp{tp} {row['step_ns'] / 1e6:.0f}/{steps[dp, tp] / 1e6:.0f}"
            for (dp, tp), row in sorted(rows.items(), reverse=True)
        )
        print(f"{model} on {gpus:3}: chose tp={chosen[1]}, best tp={best[1]}; ms {times}")
    for method, ratios in losses.items():
        near = sum(ratio <= NEAR_BEST for ratio in ratios)
        print(
            f"{method}: within 10% of the best in {near} of {len(ratios)} groups; "
            f"median loss {statistics.median(ratios) - 1:.1%}, worst {max(ratios) - 1:.1%}"
        )
    print(f"steps: {errors_text(errors)}; the interval held in {sum(held)} of {len(held)}")


def check_four_gpus(options: argparse.Namespace) -> None:
    """NeuSight's table has GPT-2 Large on four A100s and four H100s, at two batch sizes."""
    trace = traces_in(options.folder)["gpt2-large"]
    with options.table.open(encoding="utf-8") as file:
        rows = [row for row in csv.reader(file) if row[2].startswith("Measured")][:2]
    results = []
    for row in rows:
        for device, column in (("A100 40 GB", 3), ("H100 SXM", 6)):
            for layout, cell in zip(("dp=4", "tp=4"), row[column:], strict=False):
                if not cell:
                    continue
                changes = ["--batch", f"{int(row[1]) / 4}x", "--layout", layout, "--device", device]
                step = ask(options.program, "predict", trace, *changes)
                times = (step[key] for key in ("step_ns", "low_ns", "high_ns"))
                name = f"{device}, a batch of {row[1]}, {layout}"
                results.append((Forecast(name, name, ["steps"], *times), float(cell) * 1e6))
    print_errors(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    commands = parser.add_subparsers(required=True)
    amd = commands.add_parser("amd", help="from an H100 to an MI300X")
    amd.add_argument("folder", type=Path, help="TraceLens's tests/traces")
    amd.set_defaults(run=check_amd)
    layouts = commands.add_parser("layouts", help="data and tensor parallelism")
    layouts.add_argument("page", type=Path, help="the playbook's benchmarks_interactive.html")
    layouts.add_argument("folder", type=Path, help="the recordings of the set 'layouts'")
    layouts.set_defaults(run=check_layouts)
    four = commands.add_parser("four-gpus", help="the same, on one node")
    four.add_argument("table", type=Path, help="NeuSight's distributed.csv")
    four.add_argument("folder", type=Path, help="the recordings of the set 'layouts'")
    four.set_defaults(run=check_four_gpus)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
