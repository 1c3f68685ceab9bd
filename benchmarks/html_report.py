"""How soon the HTML report can be used in Chromium: `python benchmarks/html_report.py`."""

from __future__ import annotations

import json
import shutil
import tempfile
import time
from pathlib import Path

from measuring import STURDY, measure
from playwright.sync_api import Browser, sync_playwright
from workload import write_workload

CASES = 10_000
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def write_report(folder: Path, trials: int) -> Path:
    """Both sides, with other words in every trial, so that no reply is stored just once."""
    write_workload(CASES, folder)
    entries = json.loads((folder / "responses.json").read_bytes())["responses"]
    for side in ("base", "head"):
        worded = [
            {**entry, "trial": trial, "text": f"{entry['text']} ({side} {entry['case_id']} {trial})", "latency_ms": 900}
            for entry in entries
            for trial in range(trials)
        ]
        (folder / f"{side}.json").write_text(json.dumps(worded))
    measure([*STURDY, "run", "--responses=head.json", "--baseline=base.json", "--report=report.html"], folder, 0)
    return folder / "report.html"


def seconds_to_open_and_search(browser: Browser, report: Path) -> tuple[float, float]:
    page = browser.new_page()
    started = time.perf_counter()
    page.goto(report.as_uri())
    page.locator(".case .timeline").wait_for()
    opened = time.perf_counter()
    page.fill("#search", "seat-9999")
    page.get_by_text("1 case found").wait_for()
    searched = time.perf_counter()
    page.close()
    return opened - started, searched - opened


def main() -> None:
    print("| Cases | Trials a side | File | Until a case is shown | First search |\n|--:|--:|--:|--:|--:|")
    for trials in (1, 5):
        with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
            report = write_report(Path(scratch), trials)
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
            rounds = [seconds_to_open_and_search(browser, report) for _ in range(5)]
            opening, search = map(max, zip(*rounds, strict=True))
            print(f"| {CASES:,} | {trials} | {report.stat().st_size / 1e6:.1f} MB | {opening:.2f} s | {search:.2f} s |")


if __name__ == "__main__":
    main()
