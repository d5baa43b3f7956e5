"""AO* on Pima: the compiled core beside the reference, and the bytes that its nodes take."""

import time
from statistics import median

import csl
from csl_core.aostar.graph import AND_NODE_BYTES, OR_NODE_BYTES
from tests import datasets


def timed(problem, repeats, **arguments):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = csl.solve(problem, "aostar", **arguments)
        times.append(time.perf_counter() - started)
    return median(times), result


def main():
    problem = csl.Problem.from_labels(*datasets.pima())
    print("confidence  reference s  core ms  ratio  nodes  node bytes  pool bytes per node")
    for confidence in (None, 0.999999):
        slow, reference = timed(problem, 3, engine="reference", confidence=confidence)
        fast, core = timed(problem, 51, engine="compiled", confidence=confidence)
        assert core.policy == reference.policy
        nodes = core.or_nodes + core.and_nodes
        node_bytes = (core.or_nodes * OR_NODE_BYTES + core.and_nodes * AND_NODE_BYTES) / nodes
        print(
            f"{confidence!s:<10}{slow:13.2f}{1000 * fast:9.1f}{slow / fast:7.0f}{nodes:7}"
            f"{node_bytes:12.1f}{core.memory / nodes:21.1f}"
        )


if __name__ == "__main__":
    main()
