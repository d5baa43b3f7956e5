"""Depth-first branch and bound with a cache of bounds. It proves the optimum that AO* does, far sooner."""
