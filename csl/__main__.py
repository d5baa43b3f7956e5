"""``python -m csl`` is the ``csl`` command."""

from csl.cli import main

if __name__ == "__main__":
    main()
