cimport cython

from ._budget cimport Budget
from ._counting cimport Counter
from ._cuts cimport Cuts
from ._kernels cimport Charges
from ._stack cimport Stack
from ._start cimport Start
from ._types cimport Cost, Index, Word
from ._view cimport Offer, State, View


cdef struct Expansion:     # A state that is being searched.
    State* state
    View view
    Index* origins         # For each lane of its view, the lane in the view above.
    Index* places          # The reverse, with NONE for a lane that was dropped.
    Offer* offers
    Index n_offers
    Cost least_cut_off     # The least bound of the questions that are not among the offers.


cdef struct Outcomes:
    State* states
    Index count
    bint reprices          # Whether the question changed any price.


@cython.final
cdef class Expander:
    cdef Cuts cuts
    cdef Budget budget
    cdef Stack stack
    cdef Counter counter

    cdef bint open_root(self, Start start, Index max_depth, Index allowance, View*, State*) noexcept nogil
    cdef bint open(self, State* state, const State* sibling, bint for_cells) noexcept nogil
    cdef bint choose_lanes(self, State* state, Expansion* expansion) noexcept nogil
    cdef bint list_offers(self, Expansion* expansion, Cost limit) noexcept nogil
    cdef bint fill_view(self, Expansion* expansion) noexcept nogil
    cdef bint outcomes(self, Expansion* expansion, const Offer* offer, Outcomes* outcomes) noexcept nogil
    cdef bint charge(self, Outcomes* outcomes) noexcept nogil


cdef inline void set_horizon(Cuts cuts, Word* key, Index depth_left, Index allowance) noexcept nogil:
    """No limit and no restriction are -1, and are kept as 0."""
    cdef Word horizon = <Word>(depth_left + 1) | <Word>max(allowance + 1, 0) << cuts.depth_bits
    key[0] = key[0] & ~cuts.horizon_field | horizon
