"""The docs' examples run, and their links lead somewhere."""

import re
import sys

import pytest
import yaml
from support.cli_reference import reference
from support.project import SOURCE

from engram import MemoryFile
from engram.cli.parser import COMMANDS

PAGES = [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_hold(project, page):
    project.put("docs/adr/0001-x.md", "# 1. A record\n")
    for example in re.split(r"(?m)^\$ ", "".join(blocks(page, "console")))[1:]:
        command, _, output = example.partition("\n")
        printed = project.run("sh", "-c", command).stdout
        assert not output or printed == output
    for script in blocks(page, "python"):
        project.run(sys.executable, "-c", script)
    assert all(map(yaml.safe_load, blocks(page, "yaml")))
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        text = (page.parent / (file or page.name)).read_text("utf-8")
        headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
        assert not anchor or anchor in map(MemoryFile.slugify, headings)


def test_the_sample_memory_is_just_as_engram_writes_it():
    [sample] = blocks(SOURCE / "docs/format.md", "markdown")
    assert MemoryFile.parse(sample, "20260314093000_a.md").serialize() == sample


def test_the_command_reference_is_current():
    assert (SOURCE / "docs/cli.md").read_text("utf-8") == reference(), "run `make docs`"


def test_the_examples_in_help_run(project):
    project.write(20260314093000, slug="use-a-queue")
    project.commit()
    project.put("docs/adr/0001-x.md", "# 1. A record\n")
    examples = "".join(blocks(SOURCE / "docs/cli.md", "sh")).splitlines()
    assert {example.split()[1] for example in examples} == set(COMMANDS)
    for example in examples:
        if not re.match("engram (embed (local|endpoint)|completion)", example):
            project.write(20260314093000, slug="use-a-queue")
            project.run("sh", "-c", example)


def test_the_demo(project):
    shown = project.run("sh", SOURCE / "docs/demo.sh")
    assert "commit refused" in shown.stderr
    assert "src/pay.py:2: `print(` is forbidden" in shown.stderr
    assert "1 updated" in shown.stdout
