from csl_core.task cimport Task

from .stack cimport Stack
from .view cimport View


cdef bint presort(Task task, View* view, Stack stack) noexcept nogil
