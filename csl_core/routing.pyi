from typing import Any

FORK_BYTES: int

def follow(routes: Any, matrix: Any, leaves: Any, scratch: Any) -> None: ...
