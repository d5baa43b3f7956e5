cimport cython

from .search cimport BranchAndBound
from .cuts cimport Cut
from csl_core.pool cimport Array
from csl_core.types cimport Cost, Index
from .view cimport Expansion, State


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
    cdef bint record(self, State* state, Cost value, Index subset, Index parent, bint canonical) noexcept nogil
    cdef Index first_attaining(self, Expansion* expansion, Cost value, bint canonical) noexcept nogil
    cdef Index attaining(self, Expansion* expansion, Cost value, bint first, bint descend) noexcept nogil
    cdef list moves(self)
