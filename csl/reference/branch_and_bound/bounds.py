"""Lower bounds on a state's value, each with the reason that it is admissible."""

from csl.reference.mdp import MDP, Cost, Question, State


def forced_loss(mdp: MDP, state: State) -> Cost:
    """Rows with equal answers share a leaf in any policy, so they bear their best decision's loss."""
    return sum(mdp.forced_losses[row] for row in state.rows)


def lookahead_bound(mdp: MDP, state: State) -> Cost:
    """A policy decides at once, or it pays for some column's test and still bears the forced loss."""
    deciding = mdp.decide(state).value
    if state.depth_left == 0 or not mdp.task.columns:
        return deciding
    columns = range(len(mdp.task.columns))
    cheapest = min((Question(column) for column in columns), key=lambda each: mdp.price(state, each))
    return min(deciding, mdp.test_cost(state, cheapest) + forced_loss(mdp, state))


def opening_bound(mdp: MDP, state: State) -> Cost:
    """A step further: a policy decides at once, or asks a question whose outcomes have their lookaheads."""
    best = mdp.decide(state).value
    for question in mdp.questions(state):
        below = sum(lookahead_bound(mdp, outcome) for outcome in mdp.outcomes(state, question).values())
        best = min(best, mdp.test_cost(state, question) + below)
    return best


def dearest_path(mdp: MDP, state: State) -> Cost:
    """No case pays more from here on: every test once, or the dearest question at each level."""
    tests = mdp.task.tests
    every_test = sum(test.price for test in tests)
    if state.depth_left is None:
        return every_test
    questions = (test.price + sum(tests[other].price for other in test.requires) for test in tests)
    return min(every_test, state.depth_left * max(questions, default=0))


def stake(mdp: MDP, state: State) -> Cost:
    """The most that the state's rows can add to the cost of any policy, beyond their forced loss.

    Each follows the policy as far as it has a branch for the row's answer, and there gets its worst decision.
    """
    worst = sum(mdp.weights[row] * max(losses[row] for losses in mdp.losses) for row in state.rows)
    return worst + dearest_path(mdp, state) * mdp.weight(state) - forced_loss(mdp, state)


def similarity_bound(mdp: MDP, state: State, other: State, proved: Cost) -> Cost:
    """A bound on a state from one that is proved for another, which differs only in its rows.

    Leave out each row's forced loss, so that no row costs less than nothing. Then follow the state's best
    policy with only the rows that both have, and skip each question that no longer divides them, unless it
    opens a panel. That is a policy, and it costs no more. Add the rows that only the other has, and it costs
    at most their stake more. It is now a policy for the other, so it costs at least what is proved.

    Between two thresholds this is the interval bound of Brița, van der Linden and Demirović (2025): the low
    side costs at least what it does at the lower threshold, and the high side what it does at the higher.
    """
    slack = support_slack(mdp, state)
    if (state.bought, state.depth_left) != (other.bought, other.depth_left) or slack is None:
        return 0
    only_other = other._replace(rows=tuple(set(other.rows) - set(state.rows)))
    return forced_loss(mdp, state) + (proved - forced_loss(mdp, other)) - stake(mdp, only_other) - slack


def support_slack(mdp: MDP, state: State) -> Cost | None:
    """How much weaker the similarity bound is under min_support, or None if it then says nothing.

    With fewer rows, a branch of the best policy may lack support. Its question is then skipped, and its few
    rows take the other branch, at any cost. That needs two-way questions, and a limit on their number.
    """
    if mdp.task.min_support == 1:
        return 0
    questions = map(Question, range(len(mdp.task.columns)))
    if state.depth_left is None or not all(is_plain(mdp, state, each) for each in questions):
        return None
    one_case = int(mdp.task.losses.max()) + dearest_path(mdp, state)
    return (2**state.depth_left - 1) * (mdp.task.min_support - 1) * one_case


def is_plain(mdp: MDP, state: State, question: Question) -> bool:
    """Whether a question has at most two outcomes, and could not be asked only to open a panel."""
    column = mdp.task.columns[question.column]
    return (column.ordered or column.n_answers <= 2) and not mdp.opens_a_panel(state, question)
