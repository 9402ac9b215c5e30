"""Measures the pages of large traces in Chromium; docs/performance.md has the method."""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from checks import Check, report
from inputs import EXAMPLE, GIGABYTE, reference_trace, tiled
from jobs import copies_job, fsdp_job
from playwright.sync_api import Browser, sync_playwright

MAX_MB = 5
MAX_OVER_SMALL_PAGE = 4  # times as long as the example trace's page takes
ROUNDS = 5
PAINTED = "() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def seconds_until_usable(browser: Browser, path: Path) -> float:
    """From asking for the page until its timeline has been drawn, zoomed and painted again."""
    page = browser.new_page()
    start = time.perf_counter()
    page.goto(path.resolve().as_uri())
    page.wait_for_selector("canvas[style]")
    page.get_by_role("button", name="Zoom in").dispatch_event("click")
    page.evaluate(PAINTED)
    seconds = time.perf_counter() - start
    page.close()
    return seconds


def write_pages(laptime: Path, folder: Path) -> dict[str, Path]:
    trace = reference_trace(folder)
    large = tiled(trace, GIGABYTE, folder / "large.json")
    commands: dict[str, list[str | Path]] = {
        "the example": ["analyze", EXAMPLE],
        "1 GB": ["analyze", large],
        "1 GB diff": ["diff", trace, large],
        "64 ranks": ["analyze", copies_job(folder, trace, 64)],
        "1,024 ranks": ["analyze", fsdp_job(folder, 1024, 1)],
    }
    pages = {name: folder / f"{name.replace(' ', '-')}.html" for name in commands}
    for name, words in commands.items():
        subprocess.run([laptime, *words, "-o", pages[name]], check=True, capture_output=True)
    return pages


def measure_pages(pages: dict[str, Path]) -> list[Check]:
    """The pages take turns, and each is measured against the first."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        rounds = [
            [seconds_until_usable(browser, path) for path in pages.values()] for _ in range(ROUNDS)
        ]
    seconds = dict(zip(pages, map(median, zip(*rounds, strict=True)), strict=True))
    for name in pages:
        print(f"{name:12} is usable after {seconds[name]:.2f} s")
    first, *others = pages
    checks: list[Check] = []
    for name in others:
        checks += [
            (f"MB of the page, {name}", pages[name].stat().st_size / 1e6, MAX_MB),
            (f"Time over {first}'s, {name}", seconds[name] / seconds[first], MAX_OVER_SMALL_PAGE),
        ]
    return checks


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("laptime", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="a folder for the large inputs")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=args.work) as folder:
        return report(measure_pages(write_pages(args.laptime, Path(folder))))


if __name__ == "__main__":
    sys.exit(main())
