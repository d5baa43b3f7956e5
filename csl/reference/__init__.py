"""The algorithms in plain Python, written to be read as the specification.

Run the searches with ``csl.solve(problem, engine="reference")``. The functions here follow the papers, and
their names and arguments may change with the text that explains them.
"""
