cimport cython

from ._branch_and_bound cimport BranchAndBound
from ._cuts cimport Cut
from ._pool cimport Array
from ._types cimport Cost, Index
from ._view cimport State


cdef struct Goal:          # What one pass looks for: a policy that costs less than the limit.
    Cost limit
    Index allowance
    Index max_depth
    bint canonical         # The value is known to be just below the limit, and ties are to be settled.


cdef struct Move:          # A node of a policy, in preorder.
    Index parent
    Index outcome
    const Cut* cut         # NULL for a decision.
    Index decision


@cython.final
cdef class Searcher(BranchAndBound):
    cdef Array draft           # Of moves.
    cdef Array incumbent       # The best policy that this thread found,
    cdef Cost incumbent_value  # and its value.
    cdef Cost first_bound      # The start state's lookahead.
    cdef Cost proved           # Its lower bound after the last pass, if that finished. Otherwise NONE.

    cdef void run(self, Goal goal) noexcept nogil
    cdef bint record(self, State* state, Cost value, Index parent, bint canonical) noexcept nogil
    cdef list moves(self)
