from typing import Any

def branch_and_bound(
    task: Any, limits: Any, n_threads: int, max_discrepancies: int | None
) -> tuple[Any, ...]: ...
