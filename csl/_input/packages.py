"""Import an optional package, or say how to add it."""

import importlib
from typing import Any

from csl.exceptions import InputError


def require(module: str, why: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        package = module.partition(".")[0].replace("_", "-")
        raise InputError(f"{why}, which needs {package}: pip install {package}") from None
