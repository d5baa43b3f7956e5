"""Tell the user of a choice that the reader made for them."""

import warnings

from csl.exceptions import CslWarning


def note(message: str) -> None:
    warnings.warn(message, CslWarning, stacklevel=2)
