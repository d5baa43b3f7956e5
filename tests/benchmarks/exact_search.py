"""Branch and bound beside pystreed, on one thread. Arguments choose workloads by their first word."""

import sys
from itertools import product
from statistics import geometric_mean

from tests import datasets
from tests.benchmarks import peer


def synthetic(sizes):
    return list(product(sizes, (0.2, 0.3), (2, 0.5, 0.1)))


def workloads():
    """Name, cases, depth limit, and the least ratio that is wanted."""
    return [
        ("no depth limit", synthetic([12]), None, 300),
        ("depth 6", synthetic([12, 16, 20]), 6, 15),
        ("real sets, depth 4", list(datasets.lomax_optima()), 4, 5),
        ("million rows, depth 4", [(12, 0.3, 0.5, 10**6)], 4, 30),
    ]


def main(chosen=()):
    optima = {(tests, p, c, depth): value for tests, p, c, depth, value in datasets.naive_bayes_optima()}
    optima |= {(name, 4): value for name, value in datasets.lomax_optima().items()}
    for name, cases, max_depth, wanted in workloads():
        if chosen and name.split()[0] not in chosen:
            continue
        print(f"\n{name:<26}{'pystreed ms':>12}{'csl ms':>10}{'ratio':>8}{'pystreed MB':>13}{'csl MB':>8}")
        ratios = []
        for case in cases:
            theirs, ours = (
                peer.in_child(peer.measure, solver, case, max_depth) for solver in (peer.pystreed, peer.ours)
            )
            known = optima.get((case, max_depth) if isinstance(case, str) else (*case, max_depth), ours.value)
            assert ours.optimal and abs(ours.value - known) <= 1e-8 * known, (case, ours.value, known)
            ratios.append(theirs.seconds / ours.seconds)
            print(
                f"{case!s:<26}{1000 * theirs.seconds:12.1f}{1000 * ours.seconds:10.2f}{ratios[-1]:8.1f}"
                f"{theirs.megabytes:13.0f}{ours.megabytes:8.0f}",
                flush=True,
            )
        print(f"geometric mean {geometric_mean(ratios):.1f}x (wanted {wanted}x), least {min(ratios):.1f}x")


if __name__ == "__main__":
    main(sys.argv[1:])
