from csl_core.task cimport Task
from csl_core.types cimport Cost

from .view cimport Expansion, Offer, Outcomes


cdef Cost share_bounds(Task task, Expansion* expansion, const Outcomes* outcomes) noexcept nogil

cdef Cost margin_for(Task task, const Expansion* expansion, const Offer* offer) noexcept nogil
