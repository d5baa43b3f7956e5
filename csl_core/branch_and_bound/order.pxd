from .stack cimport Stack
from .view cimport Expansion


cdef void best_first(Expansion* expansion) noexcept nogil

cdef bint coarse_to_fine(Expansion* expansion, Stack stack, bint run_by_run) noexcept nogil
