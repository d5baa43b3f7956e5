"""Questions that the first best policy does not ask."""

from csl.reference.branch_and_bound.bounds import stake
from csl.reference.mdp import MDP, Question, State


def undominated(mdp: MDP, state: State, questions: list[Question]) -> list[Question]:
    """The questions that are neither negligible, nor duplicates of earlier ones."""
    kept: list[Question] = []
    earlier: dict[frozenset[State], list[Question]] = {}
    for question in questions:
        alike = earlier.setdefault(frozenset(mdp.outcomes(state, question).values()), [])
        if not is_negligible(mdp, state, question) and not is_duplicate(mdp, state, question, alike):
            kept.append(question)
        alike.append(question)
    return kept


def is_negligible(mdp: MDP, state: State, question: Question) -> bool:
    """Whether one of two outcomes has less at stake than the question's penalty.

    Skipping the question, and sending those rows the other way, then saves more than it can cost. The other
    rows pay no more for that, unless the question opened a panel at a better price than the next one will.
    """
    task = mdp.task
    if not task.penalty or task.min_support > 1 or any(test.opens for test in task.tests):
        return False
    outcomes = mdp.outcomes(state, question).values()
    stakes = [stake(mdp, state._replace(rows=outcome.rows)) for outcome in outcomes]
    return len(stakes) == 2 and min(stakes) < task.penalty


def is_duplicate(mdp: MDP, state: State, question: Question, alike: list[Question]) -> bool:
    """Whether one of the earlier questions that lead to the same states costs no more. It wins any tie."""
    return any(mdp.price(state, earlier) <= mdp.price(state, question) for earlier in alike)
