"""Rows through many trees. The twin of csl._engine.forest.sum_leaves_in_numpy."""

from libc.stdint cimport int32_t

from .types cimport Index

cdef enum:
    BATCH = 32  # Rows walked side by side, so that one's wait for memory is another's turn.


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
    cdef const Fork* fork
    cdef Index[BATCH] reached
    cdef Py_ssize_t depth = forest.depth, start = 0, n_rows, tree, i, output
    with nogil:
        while start < terms.shape[0]:
            n_rows = min(<Py_ssize_t>BATCH, terms.shape[0] - start)
            for tree in range(roots.shape[0]):
                for i in range(n_rows):
                    reached[i] = roots[tree]
                for _ in range(depth):
                    for i in range(n_rows):
                        fork = &forks[reached[i]]
                        reached[i] = fork.children[terms[start + i, fork.term] > fork.most]
                for i in range(n_rows):
                    for output in range(values.shape[1]):
                        sums[start + i, output] += values[reached[i], output]
            start += n_rows
