"""Inputs that once gave a wrong result, each with the right one."""
