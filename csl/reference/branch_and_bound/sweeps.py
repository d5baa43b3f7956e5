"""The last question of a path, by one sweep through each ordered column."""

from collections.abc import Iterator

from csl.reference.mdp import MDP, Cost, Plan, Question, State


def best_stump(mdp: MDP, state: State) -> Plan:
    """The best plan of at most one question. Ties go to deciding, then to the first question."""
    best, least = None, mdp.decide(state).value
    for column in range(len(mdp.task.columns)):
        for question, losses in sweep(mdp, state, column):
            if mdp.test_cost(state, question) + losses < least and mdp.is_legal(state, question):
                best, least = question, mdp.test_cost(state, question) + losses
    if best is None:
        return mdp.decide(state)
    branches = tuple((outcome, mdp.decide(child)) for outcome, child in mdp.outcomes(state, best).items())
    return Plan(least, question=best, branches=branches)


def sweep(mdp: MDP, state: State, column: int) -> Iterator[tuple[Question, Cost]]:
    """Each of a column's questions, and the loss of the best decisions after it.

    From one threshold to the next, only the rows of one answer change sides. The other side is the rest.
    """
    rows_of: dict[int, list[int]] = {}
    for row in state.rows:
        rows_of.setdefault(mdp.answers[column][row], []).append(row)
    costs_of = {
        answer: mdp.decision_costs(state._replace(rows=tuple(rows))) for answer, rows in rows_of.items()
    }
    details, whole = mdp.task.columns[column], mdp.decision_costs(state)
    if not details.ordered:
        yield Question(column), sum(map(min, costs_of.values()))
        return
    blanks = costs_of.pop(details.n_answers - 1, None) if details.has_blank else None
    for blanks_low, low in [(False, [0] * len(whole)), *([(True, blanks)] if blanks else [])]:
        for rank in sorted(costs_of):
            low = [cost + more for cost, more in zip(low, costs_of[rank], strict=True)]
            high = [cost - below for cost, below in zip(whole, low, strict=True)]
            yield Question(column, rank, blanks_low), min(low) + min(high)
