"""The manual's commands are real, its links lead somewhere, and the README's commands run."""

import re
from pathlib import Path

import click
import pytest

import sideband as package
from from_wheel import blocks, commands, follow
from sideband.cli import COMMANDS, main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "models" / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_a_pages_commands_parse_and_its_links_resolve(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # parsing an option may create its file
    for name, *arguments in commands(page):
        assert name in COMMANDS
        main.get_command(click.Context(main), name).make_context(name, arguments)
    for block in blocks(page, "python"):
        assert set(re.findall(r"(?<![\w/])sideband\.(\w+)\(", block)) <= set(package.__all__)
    text = page.read_text(encoding="utf-8")
    for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.M)
            slugs = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert anchor in slugs, f"{target}#{anchor}"


def test_every_command_is_listed_and_every_call_can_be_had():
    listed = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    assert [name for name in COMMANDS if f"`{name}" not in listed] == []
    assert all(callable(getattr(package, name)) for name in package.__all__)


def test_a_newcomer_can_follow_the_first_steps(sideband, program, tmp_path, monkeypatch):
    program("cc")
    monkeypatch.chdir(tmp_path)
    said = {}

    def run(arguments):
        result = sideband(*arguments)
        assert result.exit_code == 0, (arguments, result.output)
        said[arguments[0]] = result.stdout

    assert follow(run, lambda code: exec(code, {})) == "0\n"
    assert "2.83 A" in said["diagnose"]
    assert re.search("Pump 3 +alarm .* inter_turn_short", said["monitor"].splitlines()[-1])
