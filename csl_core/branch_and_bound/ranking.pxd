from csl_core.types cimport Index

from .stack cimport Stack
from .view cimport Offer, State


cdef Index rank_offers(
    const State* state, Index n_statistics, Offer* offers, Index n_offers, Stack stack
) noexcept nogil
