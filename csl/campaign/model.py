"""The campaign estimator."""

import warnings
from collections.abc import Callable, Hashable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags
from sklearn.utils.parallel import Parallel, delayed

from csl._estimator.encoding import TextColumn, take
from csl._estimator.folds import draw_seed, holds_out_each_row_once, split_rows
from csl._estimator.metadata import COSTS_REQUESTED, fitted_with_costs
from csl._estimator.tables import (
    RawTableMixin,
    as_table,
    learn_encoding,
    prediction_table,
    read_values,
    take_rows,
    training_table,
)
from csl._input.arguments import non_negative_number, one_of
from csl._input.messages import quoted
from csl._input.targets import read_amounts
from csl._input.weights import row_weights
from csl.calibration import AveragedClassifier
from csl.campaign.contacts import select_contacts
from csl.campaign.evaluation import CampaignEvaluation
from csl.campaign.leaks import giveaway_columns
from csl.campaign.learners import Prospects, Trainer, predict_amount, predict_response
from csl.costs.contacts import contact_costs
from csl.exceptions import CslWarning, InputError
from csl.selection_bias import ProbabilityAttributeRegressor

Floats = NDArray[np.float64]
_FIRST_LOOK = 2000  # Rows that usually show that the decisions differ, with no need to predict the rest.


class CampaignModel(RawTableMixin, BaseEstimator):
    """Learns who responds and how much, and contacts those whose expected amount exceeds the cost.

    X is a raw table: numbers, text, dates and blanks. ``y`` is the amount that each row gave in a past
    campaign, with 0 or a blank for no response. At prediction a frame's columns are found by name, and others
    are ignored.

    Parameters
    ----------
    contact_cost : float or function, optional
        The cost of one contact, or a function of X that returns one per row. The argument ``costs`` of the
        methods takes its place. With neither, a contact costs 1.
    budget : float, optional
        The most to spend on the rows of one call to ``predict``; see :func:`~csl.campaign.select_contacts`.
    recipe : {"default", "slides"}, default="default"
        "default" blends smooth curves with boosted trees, for the response and for the amount. "slides" is
        the recipe of Zadrozny and Elkan (2001): :class:`~csl.AveragedClassifier` and
        :class:`~csl.ProbabilityAttributeRegressor`.
    response_estimator, amount_estimator : estimator, optional
        A classifier with ``predict_proba``, and a regressor, to replace the recipe's. One that prepares its
        own columns gets X as it is: an estimator of this package, or a pipeline that starts with a
        ``ColumnTransformer``, a ``FunctionTransformer`` or an encoder. Any other gets numbers, with blanks
        filled and flagged and a 0/1 column per category.
    n_jobs : int, optional
        The joblib workers for folds. The result does not depend on it.
    random_state : int, default=0
        Seeds the folds and the trees.

    Attributes
    ----------
    response_model_ : object
        The fitted model of who responds.
    amount_model_ : object
        The fitted model of how much.
    columns_ : tuple
        The columns that the model reads.
    categories_ : dict
        The known categories of each column that is not numbers. A column of dates has none.

    Warns
    -----
    CslWarning
        If it would contact everyone or no one, or if one column all but gives away who responded.

    Examples
    --------
    >>> from csl.datasets import make_campaign
    >>> X, amounts = make_campaign(5000)
    >>> model = CampaignModel(contact_cost=0.68).fit(X[:4000], amounts[:4000])
    >>> result = model.evaluate(X[4000:], amounts[4000:])
    >>> result.profit > result.profit_of_everyone
    True
    """

    __metadata_request__fit = COSTS_REQUESTED
    __metadata_request__predict = COSTS_REQUESTED
    __metadata_request__score = COSTS_REQUESTED

    def __init__(
        self,
        contact_cost: Any = None,
        *,
        budget: float | None = None,
        recipe: str = "default",
        response_estimator: Any = None,
        amount_estimator: Any = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.contact_cost = contact_cost
        self.budget = budget
        self.recipe = recipe
        self.response_estimator = response_estimator
        self.amount_estimator = amount_estimator
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, costs: Any = None) -> Self:
        """Learn from a past campaign. The costs play no part in what is learned, so they can change later."""
        X, amounts, weights, row_costs = self._read_history(X, y, sample_weight, costs)
        self._needs_costs = costs is not None and self.contact_cost is None
        history = self._learn(X, amounts, weights)
        for concern in self._concerns(history, amounts[weights > 0], row_costs[weights > 0]):
            warnings.warn(concern, CslWarning, stacklevel=2)
        return self

    def response_probability(self, X: Any) -> Floats:
        """Each row's probability of a response."""
        prospects = self._read(X)
        return predict_response(self.response_model_, prospects)

    def expected_amount(self, X: Any) -> Floats:
        """What each row is expected to give, if it responds."""
        prospects = self._read(X)
        return predict_amount(self.amount_model_, prospects)

    def expected_profit(self, X: Any, costs: Any = None) -> Floats:
        """The probability of a response times the expected amount, less the cost of the contact."""
        return self._expected_revenue(self._read(X)) - self._costs_to_predict(X, costs)

    def predict(self, X: Any, costs: Any = None, budget: float | None = None) -> NDArray[np.bool_]:
        """Whether to contact each row. ``costs`` is one per row, and ``budget`` replaces the model's."""
        revenue, row_costs = self._expected_revenue(self._read(X)), self._costs_to_predict(X, costs)
        return select_contacts(revenue - row_costs, row_costs, self.budget if budget is None else budget)

    def rank(self, X: Any, costs: Any = None) -> NDArray[np.intp]:
        """The positions of the rows, from the greatest expected profit to the least."""
        return np.argsort(-self.expected_profit(X, costs), kind="stable")

    def score(self, X: Any, y: Any, sample_weight: Any = None, costs: Any = None) -> float:
        """The mean profit per row, contacted or not."""
        evaluation = self.evaluate(X, y, sample_weight, costs)
        return evaluation.profit / float(evaluation.weights.sum())

    def evaluate(self, X: Any, y: Any, sample_weight: Any = None, costs: Any = None) -> CampaignEvaluation:
        """What the fitted model earns on these rows. On its own training rows the figure flatters it."""
        probabilities, expected_amounts = self._estimates(self._read(X))
        amounts, weights = read_amounts(y, len(probabilities)), row_weights(sample_weight, len(probabilities))
        return self._evaluation(
            amounts, self._costs_to_predict(X, costs), weights, probabilities, expected_amounts
        )

    def out_of_fold(
        self,
        X: Any,
        y: Any,
        cv: Any = 5,
        sample_weight: Any = None,
        costs: Any = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> CampaignEvaluation:
        """What the model earns when each row is decided by a copy that never saw it. It need not be fitted.

        Parameters
        ----------
        X, y, sample_weight, costs
            As for ``fit``. A budget applies once, to all the rows together.
        cv : int or splitter, default=5
            The folds, which must hold out each row once. Those from a number share out the responders evenly.
        progress : function, optional
            Called as ``progress(done, total)`` after each fold.
        """
        X, amounts, weights, row_costs = self._read_history(X, y, sample_weight, costs)
        responded = (amounts > 0) & (weights > 0)
        splits = split_rows(cv, X, responded, self.random_state)
        if not holds_out_each_row_once(splits, len(amounts)):
            raise InputError("cv must hold out every row exactly once, as KFold does.")
        if not all(responded[train].any() for train, _ in splits):
            raise InputError(f"A fold has no responders to learn from. There are {responded.sum()} in all.")

        folds = Parallel(n_jobs=self.n_jobs, return_as="generator" if progress else "list")(
            delayed(_held_out_estimates)(
                clone(self).set_params(n_jobs=None), X, amounts, weights, train, test
            )
            for train, test in splits
        )
        estimates = np.empty((2, len(amounts)))
        for done, (fold, (_, test)) in enumerate(zip(folds, splits, strict=True), start=1):
            estimates[:, test] = fold
            if progress:
                progress(done, len(splits))
        return self._evaluation(amounts, row_costs, weights, *estimates)

    @property
    def columns_(self) -> tuple[Hashable, ...]:
        return tuple(column.name for column in self._encoding.columns)

    @property
    def categories_(self) -> dict[Hashable, tuple[str, ...]]:
        return {
            column.name: tuple(filter(None, column.levels)) if isinstance(column, TextColumn) else ()
            for column, schema in zip(self._encoding.columns, self._encoding.schema, strict=True)
            if schema.kind in ("category", "date")
        }

    def _read_history(
        self, X: Any, y: Any, sample_weight: Any, costs: Any
    ) -> tuple[Any, Floats, Floats, Floats]:
        """Check everything that can be checked before the slow part."""
        X = as_table(X)
        amounts, weights = read_amounts(y, X.shape[0]), row_weights(sample_weight, X.shape[0])
        if not amounts[weights > 0].any():
            raise InputError(
                f"There are no responders: the amount is 0 or blank in all {len(amounts):,} sample(s). "
                "A campaign is learned from some who gave and some who did not."
            )
        if self.budget is not None:
            non_negative_number(self.budget, "budget")
        return X, amounts, weights, self._costs(X, costs)

    def _learn(self, X: Any, amounts: Floats, weights: Floats) -> Prospects:
        response_estimator, amount_estimator = self.response_estimator, self.amount_estimator
        if one_of(self.recipe, ("default", "slides"), "recipe") == "slides":
            if response_estimator is None:
                response_estimator = AveragedClassifier(random_state=self.random_state)
            if amount_estimator is None:
                amount_estimator = ProbabilityAttributeRegressor(
                    response_estimator, random_state=self.random_state
                )
        counted = weights > 0
        X = take_rows(training_table(self, X), counted)
        history = Prospects(X, *learn_encoding(X))
        trainer = Trainer(
            history, amounts[counted], weights[counted], draw_seed(self.random_state), self.n_jobs
        )
        self._encoding = history.encoding
        self.response_model_ = trainer.response(response_estimator)
        self.amount_model_ = trainer.amount(amount_estimator)
        return history

    def _concerns(self, history: Prospects, amounts: Floats, costs: Floats) -> list[str]:
        concerns = [
            f"The column {quoted(name)} all but gives away who responded. If it was filled in after the "
            "campaign, leave it out: new prospects will not have it, and any profit measured with it is "
            "false."
            for name in giveaway_columns(history.encoding, history.values, amounts > 0)
        ]
        if amounts.all():
            concerns.append(
                "Every row responded, so there is only one class. Add those who were contacted and gave "
                "nothing."
            )
        for rows in (
            np.arange(0, len(amounts), 1 + len(amounts) // _FIRST_LOOK),
            np.ones(len(amounts), dtype=bool),
        ):
            revenue = self._expected_revenue(
                Prospects(take_rows(history.X, rows), history.encoding, take(history.values, rows))
            )
            worthwhile = revenue > costs[rows]
            if worthwhile.any() and not worthwhile.all():
                return concerns
        return [
            *concerns,
            f"The model would contact {'everyone' if worthwhile.all() else 'no one'}: a contact is expected "
            f"to bring from {revenue.min():.3g} to {revenue.max():.3g}, and costs {costs.mean():.3g}. Check "
            "that the cost and the amounts are in the same unit.",
        ]

    def _read(self, X: Any) -> Prospects:
        X = prediction_table(self, X)
        return Prospects(X, self._encoding, read_values(self._encoding, X))

    def _estimates(self, prospects: Prospects) -> tuple[Floats, Floats]:
        return predict_response(self.response_model_, prospects), predict_amount(
            self.amount_model_, prospects
        )

    def _expected_revenue(self, prospects: Prospects) -> Floats:
        return np.multiply(*self._estimates(prospects))

    def _costs(self, X: Any, costs: Any) -> Floats:
        if costs is not None:
            return contact_costs(costs, X.shape[0], "costs")
        if callable(self.contact_cost):
            return contact_costs(self.contact_cost(X), X.shape[0], "contact_cost(X)")
        return contact_costs(1 if self.contact_cost is None else self.contact_cost, X.shape[0])

    def _costs_to_predict(self, X: Any, costs: Any) -> Floats:
        if costs is None and self.contact_cost is None and self._needs_costs:
            raise fitted_with_costs("contact_cost")
        return self._costs(as_table(X), costs)

    def _evaluation(
        self, amounts: Floats, costs: Floats, weights: Floats, probabilities: Floats, expected_amounts: Floats
    ) -> CampaignEvaluation:
        profits = probabilities * expected_amounts - costs
        if self.budget is None:
            contacted = profits > 0
        else:  # A row of weight 2 stands for two people, who cost twice as much to contact.
            contacted = select_contacts(weights * profits, weights * costs, self.budget)
        return CampaignEvaluation(amounts, costs, weights, probabilities, expected_amounts, contacted)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.positive_only = True
        return tags


def _held_out_estimates(
    model: CampaignModel,
    X: Any,
    amounts: Floats,
    weights: Floats,
    train: NDArray[np.intp],
    test: NDArray[np.intp],
) -> tuple[Floats, Floats]:
    model._learn(take_rows(X, train), amounts[train], weights[train])
    return model._estimates(model._read(take_rows(X, test)))
