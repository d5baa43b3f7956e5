"""How fast the command starts, and how fast it applies a model to a million rows."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

from tests.datasets import DATA_DIR

ROWS = 1_000_000
PYTHON = [sys.executable, "-I"]
CSL = [*PYTHON, "-m", "csl"]


def run(*command):
    """The seconds that a process takes from start to end."""
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return time.perf_counter() - start


def peak_megabytes(*arguments):
    """The most memory that the command holds. A child's own count would start from its parent's."""
    report = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
    code = f"{report}; from csl.cli import main; main()"
    status = subprocess.check_output([*PYTHON, "-c", code, *arguments], text=True, stderr=subprocess.DEVNULL)
    return int(status.split("VmHWM:")[1].split()[0]) / 1000


def pandas_round_trip(path):
    """The seconds to read and write the file, with pandas already imported."""
    start = time.perf_counter()
    pd.read_csv(path).to_csv("copy.csv", index=False)
    return time.perf_counter() - start


def side_by_side(ours, theirs, repeats):
    pairs = [(ours(), theirs()) for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*pairs, strict=True)]


def learn(name):
    """Save a default model as model.json, and return the file that it was learned from."""
    folder = DATA_DIR / name
    if name == "kdd98":
        history = folder / "donors.csv.gz"
        settings = "--amount amount --ignore donated --contact-cost 0.68 --folds 2 --save model.json"
        run(*CSL, "campaign", history, *settings.split())
        return history
    costs = ["--prices", folder / "prices.csv", "--errors", folder / "errors.csv"]
    run(*CSL, "fit", folder / "cases.csv", *costs, "--target", "diagnosis", "--folds", 2, "-o", "model.json")
    return folder / "cases.csv"


def draw_rows(source):
    """Write rows.csv: rows drawn with replacement, each with an identifier of its own."""
    cases = pd.read_csv(source, dtype=str, keep_default_na=False)
    drawn = cases.iloc[np.random.default_rng(0).integers(len(cases), size=ROWS)]
    drawn.set_axis(pd.RangeIndex(ROWS, name="id")).to_csv("rows.csv")


def time_start():
    ours, theirs = side_by_side(lambda: run(*CSL, "--help"), lambda: run(*PYTHON, "-c", "import sklearn"), 7)
    print(f"csl --help {ours:.2f} s, import sklearn {theirs:.2f} s")


def time_predict(name):
    draw_rows(learn(name))
    predict = ["predict", "model.json", "rows.csv", "-o", "out.csv"]
    ours, theirs = side_by_side(lambda: run(*CSL, *predict), lambda: pandas_round_trip("rows.csv"), 3)
    memory = f", {peak_megabytes(*predict):.0f} MB of memory" if sys.platform == "linux" else ""
    print(
        f"{name}, {Path('rows.csv').stat().st_size / 1e6:.0f} MB: csl predict {ours:.2f} s, "
        f"pandas {theirs:.2f} s, ratio {ours / theirs:.2f}{memory}",
        flush=True,
    )


def measure_stream(name):
    """Peak memory on a file ten times as long."""
    draw_rows(learn(name))
    header, line_end, body = Path("rows.csv").read_bytes().partition(b"\n")
    with open("rows.csv", "wb") as file:
        file.writelines([header, line_end, *[body] * 10])
    memory = peak_megabytes("predict", "model.json", "rows.csv", "-o", os.devnull)
    print(f"{name}, ten million rows, {10 * len(body) / 1e6:.0f} MB: {memory:.0f} MB of memory")


def main():
    """With no argument, everything. Otherwise any of: start, stream, and the names of data sets."""
    parts = sys.argv[1:] or ["start", "bupa", "heart", "thyroid", "kdd98", "stream"]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for part in parts:
            if part == "start":
                time_start()
            elif DATA_DIR is None:
                print(f"{part}: skipped, as CSL_DATA_DIR is not set")
            elif part != "stream":
                time_predict(part)
            elif sys.platform == "linux":
                measure_stream("heart")


if __name__ == "__main__":
    main()
