from ._expansion cimport Expander, Expansion
from ._kernels cimport Pairs
from ._types cimport Cost
from ._view cimport Offer, View


cdef bint plan_pairs(Expander expander, const View* view, Pairs* pairs) noexcept nogil

cdef Cost last_two_levels(
    Expander expander, Expansion* expansion, const Pairs* pairs, const Offer* offer
) noexcept nogil
