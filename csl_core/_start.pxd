cimport cython

from ._cases cimport Cases
from ._counting cimport Counter
from ._cuts cimport Cuts
from ._kernels cimport Segment
from ._table cimport Table
from ._types cimport Cost, Index, Weight
from ._view cimport View


@cython.final
cdef class Start:
    cdef Cases cases
    cdef Cuts cuts
    cdef Counter counter
    cdef Table kinds           # The distinct statistics of single rows.
    cdef View view             # Of all rows and all cuts. Threads share it, so only its copies are used.
    cdef Weight weight
    cdef Cost forced_loss

    cdef void rebase(self) noexcept nogil
    cdef bint list_rows(self) noexcept nogil
    cdef bint bits_are_faster(self, Index n_segments) noexcept nogil
    cdef void try_bits(self) noexcept nogil
    cdef bint find_segments(self, Index* segment_of) noexcept nogil
    cdef Segment* describe_segments(self) noexcept nogil
    cdef void set_bits(self, const Index* segment_of) noexcept nogil
