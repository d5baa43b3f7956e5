"""The one module that imports the compiled core."""

from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csl._engine.forest import Forest, sum_leaves_in_numpy
from csl._engine.limits import Limits
from csl._engine.routes import Routes, follow_in_numpy
from csl._engine.task import Finding, Move, Round, Task
from csl.exceptions import EngineUnavailableError

_FOLLOWED_AS_THEY_ARE = tuple(map(np.dtype, ("u1", "u4", "i4", "i8", "f4", "f8")))


@cache
def available() -> bool:
    """Whether this installation has the core. One that is there and broken fails when it is used."""
    return find_spec("csl_core") is not None and find_spec("csl_core.pool") is not None


def require() -> None:
    if not available():
        raise EngineUnavailableError(
            "This installation of csl has no compiled core. Install it again with a C compiler and without "
            'CSL_PURE_PYTHON, or pass engine="reference".'
        )


def search(
    method: str,
    task: Task,
    limits: Limits,
    threads: int,
    z: float | None = None,
    max_discrepancies: int | None = None,
) -> Finding:
    require()
    if method == "branch_and_bound":
        from csl_core.branch_and_bound import schedule

        moves, *figures = schedule.branch_and_bound(task, limits, threads, max_discrepancies)
    else:
        from csl_core.aostar.exhaustive import sweep
        from csl_core.aostar.graph import Graph
        from csl_core.aostar.search import AOStar

        graph = Graph(task, limits)
        if method == "exhaustive":
            sweep(graph)
        else:
            AOStar(graph, z).run()
        moves, *figures = graph.finding()
    return Finding(list(map(Move._make, moves)), *figures)


def rounds(task: Task, limits: Limits, z: float | None) -> Iterator[Round]:
    """AO*, one expansion or pruning at a time."""
    require()
    from csl_core.aostar.graph import Graph
    from csl_core.aostar.search import AOStar

    graph = Graph(task, limits)
    yield from map(Round._make, iter(AOStar(graph, z).step, None))
    if graph.finding()[3] == "interrupted":
        raise KeyboardInterrupt


def follow(routes: Routes, matrix: NDArray[Any]) -> NDArray[np.int32]:
    """The leaf of each row of a matrix of numbers, by the core if there is one."""
    if not available():
        return follow_in_numpy(routes, matrix)
    from csl_core import routing

    if matrix.dtype.kind == "b":
        matrix = matrix.view(np.uint8)
    elif matrix.dtype not in _FOLLOWED_AS_THEY_ARE or not matrix.flags.aligned:
        matrix = matrix.astype(np.float64)
    leaves = np.zeros(len(matrix), dtype=np.int32)
    if len(routes.child):
        scratch = np.empty(len(routes.column) * routing.FORK_BYTES // 8 + 1, dtype=np.uint64)
        routing.follow(routes, matrix, leaves, scratch)
    return leaves


def sum_leaves(forest: Forest, terms: NDArray[np.int32]) -> NDArray[np.float64]:
    """The sum of the leaves that each row reaches, by the core if there is one."""
    if not available() or not len(forest.roots):
        return sum_leaves_in_numpy(forest, terms)
    from csl_core.forest import sum_leaves

    sums = np.zeros((len(terms), forest.values.shape[1]))
    sum_leaves(forest, np.ascontiguousarray(terms, dtype=np.int32), sums)
    return sums
