"""Builds the compiled core. With CSL_PURE_PYTHON=1 the package installs without it."""

import os
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

DIRECTIVES = {
    "language_level": 3,
    "auto_pickle": False,
    "binding": False,
    "boundscheck": False,
    "cdivision": True,
    "freethreading_compatible": True,
    "initializedcheck": False,
    "wraparound": False,
}
# Both engines rank questions by the same floats, which a fused multiply-add would round differently.
UNIX_FLAGS = ["-O3", "-g0", "-ffp-contract=off"]


class BuildCore(build_ext):
    def build_extensions(self) -> None:
        self.parallel = self.parallel or min(os.cpu_count() or 1, 8)
        if self.compiler.compiler_type != "msvc":
            sanitizers = os.environ.get("CSL_SANITIZE")
            checks = [f"-fsanitize={sanitizers}", "-fno-sanitize-recover=all", "-fno-wrapv", "-O1", "-g1"]
            for extension in self.extensions:
                extension.extra_compile_args = UNIX_FLAGS + (checks if sanitizers else [])
                extension.extra_link_args = checks if sanitizers else []
        super().build_extensions()


def core() -> list[Extension]:
    if os.environ.get("CSL_PURE_PYTHON", "0") not in ("", "0"):
        return []
    from Cython.Build import cythonize

    headers = sorted(map(str, Path("csl_core").rglob("*.h")))
    folders = ["csl_core", "csl_core/branch_and_bound"]
    modules = Extension("*", ["csl_core/**/*.pyx"], include_dirs=folders, depends=headers)
    return cythonize(modules, build_dir="build/cython", compiler_directives=DIRECTIVES, quiet=True)


# A folder per kind of build, so that no wheel picks up the modules of another.
KIND = "-".join(Path(os.environ.get(name, "")).name for name in ("CSL_PURE_PYTHON", "CSL_SANITIZE", "CC"))

setup(
    ext_modules=core(),
    cmdclass={"build_ext": BuildCore},
    options={"build": {"build_base": "build/" + "".join(c if c.isalnum() else "_" for c in f"kind-{KIND}")}},
)
