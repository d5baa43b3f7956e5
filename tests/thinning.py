"""The simulated clinic's records, as they would be if tests had been ordered only for some cases."""

FIRST_LINE = ["cholesterol", "troponin", "ecg"]
SECOND_LINE = ["stress_test", "ct_score"]


def thinned(X, ordered):
    """``ordered`` says, for some columns, which rows keep their result."""
    return X.assign(**{column: X[column].where(rows) for column, rows in ordered.items()})


def by_reflex(X, y, random):
    """First line for pressing pain, or 15% of others. Second for their top quarter of troponin, or 30%."""
    first = (X["pain"] == "pressing") | (random.random(len(y)) < 0.15)
    second = first & ((X["troponin"] > X["troponin"][first].quantile(0.75)) | (random.random(len(y)) < 0.3))
    return thinned(X, dict.fromkeys(FIRST_LINE, first) | dict.fromkeys(SECOND_LINE, second))


def by_hunch(X, y, random):
    """Each test for 90% of the cases whose result will be high, or abnormal, and for 20% of the others."""
    is_high = {name: X[name] > X[name].quantile(0.75) for name in ["troponin", *SECOND_LINE]}
    is_high["ecg"] = X["ecg"] == "abnormal"
    return thinned(X, {name: random.random(len(y)) < 0.2 + 0.7 * rows for name, rows in is_high.items()})
