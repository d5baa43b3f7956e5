"""Rows through many trees. The twin of csl._engine.forest.sum_leaves_in_numpy."""

from libc.stdint cimport int32_t

from .types cimport Index

cdef enum:
    LANES = 8  # Rows walked side by side, so that one's wait for memory is another's turn.
    BLOCK = 256  # Rows that a tree serves while it is in the processor's nearest cache.


cdef struct Fork:
    Index term
    int32_t most
    Index[2] children


def sum_leaves(forest, const int32_t[:, ::1] terms, double[:, ::1] sums):
    """Add the values of the leaves that each row reaches to its sums. There is at least one tree."""
    cdef const Index[::1] roots = forest.roots
    cdef const Index[:, ::1] nodes = forest.nodes
    cdef const double[:, ::1] values = forest.values
    cdef const Fork* forks = <const Fork*>&nodes[0, 0]
    cdef const int32_t* rows[BLOCK]
    cdef Index reached[BLOCK]
    cdef Py_ssize_t depth = forest.depth, start = 0, n_rows, tree, group, i
    with nogil:
        while start < terms.shape[0]:
            n_rows = min(<Py_ssize_t>BLOCK, terms.shape[0] - start)
            for i in range(BLOCK):  # The last row fills any spare lanes.
                rows[i] = &terms[start + min(i, n_rows - 1), 0]
            for tree in range(roots.shape[0]):
                for group in range((n_rows + LANES - 1) // LANES):
                    walk(forks, roots[tree], depth, &rows[group * LANES], &reached[group * LANES])
                add_values(&values[0, 0], values.shape[1], reached, n_rows, &sums[start, 0])
            start += n_rows


cdef inline void walk(
    const Fork* forks, Index root, Py_ssize_t depth, const int32_t** rows, Index* reached
) noexcept nogil:
    cdef Index at[LANES]
    cdef const Fork* fork
    cdef Py_ssize_t lane
    for lane in range(LANES):
        at[lane] = root
    for _ in range(depth):
        for lane in range(LANES):
            fork = &forks[at[lane]]
            at[lane] = fork.children[rows[lane][fork.term] > fork.most]
    for lane in range(LANES):
        reached[lane] = at[lane]


cdef inline void add_values(
    const double* values, Py_ssize_t n_outputs, const Index* reached, Py_ssize_t n_rows, double* sums
) noexcept nogil:
    cdef Py_ssize_t i, output
    if n_outputs == 1:  # Two classes, where an inner loop would take as long as the walk.
        for i in range(n_rows):
            sums[i] += values[reached[i]]
        return
    for i in range(n_rows):
        for output in range(n_outputs):
            sums[i * n_outputs + output] += values[reached[i] * n_outputs + output]
