"""AO* with and without statistical pruning, compared as in section 4 of Bayer Zubek and Dietterich (2002)."""

from typing import NamedTuple

import numpy as np
from scipy import stats

import csl

CONFIDENCE = 0.999999
TIE = 1e-9


class Trial(NamedTuple):
    """Both searches on one training set. Each field is a pair: AO*, then AO* with pruning."""

    memory: tuple[int, int]
    finished: tuple[bool, bool]
    training_cost: tuple[float, float]
    #: On new cases, for the policies with which the searches end.
    final_cost: tuple[float, float]
    #: On new cases, with the hungrier search stopped at the memory that the other needed.
    equal_memory_cost: tuple[float, float]


def memory(result):
    return result.or_nodes + result.and_nodes


def run_trial(problem, cost_on_new_cases, max_nodes=None):
    def search(confidence, limit):
        return csl.solve(problem, method="aostar", confidence=confidence, max_nodes=limit)

    final = {confidence: search(confidence, max_nodes) for confidence in (None, CONFIDENCE)}
    least = min(map(memory, final.values()))
    stopped = [
        result if memory(result) == least else search(confidence, least)
        for confidence, result in final.items()
    ]
    return Trial(
        memory=tuple(map(memory, final.values())),
        finished=tuple(result.stop_reason == "finished" for result in final.values()),
        training_cost=tuple(result.value for result in final.values()),
        final_cost=tuple(cost_on_new_cases(result.policy) for result in final.values()),
        equal_memory_cost=tuple(cost_on_new_cases(result.policy) for result in stopped),
    )


def stacked(trials):
    """One trial whose fields are arrays [search, trial]."""
    return Trial(*(np.array(field).T for field in zip(*trials, strict=True)))


def tally(costs):
    """In how many trials pruning gave a cheaper policy, an equal one, and a dearer one."""
    saving = costs[0] - costs[1]
    return int(np.sum(saving > TIE)), int(np.sum(abs(saving) <= TIE)), int(np.sum(saving < -TIE))


def tally_text(costs):
    return ", ".join(map(str, tally(costs)))


def sign_test(costs):
    """The two-sided p-value, with ties left out."""
    better, _, worse = tally(costs)
    return stats.binomtest(better, better + worse).pvalue if better + worse else 1.0


def mean_saving(costs):
    """What pruning saves on average, and the paired 95% interval of that."""
    saving = costs[0] - costs[1]
    margin = stats.t.ppf(0.975, len(saving) - 1) * stats.sem(saving)
    return saving.mean(), saving.mean() - margin, saving.mean() + margin
