from csl_core.task cimport Task
from csl_core.types cimport Index

from .stack cimport Stack
from .view cimport State


cdef void drop_dominated(Task task, Stack stack, const State* state, Index* places) noexcept nogil
