"""Many trees as arrays, and the sum of the leaves that each row reaches in them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Forest(NamedTuple):
    """The nodes of all the trees. A leaf is its own two children, so a walk may go on past it."""

    roots: NDArray[np.int32]
    #: For each node: the term that it reads, the most that goes left, its left child and its right child.
    nodes: NDArray[np.int32]
    values: NDArray[np.float64]  # [node, output]
    depth: int  # Of the deepest leaf.


def sum_leaves_in_numpy(forest: Forest, terms: NDArray[np.int32]) -> NDArray[np.float64]:
    """The sums [row, output], for rows of whole numbers [row, term]. All trees are walked at once."""
    term, most, left, right = forest.nodes.T
    reached = np.tile(forest.roots, (len(terms), 1))
    for _ in range(forest.depth):
        goes_left = np.take_along_axis(terms, term[reached], axis=1) <= most[reached]
        reached = np.where(goes_left, left[reached], right[reached])
    sums = np.zeros((len(terms), forest.values.shape[1]))
    for leaves in reached.T:
        sums += forest.values[leaves]
    return sums
