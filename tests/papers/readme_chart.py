"""The chart in the README: the default estimator on the simulated clinic, held to three questions a case."""

import csl
from tests.papers.output import DOCS


def main(quick):
    X, y, prices, errors = csl.datasets.make_clinic()
    policy = csl.DiagnosticClassifier(prices, errors, max_depth=3).fit(X, y).policy_
    print(policy, end="\n\n")
    if not quick:
        (DOCS / "_static" / "chart.svg").write_text(policy.to_svg(), encoding="utf-8")
