"""The manual and the help name every command, option and limit."""

import re
import shlex
from pathlib import Path

import pytest

from csl.cli.program import program
from csl.files import limits
from tests.cli.running import run

REFERENCE = Path(__file__).parents[2] / "docs" / "reference"


def sections():
    parts = re.split(
        r"^## (.*)\n", (REFERENCE / "commands.md").read_text(encoding="utf-8"), flags=re.MULTILINE
    )
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def documented_options(section):
    first_cells = re.findall(r"^\| (`-[^|]*)", sections()[section], flags=re.MULTILINE)
    return set(re.findall(r"`(--?[a-z-]+)", " ".join(first_cells)))


def test_the_manual_has_a_section_for_each_command():
    assert [title for title in sections() if title.startswith("csl ")] == [
        f"csl {name}" for name in program.commands
    ]


@pytest.mark.parametrize("name", program.commands)
def test_the_section_lists_exactly_the_options_of_the_command(name):
    options = {
        flag for parameter in program.commands[name].params for flag in parameter.opts if flag[0] == "-"
    }
    shared = documented_options("Options for reading") if "--sheet" in options else set()
    assert documented_options(f"csl {name}") | shared == options


@pytest.mark.parametrize("name", ["", *program.commands])
def test_every_help_has_an_example_that_parses(name):
    examples = re.findall(
        r"^    csl (.*)", run(f"{name} --help").stdout.replace("\\\n", ""), flags=re.MULTILINE
    )
    assert examples
    for command, *arguments in map(shlex.split, examples):
        assert command == (name or command)
        program.commands[command].make_context(command, arguments)


def test_every_limit_is_stated():
    page = (REFERENCE / "files.md").read_text(encoding="utf-8")
    for name, limit in vars(limits).items():
        if name.startswith("MAX_"):
            assert (f"| {limit // 10**6:,} MB |" if name.endswith("BYTES") else f"| {limit:,} |") in page


def test_every_command_in_the_guide_parses():
    page = (REFERENCE.parent / "guide" / "spreadsheets.md").read_text(encoding="utf-8").replace("\\\n", "")
    examples = re.findall(r"(?:^|`)csl ([^`\n]+)", page, flags=re.MULTILINE)
    assert len(examples) > 10
    for command, *arguments in map(shlex.split, examples):
        program.commands[command].make_context(command, arguments)
