"""Opens reports in Chromium, and checks what must hold for every page."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

# Each text that lies outside its picture or the page, or over another.
MISPLACED = """() => {
  const faults = [];
  const page = document.documentElement;
  if (page.scrollWidth > page.clientWidth) faults.push("the page scrolls sideways");
  for (const figure of document.querySelectorAll("figure")) {
    const frame = figure.getBoundingClientRect();
    const texts = [...figure.querySelectorAll("text, .ticks span, .label, .value, .axis-title")];
    const boxes = texts.map((text) => text.getBoundingClientRect());
    boxes.forEach((a, i) => {
      const over = (b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
      if (a.left < frame.left - 1 || a.right > frame.right + 1 || boxes.slice(0, i).some(over))
        faults.push(texts[i].textContent);
    });
  }
  return faults;
}"""
DRAWN = """() => [...document.querySelectorAll(".plot, canvas, .ticks")]
  .every((node) => node.matches("canvas") ? node.style.height : node.childElementCount)"""


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser
        browser.close()


@pytest.fixture
def show(chromium):
    """Opens a file. The test fails if it then logs anything, or asks for any other."""
    pages, faults = [], []

    def open_page(path, width=1100, **options):
        page = chromium.new_page(viewport={"width": width, "height": 900}, **options)
        pages.append(page)
        url = Path(path).resolve().as_uri()
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == url or faults.append(request.url))
        page.goto(url)
        for fold in page.locator(".fold:not([open]) > summary").element_handles():
            fold.press("Enter")
        page.wait_for_function(DRAWN)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


def laptime(*words):
    done = subprocess.run(["laptime", *map(str, words)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def report(show):
    """A command's page, checked at two widths; and its JSON."""

    def make(*words):
        laptime(*words, "-o", "report.html")
        return checked(show, "report.html"), json.loads(laptime(*words, "--format", "json"))

    return make


def checked(show, path):
    assert show(path, width=360, color_scheme="dark").evaluate(MISPLACED) == []
    page = show(path)
    assert page.evaluate(MISPLACED) == []
    for chart in page.locator("figure:has(script)").all():
        titles = chart.locator(".axis-title").all_inner_texts()
        assert titles and all(titles)
    return page


def figure(page, title):
    return page.locator("figure", has=page.locator("h2", has_text=title))


def section(page, title):
    return page.locator("section", has=page.locator("h2", has_text=title))


def values(nodes, name="value"):
    return nodes.evaluate_all(f"nodes => nodes.map((node) => Number(node.dataset.{name}))")


def tip(page):
    return page.locator("#tip").inner_text()
