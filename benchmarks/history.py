"""Scores `laptime history` beside Apache Otava and asv, and times it on many saved profiles.

Run it with a Python that has `apache-otava` and `asv`. Every detector has its default settings.
Otava is called as `otava analyze` calls it. asv's `detect_steps` fits levels, which its report
then filters. That report omits speed-ups, regressions that were later fixed, and changes under 5%,
so it would be unfair here. asv is instead scored twice, and the better F1 counts: once on every
fitted step, and once with only the report's two guards against noise, in both directions.

The folder for --mozilla has the layout of `prediction_generation` in mozilla/REALISE-Performance:
`datasets/ID.json`, and `annotations.json` with the changes that each of Mozilla's engineers marked
(arXiv 2606.18377). They disagree, so recall counts the changes that at least half of them marked,
and a detection is false only if none of them marked it.
"""

import argparse
import json
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import mean, median, median_low

from asv.step_detect import detect_steps
from checks import Check, report
from inputs import EXAMPLE
from otava.series import AnalysisOptions, Metric, Series

MARGIN = 5  # runs between a detection and the change that it matches
CLOSE_MARGIN = 2

SEED = 1
HISTORIES = 100  # of each kind
RUNS = 200
STEP_MS = 100
NOISE = 0.02
OUTLIER_SHARE = 0.03
OUTLIER_SIZES = 0.1, 0.5
SINGLE_CHANGE = 0.05
CHANGE_COUNTS = 2, 5
CHANGE_SIZES = 0.03, 0.1
MIN_SEGMENT = 10  # runs, so that the margins of two changes hardly overlap
DRIFT = 0.1

ASV_MIN_SEGMENT = 2  # the default `min_size` of its `detect_regressions`

SLOWER_EXAMPLE = EXAMPLE.with_name("dit-fp32-ffn.json.gz")
PROFILES = 1000
FIRST_SLOWER_PROFILE = 600
MAX_OVER_PARSING = 20  # times what Python's json takes to read the profiles
ROUNDS = 3

# Given a series, returns the index of the first run after each change.
Detector = Callable[[list[float]], list[int]]


@dataclass(frozen=True)
class History:
    values: list[float]
    changes: list[int]  # a detector should find these
    accepted: list[int]  # these, and any others that it may report without a false alarm


@dataclass(frozen=True)
class Score:
    precision: float
    recall: float

    @property
    def f1(self) -> float:
        total = self.precision + self.recall
        return 2 * self.precision * self.recall / total if total else 0


def run(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stdout[-2000:] + done.stderr[-2000:])
    return done.stdout


def changed_runs(output: str) -> list[int]:
    """The indices of the changes in the JSON of `laptime history`, whether steps or drifts."""
    result = json.loads(output)
    indices = {entry["name"]: index for index, entry in enumerate(result["runs"])}
    return [indices[change["run"]] for change in result["changes"]]


def laptime_changes(laptime: Path, work: Path, values: list[float]) -> list[int]:
    path = work / "series.csv"
    rows = "".join(f"r{index},{value}\n" for index, value in enumerate(values))
    path.write_text("Run,Step time (ms)\n" + rows)
    return changed_runs(run(laptime, "history", path, "--format", "json"))


def otava_changes(values: list[float]) -> list[int]:
    times = list(range(len(values)))
    series = Series("history", None, times, {"step": Metric()}, {"step": values}, {})
    return [int(group.index) for group in series.analyze(AnalysisOptions()).change_points_by_time]


def asv_changes(values: list[float]) -> list[int]:
    return [start for start, *_ in detect_steps(values)[1:]]


def filtered_asv_changes(values: list[float]) -> list[int]:
    """Ignores a level of one run, and a step that is within the noise of either level."""
    levels = [
        (start, level, error)
        for start, end, level, _, error in detect_steps(values)
        if end - start >= ASV_MIN_SEGMENT
    ]
    return [
        start
        for (_, before, error_before), (start, after, error_after) in pairwise(levels)
        if abs(after - before) > max(error_before, error_after)
    ]


def with_noise(rng: random.Random, levels: list[float]) -> list[float]:
    values = []
    for level in levels:
        value = STEP_MS * level * rng.gauss(1, NOISE)
        if rng.random() < OUTLIER_SHARE:
            value *= 1 + rng.uniform(*OUTLIER_SIZES)
        values.append(round(value, 3))
    return values


def stepped_history(rng: random.Random, ratios: list[float]) -> History:
    """Applies each ratio from a random run onwards."""
    while True:
        changes = sorted(rng.sample(range(RUNS), len(ratios)))
        if all(end - start >= MIN_SEGMENT for start, end in pairwise([0, *changes, RUNS])):
            break
    levels = [1.0] * RUNS
    for change, ratio in zip(changes, ratios, strict=True):
        levels[change:] = [level * ratio for level in levels[change:]]
    return History(with_noise(rng, levels), changes, changes)


def random_ratios(rng: random.Random) -> list[float]:
    count = rng.randint(*CHANGE_COUNTS)
    return [1 + rng.choice([-1, 1]) * rng.uniform(*CHANGE_SIZES) for _ in range(count)]


def count_matches(found: list[int], changes: list[int], margin: int = MARGIN) -> int:
    """Pairs detections with changes, one to one. Taking both in order gives the most pairs."""
    remaining = sorted(found)
    matches = 0
    for change in sorted(changes):
        remaining = [index for index in remaining if index >= change - margin]
        if remaining and remaining[0] <= change + margin:
            remaining.pop(0)
            matches += 1
    return matches


def score(histories: list[History], detections: list[list[int]]) -> Score:
    """Pools the counts of all histories."""
    pairs = list(zip(histories, detections, strict=True))
    correct = sum(count_matches(found, history.accepted) for history, found in pairs)
    recalled = sum(count_matches(found, history.changes) for history, found in pairs)
    reported = sum(map(len, detections))
    expected = sum(len(history.changes) for history in histories)
    return Score(correct / max(reported, 1), recalled / max(expected, 1))


def print_header(*more: str) -> None:
    print(" " * 14 + "".join(f"{title:>14}" for title in ("Precision", "Recall", "F1", *more)))


def print_row(name: str, result: Score, *more: float) -> None:
    figures = result.precision, result.recall, result.f1, *more
    print(f"{name:14}" + "".join(f"{figure:14.3f}" for figure in figures), flush=True)


def f1_check(name: str, scores: dict[str, Score]) -> Check:
    best_peer = max(result.f1 for detector, result in scores.items() if detector != "laptime")
    return f"F1 behind the best peer, {name}", best_peer - scores["laptime"].f1, 0


def seeded(detectors: dict[str, Detector]) -> list[Check]:
    rng = random.Random(SEED)
    unchanged = [stepped_history(rng, []) for _ in range(HISTORIES)]
    single = [stepped_history(rng, [1 + SINGLE_CHANGE]) for _ in range(HISTORIES)]
    several = [stepped_history(rng, random_ratios(rng)) for _ in range(HISTORIES)]
    ramp = [1 + DRIFT * index / (RUNS - 1) for index in range(RUNS)]
    drifting = [with_noise(rng, ramp) for _ in range(HISTORIES)]

    print(f"Seeded: {HISTORIES} histories of each kind, of {RUNS} runs")
    print_header("False alarm", f"Within {CLOSE_MARGIN} runs", "Drift found")
    scores = {}
    for name, detect in detectors.items():
        in_unchanged, in_single, in_several = (
            [detect(history.values) for history in kind] for kind in (unchanged, single, several)
        )
        scores[name] = score(unchanged + single + several, in_unchanged + in_single + in_several)
        false_alarms = mean(bool(found) for found in in_unchanged)
        placed = mean(
            count_matches(found, history.changes, CLOSE_MARGIN)
            for history, found in zip(single, in_single, strict=True)
        )
        drifts_found = mean(bool(detect(values)) for values in drifting)
        print_row(name, scores[name], false_alarms, placed, drifts_found)
    return [f1_check("seeded", scores)]


def annotated_history(values: list[float], annotations: dict[str, list[int]]) -> History:
    """Marks within the margin of the earliest of them are one change, placed at their median."""
    marks = sorted((index, who) for who, indices in annotations.items() for index in indices)
    groups: list[list[tuple[int, str]]] = []
    for index, who in marks:
        if not groups or index - groups[-1][0][0] > MARGIN:
            groups.append([])
        groups[-1].append((index, who))
    changes, accepted = [], []
    for group in groups:
        change = median_low(index for index, _ in group)
        accepted.append(change)
        if 2 * len({who for _, who in group}) >= len(annotations):
            changes.append(change)
    return History(values, changes, accepted)


def read_mozilla(folder: Path, half: str | None) -> list[History]:
    annotations = json.loads((folder / "annotations.json").read_text())
    paths = [path for path in sorted(folder.glob("datasets/*.json")) if path.stem in annotations]
    if half:
        paths = paths[0::2] if half == "even" else paths[1::2]
    histories = []
    for path in paths:
        dataset = json.loads(path.read_text())
        values = dataset["series"][0]["raw"]
        if len(values) != dataset["n_obs"]:
            sys.exit(f"{path}: has {len(values)} values, but n_obs is {dataset['n_obs']}")
        if all(value is not None and value > 0 for value in values):
            histories.append(annotated_history(values, annotations[path.stem]))
        else:
            print(f"Skipping {path}: a value is missing or not above zero")
    if not histories:
        sys.exit(f"{folder}: no usable series in datasets/ is named in annotations.json")
    return histories


def mozilla(detectors: dict[str, Detector], histories: list[History]) -> list[Check]:
    print(
        f"\nMozilla: {len(histories)} series, "
        f"{sum(len(history.values) for history in histories)} runs, "
        f"{sum(len(history.accepted) for history in histories)} marked changes, "
        f"{sum(len(history.changes) for history in histories)} by at least half of the engineers"
    )
    print_header()
    scores = {}
    for name, detect in detectors.items():
        scores[name] = score(histories, [detect(history.values) for history in histories])
        print_row(name, scores[name])
    return [f1_check("Mozilla", scores)]


def write_profiles(laptime: Path, work: Path) -> list[Path]:
    before, after = work / "before.laptime", work / "after.laptime"
    for trace, profile in (EXAMPLE, before), (SLOWER_EXAMPLE, after):
        profile.unlink(missing_ok=True)
        run(laptime, "analyze", trace, "--save", profile)
    folder = work / "history-profiles"
    folder.mkdir(exist_ok=True)
    paths = []
    for number in range(1, PROFILES + 1):
        paths.append(folder / f"{number:04}.laptime")
        shutil.copyfile(before if number < FIRST_SLOWER_PROFILE else after, paths[-1])
    return paths


def seconds_to_parse(paths: list[Path]) -> float:
    start = time.perf_counter()
    for path in paths:
        json.loads(path.read_bytes())
    return time.perf_counter() - start


def many_profiles(laptime: Path, work: Path) -> list[Check]:
    paths = write_profiles(laptime, work)
    seconds, ratios = [], []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        output = run(laptime, "history", *paths, "--format", "json")
        seconds.append(time.perf_counter() - start)
        ratios.append(seconds[-1] / seconds_to_parse(paths))
    found = [Path(change["run"]).name for change in json.loads(output)["changes"]]
    print(
        f"\n{PROFILES} profiles: {median(seconds):.2f} s, {median(ratios):.2f} times as long as "
        f"Python's json takes to read them; changes at: {', '.join(found) or 'none'}"
    )
    wrong = set(found) ^ {paths[FIRST_SLOWER_PROFILE - 1].name}
    return [
        ("Changes missed or false, profiles", len(wrong), 0),
        (f"Time over parsing, {PROFILES} profiles", median(ratios), MAX_OVER_PARSING),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("laptime", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="a folder for the inputs")
    parser.add_argument("--mozilla", type=Path, help="a folder of Mozilla's labelled series")
    parser.add_argument(
        "--half",
        choices=["even", "odd"],
        help="score every other one of Mozilla's series, counting from 0 in order of name",
    )
    args = parser.parse_args()
    if args.half and not args.mozilla:
        parser.error("--half needs --mozilla")
    args.work.mkdir(parents=True, exist_ok=True)
    labelled = read_mozilla(args.mozilla, args.half) if args.mozilla else []
    detectors: dict[str, Detector] = {
        "laptime": partial(laptime_changes, args.laptime, args.work),
        "Otava": otava_changes,
        "asv": asv_changes,
        "asv, filtered": filtered_asv_changes,
    }
    checks = seeded(detectors)
    if labelled:
        checks += mozilla(detectors, labelled)
    else:
        print("\nMozilla: not run, as --mozilla was not given")
    return report(checks + many_profiles(args.laptime, args.work))


if __name__ == "__main__":
    sys.exit(main())
