"""A cheap screen and a dear scan, for which every policy can be priced by hand."""

import pandas as pd

import csl
from tests.views.policies import leaf, policy_of, question

SCREEN = policy_of(question("screen", leaf("well"), leaf("ill"), threshold=0.0))
SCAN = policy_of(question("scan", leaf("well"), leaf("ill"), threshold=0.0), csl.PriceList({"scan": 20}))
ERRORS = {("ill", "well"): 100, ("well", "ill"): 100}


def screening(times=20):
    """The screen is positive in 8 of 10 ill and 10 of 90 well. The scan is never wrong."""
    rows = [(1, 1, "ill")] * 8 + [(0, 1, "ill")] * 2 + [(1, 0, "well")] * 10 + [(0, 0, "well")] * 80
    cases = pd.DataFrame(rows * times, columns=["screen", "scan", "truth"])
    return cases[["screen", "scan"]], cases["truth"].to_numpy()


def fitted(errors=ERRORS, times=20, **settings):
    settings = {"test_costs": {"screen": 1, "scan": 20}, "teacher": None} | settings
    return csl.DiagnosticClassifier(error_costs=errors, **settings).fit(*screening(times))
