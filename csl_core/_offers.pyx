"""The order in which questions are tried.

The ranking for limited discrepancy is the twin of csl.reference.ranking.
Its floats are computed in the reference's order, so that both engines rank alike.
"""

from libc.stdlib cimport qsort

from ._types cimport NONE
from ._view cimport MUST_DECIDE


cdef inline double spread(const State* state, Index n_statistics, Index lane, bint outside) noexcept nogil:
    cdef const Cost* tally = state.tally
    cdef size_t stride = state.view.stride, statistic
    cdef Weight weight = tally[0] - tally[lane] if outside else tally[lane]
    cdef double total = 0, squares = 0, difference
    for statistic in range(2, <size_t>n_statistics):
        tally = state.tally + statistic * stride
        difference = <double>(tally[0] - tally[lane] if outside else tally[lane])
        total += difference
        squares += difference * difference
    return (squares - total * total / (n_statistics - 1)) / weight if weight else 0


cdef inline double spread_after(const State* state, Index n_statistics, const Offer* offer) noexcept nogil:
    cdef double after = 0
    cdef Index lane
    for lane in range(offer.lane, offer.lane + offer.n_lanes):
        after += spread(state, n_statistics, lane, False)
    if state.view.cuts[offer.lane].kind != ANSWER:
        after += spread(state, n_statistics, offer.lane, True)
    return after


cdef Index shortlist(const State* state, const Offer* offers, Index n_offers, Index* chosen) noexcept nogil:
    """Each column's question of greatest gain, and its best last question if that beats the first's."""
    cdef Index count = 0, i = 0, column, most_gain, best_last
    while i < n_offers:
        column = state.view.cuts[offers[i].lane].column
        most_gain = best_last = i
        while i < n_offers and state.view.cuts[offers[i].lane].column == column:
            if offers[i].gain > offers[most_gain].gain:
                most_gain = i
            if offers[i].stump < offers[best_last].stump:
                best_last = i
            i += 1
        chosen[count] = most_gain
        count += 1
        if offers[best_last].stump < offers[most_gain].stump:
            chosen[count] = best_last
            count += 1
    return count


cdef Index take_best(const Offer* offers, Index* chosen, Index count, bint per_cost) noexcept nogil:
    """Strike out the best of the chosen offers, and of equals the first, and return it."""
    cdef Index best = NONE, i
    cdef double score, best_score = 0
    for i in range(count):
        if chosen[i] != NONE:
            score = offers[chosen[i]].gain / (offers[chosen[i]].cost + 1 if per_cost else 1)
            if best == NONE or score > best_score:
                best, best_score = i, score
    i, chosen[best] = chosen[best], NONE
    return i


cdef Index rank_offers(
    const State* state, Index n_statistics, Offer* offers, Index n_offers, Index* scratch
) noexcept nogil:
    """Set each offer's allowance: the one of rank i spends i. Returns a count of the work.

    The scratch has room for two indices per offer.
    """
    cdef double before = spread(state, n_statistics, 0, False)
    cdef Index rank = 0, turn = 0, count, i
    for i in range(n_offers):
        offers[i].gain = spread_after(state, n_statistics, &offers[i]) - before
        offers[i].allowance = MUST_DECIDE
    count = shortlist(state, offers, n_offers, scratch)
    for i in range(count):
        scratch[count + i] = scratch[i]
    while rank < count and rank <= state.allowance:
        i = take_best(offers, scratch + count * (turn & 1), count, per_cost=not turn & 1)
        if offers[i].allowance == MUST_DECIDE:
            offers[i].allowance = state.allowance - rank
            rank += 1
        turn += 1
    return turn + 2 * n_statistics


cdef int compare_offers(const void* first, const void* second) noexcept nogil:
    return -1 if goes_before(<const Offer*>first, <const Offer*>second) else 1


cdef inline bint goes_before(const Offer* first, const Offer* second) noexcept nogil:
    if first.allowance != second.allowance:
        return first.allowance > second.allowance
    if first.bound != second.bound:
        return first.bound < second.bound
    return first.stump < second.stump if first.stump != second.stump else first.lane < second.lane


cdef void sort_offers(Offer* offers, Index count) noexcept nogil:
    """A good policy found early cuts off the rest."""
    cdef Offer offer
    cdef Index i, j
    if count > 48:
        qsort(offers, count, sizeof(Offer), compare_offers)
        return
    for i in range(1, count):
        offer, j = offers[i], i
        while j and goes_before(&offer, &offers[j - 1]):
            offers[j] = offers[j - 1]
            j -= 1
        offers[j] = offer
