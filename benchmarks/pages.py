"""Measures the pages of large traces in Chromium; docs/performance.md has the method."""

import argparse
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from checks import Check, report
from inputs import TILES, reference_trace, tiled
from jobs import copies_job, fsdp_job
from playwright.sync_api import Browser, sync_playwright

MAX_MB = 5
MAX_SECONDS = 2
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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("laptime", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="a folder for the large inputs")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    trace = reference_trace(args.work)
    large = tiled(trace, TILES, args.work)
    commands: dict[str, list[str | Path]] = {
        "1 GB": ["analyze", large],
        "1 GB diff": ["diff", trace, large],
        "64 ranks": ["analyze", copies_job(args.work, trace, 64)],
        "1,024 ranks": ["analyze", fsdp_job(args.work, 1024, 1)],
    }
    checks: list[Check] = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, words in commands.items():
            path = args.work / f"{name.replace(' ', '-')}.html"
            subprocess.run([args.laptime, *words, "-o", path], check=True, capture_output=True)
            seconds = median(seconds_until_usable(browser, path) for _ in range(ROUNDS))
            checks += [
                (f"MB of the page, {name}", path.stat().st_size / 1e6, MAX_MB),
                (f"Seconds until usable, {name}", seconds, MAX_SECONDS),
            ]
    return report(checks)


if __name__ == "__main__":
    sys.exit(main())
