"""Depth-first branch and bound with a cache of bounds. The twin of csl.reference.branch_and_bound.

A search that a limit stops unwinds without a word to the cache, so all that the cache holds is proved.
"""

cimport cython
from libc.stdlib cimport qsort

from . cimport _atomic as atomic
from ._bitset cimport equal, hash_words
from ._budget cimport MAX_MEMORY, PAUSED
from ._cache cimport EXACT, FLAG_BITS, bucket_of, busy_count, entry_for, look_up, prefetch, remember
from ._cases cimport leaf_move
from ._counting cimport Counter
from ._cuts cimport ANSWER, AT_MOST, AT_MOST_OR_BLANK, learn
from ._expansion cimport set_horizon
from ._kernels cimport Charges
from ._prices cimport pay, set_next_prices, set_prices
from ._stack cimport Mark, push
from ._types cimport INFINITE, NONE
from ._view cimport MUST_DECIDE, UNRESTRICTED, View

cdef Index SHARED_LEVELS = 7  # Threads keep out of each other's way this far from the root.

import os
cdef int K1 = int(os.environ.get("K1", 0)), K2 = int(os.environ.get("K2", 0)), K3 = int(os.environ.get("K3", 0)), K4 = int(os.environ.get("K4", 0))


@cython.final
cdef class BranchAndBound:
    """One thread's search. All threads run the same pass, and share what they prove through the cache."""

    def __init__(self, Start start, Cache cache, Budget budget):
        self.start = start
        self.cuts = start.cuts
        self.cache = cache
        self.budget = budget
        self.stack = Stack(start.cases.pool, budget)
        self.expander = Expander(self.cuts, budget, self.stack, Counter(start.cases, budget, self.stack))
        self.incumbent_value = INFINITE

    def run_pass(self, Index allowance, Cost limit, bint canonical):
        """Look for a policy that costs less than the limit. The first thread to finish pauses the others."""
        cdef Mark mark = self.stack.mark
        with nogil:
            self.proved = NONE
            self.run(allowance, limit, canonical)
            self.stack.mark = mark
            self.budget.halt(PAUSED)

    cdef void run(self, Index allowance, Cost limit, bint canonical) noexcept nogil:
        cdef View view = self.start.view
        cdef Word* key = <Word*>push(self.stack, self.cuts.key_words * sizeof(Word))
        cdef Cost* prices = <Cost*>push(self.stack, 2 * view.stride * sizeof(Cost))
        cdef Cost deciding = self.start.cases.best_decision_cost - self.start.forced_loss
        cdef Index i
        if self.budget.stop or (view.rows != NULL and not self.expander.counter.plan_runs(&view)):
            return
        for i in range(self.cuts.key_words):
            key[i] = 0
        set_horizon(self.cuts, key, self.start.cases.max_depth, allowance)
        set_prices(self.cuts, key, &view, prices)
        set_next_prices(self.cuts, &view, prices, NONE, prices + view.stride)
        view.charges.price, view.charges.next_price = prices, prices + view.stride
        cdef State root = State(
            &view, 0, False, key, hash_words(key, self.cuts.key_words), self.start.cases.max_depth, allowance,
            0, self.start.weight, deciding, 0, deciding, False, NULL, NULL, view.charges,
        )
        if not self.expander.open(&root, NULL, True):
            return
        self.first_bound = root.lower = deciding if root.depth_left == 0 else root.lower
        if canonical:
            self.adopt(&root, limit - 1, True)
        else:
            if root.upper < limit:
                stump = root
                stump.depth_left = 1
                self.adopt(&stump, root.upper, False)
            if root.lower < min(limit, root.upper) and not self.budget.stop:
                self.search(&root, limit)
            if root.upper < min(limit, self.incumbent_value) and not self.budget.stop:
                self.adopt(&root, root.upper, False)  # Another thread found it.
        if not self.budget.stop:
            self.proved = root.lower

    cdef void search(self, State* state, Cost limit) noexcept nogil:
        """Solve an opened state, or raise its lower bound to the limit."""
        cdef Mark mark = self.stack.mark
        cdef Expansion expansion
        cdef Word closure_hash = 0
        if not self.expander.choose_lanes(state, &expansion):
            return
        # Other answers may have led to the same rows.
        cdef const Word* closure = expansion.view.closure
        cdef bint has_alias = not equal(closure, state.key, self.cuts.key_words)
        if has_alias:
            closure_hash = hash_words(closure, self.cuts.key_words)
            recall(self.cache, state, closure, closure_hash)
        if state.lower < min(limit, state.upper):
            self.branch(&expansion, limit)
            if has_alias:
                self.remember(state, closure, closure_hash)
        self.remember(state, state.key, state.hash)
        self.stack.mark = mark

    cdef void branch(self, Expansion* expansion, Cost limit) noexcept nogil:
        cdef State* state = expansion.state
        cdef bint shared = self.cache.shared and state.level < SHARED_LEVELS and state.depth_left != 2
        cdef Cost least, value
        cdef Outcomes outcomes
        cdef Index i
        if not self.expander.list_offers(expansion, min(limit, state.upper)):
            return
        if state.depth_left != 2 and self.cuts.key_words == 1:
            prefetch_outcomes(self.cache, self.cuts, expansion)
        if not self.expander.fill_view(expansion):
            return
        # Thresholds in their own order let each tally start from the last.
        if state.depth_left != 2 or state.view.rows == NULL:
            sort_offers(expansion.offers, expansion.n_offers, expansion.state)

        cdef Mark mark = self.stack.mark
        if shared:
            atomic.add(busy_count(self.cache, state.hash), 1)
        least = expansion.least_cut_off
        for i in range(expansion.n_offers):
            if shared:
                recall(self.cache, state, state.key, state.hash)
                self.prefer_idle(expansion, i)
            if self.budget.stop or state.lower >= min(limit, state.upper):
                least = state.lower
                break
            value = expansion.offers[i].bound
            if value < min(limit, state.upper):
                value = self.ask(expansion, &expansion.offers[i], min(limit, state.upper), True, &outcomes)
                self.stack.mark = mark
            if K3 and state.depth_left == NONE and state.allowance == UNRESTRICTED and not self.budget.stop:
                state.lower = max(state.lower, value - expansion.offers[i].cost)
            if value < min(limit, state.upper) and not self.budget.stop:
                state.upper = value
                if state.level == 0:
                    self.adopt(state, value, False)
            least = min(least, value)
        if shared:
            atomic.add(busy_count(self.cache, state.hash), -1)
        state.lower = max(state.lower, min(least, state.upper))

    cdef Cost ask(
        self, Expansion* expansion, const Offer* offer, Cost limit, bint descend, Outcomes* outcomes
    ) noexcept nogil:
        """The offer's value if it is below the limit, and otherwise a lower bound that reaches the limit.

        Outcomes add up, so each may cost only what the bounds of the others leave. Cheap ways to raise those
        bounds come first: the cache, then each outcome's own lookahead. Without ``descend``, only those.
        """
        cdef Cost value = offer.cost, before, slack
        cdef State* outcome
        cdef Index i, n_unsolved = 0, turn
        cdef Cost unsolved_weight = 0
        if not self.expander.outcomes(expansion, offer, outcomes):
            return INFINITE
        cdef bint cached = outcomes.states.depth_left == NONE or outcomes.states.depth_left > 1
        for i in range(outcomes.count):
            outcome = &outcomes.states[i]
            # A state that the cache knows gains nothing from being opened, until it is searched.
            outcome.known = cached and outcome.lower < outcome.upper and recall(
                self.cache, outcome, outcome.key, outcome.hash
            )
            value += outcome.lower

        cdef Index heavier = outcomes.count == 2 and outcomes.states[1].weight > outcomes.states[0].weight
        for i in range(outcomes.count):
            outcome = &outcomes.states[i ^ heavier]
            if value < limit and outcome.lower < outcome.upper and not outcome.known:
                before = outcome.lower
                if not self.open(outcomes, i ^ heavier, False):
                    return INFINITE
                value += outcome.lower - before
                if cached:
                    self.remember(outcome, outcome.key, outcome.hash)
            if outcome.lower < outcome.upper:
                n_unsolved += 1
                unsolved_weight += outcome.weight
        if value >= limit or n_unsolved == 0:
            return value
        if not descend:
            return INFINITE

        self.budget.expansions += 1
        if outcomes.count == 2:
            heavier ^= not K2
        for turn in range(2):
            for i in range(outcomes.count):
                outcome = &outcomes.states[i ^ heavier]
                if outcome.lower < outcome.upper:
                    before = outcome.lower
                    slack = limit - value
                    if K1 and turn == 0 and outcome.weight < unsolved_weight:
                        slack = min(slack, <Cost>(<double>slack * outcome.weight / unsolved_weight * K1 / 100) + 1)
                    unsolved_weight -= outcome.weight
                    if outcome.tally == NULL and not self.open(outcomes, i ^ heavier, False):
                        return INFINITE
                    if outcome.lower < min(outcome.upper, before + slack):
                        self.search(outcome, before + slack)
                    value += outcome.lower - before
                    if value >= limit or self.budget.stop:
                        return value
        return value

    cdef bint open(self, Outcomes* outcomes, Index i, bint for_cells) noexcept nogil:
        """The second of two outcomes is tallied by subtraction."""
        cdef const State* sibling = &outcomes.states[1 - i] if outcomes.count == 2 else NULL
        if outcomes.states.charges.price == NULL and not self.expander.charge(outcomes):
            return False
        if sibling != NULL and sibling.tally == NULL:
            sibling = NULL
        return self.expander.open(&outcomes.states[i], sibling, for_cells)

    cdef void remember(self, const State* state, const Word* key, Word hashed) noexcept nogil:
        if self.budget.stop:
            return
        self.newly_filled += remember(self.cache, key, hashed, entry_for(state.lower, state.upper))
        if self.newly_filled == 64:
            atomic.add(&self.cache.n_filled, self.newly_filled)
            self.newly_filled = 0
            if self.cache.is_crowded():
                self.budget.halt(PAUSED)

    cdef void prefer_idle(self, Expansion* expansion, Index first) noexcept nogil:
        """Bring forward the first remaining offer whose outcomes no other thread is searching."""
        cdef Mark mark = self.stack.mark
        cdef Outcomes outcomes
        cdef Offer idle
        cdef Index i, j
        cdef bint busy
        for i in range(first, expansion.n_offers):
            if not self.expander.outcomes(expansion, &expansion.offers[i], &outcomes):
                return
            busy = False
            for j in range(outcomes.count):
                busy |= atomic.load(busy_count(self.cache, outcomes.states[j].hash)) > 0
            self.stack.mark = mark
            if not busy:
                idle = expansion.offers[i]
                for j in range(i, first, -1):
                    expansion.offers[j] = expansion.offers[j - 1]
                expansion.offers[first] = idle
                return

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
                        if self.budget.stop or not self.open(&outcomes, j, True):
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


cdef inline bint recall(Cache cache, State* state, const Word* key, Word hashed) noexcept nogil:
    """Tighten the state's bounds by the cache, and return whether it knew the state."""
    cdef int64_t entry = look_up(cache, key, hashed)
    state.lower = max(state.lower, entry >> FLAG_BITS)
    state.upper = state.lower if entry & EXACT else state.upper
    return entry != 0


cdef inline void prefetch_outcomes(Cache cache, Cuts cuts, const Expansion* expansion) noexcept nogil:
    """Start fetching the buckets that the offers will read, so that the waits overlap. For one-word keys."""
    cdef const State* state = expansion.state
    cdef const Cut* cut
    cdef Word paid, key
    cdef Index i, outside
    for i in range(expansion.n_offers):
        cut, paid = state.view.cuts[expansion.offers[i].lane], state.key[0]
        pay(cuts, &paid, cut)
        set_horizon(cuts, &paid, max(state.depth_left - 1, NONE), expansion.offers[i].allowance)
        for outside in range(2):
            key = paid
            learn(&key, cut, outside)
            prefetch(bucket_of(cache, hash_words(&key, 1)))


cdef int compare_offers(const void* first, const void* second) noexcept nogil:
    return -1 if goes_before(<const Offer*>first, <const Offer*>second) else 1


cdef inline bint goes_before(const Offer* first, const Offer* second) noexcept nogil:
    if first.allowance != second.allowance:
        return first.allowance > second.allowance
    if K4 == 1:
        return (first.bound < second.bound) if first.bound != second.bound else first.stump < second.stump
    if K4 == 2:
        return first.lane < second.lane
    if K4 >= 3:
        return first.gain > second.gain
    return first.stump < second.stump if first.stump != second.stump else first.lane < second.lane


cdef void sort_offers(Offer* offers, Index count, const State* state) noexcept nogil:
    """A good policy found early cuts off the rest."""
    cdef Offer offer
    cdef Index i, j
    cdef double a, w
    if K4 >= 3:
        for i in range(count):
            a = state.tally[2 * state.view.stride + offers[i].lane]
            w = state.tally[offers[i].lane]
            offers[i].gain = a * a / w + (state.tally[2 * state.view.stride] - a) ** 2 / (state.weight - w)
            if K4 == 4:
                offers[i].gain = (offers[i].gain - (<double>state.tally[2 * state.view.stride]) ** 2 / state.weight) / offers[i].cost
    if count > 48:
        qsort(offers, count, sizeof(Offer), compare_offers)
        return
    for i in range(1, count):
        offer, j = offers[i], i
        while j and goes_before(&offer, &offers[j - 1]):
            offers[j] = offers[j - 1]
            j -= 1
        offers[j] = offer


cdef Index best_decision(const State* state, Index n_statistics) noexcept nogil:
    cdef Index best = 0, statistic
    cdef Cost least = 0
    for statistic in range(2, n_statistics):
        if state.tally[<size_t>statistic * state.view.stride] < least:
            best, least = statistic - 1, state.tally[<size_t>statistic * state.view.stride]
    return best
