"""How quickly a page answers in Chromium: python -m benchmarks.page FOLDER, with the logs of benchmarks.logs."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright
from tabulate import tabulate

RUNS = 5
LOGS = {"10,000 shapes": "shapes-1.log", "100,000 shapes": "shapes-10.log"}
# Each is timed the first time that it is done on a page, which is its slowest.
ACTIONS = {
    "type a filter": "type('#args input', 'dgemm n=2')",
    "clear it": "type('#args input', '')",
    "sort by GFLOP/s": "sortBy('GFLOP/s')",
    "sort by arguments": "sortBy('Arguments')",
    "search the flame graph": "type('#flame input', 'dgemm n=2')",
}
TIMED = """async () => {
    const type = (id, value) => Object.assign(document.querySelector(id), { value }).dispatchEvent(new Event("input"));
    const sortBy = (name) => [...document.querySelectorAll("#args th")].find((th) => th.textContent === name).click();
    const start = performance.now();
    %s;
    await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
    return performance.now() - start;
}"""


def times_ms(browser: Browser, path: Path) -> dict[str, float]:
    page = browser.new_page()
    start = time.perf_counter()
    page.goto(path.as_uri())
    page.wait_for_selector("#durations svg")
    times = {"open": 1000 * (time.perf_counter() - start)}
    times |= {name: page.evaluate(TIMED % action) for name, action in ACTIONS.items()}
    page.close()
    return times


def main(folder: str) -> None:
    columns, sizes = [], []
    with sync_playwright() as playwright:
        program = shutil.which("chromium") or shutil.which("google-chrome")
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])
        for log in LOGS.values():
            path = Path(folder, log).with_suffix(".html").resolve()
            subprocess.run([sys.executable, "-m", "mkltrace", Path(folder, log), "-o", path], check=True)
            runs = [times_ms(browser, path) for _ in range(RUNS)]
            columns.append({name: min(run[name] for run in runs) for name in runs[0]})
            sizes.append(path.stat().st_size / 1e6)
    small, large = columns
    rows = [
        [name, f"{small[name]:,.0f} ms", f"{large[name]:,.0f} ms", f"{large[name] / small[name]:.1f}"] for name in small
    ]
    rows.append(["size of the file", *(f"{size:.1f} MB" for size in sizes), f"{sizes[1] / sizes[0]:.1f}"])
    alignments = ["left", "right", "right", "right"]
    print(tabulate(rows, ["", *LOGS, "Ratio"], tablefmt="pipe", colalign=alignments, disable_numparse=True))


if __name__ == "__main__":
    main(*sys.argv[1:])
