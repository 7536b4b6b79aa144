"""The gist of a record, its whole Decision section, and the hiding of its frontmatter."""

import subprocess
import sys

import pytest

from engram.cli.terminal import render_memory
from engram.memory.gist import MAX_CHARACTERS, decision_text, gist
from engram.memory.sections import (
    MOST_LINES,
    MOST_SECTIONS,
    blocks,
    split_sections,
    without_frontmatter,
)
from engram.search.snippets import snippet

OPTIONS = "## Options\n\n### Option B: cron\n\nOld.\n\n### Option C: a queue\n\nCheap.\n\n"
LONG = "Mail goes through one queue" + ", and then through another" * 12 + "."


@pytest.mark.parametrize(
    ("section", "expected"),
    [
        ("Each part has:\n\n```\nREADME.md\n```", "Each part has: `README.md`"),
        ("Names look like this::\n\n    app-env", "Names look like this: `app-env`"),
        ("* We add:\n\n  .. code-block:: c\n\n    // A job.\n    int job;", "We add: `int job;`"),
        ("We use this stack.\n\n- Elm\n- Vite", "We use this stack. Elm; Vite"),
        ("The ports are:\n\n| App | Port |\n|---|---|\n| web | 80 |\n| db | 54 |", "The ports are: web – 80; db – 54"),
        ("We do two things:\n\n### 1. Cache reads\n\nA.\n\n### 2. Batch writes\n\nB.", "We do two things: Cache reads; Batch writes"),
        ("Use a queue. It looks like this:\n\n![A picture](a.png)", "Use a queue."),
        ("We considered two ways.\n\nOne is slow.\n\nWe chose the queue.", "We chose the queue."),
        ("> **Note:** This was edited.\n\nUse a queue.", "Use a queue."),
        ("**Storage.** Use a disk. Keep it small.", "Storage: Use a disk. Keep it small."),
        ("Write `a ? b : c` or `x ?? y` here. Never nest. Three.", "Write `a ? b : c` or `x ?? y` here. Never nest."),
        ("Use the ? operator. Never unwrap. Three.", "Use the ? operator. Never unwrap."),
        ('Chosen option: "2. A queue", because ...', 'Chosen option: "2. A queue"'),
    ],
)  # fmt: skip
def test_the_gist_states_the_decision(section, expected):
    assert gist(f"# Title\n\n## Context\n\nWhy.\n\n## Decision\n\n{section}") == expected


def test_a_label_is_followed_by_as_much_of_the_next_sentence_as_fits():
    text = gist(f"## Decision\n\nOverall direction. {LONG}")
    assert text.startswith("Overall direction. Mail goes through one queue")
    assert len(text) <= MAX_CHARACTERS


@pytest.mark.parametrize(
    ("options", "decision", "expected"),
    [
        (OPTIONS, "Adopt Option C.", "Adopt Option C (a queue)."),
        (OPTIONS, "Adopt Option C: queues.", "Adopt Option C: queues."),
        (OPTIONS, "Adopt Option D.", "Adopt Option D."),
        ("## Considered options\n\n1. Cron\n2. A queue\n\n", "Option 2.", "Option 2 (A queue)."),
        ("## Options\n\n* Cron\n* A queue\n\n", "Chosen option: 2, as agreed.", "Chosen option: 2 (A queue), as agreed."),
        ("## Solutions\n\n### A: Cron\n\nOld.\n\n", "Take solution **A**.", "Take solution A (Cron)."),
    ],
)  # fmt: skip
def test_an_option_is_given_its_name(options, decision, expected):
    assert gist(f"{options}## Decision\n\n{decision}") == expected


@pytest.mark.parametrize(
    "placeholder",
    [
        "TBD",
        "_To be decided._",
        "Chosen option: {title of option 1}",
        "Describe the decision here.",
    ],
)
def test_a_placeholder_is_no_decision(placeholder):
    body = f"## Context\n\nMail gets lost.\n\n## Decision\n\n{placeholder}"
    assert gist(body) == "Mail gets lost."
    assert decision_text(body) == ""


@pytest.mark.parametrize(
    "body",
    [
        "# T\nAda Byron <ada@example.org>\nv1, 2020\n\n## Context\n\nUse a queue.",
        "# T\n\n## Context\n\nMail is lost.\n\n## Decision: Use a queue.",
        "# T\n\n## What\n\nUse a queue.\n\n## Alternatives\n\n### Cron\n\n**Decision:** Rejected.",
        "# T\n\nProblem\n\n- Mail is lost.\n\nDecision (draft)\n\n- Use a queue.\n\nConsequences\n\n- More.",
        "## Decision\n\n### Scope\n\nMail.\n\n### Outcome\n\nUse a queue.",
        "## Options\n\n#### Chosen approach\n\nThe first.\n\n## Decision\n\nUse a queue.",
        "## T\n\nMail is lost.\n\n**Decision.** Use a queue.",
        "## T\n- **Context:** Mail is lost\n- **Decision:** Use a queue.\n- **Alternatives:** Cron",
    ],
)
def test_the_decision_is_found_among_other_text(body):
    assert gist(body) == "Use a queue."


def test_a_record_without_a_decision_section_may_announce_its_decision():
    assert gist("# T\n\nMail is lost.\n\nWe decided to queue it.") == "We decided to queue it."


def test_decision_text_is_the_whole_section():
    body = (
        "---\ndecision: no\n---\n## Context\n\nWhy.\n\n## Decision\n\n<!-- Fill\nin -->\n"
        "Use [a queue](q.md):\n\n- one\n- two\n\n### Setup\n\n```sh\n# start\nq up\n```\n\n"
        f"```\n{LONG * 2}\n```\n\n## Consequences\n\nMore."
    )
    assert decision_text(body) == "Use a queue: - one - two Setup: `# start q up` [code]"


def test_decision_text_of_a_label_ends_at_the_next_label():
    assert decision_text("**Decision:** One.\n\nTwo.\n\n**Why:** Speed.") == "One. Two."
    assert decision_text("## Summary\n\nUse a queue.") == ""


@pytest.mark.parametrize(
    "head",
    [
        "---\nowner: zebra\n---\n",
        '+++\nowner = "zebra"\n+++\n\n',
        "\ufeff\n--- \r\n# A comment\r\nowner: zebra\r\n...\r\n",
        "<!-- Licence -->\n---\nowner: zebra\n---\n",
    ],
)
def test_frontmatter_is_never_text(head):
    body = f"{head}Use a queue."
    assert without_frontmatter(body) == "Use a queue."
    assert gist(body) == "Use a queue."
    assert snippet(body, [], ["zebra"])[0] == ""
    assert snippet(body, [], ["zebra", "queue"])[0] == "Use a queue."


@pytest.mark.parametrize("body", ["---\nUse a queue.\n---\nMore.", "---\nnever: closed", "A\n---"])
def test_a_rule_is_not_frontmatter(body):
    assert without_frontmatter(body) == body


def test_a_terminal_shows_no_frontmatter(project):
    project.write(20250101000000, body="---\nowner: zebra\n---\nUse a queue.")
    memory = project.api.get(20250101000000)
    assert "zebra" in memory.body
    assert "zebra" not in render_memory(memory)
    assert "Use a queue." in render_memory(memory)


@pytest.mark.parametrize(
    "unit",
    ["[", "[a](", "<http://", "<!--", "`<!--", "(a. ", "- a\n", "## Decision\n", "Decision: TBD\n",
     "## Alternatives\n### Decision\n", "We chose\n", "| a |\n", "Option 1 ", "```\n", "?\n\n"],
)  # fmt: skip
def test_hostile_input_is_read_only_in_part(unit):
    body = "# T\n## Decision\n" + unit * (60_000 // len(unit))
    sections = split_sections(body)
    assert len(sections) <= MOST_SECTIONS
    assert sum(len(section.lines) for section in sections) <= MOST_LINES
    assert len(gist(body)) <= MAX_CHARACTERS
    decision_text(body)


@pytest.mark.parametrize("unit", ["We chose <a@b>\n\n", "Decision: TBD\n", "## Summary\nTBD\n"])
def test_few_passages_of_a_hostile_body_are_parsed(unit, monkeypatch):
    parsed = []

    def counting_blocks(lines):
        parsed.append(lines)
        return blocks(lines)

    monkeypatch.setattr("engram.memory.gist.blocks", counting_blocks)
    gist("# Counted\n" + unit * 3500)
    assert parsed
    assert len(parsed) < MOST_SECTIONS


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Index as `grid[row][col]`.", "Index as `grid[row][col]`."),
        ("Index as grid[row][col][0].", "Index as grid[row][col][0]."),
        ("Call `handlers[name](event)`, as [agreed](a.md).", "Call `handlers[name](event)`, as agreed."),
        ("Write `[a](b)`, `<b>c</b>` or `<http://d>`.", "Write `[a](b)`, `<b>c</b>` or `<http://d>`."),
        ("Read [`rows[0]`](a.md) first.", "Read `rows[0]` first."),
        ("<b>Never</b> use column-major order.", "Never use column-major order."),
        ("<b><i>Never</i></b> nest.", "Never nest."),
        ("<service> names are short.", "<service> names are short."),
        ('<a href="x"><img src="y"></a>\n\n<summary>More</summary>\n\nUse a queue.', "Use a queue."),
    ],
)  # fmt: skip
def test_code_and_words_survive_the_removal_of_markup(text, expected):
    assert gist(text) == expected
    assert decision_text(f"## Decision\n\n{text}") == expected


@pytest.mark.parametrize("head", ["", "# T\n\n", "---\nowner: zebra\n---\n"])
@pytest.mark.parametrize(
    "sentence",
    [
        "Warning: never call `flush()` inside a transaction.",
        "Amended commits are never force-pushed to main.",
        "Note: use UTC everywhere.",
        "Owners: every service has exactly one owning team.",
    ],
)
def test_a_sentence_that_looks_like_an_aside_can_be_the_gist(head, sentence):
    assert gist(head + sentence) == sentence
    assert gist(f"{sentence}\n\nIt cost us a day.").startswith(sentence)


@pytest.mark.parametrize(
    "body", ["TBD", "Owners: TBD", "TODO: write this.", "---\na: b\n---\n", "# T\n\nDate: 2020-01-01\n\n## Status\n\nAccepted"]
)  # fmt: skip
def test_a_body_without_prose_has_no_gist(body):
    assert gist(body) == ""


@pytest.mark.parametrize(
    "opening",
    [
        "We supersede ADR 18. ",
        "We supersede ADR 18\n\n",
        "This replaces [ADR-0018](18.md) (Use cron).\n\n",
        "This decision supersedes ADRs 3 and 4. It amends ADR 5. ",
    ],
)
def test_a_gist_does_not_open_by_only_naming_what_it_supersedes(opening):
    assert gist(f"## Decision\n\n{opening}Use a queue.") == "Use a queue."


@pytest.mark.parametrize("text", ["We replace ADR 18 with a queue.", "We supersede ADR 18."])
def test_a_supersession_stays_if_it_says_more_or_is_all_there_is(text):
    assert gist(f"## Decision\n\n{text}") == text


def test_a_plain_memory_needs_no_regular_expressions():
    program = (
        "import sys; sys.modules['re'] = sys.modules['markdown_it'] = None\n"
        "from engram.memory.gist import gist; gist('**Decision:** Use a queue.\\n\\n**Why:** Speed.')"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
