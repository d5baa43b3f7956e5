"""How a fit tells its caller where it is."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    """One report to the ``progress`` function of a fit. Fields that do not apply are None."""

    #: ``"teacher"``, ``"search"`` or ``"folds"``.
    stage: str
    #: The folds finished.
    done: int | None = None
    #: The number of folds.
    total: int | None = None
    #: The search's lower bound so far, on the loss table that it searches.
    lower: float | None = None
    #: The objective of its best policy so far, on the same table.
    upper: float | None = None


Listener = Callable[[Progress], object]


def ignore(progress: Progress) -> None:
    """The listener of a fit that nobody watches."""
