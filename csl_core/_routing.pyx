"""Rows through a policy. The twin of csl._routing.follow_in_numpy."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from ._types cimport Index

ctypedef fused Number:
    uint8_t
    uint32_t
    int32_t
    int64_t
    float
    double

cdef enum:
    BATCH = 16  # Rows walked side by side, so that one's wait for memory is another's turn.


cdef struct Routes:
    const Index* column
    const Index* blank
    const Index* first
    const double* upper
    const Index* child


def follow(routes, const Number[:, :] matrix, Index[::1] leaves):
    """Write the leaf that each row reaches. The root must be a question."""
    cdef const Index[::1] column = routes.column, blank = routes.blank, first = routes.first
    cdef const Index[::1] child = routes.child
    cdef const double[::1] upper = routes.upper
    cdef Routes arrays = Routes(&column[0], &blank[0], &first[0], &upper[0], &child[0])
    cdef Py_ssize_t[BATCH] walking
    cdef Py_ssize_t start = 0, n_walking, still, row, i
    cdef Index node
    with nogil:
        while start < matrix.shape[0]:
            n_walking = min(<Py_ssize_t>BATCH, matrix.shape[0] - start)
            for i in range(n_walking):
                walking[i] = start + i
                leaves[start + i] = 0
            while n_walking:
                still = 0
                for i in range(n_walking):
                    row = walking[i]
                    node = leaves[row]
                    node = leaves[row] = next_node(&arrays, node, <double>matrix[row, arrays.column[node]])
                    walking[still] = row
                    still += arrays.first[node] != arrays.first[node + 1]
                n_walking = still
            start += BATCH


cdef inline Index next_node(const Routes* routes, Index node, double value) noexcept nogil:
    """A binary search of the node's intervals, without a branch on the value."""
    cdef Index low = routes.first[node], count = routes.first[node + 1] - low, half
    if value != value:
        return routes.blank[node]
    while count > 1:
        half = count >> 1
        low += half * (value > routes.upper[low + half - 1])
        count -= half
    return routes.child[low]
