"""The experiments of Zadrozny and Elkan (2001), out of fold on the donors of KDD Cup 1998."""

from collections import defaultdict

import numpy as np
from scipy.stats import spearmanr
from sklearn.frozen import FrozenEstimator
from sklearn.tree import DecisionTreeClassifier

import csl
from tests.campaigns import MAILING_COST, kdd98, kdd98_folds
from tests.papers.output import figure, print_table

PROBABILITY_COLUMNS = ["income", "firstdate", "lastdate", "pgift", "rfa_2f", "rfa_2a", "pepstrfl"]
AMOUNT_COLUMNS = ["lastgift", "avggift"]
CAP = 50
M = V = 200  # b v = 10 at a base rate of 5%.
AVERAGE = "average of the last two"
RAW = ("raw tree", "raw naive Bayes")
DIRECT = "direct"
# The slides do not say whether MetaCost's final tree sees the amount columns, which follow the others.
METACOST_COLUMNS = {
    "MetaCost on 7 columns": slice(len(PROBABILITY_COLUMNS)),
    "MetaCost on all 9": slice(None),
}
PLAIN, CORRECTED = "plain", "corrected"


def probability_methods(X, donated):
    """Each way to estimate the probability of a gift, fitted."""
    methods = {
        "raw tree": csl.SmoothedTreeClassifier(m=0, v=0),
        "raw naive Bayes": csl.MixedNaiveBayes(),
        "smoothed tree": csl.SmoothedTreeClassifier(m=M),
        "curtailed tree": csl.SmoothedTreeClassifier(v=V),
        "smoothed curtailed tree": csl.SmoothedTreeClassifier(m=M, v=V),
        "binned naive Bayes": csl.BinnedClassifier(csl.MixedNaiveBayes(), n_bins=10, cv=None),
    }
    for method in methods.values():
        method.fit(X, donated)
    pair = [FrozenEstimator(method) for method in list(methods.values())[-2:]]
    return methods | {AVERAGE: csl.AveragedClassifier(pair).fit(X, donated)}


def mailing_costs(gifts):
    """The slides' benefits as costs [row, donor, mail]."""
    costs = np.zeros((len(gifts), 2, 2))
    costs[:, :, 1] = MAILING_COST
    costs[:, 1, 1] -= gifts
    return costs


def estimated_gifts(X, amounts, train, probability=None):
    """Every row's gift, by the capped regression on the training donors. A probability is an attribute."""
    attributes = (
        X[AMOUNT_COLUMNS] if probability is None else X[AMOUNT_COLUMNS].assign(probability=probability)
    )
    seen = np.where(amounts > 0, amounts, np.nan)
    return csl.CappedLinearRegressor(CAP).fit(attributes.iloc[train], seen[train]).predict(attributes)


def fold_decisions(X, amounts, train, test):
    """Whom each method mails among the held-out rows, by (probability method, rule, amounts)."""
    features, donated = X[PROBABILITY_COLUMNS], amounts > 0
    numbers = np.column_stack(
        [X[name] if X[name].dtype.kind in "if" else X[name].factorize(sort=True)[0] for name in X]
    )
    plain_gifts = estimated_gifts(X, amounts, train)
    for name, method in probability_methods(features.iloc[train], donated[train]).items():
        probabilities = method.predict_proba(features)
        corrected_gifts = estimated_gifts(X, amounts, train, probabilities[:, 1])
        for correction, gifts in ((PLAIN, plain_gifts), (CORRECTED, corrected_gifts)):
            yield (name, DIRECT, correction), csl.decide(probabilities[test], mailing_costs(gifts[test]))
            # MetaCost's two steps, taken apart so that both rules share one fit of the probabilities.
            labels = csl.decide(probabilities[train], mailing_costs(gifts[train]))
            for rule, columns in METACOST_COLUMNS.items():
                tree = DecisionTreeClassifier(random_state=0).fit(numbers[train, columns], labels)
                yield (name, rule, correction), tree.predict(numbers[test, columns])


def compare_methods(X, amounts, seeds):
    """The profit out of fold for each seed, by (probability method, rule, amounts)."""
    profits = defaultdict(lambda: np.zeros(len(seeds)))
    for index, seed in enumerate(seeds):
        for train, test in kdd98_folds(seed).split(X):
            for key, mailed in fold_decisions(X, amounts, train, test):
                profits[key][index] += csl.metrics.profit(amounts[test], mailed, MAILING_COST)
    return dict(profits)


def print_profits(profits):
    mean = {key: by_seed.mean() for key, by_seed in profits.items()}
    methods = list(dict.fromkeys(name for name, _, _ in mean))
    columns = [
        (rule, correction) for rule in (DIRECT, *METACOST_COLUMNS) for correction in (PLAIN, CORRECTED)
    ]
    rows = [
        {"probability": name} | {", ".join(column): f"{mean[name, *column]:,.0f}" for column in columns}
        for name in methods
    ]
    print_table("Profit out of fold, mean of the seeds", rows)

    calibrated = [name for name in methods if name not in RAW]
    gains = {
        "the correction, for direct decisions": [
            ((name, DIRECT, CORRECTED), (name, DIRECT, PLAIN)) for name in calibrated
        ]
    }
    for rule in METACOST_COLUMNS:
        gains[f"direct decisions over {rule}"] = [
            ((name, DIRECT, correction), (name, rule, correction))
            for name in calibrated
            for correction in (PLAIN, CORRECTED)
        ]
    rows = []
    for what, pairs in gains.items():
        differences = np.array([profits[first] - profits[second] for first, second in pairs])
        by_seed, by_pair = differences.mean(axis=0), differences.mean(axis=1)
        rows.append(
            {
                "gain from": what,
                "mean": f"{differences.mean():,.0f}",
                "range over seeds": f"{by_seed.min():,.0f} to {by_seed.max():,.0f}",
                "pairs that gain": f"{(by_pair > 0).sum()} of {len(pairs)}",
            }
        )
    print_table("Gains, over the calibrated methods", rows)


def held_out_scores(X, amounts):
    scores = defaultdict(lambda: np.empty(len(amounts)))
    features = X[PROBABILITY_COLUMNS]
    for train, test in kdd98_folds(0).split(X):
        for name, method in probability_methods(features.iloc[train], amounts[train] > 0).items():
            scores[name][test] = method.predict_proba(features.iloc[test])[:, 1]
    return dict(scores)


def draw_scores(scores, donated, quick):
    """Each method's scores in order, and the share of donors among rows with such scores."""
    with figure("slides-scores", quick, (8, 5)) as drawing:
        grid = drawing.subplots(2, 3, sharex=True, sharey=True)
        for axes, (name, probabilities) in zip(grid.flat, scores.items(), strict=False):
            ranks = np.linspace(0, 1, 400)
            axes.plot(100 * ranks, np.quantile(probabilities, ranks), label="score")
            _, observed, rows = csl.metrics.reliability(donated, probabilities, 20)
            middles = (np.cumsum(rows) - rows / 2) / rows.sum()
            axes.plot(100 * middles, observed, "o", markersize=3.5, label="share of donors")
            axes.set(title=name, ylim=(-0.005, 0.25))
        grid[0, 0].legend(loc="upper left")
        drawing.supxlabel("held-out rows in order of score (%)", fontsize="medium")
        drawing.supylabel("probability of a gift", fontsize="medium")
    rows = [
        {"probability": name, "squared error": f"{np.mean((probabilities - donated) ** 2):.5f}"}
        for name, probabilities in (scores | {"base rate": donated.mean()}).items()
    ]
    print_table("Held-out scores, seed 0", rows)


def draw_amounts(probabilities, amounts, quick):
    """The gifts of donors against their held-out probability of giving."""
    probabilities, gifts = probabilities[amounts > 0], amounts[amounts > 0]
    groups = np.array_split(np.argsort(probabilities), 20)
    centres = [probabilities[group].mean() for group in groups]
    with figure("slides-amounts", quick, (6, 3.4)) as drawing:
        axes = drawing.subplots()
        quartiles = np.array([np.quantile(gifts[group], [0.25, 0.75]) for group in groups])
        axes.fill_between(centres, *quartiles.T, alpha=0.2, linewidth=0, label="middle half of the gifts")
        axes.plot(centres, [gifts[group].mean() for group in groups], "o-", markersize=3.5, label="mean gift")
        axes.set(xlabel="held-out probability of a gift", ylabel="gift ($)", ylim=0)
        axes.legend()
    print(
        "Among donors, probability and gift have a rank correlation of "
        f"{spearmanr(probabilities, gifts)[0]:.2f}.\n"
    )


def print_other_claims(X, amounts, scores):
    gifts = amounts[amounts > 0]
    estimated = estimated_gifts(X, amounts, np.arange(len(amounts)))
    tree, bayes = scores["smoothed curtailed tree"], scores["binned naive Bayes"]
    correlation = np.corrcoef(tree, bayes)[0, 1]
    by_formula = csl.calibration.variance_of_average((tree.var() + bayes.var()) / 2, 2, correlation)
    claims = {
        "donors": f"{len(gifts):,}, mean gift {gifts.mean():.2f}",
        "gifts above the cap": (gifts > CAP).sum(),
        "significance margin": f"{csl.metrics.significance_margin(amounts):,.0f}",
        "relative spread of the estimated gift": f"{estimated.std() / estimated.mean():.2f}",
        "relative spread of the probability": f"{scores[AVERAGE].std() / scores[AVERAGE].mean():.2f}",
        "profit from the probability alone": earned(amounts, scores[AVERAGE] * gifts.mean()),
        "profit from the estimated gift alone": earned(amounts, len(gifts) / len(amounts) * estimated),
        "correlation of tree and Bayes": f"{correlation:.2f}",
        "variance of their average, by the formula": f"{by_formula:.6f}",
        "variance of their average, measured": f"{scores[AVERAGE].var():.6f}",
    }
    print_table("Other claims", [{"quantity": name, "value": value} for name, value in claims.items()])


def earned(amounts, revenue):
    return f"{csl.metrics.profit(amounts, revenue > MAILING_COST, MAILING_COST):,.0f}"


def main(quick=False):
    X, amounts = kdd98()
    if quick:
        X, amounts = X.iloc[::12], amounts[::12]
    scores = held_out_scores(X, amounts)
    draw_scores(scores, amounts > 0, quick)
    draw_amounts(scores[AVERAGE], amounts, quick)
    print_other_claims(X, amounts, scores)
    print_profits(compare_methods(X, amounts, range(1 if quick else 5)))


if __name__ == "__main__":
    main()
