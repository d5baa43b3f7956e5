"""Depth-first branch and bound with a cache of bounds. It proves the optimum that AO* does, far sooner."""

from csl.reference.budget import Budget
from csl.reference.mdp import MDP, Cost, Plan, Question, State
from csl.reference.ranking import ranked_questions

# The discrepancies that a path may still spend. None is no restriction, and below 0 it must decide.
Allowance = int | None
MUST_DECIDE = -1


def forced_loss(mdp: MDP, state: State) -> Cost:
    """Rows with equal answers share a leaf in any policy, so they bear their best decision's loss."""
    groups: dict[tuple[int, ...], list[int]] = {}
    for row in state.rows:
        groups.setdefault(tuple(answers[row] for answers in mdp.answers), []).append(row)
    return sum(mdp.decide(state._replace(rows=tuple(rows))).value for rows in groups.values())


def lookahead_bound(mdp: MDP, state: State) -> Cost:
    """A policy decides at once, or it pays for some column's test and still bears the forced loss."""
    deciding = mdp.decide(state).value
    if state.depth_left == 0 or not mdp.task.columns:
        return deciding
    columns = range(len(mdp.task.columns))
    cheapest = min((Question(column) for column in columns), key=lambda each: mdp.price(state, each))
    return min(deciding, mdp.test_cost(state, cheapest) + forced_loss(mdp, state))


class BranchAndBound:
    """The search, and what it has learned of each state: its best plan, or a bound on its value."""

    def __init__(self, mdp: MDP, budget: Budget) -> None:
        self.mdp = mdp
        self.budget = budget
        self.cache: dict[tuple[State, Allowance], Plan | Cost] = {}
        self.incumbent = mdp.decide(mdp.start)

    def lower_bound(self, state: State, allowance: Allowance) -> Cost:
        """The cached value or bound, which an earlier search proved, or else the lookahead."""
        if allowance == MUST_DECIDE:
            return self.mdp.decide(state).value
        known = self.cache.get((state, allowance))
        if known is None:
            return lookahead_bound(self.mdp, state)
        return known.value if isinstance(known, Plan) else known

    def search(self, state: State, allowance: Allowance, limit: Cost) -> Plan | None:
        """The best plan if it costs less than ``limit``. Ties go to deciding, then to the first question."""
        bound = self.lower_bound(state, allowance)
        if bound >= limit:
            return None
        if isinstance(known := self.cache.get((state, allowance)), Plan):
            return known
        best = self.mdp.decide(state)
        if best.value == bound:
            return best

        for question, left in self.branches(state, allowance):
            best = self.ask(state, question, left, min(limit, best.value)) or best
            if state == self.mdp.start and best.value <= self.incumbent.value:
                self.incumbent = best
        # If every action failed to get under the limit, the limit is itself a lower bound.
        self.remember(state, allowance, best if best.value < limit else limit)
        return best if best.value < limit else None

    def ask(self, state: State, question: Question, allowance: Allowance, limit: Cost) -> Plan | None:
        """The best plan that starts with the question, if it costs less than ``limit``.

        Outcomes add up, so each may cost only what the bounds of the others leave of the limit.
        """
        outcomes = self.mdp.outcomes(state, question)
        bounds = {outcome: self.lower_bound(child, allowance) for outcome, child in outcomes.items()}
        value = self.mdp.test_cost(state, question) + sum(bounds.values())
        self.budget.expansions += value < limit
        branches = []
        for outcome, child in outcomes.items():
            plan = self.search(child, allowance, limit - value + bounds[outcome]) if value < limit else None
            if plan is None:
                return None
            value += plan.value - bounds[outcome]
            branches.append((outcome, plan))
        return Plan(value, question=question, branches=tuple(branches))

    def branches(self, state: State, allowance: Allowance) -> list[tuple[Question, Allowance]]:
        """Each question, and the allowance after it. The offer of rank i spends i, and any may come last."""
        questions = self.mdp.questions(state)
        self.budget.count(1, len(questions))
        if allowance is None:
            return [(question, None) for question in questions]
        ranking = ranked_questions(self.mdp, state)[: allowance + 1]
        left = {question: allowance - rank for rank, question in enumerate(ranking)}
        return [(question, left.get(question, MUST_DECIDE)) for question in questions]

    def remember(self, state: State, allowance: Allowance, known: Plan | Cost) -> None:
        """At the memory limit, forget everything and go on."""
        if self.budget.reserve(1, rows=len(state.rows)):
            self.cache[state, allowance] = known
        else:
            self.cache.clear()
            self.budget.memory = 0

    def improve(self, allowance: Allowance) -> None:
        """Make the incumbent the best policy within the allowance."""
        self.incumbent = self.search(self.mdp.start, allowance, self.incumbent.value + 1) or self.incumbent
