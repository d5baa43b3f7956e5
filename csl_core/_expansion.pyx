"""From a state to its questions and their outcomes, with the lookahead bound of each.

The bounds leave out the loss that equal rows force on any policy, which is the same for all of them.
"""

cimport cython
from libc.string cimport memset

from ._bitset cimport hash_words
from ._budget cimport PATH_TOO_LONG, count_nodes, spend
from ._cuts cimport ANSWER, AT_MOST, AT_MOST_OR_BLANK, Cut, is_nested, learn
from ._kernels cimport CHEAPEST, DECIDING, Bounds, Kernels, in_fours
from ._offers cimport rank_offers, read_offer
from ._prices cimport may_open, pay, set_next_prices, set_prices
from ._stack cimport push
from ._types cimport INFINITE, NONE, Weight
from ._view cimport MUST_DECIDE, UNRESTRICTED


@cython.final
cdef class Expander:
    def __init__(self, Cuts cuts, Budget budget, Stack stack, Counter counter):
        self.cuts = cuts
        self.budget = budget
        self.stack = stack
        self.counter = counter

    cdef bint open_root(
        self, Start start, Index max_depth, Index allowance, View* view, State* root
    ) noexcept nogil:
        """The start state is lane 0 of this thread's copy of the start's view."""
        cdef Word* key = <Word*>push(self.stack, self.cuts.key_words * sizeof(Word))
        cdef Cost* prices = <Cost*>push(self.stack, 2 * start.view.stride * sizeof(Cost))
        view[0] = start.view
        if self.budget.stop or (view.rows != NULL and not self.counter.plan_runs(view)):
            return False
        memset(key, 0, self.cuts.key_words * sizeof(Word))
        set_horizon(self.cuts, key, max_depth, allowance)
        set_prices(self.cuts, key, view, prices)
        set_next_prices(self.cuts, view, prices, NONE, prices + view.stride)
        view.charges.price, view.charges.next_price = prices, prices + view.stride

        root.view, root.lane, root.outside, root.charges = view, 0, False, view.charges
        root.key, root.hash = key, hash_words(key, self.cuts.key_words)
        root.depth_left, root.allowance, root.level, root.weight = max_depth, allowance, 0, start.weight
        root.upper = root.deciding = start.cases.best_decision_cost - start.forced_loss
        root.lower = root.deciding if max_depth == 0 else 0
        return self.open(root, NULL, True)

    cdef bint open(self, State* state, const State* sibling, bint for_cells) noexcept nogil:
        """Tally the state, and tighten its bounds: above by its best stump, and below by its least Q_opt."""
        cdef View* view = state.view
        cdef const Kernels* kernels = self.counter.kernels
        cdef size_t stride = view.stride, n_statistics = self.counter.n_statistics
        cdef Index lane = 1
        cdef Bounds bounds = Bounds(0, 0)
        cdef Offer offer
        state.tally = <Cost*>push(self.stack, (n_statistics + 4) * stride * sizeof(Cost))
        if state.tally == NULL or count_nodes(self.budget, 1, 0):
            return False
        state.cells = state.tally + n_statistics * stride
        if sibling != NULL:
            kernels.subtract(view.tally, sibling.tally, n_statistics * stride, state.tally)
        else:
            self.counter.tally(view, state.lane, state.outside, state.tally)
        if spend(self.budget, 16 + (n_statistics + 2) * stride // 4):
            return False
        if state.depth_left == 0 or state.allowance == MUST_DECIDE:
            return True

        if state.depth_left == 1 and view.plain and not for_cells:
            bounds.upper = kernels.best_stump(state.tally, stride, n_statistics, &state.charges)
        else:
            bounds = kernels.look_ahead(state.tally, stride, n_statistics, &state.charges, state.cells)
        if not view.plain:
            bounds = Bounds(INFINITE, INFINITE)
            while lane < view.n_lanes:
                if read_offer(self.cuts, state, lane, &offer):
                    bounds = Bounds(min(bounds.lower, offer.bound), min(bounds.upper, offer.stump))
                lane += offer.n_lanes
            self.budget.work += 2 * stride
        state.upper = min(state.upper, bounds.upper)
        state.lower = max(state.lower, min(bounds.lower, state.upper))
        if state.depth_left == 1:
            state.lower = state.upper
        return True

    cdef bint choose_lanes(self, State* state, Expansion* expansion) noexcept nogil:
        """Start the state's view: keep the cuts that may still be asked, and note the facts of the others."""
        cdef View* above = state.view
        cdef View* view = &expansion.view
        cdef size_t stride = above.stride
        cdef Word* closure = <Word*>push(self.stack, (self.cuts.key_words + 2 * stride) * sizeof(Word))
        if closure == NULL or (state.level == self.budget.max_path and self.budget.halt(PATH_TOO_LONG)):
            return False
        cdef const Cut** cuts = <const Cut**>(closure + self.cuts.key_words)
        cdef Index* origins = <Index*>(cuts + stride)
        cdef Index* places = origins + stride
        cdef Index n_lanes = 1, without_blanks = NONE, lane
        cdef Weight support = state.charges.min_support, inside
        cdef bint plain = True, keep
        cdef const Cut* cut
        for lane in range(self.cuts.key_words):
            closure[lane] = above.closure[lane]
        pay(self.cuts, closure, above.cuts[state.lane])
        set_horizon(self.cuts, closure, state.depth_left, state.allowance)

        cuts[0], origins[0] = above.cuts[0], 0
        for lane in range(1, above.n_lanes):
            cut, inside = above.cuts[lane], state.tally[lane]
            keep = min(inside, state.weight - inside) >= support
            if not keep and (inside == 0 or inside == state.weight):
                learn(closure, cut, inside == 0)
                if cut.kind == AT_MOST and inside:
                    without_blanks = cut.column
            if cut.opens and may_open(self.cuts, state.key, cut):
                keep, plain = True, False
            elif cut.kind == ANSWER:  # An answer with too little support may be gone further down.
                keep = 0 < inside < state.weight
                plain &= not keep
            elif cut.kind >= AT_MOST and keep:
                keep = not (is_nested(cut, cuts[n_lanes - 1]) and inside == state.tally[origins[n_lanes - 1]])
                keep &= not (cut.kind == AT_MOST_OR_BLANK and cut.column == without_blanks)
            cuts[n_lanes], origins[n_lanes], places[lane] = cut, lane, n_lanes if keep else NONE
            n_lanes += keep

        view.n_lanes, view.stride = n_lanes, in_fours(n_lanes)
        for lane in range(n_lanes, view.stride):
            cuts[lane], origins[lane] = cuts[0], 0
        view.cuts, view.plain, view.closure = cuts, plain, closure
        expansion.state, expansion.origins, expansion.places = state, origins, places
        return not spend(self.budget, 32 + 4 * stride)

    cdef bint list_offers(self, Expansion* expansion, Cost limit) noexcept nogil:
        """List the legal questions that might cost less than the limit, in the order that settles ties."""
        cdef const State* state = expansion.state
        cdef size_t with_scratch = sizeof(Offer) + 2 * sizeof(Index)
        cdef Offer* offers = <Offer*>push(self.stack, expansion.view.n_lanes * with_scratch)
        cdef Index n_legal = 0, n_offers = 0, lane = 1, i
        cdef Cost least_cut_off = INFINITE
        cdef bint legal
        if offers == NULL:
            return False
        while lane < state.view.n_lanes:
            legal = read_offer(self.cuts, state, lane, &offers[n_legal])
            offers[n_legal].allowance = UNRESTRICTED
            legal &= expansion.places[lane] != NONE or state.view.cuts[lane].kind == ANSWER
            lane += offers[n_legal].n_lanes
            n_legal += legal
        if state.allowance != UNRESTRICTED:
            i = rank_offers(state, self.counter.n_statistics, offers, n_legal, <Index*>(offers + n_legal))
            self.budget.work += <Cost>i * n_legal // 2

        for i in range(n_legal):
            if offers[i].allowance == MUST_DECIDE or state.depth_left == 1:
                offers[i].bound = offers[i].stump
            least_cut_off = min(least_cut_off, offers[i].bound if offers[i].bound >= limit else INFINITE)
            offers[n_offers] = offers[i]
            n_offers += offers[i].bound < limit
        expansion.offers, expansion.n_offers, expansion.least_cut_off = offers, n_offers, least_cut_off
        expansion.view.tally = NULL
        return not count_nodes(self.budget, 0, n_legal)

    cdef bint fill_view(self, Expansion* expansion) noexcept nogil:
        """Finish the state's view, when the first of its outcomes must be opened."""
        cdef const State* state = expansion.state
        cdef View* view = &expansion.view
        cdef const Index* origins = expansion.origins
        cdef size_t stride = view.stride, n_statistics = self.counter.n_statistics, statistic, lane
        cdef Cost* prices = <Cost*>push(self.stack, (2 + n_statistics) * stride * sizeof(Cost))
        cdef const Cost* source
        if prices == NULL:
            return False
        view.tally = prices + 2 * stride
        for statistic in range(n_statistics):
            source = state.tally + statistic * state.view.stride
            for lane in range(stride):
                view.tally[statistic * stride + lane] = source[origins[lane]]
        for lane in range(stride):
            prices[lane] = state.charges.price[origins[lane]]
        view.third_price = set_next_prices(self.cuts, view, prices, NONE, prices + stride)
        view.charges = Charges(prices, prices + stride, state.charges.penalty, state.charges.min_support)
        self.budget.work += (4 + n_statistics) * stride
        return self.counter.take_rows(state, origins, view)

    cdef bint outcomes(self, Expansion* expansion, const Offer* offer, Outcomes* outcomes) noexcept nogil:
        """The offer's outcomes that have rows, not yet opened, with the bounds of the lookahead."""
        cdef const State* state = expansion.state
        cdef bint two_way = state.view.cuts[offer.lane].kind != ANSWER, outside
        cdef size_t stride = state.view.stride, key_words = self.cuts.key_words, word
        cdef Index most = 2 if two_way else offer.n_lanes, lane, i
        cdef State* outcome = <State*>push(self.stack, most * (sizeof(State) + key_words * sizeof(Word)))
        cdef Word* key = <Word*>(outcome + most)
        if outcome == NULL:
            return False
        outcomes.states, outcomes.count = outcome, 0
        for i in range(most):
            lane, outside = offer.lane + (0 if two_way else i), two_way and i
            outcome.weight = state.weight - state.tally[lane] if outside else state.tally[lane]
            if outcome.weight == 0:
                continue
            outcome.view, outcome.lane, outcome.outside = &expansion.view, expansion.places[lane], outside
            outcome.depth_left = NONE if state.depth_left == NONE else state.depth_left - 1
            outcome.allowance, outcome.level, outcome.tally = offer.allowance, state.level + 1, NULL
            outcome.deciding = state.cells[(DECIDING + outside) * stride + lane]
            outcome.lower = outcome.upper = outcome.deciding
            if outcome.depth_left != 0 and offer.allowance != MUST_DECIDE:
                outcome.lower = state.cells[(CHEAPEST + outside) * stride + lane]
            for word in range(key_words):
                key[word] = state.key[word]
            learn(key, state.view.cuts[lane], outside)
            outcomes.reprices = pay(self.cuts, key, state.view.cuts[lane])
            set_horizon(self.cuts, key, outcome.depth_left, offer.allowance)
            outcome.key, outcome.hash = key, hash_words(key, key_words)
            key += key_words
            outcome += 1
            outcomes.count += 1
        outcomes.states.charges.price = NULL
        return not spend(self.budget, most * (8 + key_words))

    cdef bint charge(self, Outcomes* outcomes) noexcept nogil:
        """Give the outcomes their prices, which are the view's own unless the question changed them."""
        cdef const State* first = outcomes.states
        cdef View* view = first.view
        cdef const Cut* cut = view.cuts[first.lane]
        cdef Charges charges = view.charges
        cdef Cost* prices
        cdef Index spent_test = NONE if cut.reusable else cut.test, i
        if outcomes.reprices or (not cut.reusable and charges.price[first.lane] < view.third_price):
            prices = <Cost*>push(self.stack, 2 * view.stride * sizeof(Cost))
            if prices == NULL:
                return False
            if outcomes.reprices:
                set_prices(self.cuts, first.key, view, prices)
                charges.price = prices
            set_next_prices(self.cuts, view, charges.price, spent_test, prices + view.stride)
            charges.next_price = prices + view.stride
            self.budget.work += 4 * view.stride
        for i in range(outcomes.count):
            outcomes.states[i].charges = charges
        return True
