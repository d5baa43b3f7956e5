from typing import Any

OR_NODE_BYTES: int
AND_NODE_BYTES: int

class Graph:
    def __init__(self, task: Any, limits: Any) -> None: ...
    def finding(self) -> tuple[Any, ...]: ...
