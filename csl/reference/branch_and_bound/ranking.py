"""The ranking of questions behind a limited-discrepancy search."""

from itertools import chain, groupby

from csl.reference.mdp import MDP, Cost, Question, State


def spread(mdp: MDP, state: State) -> float:
    """How far apart the decisions' mean losses lie, as a sum of squares, times the state's weight."""
    costs = mdp.decision_costs(state)
    total = squares = 0.0
    for cost in costs:
        difference = float(cost - costs[0])
        total += difference
        squares += difference * difference
    return (squares - total * total / len(costs)) / mdp.weight(state)


def variance_gain(mdp: MDP, state: State, question: Question) -> float:
    """The variance of the losses that the question explains. With 0/1 losses this is the Gini gain."""
    after = 0.0
    for outcome in mdp.outcomes(state, question).values():
        after += spread(mdp, outcome)
    return after - spread(mdp, state)


def stump_value(mdp: MDP, state: State, question: Question) -> Cost:
    """The cost of asking the question and then deciding."""
    outcomes = mdp.outcomes(state, question).values()
    return mdp.test_cost(state, question) + sum(mdp.decide(outcome).value for outcome in outcomes)


def ranked_questions(mdp: MDP, state: State) -> list[Question]:
    """The promising questions, taken in turn by gain per cost and by gain.

    Each column offers its question of greatest gain, and its best last question if that beats the first's.
    """
    gain = {question: variance_gain(mdp, state, question) for question in mdp.questions(state)}
    promising = []
    for _, questions in groupby(gain, key=lambda question: question.column):
        value = {question: stump_value(mdp, state, question) for question in questions}
        most_gain, best_last = max(value, key=gain.__getitem__), min(value, key=value.__getitem__)
        promising += [most_gain, best_last] if value[best_last] < value[most_gain] else [most_gain]
    per_cost = sorted(promising, key=lambda question: -gain[question] / (mdp.test_cost(state, question) + 1))
    by_gain = sorted(promising, key=lambda question: -gain[question])
    return list(dict.fromkeys(chain.from_iterable(zip(per_cost, by_gain, strict=True))))
