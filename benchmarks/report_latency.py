"""Prints how long a report's explorer takes to respond to each filter: python report_latency.py REPORT_HTML."""

import shutil
import sys
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

REPEAT_COUNT = 5

# Each filter alternates between two values. The time runs from the input event until the next frame is painted.
_MEASURE_FILTER = """async ([selector, repeat]) => {
    const control = document.querySelector(selector);
    control.scrollIntoView();
    if (control.options) control.selectedIndex = Math.min(control.length - 1, (repeat + 1) % 2);
    else control.value = repeat % 2 ? "" : control.type === "search" ? "dis" : "2";
    const start = performance.now();
    control.dispatchEvent(new Event("input", { bubbles: true }));
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return (performance.now() - start) / 1000;
}"""
_SELECTORS = {name: f"[name={name}]" for name in ("view", "condition", "cluster", "system", "minRatio", "minPatients")}
_SELECTORS["search"] = "#trajectories-table input"


def measure_filter_latency(report_path: Path) -> dict[str, float]:
    """Return the median seconds of each filter that the page has, and of loading it."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(report_path.resolve().as_uri())
        seconds = {"load": page.evaluate("performance.now() / 1000")}
        for name, selector in _SELECTORS.items():
            if page.locator(selector).count():
                # An even number of changes restores the filter, so the next one starts from all rows.
                timings = [page.evaluate(_MEASURE_FILTER, [selector, repeat]) for repeat in range(REPEAT_COUNT + 1)]
                seconds[name] = median(timings)
    return seconds


if __name__ == "__main__":
    for name, seconds in measure_filter_latency(Path(sys.argv[1])).items():
        print(f"{name}: {seconds:.3f} s")
