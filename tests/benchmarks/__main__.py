"""Run the benchmarks, each in its own process: ``python -m tests.benchmarks [name [argument ...]]``."""

import subprocess
import sys
from pathlib import Path

NAMES = sorted(
    path.stem for path in Path(__file__).parent.glob("[a-z]*.py") if "\ndef main(" in path.read_text("utf-8")
)


def main(name=None, *arguments):
    if name not in [None, *NAMES]:
        return f"There is no benchmark {name}. Choose from {', '.join(NAMES)}."
    failed = []
    for each in [name] if name else NAMES:
        print(f"\n# {each}", flush=True)
        if subprocess.run([sys.executable, "-m", f"tests.benchmarks.{each}", *arguments]).returncode:
            failed.append(each)
    return f"Failed: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
