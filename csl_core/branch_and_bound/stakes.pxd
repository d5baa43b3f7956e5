# The most that some rows can add to the cost of a policy. The twin of ``stake`` in the reference's bounds.

from csl_core.task cimport Task
from csl_core.types cimport NONE, Cost, Index


cdef struct Stakes:
    bint is_known          # If not, a stake could be too large to add up, and bounds nothing.
    bint by_losses         # With two decisions, a row's worst loss is the sum of both, as the other is 0.
    Cost per_weight        # The dearest path, and otherwise also the worst loss of any case.


cdef inline Stakes stakes_for(Task task, Index depth_left) noexcept nogil:
    cdef double path = task.all_prices
    if depth_left != NONE:
        path = min(path, <double>depth_left * task.dearest_question)
    if path * task.weight > <Cost>1 << 60:
        return Stakes(False, False, 0)
    cdef Cost per_weight = <Cost>(path * (1 + 1e-9))  # Rounding must not lower it.
    return Stakes(True, task.n_decisions == 2, per_weight + (0 if task.n_decisions == 2 else task.worst_loss))


cdef inline Cost stake_of(Stakes stakes, const Cost* statistics, size_t step) noexcept nogil:
    """The stake of the rows with these statistics, which lie ``step`` apart."""
    cdef Cost stake = stakes.per_weight * statistics[0]
    return stake + 2 * statistics[step] + statistics[2 * step] if stakes.by_losses else stake
