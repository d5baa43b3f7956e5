"""Sorts a view's rows once for each run, so that the sweeps of all its outcomes only have to filter them."""

from libc.string cimport memset

from csl_core.budget cimport spend
from csl_core.task cimport answer, totals_of
from csl_core.types cimport Cost, Index

from .stack cimport Mark, push, push_costs
from .view cimport Entry


cdef bint presort(Task task, View* view, Stack stack) noexcept nogil:
    cdef size_t n_rows = view.n_rows, n_runs = view.lists.n_runs, n_bins = view.n_subsets + n_runs
    cdef Entry* entries = <Entry*>push(stack, n_runs * n_rows * sizeof(Entry))
    view.presorted.test_of = <Index*>push(stack, n_runs * sizeof(Index))
    view.presorted.differences = push_costs(stack, n_rows * task.n_decisions)
    cdef Mark mark = stack.mark
    cdef Index* subset_of = <Index*>push(stack, n_rows * sizeof(Index))
    cdef Index* starts = <Index*>push(stack, n_bins * sizeof(Index))
    cdef Index first = 1, end, start, run, row, subset
    if stack.budget.stop:
        return False
    memset(starts, 0, n_bins * sizeof(Index))
    for run in range(view.lists.n_runs):  # A counting sort.
        for row in range(view.n_rows):
            subset = view.lists.runs[run].subset_of[answer(task, view.rows[row], view.cuts[first].column)]
            subset_of[row] = subset
            starts[subset] += 1
        view.presorted.test_of[run] = view.cuts[first].test
        start, end = 0, first
        while end < view.n_subsets and view.run_of[end] == run:
            starts[end], start = start, start + starts[end]
            end += 1
        starts[view.n_subsets + run] = start
        for row in range(view.n_rows):
            entries[run * n_rows + starts[subset_of[row]]] = Entry(row, subset_of[row])
            starts[subset_of[row]] += 1
        first = end
        if spend(stack.budget, 2 * n_rows):
            return False
    stack.mark = mark
    take_differences(task, view)
    view.presorted.entries, view.presorted.last_winner = entries, 0
    return not spend(stack.budget, 4 * n_rows * task.n_decisions)


cdef void take_differences(Task task, View* view) noexcept nogil:
    """In their greatest common unit, the differences of a few kinds of rows are small numbers."""
    cdef Cost* differences = view.presorted.differences
    cdef Cost unit = 0, rest
    cdef Index row, decision
    cdef size_t i = 0
    for row in range(view.n_rows):
        for decision in range(task.n_decisions):
            differences[i] = totals_of(task, view.rows[row])[1 + decision] if decision else 0
            rest = max(differences[i], -differences[i])
            while rest and rest != unit and unit != 1:
                unit, rest = rest, unit % rest
            i += 1
    view.presorted.unit = max(unit, 1)
    for i in range(<size_t>view.n_rows * task.n_decisions if unit > 1 else 0):
        differences[i] //= unit
