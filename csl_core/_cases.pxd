cimport cython
from libc.stdint cimport uint8_t, uint32_t

from ._budget cimport Budget
from ._pool cimport Pool
from ._table cimport Table, key_at
from ._types cimport NONE, Cost, Index, Weight


cdef struct Column:
    Index test
    Index n_answers
    Index blank        # The code of a blank, or NONE.
    bint ordered


cdef struct Test:
    Cost price
    Cost discounted
    Index panel        # NONE if it has none.
    bint reusable      # It can answer a second question on the same path.
    bint opens         # It may be taken only to open its panel.


@cython.final
cdef class Cases:
    cdef Budget budget
    cdef Pool pool
    cdef object task             # Keeps the arrays alive.

    cdef Index n_columns
    cdef Index n_tests
    cdef Index n_decisions
    cdef Column* columns
    cdef Test* tests
    cdef Index max_depth         # NONE without a limit.
    cdef Cost penalty
    cdef Weight min_support
    cdef double weight_unit

    # The rows as they were given.
    cdef Index n_given
    cdef const char* given_codes
    cdef const Weight* given_weights
    cdef Py_ssize_t weight_step  # 0 if all rows share one weight.
    cdef const Index* kinds
    cdef const Cost* losses      # [kind, decision]
    cdef Index best_decision     # For all rows together.
    cdef Cost best_decision_cost

    # The rows after merging. Each is a key of ``merged``: its codes, and then its losses if they count.
    cdef Table merged
    cdef Index n_rows
    cdef Index code_bytes        # 1 or 4.
    cdef Index code_words
    cdef Index* row_of           # The merged row of each given one.
    cdef Cost* totals            # Per merged row: its weight, then each decision's loss times the weight.

    cdef bint read_prices(self) except -1
    cdef void decide_at_once(self) noexcept nogil
    cdef bint merge(self, bint by_loss) noexcept nogil


cdef inline Index answer(Cases cases, Index row, Index column) noexcept nogil:
    if cases.code_bytes == 1:
        return (<const uint8_t*>key_at(cases.merged, row))[column]
    return (<const uint32_t*>key_at(cases.merged, row))[column]


cdef inline Cost* totals_of(Cases cases, Index row) noexcept nogil:
    return cases.totals + row * <Py_ssize_t>(1 + cases.n_decisions)


cdef inline Weight given_weight(Cases cases, Index given) noexcept nogil:
    return cases.given_weights[given * cases.weight_step]


cdef inline const Cost* given_losses(Cases cases, Index given) noexcept nogil:
    return cases.losses + cases.kinds[given] * <Py_ssize_t>cases.n_decisions


cdef inline Index least(const Cost* costs, Index count) noexcept nogil:
    """The position of the least cost, and of equals the first."""
    cdef Index best = 0, i
    for i in range(1, count):
        if costs[i] < costs[best]:
            best = i
    return best


cdef inline bint at_most(const Column* column, Index code, Index rank, bint blanks_low) noexcept nogil:
    """The outcome of a threshold question."""
    return blanks_low if code == column.blank else code <= rank


cdef inline tuple leaf_move(Index parent, Index outcome, Index decision):
    return parent, outcome, NONE, NONE, False, decision
