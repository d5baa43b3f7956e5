"""Heckman's errors, clustered by person, beside a bootstrap by person, on the RAND experiment."""

import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import csl
from tests.datasets import DATA_DIR
from tests.papers.output import print_table


def resampled_estimates(method, X, y, rows_of, seed):
    people = np.random.default_rng(seed).integers(len(rows_of), size=len(rows_of))
    drawn = np.concatenate([rows_of[at] for at in people])
    with warnings.catch_warnings(action="ignore"):
        return csl.HeckmanRegressor(method=method).fit(X.iloc[drawn], y.iloc[drawn]).summary()["coef"]


def compared(method, errors, summary, resampled):
    ratios = (summary["std_error"] / resampled.std(axis=1)).dropna()
    return {
        "method": method,
        "errors": errors,
        "resamples": f"{resampled.shape[1]:,}",
        "least": f"{ratios.min():.2f}",
        "median": f"{ratios.median():.2f}",
        "greatest": f"{ratios.max():.2f}",
        "within 10%": f"{ratios.between(0.9, 1.1).sum()} of {len(ratios)}",
        "too small": ", ".join(ratios.index[ratios < 0.9].map(" ".join)) if errors == "clustered" else "",
    }


def main(n_resamples=1000):
    years = pd.read_csv(DATA_DIR / "randhie" / "randhie.csv.gz")
    X, y, person = years.drop(columns=["zper", "year", "lnmeddol"]), years["lnmeddol"], years["zper"]
    rows_of = list(years.groupby("zper").indices.values())
    warnings.simplefilter("ignore", csl.exceptions.CslWarning)
    rows = []
    for method in ("two-step", "ml"):
        fits = (delayed(resampled_estimates)(method, X, y, rows_of, seed) for seed in range(n_resamples))
        resampled = pd.concat(Parallel(n_jobs=2, batch_size=20)(fits), axis=1)
        model = csl.HeckmanRegressor(method=method)
        plain, clustered = (model.fit(X, y, groups=groups).summary() for groups in (None, person))
        rows += [
            compared(method, "plain", plain, resampled),
            compared(method, "clustered", clustered, resampled),
        ]
        if method == "ml":  # In a few resamples, the likelihood has a higher peak near a rho of 0.
            at_the_same_peak = resampled.loc[("errors", "rho"), :].to_numpy() > model.rho_ / 2
            rows.append(compared(method, "clustered", clustered, resampled.loc[:, at_the_same_peak]))
    print_table(f"Each standard error over that of a bootstrap of {len(rows_of):,} people", rows)


if __name__ == "__main__":
    main()
