"""Heckman's errors, clustered by person, beside a bootstrap by person, on the RAND experiment."""

import warnings

import numpy as np
import pandas as pd

import csl
from tests.datasets import DATA_DIR
from tests.papers.output import print_table


def main(n_resamples=1000):
    years = pd.read_csv(DATA_DIR / "randhie" / "randhie.csv.gz")
    X, y, person = years.drop(columns=["zper", "year", "lnmeddol"]), years["lnmeddol"], years["zper"]
    rows_of, random = list(years.groupby("zper").indices.values()), np.random.default_rng(0)
    warnings.simplefilter("ignore", csl.exceptions.CslWarning)
    rows = []
    for method in ("two-step", "ml"):
        model = csl.HeckmanRegressor(method=method)
        resampled = []
        for _ in range(n_resamples):
            drawn = np.concatenate([rows_of[at] for at in random.integers(len(rows_of), size=len(rows_of))])
            resampled.append(model.fit(X.iloc[drawn], y.iloc[drawn]).summary()["coef"])
        spread = pd.concat(resampled, axis=1).std(axis=1)
        for name, groups in (("clustered", person), ("plain", None)):
            ratios = (model.fit(X, y, groups=groups).summary()["std_error"] / spread).dropna()
            rows.append(
                {
                    "method": method,
                    "errors": name,
                    "least": f"{ratios.min():.2f}",
                    "median": f"{ratios.median():.2f}",
                    "greatest": f"{ratios.max():.2f}",
                    "within 10%": f"{ratios.between(0.9, 1.1).sum()} of {len(ratios)}",
                }
            )
    print_table(
        f"Each standard error over that of {n_resamples:,} resamples of {len(rows_of):,} people", rows
    )


if __name__ == "__main__":
    main()
