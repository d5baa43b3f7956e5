"""The most promising columns of a table that is too wide to search whole."""

import numpy as np
from numpy.typing import NDArray

from csl.costs import PriceList
from csl.costs.requirements import required_by
from csl.diagnosis.questions.thresholds import most_informative_cut
from csl.diagnosis.training.sample import Feature, Sample, category_shares
from csl.policy.pricing import Bill


def screened(sample: Sample, price_list: PriceList, most: int) -> Sample:
    """Keep the best columns by information, and by information per price, in equal numbers.

    A test that one of those requires keeps its columns too.
    """
    if len(sample.features) <= most:
        return sample
    gains = np.array(
        [_information(*pair, sample) for pair in zip(sample.features, sample.values.T, strict=True)]
    )
    prices = np.array([Bill.of([feature.test], price_list).total for feature in sample.features])
    per_price = gains / (prices + 0.01 * (prices.mean() or 1))
    rank = np.minimum(*(np.argsort(np.argsort(-merit, kind="stable")) for merit in (gains, per_price)))
    best = np.argsort(rank, kind="stable")[:most]
    required = {
        test for kept in best for test in required_by(sample.features[kept].test, price_list.requires)
    }
    is_required = [feature.test in required for feature in sample.features]
    return sample.select(np.union1d(best, np.flatnonzero(is_required)))


def _information(feature: Feature, values: NDArray[np.float64], sample: Sample) -> float:
    """What the column's best single question says about the class."""
    truth = sample.truth
    if feature.n_codes:
        shares = category_shares(values, feature.n_codes, truth.certainties(), truth.weights)
        values = shares[values.astype(np.intp), np.argmax(shares.var(axis=0))]
    best = most_informative_cut(np.where(np.isnan(values), np.inf, values), truth)
    return 0.0 if best is None else best[1]
