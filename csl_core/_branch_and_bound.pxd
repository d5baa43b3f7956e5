from libc.stdint cimport int64_t

from ._budget cimport Budget
from ._cache cimport Cache
from ._cuts cimport Cuts
from ._expansion cimport Expander, Expansion, Outcomes
from ._stack cimport Stack
from ._start cimport Start
from ._types cimport Cost, Index, Moat, Word
from ._view cimport Offer, State


cdef class BranchAndBound:
    cdef Start start
    cdef Cuts cuts
    cdef Cache cache
    cdef Budget budget
    cdef Stack stack
    cdef Expander expander
    cdef Moat before
    cdef int64_t newly_filled  # Entries of the cache that it has not been told of.
    cdef Moat after

    cdef void search(self, State* state, Cost limit) noexcept nogil
    cdef void branch(self, Expansion* expansion, Cost limit) noexcept nogil
    cdef void screen(self, Expansion* expansion, Cost limit) noexcept nogil
    cdef Cost ask(self, Expansion*, const Offer*, Cost limit, bint descend, Outcomes*) noexcept nogil
    cdef Cost descend(self, Outcomes* outcomes, Cost value, Cost limit) noexcept nogil
    cdef bint open(self, Outcomes* outcomes, State* outcome, bint for_cells) noexcept nogil
    cdef void remember(self, const State* state, const Word* key, Word hashed) noexcept nogil
    cdef void prefer_idle(self, Expansion* expansion, Index first) noexcept nogil
    cdef void adopt(self, State* root, Cost value, bint canonical) noexcept nogil
