"""Time and memory of the campaign model on simulated rows. Arguments replace the numbers of rows."""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pandas as pd

import csl
from tests.papers.output import print_table

SIZES = (100_000, 1_000_000, 10_000_000)
PIECE = 100_000


def peak_megabytes():
    """From Linux's own record, because the figure of getrusage starts at the parent's."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 2**10


def measure(n_rows):
    pieces = (
        csl.datasets.make_campaign(min(PIECE, n_rows - start), start) for start in range(0, n_rows, PIECE)
    )
    X = pd.concat([piece.assign(amount=amounts) for piece, amounts in pieces], ignore_index=True)
    amounts = X.pop("amount")
    model, before = csl.CampaignModel(0.68), peak_megabytes()
    start = time.perf_counter()
    model.fit(X, amounts)
    fitted = time.perf_counter()
    model.predict(X)
    return {
        "rows": f"{n_rows:,}",
        "fit": f"{fitted - start:.1f} s",
        "predict": f"{time.perf_counter() - fitted:.2f} s",
        "peak with the data alone": f"{before:,.0f} MB",
        "peak": f"{peak_megabytes():,.0f} MB",
    }


def main(sizes=SIZES):
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh_processes:
        print_table("The default campaign model on simulated rows", list(fresh_processes.map(measure, sizes)))


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or SIZES)
