"""Branch and bound against brute force on seeded problems. Arguments: their number, and the first seed."""

import random
import sys

import csl
from csl_core.branch_and_bound import kernels, start
from tests.crosscheck import brute_force
from tests.crosscheck.problems import many_thresholds, problem_of, random_spec, rules_of, wide

KINDS = [random_spec] * 4 + [many_thresholds] * 4 + [wide]


def main(count=100_000, first=0):
    disagreements = []
    for seed in range(int(first), int(first) + int(count)):
        spec = KINDS[seed % len(KINDS)](random.Random(seed))
        start.prefer(["bits", "lists"][seed % 2])
        kernels.choose(portable=seed % 4 > 1)
        result = csl.solve(problem_of(spec), "branch_and_bound", "compiled", **rules_of(spec))
        penalties = spec.split_penalty * sum(
            brute_force.is_question(spec, result.policy, node)
            for node in result.policy.nodes
            if node.children
        )
        followed = brute_force.follow(spec, result.policy) + penalties
        optimum = brute_force.optimum(spec)
        if not result.optimal or max(abs(optimum - x) for x in (followed, result.objective)) > 1e-9:
            disagreements.append(seed)
    print(f"{len(disagreements)} disagreements in {int(count):,} problems", *disagreements)
    assert not disagreements


if __name__ == "__main__":
    main(*sys.argv[1:])
