"""What a policy that takes no test forgoes, if caution and not the prices made it so."""

from dataclasses import replace

import numpy as np

from csl.diagnosis.learners.drafting import Drafter, ShadowPrices
from csl.diagnosis.learners.search_table import SearchTable
from csl.diagnosis.training.sample import Sample
from csl.policy.views.wording import money

_LEAST_SAVING = 0.01  # As a share of the cost of deciding at once.


def forgone_saving(drafter: Drafter, real: Sample) -> str | None:
    """The message, if a quick search of the labels with no penalty finds a cheaper chart."""
    if drafter.split_penalty is not None:
        return None
    labels = replace(
        real,
        truth=replace(real.truth, errors=drafter.table.sample.truth.errors.take(np.arange(len(real.values)))),
    )
    table = SearchTable(labels, labels.truth.certainties(), drafter.table.questions)
    bold = replace(drafter, table=table, scores=None, split_penalty=0.0).draft(ShadowPrices(), thorough=False)
    at_once = float(np.average(labels.truth.loss_of(), axis=0, weights=labels.truth.weights).min())
    if (saving := at_once - bold.result.value) <= _LEAST_SAVING * abs(at_once):
        return None
    return (
        f"Tests would save {money(saving)} per case on the training rows, but that could be chance, so the "
        "policy decides without them. To take the rows at their word, pass split_penalty=0 and teacher=None, "
        "or use csl solve."
    )
