"""Scores the answers of `laptime diff` on pairs of runs whose difference is known."""

import argparse
import itertools
import json
import re
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import yaml

HERE = Path(__file__).resolve().parent
SAME_THRESHOLD = 0.03  # the default of `laptime diff --threshold`
MIN_USEFUL_SHARE = 0.95


@dataclass
class Cause:
    kind: str
    confidence: str | None
    words: str


@dataclass
class Answer:
    verdict: str
    causes: list[Cause]


@dataclass
class Expectation:
    """What a cause must say to account for one change."""

    kinds: list[str]
    words: list[str]

    def missing_words(self, cause: Cause) -> list[str]:
        return [words for words in self.words if not re.search(words, cause.words, re.IGNORECASE)]

    def is_met_by(self, cause: Cause) -> bool:
        return cause.kind in self.kinds and not self.missing_words(cause)


@dataclass
class Pair:
    a: str
    b: str
    change: str
    verdict: str | None
    causes: list[Expectation]
    tolerated: list[str]
    misleading: list[str]


@dataclass
class Score:
    grade: Literal["useful", "vague", "misleading"]
    reason: str = ""
    wrong_cause: Cause | None = None


def read_pairs(path: Path) -> list[Pair]:
    pairs = []
    for entry in yaml.safe_load(path.read_text())["pairs"]:
        causes = [Expectation(**cause) for cause in entry.get("causes", [])]
        defaults: dict[str, Any] = {"verdict": None, "tolerated": [], "misleading": []}
        pairs.append(Pair(**{**defaults, **entry, "causes": causes}))
    return pairs


def find_trace(recordings: Path, run: str) -> Path | None:
    """The run's trace, or its folder of traces, if its unprofiled time is there too."""
    if not (recordings / f"{run}.time").exists():
        return None
    paths = (recordings / (run + ending) for ending in (".json.zst", ".json.gz", ".json", ""))
    return next((path for path in paths if path.exists()), None)


def unprofiled_ms(recordings: Path, run: str) -> float:
    return float(json.loads((recordings / f"{run}.time").read_text())["mean_ms"])


def verdict_of(ratio: float) -> str:
    if max(ratio, 1 / ratio) < 1 + SAME_THRESHOLD:
        return "same"
    return "slower" if ratio > 1 else "faster"


def parse_cause(cause: dict[str, Any]) -> Cause:
    words = [cause["summary"], *cause["evidence"], cause["advice"]]
    return Cause(cause["cause"], cause.get("confidence"), "\n".join(filter(None, words)))


def run_diff(laptime: str, a: Path, b: Path) -> Answer:
    command = [laptime, "diff", str(a), str(b), "--format", "json"]
    result = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if result.returncode != 0:
        return Answer("failed", [])
    report = json.loads(result.stdout)
    return Answer(report["verdict"], [parse_cause(cause) for cause in report["causes"]])


def find_wrong_cause(pair: Pair, truth: str, answer: Answer) -> Score | None:
    if truth == "same":
        suspects, accepted = answer.causes, pair.tolerated
    else:
        suspects = answer.causes[:1]
        accepted = [kind for expectation in pair.causes for kind in expectation.kinds]
    for cause in suspects:
        # An unsure answer may say what moved, so long as it does not stand behind it.
        is_hedged = answer.verdict == "unsure" and cause.confidence == "low"
        if cause.kind not in ("other", *accepted) and not is_hedged:
            fault = "phantom" if truth == "same" else "wrong first cause"
            return Score("misleading", f"{fault}: {cause.kind}", cause)
    return None


def find_misleading_words(pair: Pair, answer: Answer) -> Score | None:
    for cause, words in itertools.product(answer.causes, pair.misleading):
        if match := re.search(words, cause.words, re.IGNORECASE):
            return Score("misleading", f"{cause.kind} says '{match[0]}'", cause)
    return None


def score_causes(expectations: list[Expectation], causes: list[Cause]) -> Score:
    """Each change needs a cause of its own, and the first cause must be one of those."""
    if not causes or causes[0].kind == "other":
        return Score("vague", "no named cause comes first")
    for chosen in itertools.permutations(range(len(causes)), len(expectations)):
        matches = zip(expectations, chosen, strict=True)
        if 0 in chosen and all(expectation.is_met_by(causes[i]) for expectation, i in matches):
            return Score("useful")
    if len(expectations) > 1:
        return Score("vague", f"no separate cause for each of {len(expectations)} changes")
    return Score("vague", f"lacks /{expectations[0].missing_words(causes[0])[0]}/")


def score_answer(pair: Pair, truth: str, answer: Answer) -> Score:
    """An answer that is both vague and misleading counts as misleading."""
    if answer.verdict == "failed":
        return Score("misleading", "laptime gave no answer")
    if answer.verdict not in (truth, "unsure"):
        first = next((cause for cause in answer.causes if cause.kind != "other"), None)
        return Score("misleading", f"the verdict should be {truth}", first)
    if fault := find_wrong_cause(pair, truth, answer) or find_misleading_words(pair, answer):
        return fault
    if answer.verdict == "unsure":
        return Score("vague", f"the verdict should be {truth}")
    if truth == "same":
        return Score("useful")
    return score_causes(pair.causes, answer.causes)


def title_of(cause: Cause) -> str:
    return f"{cause.kind} ({cause.confidence})" if cause.confidence else cause.kind


def print_row(run: str, ratio: str, verdict: str, cause: str, grade: str) -> None:
    print(f"{run:<36} {ratio:>10}  {verdict:<7}  {cause:<22}  {grade}", flush=True)


def print_details(pair: Pair, answer: Answer) -> None:
    print(f"    against {pair.a}: {pair.change}")
    for cause in answer.causes:
        print(f"    {title_of(cause)}:", cause.words.replace("\n", "\n        "))
    print()


def print_totals(scores: list[Score]) -> None:
    counts = Counter(score.grade for score in scores)
    confident = sum(
        s.wrong_cause is not None and s.wrong_cause.confidence == "high" for s in scores
    )
    print(
        f"\n{len(scores)} pairs: {counts['useful']} useful ({counts['useful'] / len(scores):.0%}), "
        f"{counts['vague']} vague, {counts['misleading']} misleading; "
        f"{confident} wrong with high confidence"
    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("laptime", help="the program to score")
    parser.add_argument(
        "recordings", nargs="?", type=Path, default=HERE / "recorded", help="as from record.py"
    )
    parser.add_argument("--labels", type=Path, default=HERE / "pairs.yaml", metavar="FILE")
    parser.add_argument("-v", "--verbose", action="store_true", help="print each cause's words")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    recordings = arguments.recordings
    scores, absent = [], []
    print_row("B", "true ratio", "verdict", "first cause", "grade")
    for pair in read_pairs(arguments.labels):
        a, b = find_trace(recordings, pair.a), find_trace(recordings, pair.b)
        if a is None or b is None:
            absent.append(pair.b)
            continue
        ratio = unprofiled_ms(recordings, pair.b) / unprofiled_ms(recordings, pair.a)
        truth = pair.verdict or verdict_of(ratio)
        if truth != "same" and not pair.causes:
            sys.exit(f"{arguments.labels}: {pair.b} is {truth}, but has no `causes`")
        answer = run_diff(arguments.laptime, a, b)
        score = score_answer(pair, truth, answer)
        scores.append(score)
        first = title_of(answer.causes[0]) if answer.causes else "-"
        grade = f"{score.grade:<10}  {score.reason}".rstrip()
        print_row(pair.b, f"{ratio:.3f}", answer.verdict, first, grade)
        if arguments.verbose:
            print_details(pair, answer)

    if not scores:
        sys.exit(f"{recordings} has none of the pairs of {arguments.labels}")
    print_totals(scores)
    if absent:
        print(f"{len(absent)} pairs are not in {recordings}: {', '.join(absent)}")
    grades = [score.grade for score in scores]
    return int("misleading" in grades or grades.count("useful") / len(grades) < MIN_USEFUL_SHARE)


if __name__ == "__main__":
    sys.exit(main())
