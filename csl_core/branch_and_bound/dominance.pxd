from libc.stdint cimport uint8_t

from csl_core.task cimport Task

from .stack cimport Stack
from .view cimport State


cdef const uint8_t* find_dominated(Task task, Stack stack, const State* state) noexcept nogil
