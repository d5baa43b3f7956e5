cimport cython

from csl_core.types cimport Cost, Index, Word

from .graph cimport Graph
from .mdp cimport State


@cython.final
cdef class PairedTest:
    cdef Graph graph
    cdef double z
    cdef Cost* differences    # By row.

    cdef bint is_indistinguishable(self, Index action) noexcept nogil
    cdef Cost realistic_row_cost(self, Index node, Index row) noexcept nogil
    cdef bint interval_contains_zero(self, double mean, const State* state) noexcept nogil
