"""The ways to learn a policy from training cases."""
