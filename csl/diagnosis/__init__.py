"""What a diagnostic policy costs, and how that depends on the price of errors.

The names below are public. The modules of this package are private.
"""

from typing import TYPE_CHECKING, Any

from csl.diagnosis.evaluation import Baselines, Evaluation, evaluate
from csl.diagnosis.progress import Progress

if TYPE_CHECKING:
    from csl.diagnosis.sweep import SweepPoint, sweep_error_costs

__all__ = ["Baselines", "Evaluation", "Progress", "SweepPoint", "evaluate", "sweep_error_costs"]


def __getattr__(name: str) -> Any:
    if name in __all__:  # The sweep loads scikit-learn, which a report on a saved policy can do without.
        from csl.diagnosis import sweep

        return getattr(sweep, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
