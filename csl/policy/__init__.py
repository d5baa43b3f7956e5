"""The flow chart that says which test to take next, and when to decide."""

from csl.policy.nodes import Node
from csl.policy.policy import Policy, Step

__all__ = ["Node", "Policy", "Step"]
