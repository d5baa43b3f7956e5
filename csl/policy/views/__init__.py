"""A policy as text, pictures and code. Each format is a module with ``render(policy)``.

This package is private: use :meth:`csl.Policy.to_text` and its siblings.
"""

FORMATS = ("text", "svg", "dot", "mermaid", "python", "sql")
