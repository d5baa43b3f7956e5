from ._cuts cimport ANSWER, Cut, Cuts
from ._kernels cimport CHEAPEST, DECIDING
from ._prices cimport may_open
from ._types cimport Cost, Index, Weight
from ._view cimport Offer, State


cdef inline bint read_offer(Cuts cuts, const State* state, Index lane, Offer* offer) noexcept nogil:
    """Describe the question that starts at a lane of an opened state, and return whether it is legal."""
    cdef const Cut** lanes = state.view.cuts
    cdef const Cost* cells = state.cells
    cdef size_t stride = state.view.stride
    cdef Weight lightest = min(state.tally[lane], state.weight - state.tally[lane])
    cdef Index end = lane + 1
    offer.cost = state.charges.price[lane] * state.weight + state.charges.penalty
    offer.stump = offer.cost + cells[DECIDING * stride + lane]
    offer.bound = offer.cost + cells[CHEAPEST * stride + lane]
    if lanes[lane].kind != ANSWER:
        offer.stump += cells[(DECIDING + 1) * stride + lane]
        offer.bound += cells[(CHEAPEST + 1) * stride + lane]
    else:
        lightest = state.tally[lane] or state.weight
        while end < state.view.n_lanes and lanes[end].column == lanes[lane].column:
            offer.stump += cells[DECIDING * stride + end]
            offer.bound += cells[CHEAPEST * stride + end]
            lightest = min(lightest, state.tally[end] or state.weight)
            end += 1
        if lightest == state.weight:
            lightest = 0
    offer.lane, offer.n_lanes = lane, end - lane
    return lightest >= state.charges.min_support or (lightest == 0 and may_open(cuts, state.key, lanes[lane]))


cdef Index rank_offers(
    const State* state, Index n_statistics, Offer* offers, Index n_offers, Index* scratch
) noexcept nogil

cdef void sort_offers(Offer* offers, Index count) noexcept nogil
