"""One thread's run of a pass, and the best policy that it has found.

The cache holds values only. A policy is recovered by asking again which question attains a state's value.
"""

cimport cython

from . cimport _atomic as atomic
from ._budget cimport MAX_MEMORY, PAUSED
from ._cases cimport leaf_move
from ._cuts cimport ANSWER, AT_MOST, AT_MOST_OR_BLANK
from ._expansion cimport Expansion, Outcomes
from ._stack cimport Mark
from ._types cimport INFINITE, NONE
from ._view cimport View


@cython.final
cdef class Searcher(BranchAndBound):
    def __cinit__(self):
        self.incumbent_value = INFINITE

    def run_pass(self, Goal goal):
        """The first thread to finish pauses the others."""
        cdef Mark mark = self.stack.mark
        with nogil:
            self.run(goal)
            self.stack.mark = mark
            self.budget.halt(PAUSED)

    cdef void run(self, Goal goal) noexcept nogil:
        cdef View view
        cdef State root, stump
        if not self.expander.open_root(self.start, goal.max_depth, goal.allowance, &view, &root):
            return
        if goal.max_depth == self.start.cases.max_depth:
            self.first_bound = root.lower
        if goal.canonical:
            self.adopt(&root, goal.limit - 1, True)
        else:
            if root.upper < goal.limit:
                stump = root
                stump.depth_left = 1
                self.adopt(&stump, root.upper, False)
            if root.lower < min(goal.limit, root.upper) and not self.budget.stop:
                self.search(&root, goal.limit)
            if root.upper < goal.limit and not self.budget.stop:
                self.adopt(&root, root.upper, False)  # It may have come from another thread.
        if not self.budget.stop:
            self.proved = root.lower

    cdef void adopt(self, State* root, Cost value, bint canonical) noexcept nogil:
        """Make a policy of this value the incumbent. If a limit strikes first, the old one stays."""
        cdef State start = root[0]
        self.draft.length = 0
        if (canonical or value < self.incumbent_value) and self.record(&start, value, NONE, canonical):
            self.draft, self.incumbent = self.incumbent, self.draft
            self.incumbent_value = value
            value += self.start.forced_loss
            if value < atomic.load(&self.budget.shared.upper):
                atomic.store(&self.budget.shared.upper, value)

    cdef bint record(self, State* state, Cost value, Index parent, bint canonical) noexcept nogil:
        """Append a policy of the given value from an opened state.

        The canonical one settles ties by deciding, then by the first question, which can take more search.
        Otherwise a question that the cache vouches for will do.
        """
        cdef Index index = self.draft.length, attempt, i, j
        cdef Move* move = <Move*>self.start.cases.pool.append(&self.draft, sizeof(Move))
        cdef const Cut* asked = state.view.cuts[state.lane]
        cdef Mark mark = self.stack.mark, below
        cdef Expansion expansion
        cdef Outcomes outcomes
        cdef State* outcome
        if move == NULL:
            return not self.budget.halt(MAX_MEMORY)
        move[0] = Move(parent, asked.rank if asked.kind == ANSWER else state.outside, NULL, NONE)
        if value == state.deciding:
            move.decision = best_decision(state, self.expander.counter.n_statistics)
            return True
        if not self.expander.choose_lanes(state, &expansion):
            return False
        if not (self.expander.list_offers(&expansion, value + 1) and self.expander.fill_view(&expansion)):
            return False

        below = self.stack.mark
        for attempt in range(canonical, 2):
            for i in range(expansion.n_offers):
                self.stack.mark = below
                if self.ask(&expansion, &expansion.offers[i], value + 1, attempt, &outcomes) == value:
                    move.cut = state.view.cuts[expansion.offers[i].lane]
                    for j in range(outcomes.count):
                        outcome = &outcomes.states[j]
                        if self.budget.stop or not self.open(&outcomes, outcome, True):
                            return False
                        if not self.record(outcome, outcome.lower, index, canonical):
                            return False
                    self.stack.mark = mark
                    return True
                if self.budget.stop:
                    return False
        return False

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


cdef Index best_decision(const State* state, Index n_statistics) noexcept nogil:
    cdef Index best = 0, statistic
    cdef Cost least = 0
    for statistic in range(2, n_statistics):
        if state.tally[<size_t>statistic * state.view.stride] < least:
            best, least = statistic - 1, state.tally[<size_t>statistic * state.view.stride]
    return best
