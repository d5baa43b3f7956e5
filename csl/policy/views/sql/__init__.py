"""The policy as one SQL query."""

from csl.policy.views.sql.dialects import DIALECTS
from csl.policy.views.sql.query import render

__all__ = ["DIALECTS", "render"]
