"""The docs' examples run, and their links lead somewhere."""

import re

import pytest
import yaml
from support.cli_reference import reference
from support.examples import PAGES, with_real_output
from support.project import SOURCE

from engram import MemoryFile
from engram.cli.parser import COMMANDS


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL
    )


@pytest.mark.posix("a POSIX shell")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: f"{page.parent.name}/{page.name}")
def test_each_example_prints_what_the_page_shows(page, tmp_path):
    text = page.read_text("utf-8")
    assert with_real_output(page, tmp_path) == text, "if the change is meant, run `make docs`"
    assert not re.search("Traceback|engram: unexpected|: not found", text)
    assert len(blocks(page, "python")) == len(blocks(page, "output"))
    assert all(map(yaml.safe_load, blocks(page, "yaml")))


@pytest.mark.parametrize("page", [*PAGES, SOURCE / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (file or page.name)
        assert file or anchor
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_links_to_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page for page in PAGES[1:] if page.relative_to(SOURCE).as_posix() not in readme] == []


def test_the_sample_memory_is_just_as_engram_writes_it():
    [sample] = blocks(SOURCE / "docs/reference/format.md", "markdown")
    assert MemoryFile.parse(sample, "20260314093000_a.md").serialize() == sample


def test_the_command_reference_is_current():
    assert (SOURCE / "docs/reference/commands.md").read_text("utf-8") == reference(), (
        "run `make docs`"
    )


def test_the_examples_in_help_run(project):
    project.write(20260314093000, slug="use-a-queue")
    project.commit()
    project.put("docs/adr/0001-x.md", "# 1. A record\n")
    examples = "".join(blocks(SOURCE / "docs/reference/commands.md", "sh")).splitlines()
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
