"""The chart in the README: what the default estimator learns from the simulated clinic."""

import csl
from tests.papers.output import DOCS


def main(quick):
    X, y, prices, errors = csl.datasets.make_clinic()
    policy = csl.DiagnosticClassifier(prices, errors).fit(X, y).policy_
    print(policy, end="\n\n")
    if not quick:
        (DOCS / "_static" / "chart.svg").write_text(policy.to_svg(), encoding="utf-8")
