"""Headless Chromium for the tests of pictures and pages. It opens local files only."""

import os
import shutil
from contextlib import contextmanager

import pytest

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

# The faults of every chart in a page, by the browser's own measure of the text.
CHART_FAULTS = """() => {
  const faults = [];
  const box = element => element.getBoundingClientRect();
  const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0.5
                      && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 0.5;
  const within = (a, b) => a.left >= b.left && a.right <= b.right && a.top >= b.top && a.bottom <= b.bottom;
  for (const chart of document.querySelectorAll("svg:has(.card)")) {
    const cards = [...chart.querySelectorAll(".card")];
    const frames = cards.map(card => box(card.querySelector("rect")));
    cards.forEach((card, i) => {
      if (!within(frames[i], box(chart))) faults.push(`card ${i} leaves the picture`);
      frames.slice(0, i).forEach((frame, j) => meet(frame, frames[i]) && faults.push(`${j} meets ${i}`));
      for (const text of card.querySelectorAll("text"))
        if (!within(box(text), frames[i])) faults.push(`"${text.textContent}" leaves card ${i}`);
    });
    for (const line of chart.querySelectorAll(".arrow polyline")) {
      const points = [...line.points].map(point => point.matrixTransform(line.getScreenCTM()));
      points.slice(1).forEach((b, k) => {
        const a = points[k];
        const segment = {left: Math.min(a.x, b.x) - 0.3, right: Math.max(a.x, b.x) + 0.3,
                         top: Math.min(a.y, b.y) - 0.3, bottom: Math.max(a.y, b.y) + 0.3};
        frames.forEach((frame, j) => meet(frame, segment) && faults.push(`an arrow crosses card ${j}`));
      });
    }
  }
  return faults;
}"""


def program(*names):
    """The path of the first of these programs that is installed. A full run fails without it."""
    for name in names:
        if path := shutil.which(name):
            return path
    if os.environ.get("CSL_REQUIRE_DATA"):
        pytest.fail(f"{names[0]} is not installed")
    pytest.skip(f"install {names[0]} to run this test")


@contextmanager
def chromium():
    """A browser context that is offline."""
    path = program("chromium", "chromium-browser", "google-chrome")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield browser.new_context(offline=True, viewport={"width": 1280, "height": 900})
        browser.close()
