"""Imports point one way, and the library needs none of the command's packages."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

# From the top down. Modules and packages that are not named here are estimators.
COMMAND = ["cli", "__main__"]
FILES_AND_PAGES = ["files", "report", "plots"]
SOLVER = ["solver", "_verification", "_assembly"]
REFERENCE = ["reference"]
PLAIN_DATA = [
    *["costs", "exceptions", "policy", "problem", "result", "views"],
    *["_answers", "_arguments", "_atomic", "_capacity", "_columns", "_compiled", "_fixed_point"],
    *["_limits", "_messages", "_routing", "_task"],
]
LAYERS = [COMMAND, FILES_AND_PAGES, None, SOLVER, REFERENCE, PLAIN_DATA]


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def layer_of(part):
    return next((depth for depth, layer in enumerate(LAYERS) if layer and part in layer), LAYERS.index(None))


SOURCES = {
    path.relative_to(ROOT / "csl").with_suffix("").parts: list(imports_of(path))
    for path in (ROOT / "csl").rglob("*.py")
}


def test_no_module_imports_from_a_layer_above_it():
    upwards = [
        (parts, name)
        for parts, names in SOURCES.items()
        for name in names
        if parts != ("__init__",) and name.startswith("csl.") and not name.startswith("csl.__version__")
        if layer_of(name.split(".")[1]) < layer_of(parts[0])
    ]
    assert upwards == []


def test_one_module_imports_the_core_and_the_reference_does_without_it():
    importers = [parts for parts, names in SOURCES.items() if any(n.startswith("csl_core") for n in names)]
    assert importers == [("_compiled",)]
    assert not any(
        "_compiled" in name for parts in SOURCES if parts[0] == "reference" for name in SOURCES[parts]
    )


def test_the_core_never_imports_csl():
    sources = list((ROOT / "csl_core").glob("*.p[yx]*"))
    assert sources
    assert not any(
        re.search(r"^\s*(from|c?import) csl\b", path.read_text(), re.MULTILINE) for path in sources
    )


def run_without(packages, program):
    block = f"""
import sys
class Hiding:
    def __init__(self, finder):
        self.finder = finder
    def find_spec(self, name, *rest):
        return None if name in {packages} else self.finder.find_spec(name, *rest)
    def __getattr__(self, name):
        return getattr(self.finder, name)
sys.meta_path[:] = map(Hiding, sys.meta_path)
"""
    return subprocess.run([sys.executable, "-I", "-c", block + program], capture_output=True, text=True)


def test_the_library_works_without_the_extras():
    finished = run_without(
        ["pandas", "openpyxl", "click", "rich", "matplotlib", "jinja2", "polars", "pyarrow"],
        """
import numpy as np
from csl import *
X = np.arange(200.0)[:, None]
print(DiagnosticClassifier(test_costs=0.01).fit(X, X[:, 0] >= 100).policy_.predict([[0], [199]]))
""",
    )
    assert finished.stdout == "[False  True]\n", finished.stderr


@pytest.mark.parametrize(
    ("engine", "warnings", "printed"), [("auto", 1, "reference\n" * 2), ("compiled", 0, "")]
)
def test_without_the_core_auto_warns_once_and_compiled_is_an_error(engine, warnings, printed):
    finished = run_without(
        ["csl_core"],
        f"""
import csl, warnings
warnings.simplefilter("always")
for _ in range(2):
    print(csl.solve(csl.Problem([[0], [1]], [[0, 9], [9, 0]], 1), engine="{engine}").engine)
""",
    )
    assert (finished.stderr.count("CslWarning"), finished.stdout) == (warnings, printed)
    assert ("EngineUnavailableError: This installation" in finished.stderr) == (engine == "compiled")
