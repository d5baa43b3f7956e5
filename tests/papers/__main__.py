"""Rerun the papers' experiments with fixed seeds: ``python -m tests.papers [--quick] [name ...]``."""

import argparse
from importlib import import_module

from tests.datasets import DATA_DIR

SIMULATED = ["naive_bayes", "scale_up", "readme_chart"]
REAL = ["pima", "slides"]


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.papers", description=__doc__.partition(":")[0])
    parser.add_argument("--quick", action="store_true", help="run a small part, and write no figures")
    parser.add_argument(
        "names", nargs="*", metavar="name", help=f"of {', '.join(SIMULATED + REAL)}; all by default"
    )
    arguments = parser.parse_args()
    names = arguments.names or SIMULATED + REAL
    for name in names:
        if name not in SIMULATED + REAL:
            parser.error(f"there is no experiment {name}; choose from {', '.join(SIMULATED + REAL)}")
        if name in REAL and DATA_DIR is None:
            parser.error(f"{name} needs real data; set CSL_DATA_DIR, or name only {', '.join(SIMULATED)}")
    for name in names:
        print(f"# {name}\n", flush=True)
        import_module(f"tests.papers.{name}").main(quick=arguments.quick)


if __name__ == "__main__":
    main()
