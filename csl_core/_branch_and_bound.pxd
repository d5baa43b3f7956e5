cimport cython
from libc.stdint cimport int64_t

from ._budget cimport Budget
from ._cache cimport Cache
from ._cuts cimport Cut, Cuts
from ._expansion cimport Expander, Expansion, Outcomes
from ._pool cimport Array
from ._stack cimport Stack
from ._start cimport Start
from ._types cimport Cost, Index, Word
from ._view cimport Offer, State


cdef struct Move:          # A node of a policy, in preorder.
    Index parent
    Index outcome
    const Cut* cut         # NULL for a decision.
    Index decision


@cython.final
cdef class BranchAndBound:
    cdef Start start
    cdef Cuts cuts
    cdef Cache cache
    cdef Budget budget
    cdef Stack stack
    cdef Expander expander
    cdef int64_t newly_filled  # Entries of the cache that it has not been told of.
    cdef Array draft           # Of moves.
    cdef Array incumbent       # The best policy that this thread found,
    cdef Cost incumbent_value  # and its value.
    cdef Cost first_bound      # The start state's lookahead.
    cdef Cost proved           # Its lower bound after the last pass, if that finished. Otherwise NONE.

    cdef void run(self, Index allowance, Cost limit, bint canonical) noexcept nogil
    cdef void search(self, State* state, Cost limit) noexcept nogil
    cdef void branch(self, Expansion* expansion, Cost limit) noexcept nogil
    cdef Cost ask(self, Expansion*, const Offer*, Cost limit, bint descend, Outcomes*) noexcept nogil
    cdef bint open(self, Outcomes* outcomes, Index i, bint for_cells) noexcept nogil
    cdef void remember(self, const State* state, const Word* key, Word hashed) noexcept nogil
    cdef void prefer_idle(self, Expansion* expansion, Index first) noexcept nogil
    cdef void adopt(self, State* root, Cost value, bint canonical) noexcept nogil
    cdef bint record(self, State* state, Cost value, Index parent, bint canonical) noexcept nogil
    cdef list moves(self)
