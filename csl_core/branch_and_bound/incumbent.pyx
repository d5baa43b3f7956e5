"""One thread's run of a pass, and the best policy that it has found.

The cache holds values only. A policy is recovered by asking again which question attains a state's value.
"""

cimport cython

from csl_core cimport atomic
from csl_core.budget cimport MAX_MEMORY, PAUSED
from csl_core.task cimport leaf_move
from .cuts cimport ANSWER, AT_MOST, AT_MOST_OR_BLANK
from .order cimport coarse_to_fine
from .stack cimport Mark
from csl_core.types cimport INFINITE, NONE, Weight
from .view cimport UNRESTRICTED, Offer, Outcomes, View

cdef Cost WORK_BETWEEN_ADOPTIONS = 16  # Times that of the last.


@cython.final
cdef class Searcher(BranchAndBound):
    def __cinit__(self):
        self.incumbent_value = INFINITE

    def run_pass(self, Goal goal):
        """The first thread to finish pauses the others."""
        cdef Mark mark = self.stack.mark, lasting_mark = self.lasting.mark
        with nogil:
            self.run(goal)
            self.stack.mark, self.lasting.mark = mark, lasting_mark
            self.budget.halt(PAUSED)

    cdef void run(self, Goal goal) noexcept nogil:
        cdef View view
        cdef State root, stump
        if not self.expander.open_root(self.start, goal.max_depth, goal.allowance, &view, &root):
            return
        if goal.max_depth == self.start.task.max_depth:
            self.first_bound = root.lower
        self.best_value = INFINITE
        if goal.canonical:
            self.adopt(&root, goal.limit - 1, NONE, True)
        else:
            if root.upper < goal.limit:
                stump = root
                stump.depth_left = 1
                self.adopt(&stump, root.upper, NONE, False)
            if root.lower < min(goal.limit, root.upper) and not self.budget.stop:
                self.search(&root, goal.limit)
            if root.upper < goal.limit and not self.budget.stop:
                # A better value than this thread's own may have come from another.
                self.adopt(&root, root.upper, self.best_subset if root.upper == self.best_value else NONE, False)
        if not self.budget.stop:
            self.proved = root.lower

    cdef void improved(self, State* root, Index subset, Cost value) noexcept nogil:
        """Recovering a policy repeats some of the search. It waits until that is a small part of the work."""
        cdef Cost before = self.budget.work
        self.best_subset, self.best_value = subset, value
        if value < self.incumbent_value and (before >= self.next_adoption or root.allowance != UNRESTRICTED):
            self.adopt(root, value, subset, False)
            self.next_adoption = self.budget.work + WORK_BETWEEN_ADOPTIONS * (self.budget.work - before)

    cdef void adopt(self, State* root, Cost value, Index subset, bint canonical) noexcept nogil:
        """Make a policy of this value the incumbent. If a limit strikes first, the old one stays."""
        cdef State start = root[0]
        self.draft.length = 0
        if (canonical or value < self.incumbent_value) and self.record(&start, value, subset, NONE, canonical):
            self.draft, self.incumbent = self.incumbent, self.draft
            self.incumbent_value = value
            value += self.start.forced_loss
            if value < atomic.load(&self.budget.shared.upper):
                atomic.store(&self.budget.shared.upper, value)

    cdef bint record(self, State* state, Cost value, Index subset, Index parent, bint canonical) noexcept nogil:
        """Append a policy of the given value from an opened state. ``subset`` is its question's, or NONE."""
        cdef Index index = self.draft.length, i
        cdef const Cut* asked = state.view.cuts[state.subset]
        cdef Move* move = self.add_move(parent, asked.rank if asked.kind == ANSWER else state.outside)
        cdef Mark mark = self.stack.mark, lasting_mark = self.lasting.mark
        cdef Expansion expansion
        cdef Outcomes outcomes
        cdef State* outcome
        if move == NULL:
            return False
        if value == state.deciding:
            move.decision = best_decision(state, 0, False, self.expander.counter.n_statistics)
            return True
        if state.depth_left == 1 and self.record_stump(state, value, index):
            return not self.budget.stop
        if not self.expander.choose_subsets(state, &expansion):
            return False
        if not (self.expander.list_offers(&expansion, value + 1) and self.expander.fill_view(&expansion)):
            return False

        if subset == NONE:
            subset = self.first_attaining(&expansion, value, canonical)
        cdef const Offer* offer = offer_at(&expansion, subset)
        if offer == NULL or self.ask(&expansion, offer, value + 1, True, &outcomes) != value:
            return False
        move.cut = state.view.cuts[subset]
        for i in range(outcomes.count):
            outcome = &outcomes.states[i]
            if self.budget.stop or not self.open(&outcomes, outcome, True):
                return False
            if not self.record(outcome, outcome.lower, NONE, index, canonical):
                return False
        self.stack.mark, self.lasting.mark = mark, lasting_mark
        return True

    cdef bint record_stump(self, const State* state, Cost value, Index index) noexcept nogil:
        """A shortcut for a last question, if the first to attain the value is plain. It needs no view."""
        cdef Index subset, outside
        cdef Weight lightest
        cdef Cost cost
        cdef Move* leaf
        for subset in range(1, state.view.n_subsets):
            cost = state.charges.price[subset] * state.weight + state.charges.penalty
            lightest = min(state.tally[subset], state.weight - state.tally[subset])
            if not state.view.plain and state.view.cuts[subset].kind == ANSWER:
                return False
            if cost + state.decidings[0][subset] + state.decidings[1][subset] == value:
                if lightest >= state.charges.min_support:
                    break
        else:
            return False
        (<Move*>self.draft.items)[index].cut = state.view.cuts[subset]
        for outside in range(2):
            leaf = self.add_move(index, outside)
            if leaf != NULL:
                leaf.decision = best_decision(state, subset, outside, self.expander.counter.n_statistics)
        return True

    cdef Move* add_move(self, Index parent, Index outcome) noexcept nogil:
        cdef Move* move = <Move*>self.start.task.pool.append(&self.draft, sizeof(Move))
        if move == NULL:
            self.budget.halt(MAX_MEMORY)
        else:
            move[0] = Move(parent, outcome, NULL, NONE)
        return move

    cdef Index first_attaining(self, Expansion* expansion, Cost value, bint canonical) noexcept nogil:
        """The subset of a question that attains the state's value, or NONE if the search must stop.

        The canonical one is the first, which can take more search. Otherwise one that the cache vouches for
        will do.
        """
        cdef State* state = expansion.state
        cdef bint is_exact = state.allowance == UNRESTRICTED
        cdef Index found = NONE
        if is_exact and state.depth_left == 2 and state.charges.min_support == 1:
            if expansion.view.suits_sweeps:
                return self.sweep(expansion, value + 1, canonical)
        cdef bint bisects = is_exact and state.depth_left != 1
        bisects = bisects and coarse_to_fine(expansion, self.stack, canonical or state.depth_left == 2)
        if not (canonical or bisects):
            found = self.attaining(expansion, value, False, False)
        return self.attaining(expansion, value, canonical, True) if found == NONE else found

    cdef Index attaining(self, Expansion* expansion, Cost value, bint first, bint descend) noexcept nogil:
        cdef Mark mark = self.stack.mark
        cdef Outcomes outcomes
        cdef Index found = NONE, i
        for i in range(expansion.n_offers):
            if found == NONE or (first and expansion.offers[i].subset < found):
                if self.consider(expansion, &expansion.offers[i], value + 1, descend, &outcomes) == value:
                    found = expansion.offers[i].subset
                self.stack.mark = mark
                if self.budget.stop:
                    return NONE
        return found

    cdef list moves(self):
        """The incumbent as csl's moves."""
        cdef const Move* move
        cdef Index rank, i
        moves = []
        for i in range(self.incumbent.length):
            move = <Move*>self.incumbent.items + i
            outcome = move.outcome if i else NONE
            if move.cut == NULL:
                moves.append(leaf_move(move.parent, outcome, move.decision))
            else:
                rank = move.cut.rank if move.cut.kind >= AT_MOST else NONE
                blanks_low = move.cut.kind == AT_MOST_OR_BLANK
                moves.append((move.parent, outcome, move.cut.column, rank, blanks_low, NONE))
        return moves


cdef const Offer* offer_at(const Expansion* expansion, Index subset) noexcept nogil:
    cdef Index i
    for i in range(expansion.n_offers):
        if expansion.offers[i].subset == subset:
            return &expansion.offers[i]
    return NULL


cdef Index best_decision(const State* state, Index subset, bint outside, Index n_statistics) noexcept nogil:
    """For the state's rows inside or outside a subset."""
    cdef Index best = 0, statistic
    cdef Cost least = 0, difference
    cdef const Cost* tally
    for statistic in range(2, n_statistics):
        tally = state.tally + <size_t>statistic * state.view.stride
        difference = tally[0] - tally[subset] if outside else tally[subset]
        if difference < least:
            best, least = statistic - 1, difference
    return best
