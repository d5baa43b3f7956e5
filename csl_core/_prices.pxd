# What the questions of a view cost, given what a key says is paid.

from ._bitset cimport has, put
from ._cuts cimport Bill, Cut, Cuts
from ._types cimport NONE, Cost, Index, Word
from ._view cimport View


cdef inline bint pay(Cuts cuts, Word* key, const Cut* cut) noexcept nogil:
    """Mark the cut's test as paid, and return whether that changes any price."""
    cdef bint changes = False
    cdef const Bill* bill
    if cut.reprices:
        bill = &cuts.bills[cut.test]
        if bill.paid_bit != NONE:
            changes = not has(key, bill.paid_bit)
            put(key, bill.paid_bit)
        if bill.panel_bit != NONE:
            changes |= not has(key, bill.panel_bit)
            put(key, bill.panel_bit)
    return changes


cdef inline bint may_open(Cuts cuts, const Word* key, const Cut* cut) noexcept nogil:
    """Whether the cut's question is legal even with a single outcome."""
    return cut.opens and not has(key, cuts.bills[cut.test].panel_bit)


cdef inline void set_prices(Cuts cuts, const Word* key, const View* view, Cost* prices) noexcept nogil:
    cdef const Bill* bill
    cdef Index lane, test
    for lane in range(view.stride):
        test = view.cuts[lane].test
        if test == NONE:
            prices[lane] = 0
            continue
        bill = &cuts.bills[test]
        if bill.paid_bit != NONE and has(key, bill.paid_bit):
            prices[lane] = 0
        elif bill.panel_bit != NONE and has(key, bill.panel_bit):
            prices[lane] = cuts.cases.tests[test].discounted
        else:
            prices[lane] = cuts.cases.tests[test].price


cdef inline Cost set_next_prices(
    Cuts cuts, const View* view, const Cost* prices, Index spent_test, Cost* next_prices
) noexcept nogil:
    """Bound the price of the question after each lane's, and return the price of the third cheapest test.

    That question is one that the lane's test makes cheaper, or another test's at its present price.
    ``spent_test`` has no question left.
    """
    cdef Cost first = cuts.dearest, second = first, third = first, price
    cdef Index first_test = NONE, previous = NONE, lane, test
    for lane in range(1, view.n_lanes):
        test = view.cuts[lane].test
        price = cuts.dearest if test == previous or test == spent_test else prices[lane]
        first_test = test if price < first else first_test
        third = min(third, max(second, price))
        second = min(second, max(first, price))
        first = min(first, price)
        previous = test
    for lane in range(view.stride):
        test = view.cuts[lane].test
        price = second if test == first_test else first
        next_prices[lane] = min(price, cuts.bills[test].follow_price) if view.cuts[lane].reprices else price
    return third
