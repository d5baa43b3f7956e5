"""Diagnosis as a Markov decision process (Bayer Zubek and Dietterich, 2002, section 2).

The paper's values are expectations given a state. Here they are totals over the state's rows: the same
values times the state's weight. A transition's probability then drops out of every sum, and all is exact.
"""

from typing import NamedTuple

from csl._engine.task import NONE, Task

Cost = int


class Question(NamedTuple):
    """A measurement action: a column's answer, or for an ordered column whether it is at most ``rank``."""

    column: int
    rank: int = NONE
    blanks_low: bool = False


class State(NamedTuple):
    """The rows that match the answers so far, and whatever else the cost from here on depends on."""

    rows: tuple[int, ...]
    paid: frozenset[int]  # Only tests that can answer another question.
    open_panels: frozenset[int]
    depth_left: int | None


class Plan(NamedTuple):
    """A policy from one state on, and its value: a decision, or a question and a plan for each outcome."""

    value: Cost
    decision: int = NONE
    question: Question | None = None
    branches: tuple[tuple[int, "Plan"], ...] = ()


class MDP:
    """States, actions, transitions and costs, as the training rows estimate them."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.answers: list[list[int]] = [column.tolist() for column in task.codes.T]  # [column][row]
        self.losses: list[list[Cost]] = task.losses[task.kinds].T.tolist()  # [decision][row]
        self.weights: list[int] = task.weights.tolist()
        self.start = State(tuple(range(len(self.weights))), frozenset(), frozenset(), task.max_depth)

    def weight(self, state: State) -> int:
        """How many cases match the state."""
        return sum(self.weights[row] for row in state.rows)

    def decision_costs(self, state: State) -> list[Cost]:
        """C(s, f) for each decision f: its loss on the matching rows."""
        return [sum(self.weights[row] * losses[row] for row in state.rows) for losses in self.losses]

    def decide(self, state: State) -> Plan:
        """The cheapest decision, and of equals the first."""
        costs = self.decision_costs(state)
        return Plan(min(costs), decision=costs.index(min(costs)))

    def price(self, state: State, question: Question) -> Cost:
        """What one case pays: nothing for a test already taken, and less in an open panel."""
        number = self.task.columns[question.column].test
        test = self.task.tests[number]
        if number in state.paid:
            return 0
        return test.discounted if test.panel in state.open_panels else test.price

    def test_cost(self, state: State, question: Question) -> Cost:
        """C(s, x): every matching case pays the price, and the node adds the split penalty."""
        return self.price(state, question) * self.weight(state) + self.task.penalty

    def outcome(self, question: Question, row: int) -> int:
        """One row's outcome: its answer, or 0 for "at most" and 1 for "above"."""
        answer, column = self.answers[question.column][row], self.task.columns[question.column]
        if not column.ordered:
            return answer
        if column.has_blank and answer == column.n_answers - 1:
            return 0 if question.blanks_low else 1
        return 0 if answer <= question.rank else 1

    def outcomes(self, state: State, question: Question) -> dict[int, State]:
        """The next state for each outcome that some row has: the rows are dropped through the question."""
        rows: dict[int, list[int]] = {}
        for row in state.rows:
            rows.setdefault(self.outcome(question, row), []).append(row)

        number = self.task.columns[question.column].test
        test = self.task.tests[number]
        paid = state.paid | {number} if test.reusable else state.paid
        open_panels = state.open_panels | {test.panel} if test.panel != NONE else state.open_panels
        depth_left = None if state.depth_left is None else state.depth_left - 1
        return {each: State(tuple(rows[each]), paid, open_panels, depth_left) for each in sorted(rows)}

    def is_legal(self, state: State, question: Question) -> bool:
        """A question divides the rows into outcomes of enough weight, or else it opens a panel."""
        outcomes = self.outcomes(state, question).values()
        if len(outcomes) == 1:
            test = self.task.tests[self.task.columns[question.column].test]
            return test.opens and test.panel not in state.open_panels
        return all(self.weight(outcome) >= self.task.min_support for outcome in outcomes)

    def questions(self, state: State) -> list[Question]:
        """The measurement actions of A(s), in the order that settles ties."""
        return [question for question in self.candidates(state) if self.is_legal(state, question)]

    def candidates(self, state: State) -> list[Question]:
        """The questions of every column, legal or not, while the path may still grow."""
        columns = range(len(self.task.columns)) if state.depth_left != 0 else []
        return [question for column in columns for question in self.questions_on(state, column)]

    def questions_on(self, state: State, number: int) -> list[Question]:
        """A column's questions. Of the thresholds that divide the state's rows alike, only the lowest."""
        column = self.task.columns[number]
        if not column.ordered:
            return [Question(number)]
        answers = {self.answers[number][row] for row in state.rows}
        blank = column.n_answers - 1 if column.has_blank else NONE
        ranks = sorted(answers - {blank})
        blanks_high = [Question(number, rank) for rank in sorted({0, *ranks})]
        blanks_low = [Question(number, rank, blanks_low=True) for rank in ranks if blank in answers]
        return blanks_high + blanks_low
