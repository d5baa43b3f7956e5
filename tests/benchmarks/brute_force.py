"""Branch and bound against brute force on seeded random problems. The argument is their number."""

import random
import sys

import csl
from csl_core import _kernels, _start
from tests.crosscheck import brute_force
from tests.crosscheck.problems import problem_of, random_spec, rules_of


def main(count=100_000):
    disagreements = []
    for seed in range(int(count)):
        spec = random_spec(random.Random(seed))
        _start.prefer(["bits", "lists"][seed % 2])
        _kernels.choose(portable=seed % 4 > 1)
        result = csl.solve(problem_of(spec), "branch_and_bound", "compiled", **rules_of(spec))
        penalties = spec.split_penalty * sum(bool(node.children) for node in result.policy.nodes)
        followed = brute_force.follow(spec, result.policy) + penalties
        if (
            not result.optimal
            or max(abs(brute_force.optimum(spec) - x) for x in (followed, result.objective)) > 1e-9
        ):
            disagreements.append(seed)
    print(f"{len(disagreements)} disagreements in {int(count):,} problems", *disagreements)
    assert not disagreements


if __name__ == "__main__":
    main(*sys.argv[1:])
