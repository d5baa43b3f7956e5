"""What tests, mistakes and contacts cost."""

from csl.costs.prices import PriceList

__all__ = ["PriceList"]
