"""Extracting what a memory decided: its gist, and the whole text of its Decision section."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from engram.base.text import shorten
from engram.memory.sections import (
    CODE,
    DECISION_NAMES,
    ITEM,
    LABEL_LEVEL,
    METADATA_NAMES,
    OPTION_WORDS,
    PARAGRAPH,
    REASONING_NAMES,
    SUMMARY_NAMES,
    TABLE_ROW,
    Section,
    blocks,
    plain_text,
    split_sections,
    with_subsections,
)

__all__ = ["MAX_CHARACTERS", "decision_text", "gist", "reason"]

MAX_CHARACTERS = 300
_MOST_SENTENCES = 2
_SHORT_PARAGRAPH = 100
_LONGEST_LABEL = 40
_MOST_LABEL_WORDS = 4
_LONGEST_BYLINE = 100
_LONGEST_SHORT_CODE = 400
# These limits bound the work that a huge body can cause.
_MOST_BODY_CHARACTERS = 60_000
_MOST_PARAGRAPH_CHARACTERS = 1000
_MOST_ANNOUNCEMENT_LINES = 20
_MOST_ANNOUNCEMENTS = 3
_MOST_NAMED_SECTIONS = 5
_MOST_CANDIDATES = 40
_MOST_BLOCKS = 60
_MOST_SKIPPED_SENTENCES = 3

_WHY_NAMES = frozenset({"why", "rationale", "reason", "motivation", "motivo"})
_CONTEXT_NAMES = frozenset({
    "context", "context and problem statement", "problem", "problem statement", "background",
    "contexte", "contexto",
})  # fmt: skip
_COMMENT_MARKS = ("# ", "// ", "-- ")
_SUBHEADING = "subheading"
_SENTENCE_ENDS = (".", "!", "?", "。", "！", "？")
_ABBREVIATIONS = ("e.g", "i.e", "etc", "vs", "cf", "ie", "eg", "approx", "no", "incl", "ex")
_PLACEHOLDERS = {
    "tbd", "tba", "tbc", "todo", "to do", "n/a", "none", "none yet", "pending", "wip", "undecided",
    "to be determined", "to be decided", "to be defined", "to be done", "not yet decided",
}  # fmt: skip
# These are the prompts of the common ADR templates, which authors often forget to delete.
_TEMPLATE_OPENINGS = (
    "what is the change that we", "what is the issue that we", "what becomes easier or more",
    "the change that we're proposing", "the issue motivating this decision",
    "this section describes our response", "this section describes the forces",
    "describe the context and problem", "describe the decision", "describe our response",
    "title of option 1", "option 1]", "option 1}", "short title of solved problem",
)  # fmt: skip
_REMINDER_OPENINGS = ("todo:", "tbd:")
_NOTE_OPENINGS = (
    "note:", "nb:", "!note", "!important", "!warning", "warning:", "update:", "update (",
    "amended:", "amended (", "amended by", "amended on", "amended in", "amended 2", "amendment",
    "superseded by", "this adr has been superseded", "this document is superseded",
    "this adr is superseded",
)  # fmt: skip
_SUPERSEDING_STEMS = ("supersed", "superced", "replac", "amend", "obsolet", "deprecat")
_REFERENCE_WORDS = frozenset({
    "we", "this", "it", "the", "our", "adr", "adrs", "rfc", "decision", "decisions", "record",
    "document", "memory", "proposal", "and", "also", "hereby", "will", "now", "fully", "partially",
    "partly", "in", "part", "of", "earlier", "previous",
})  # fmt: skip
_LEAD_IN_WORDS = ("following", "as follows", "below", "these ")
_WEIGHING_PHRASES = ("we discussed", "we considered", "we evaluated", "we looked at", "we explored")
_ANNOUNCING_PHRASES = (
    "we decided", "we have decided", "we've decided", "we chose", "we have chosen", "we choose",
    "we propose", "we agreed", "we adopt", "we will use", "we will adopt",
)  # fmt: skip
_DECIDING_PHRASES = (*_ANNOUNCING_PHRASES, "we will ", "chosen option")


def gist(body: str) -> str:
    """Return the one or two sentences of a memory's body that state its decision, as plain text."""
    return _gist_of(body[:_MOST_BODY_CHARACTERS])


def decision_text(body: str) -> str:
    """Return a body's whole Decision section as one line of plain text.

    Subheadings, lists, tables and short code are kept, and "[code]" stands for longer code.
    Return "" if there is no such section, or if it holds only a placeholder such as "TBD".
    """
    sections = split_sections(body[:_MOST_BODY_CHARACTERS])
    skips_asides = _has_headings(sections)
    for group in _named(sections, DECISION_NAMES):
        if not any(_readable_blocks(group, skips_asides)):
            continue
        pieces = []
        for section in group:
            if section is not group[0] and section.title:
                pieces.append(plain_text(section.title).rstrip(":") + ":")
            for kind, text in blocks(section.lines):
                if kind == CODE:
                    pieces.append(_inline(text) if len(text) <= _LONGEST_SHORT_CODE else "[code]")
                elif not _is_placeholder(text):
                    pieces.append(plain_text(text))
        return _with_option_named(" ".join(filter(None, pieces)), sections)
    return ""


def reason(body: str) -> str:
    """Return the opening sentences of a body's Why section, or of its Context, or else ""."""
    sections = split_sections(body[:_MOST_BODY_CHARACTERS])
    groups = (group for names in (_WHY_NAMES, _CONTEXT_NAMES) for group in _named(sections, names))
    openings = (_opening(group, _has_headings(sections)) for group in groups)
    return shorten(_first_sentences(next(filter(None, openings), "")), MAX_CHARACTERS)


@lru_cache(maxsize=256)  # A server shows the same memories again and again.
def _gist_of(body: str) -> str:
    """Return the opening sentences of the section of a body most likely to state the decision."""
    sections = split_sections(body)
    # Only a record with headings has notes and fields about itself. Elsewhere they are the content.
    skips_asides = _has_headings(sections)
    candidates = islice(_candidates(sections), _MOST_CANDIDATES)
    openings = (_opening(group, skips_asides) for group in candidates)
    opening = next(filter(None, openings), "") or _first_prose(sections)
    return shorten(_first_sentences(_with_option_named(opening, sections)), MAX_CHARACTERS)


def _has_headings(sections: list[Section]) -> bool:
    return any(section.level < LABEL_LEVEL for section in sections)


def _first_prose(sections: list[Section]) -> str:
    """Return a body's first paragraph of prose, even if it is an aside, or "" if there is none.

    Metadata counts only if it ends like a sentence, so a bare "Accepted" or a date does not.
    """
    paragraphs = (
        (section, block)
        for section in sections
        for kind, block in blocks(_with_label_restored(section).lines)
        if kind == PARAGRAPH
    )
    for section, block in islice(paragraphs, _MOST_BLOCKS):
        text = _readable(PARAGRAPH, block, skips_asides=False)
        is_sentence = " " in text and text.endswith(_SENTENCE_ENDS)
        if text and (is_sentence or section.name not in METADATA_NAMES):
            return text
    return ""


def _with_label_restored(section: Section) -> Section:
    """Return a field such as "Owners: every service has one." as prose that includes its label.

    Any other section is returned as it is, and so is a field that holds only a placeholder.
    """
    is_field = section.label_line and section.lines and section.name in METADATA_NAMES
    if not is_field or _is_placeholder(section.lines[0]):
        return section
    prose = Section("", LABEL_LEVEL)
    prose.lines = [section.label_line, *section.lines[1:]]
    return prose


def _candidates(sections: list[Section]) -> Iterator[list[Section]]:
    """Yield the places where a decision may be stated, best first, each as a list of sections.

    "Decision" or the like is best, then "Summary" or the like, then a paragraph that opens with
    "We decided" or the like, then any section. Metadata is left out if the body has headings.
    """
    for group in _named(sections, DECISION_NAMES):
        if not any(group[0].lines):  # Some templates put "Assumptions" first, and "Outcome" later.
            yield from _named(group[1:], frozenset({"outcome"}))
        yield group
    yield from _named(sections, SUMMARY_NAMES)
    yield from islice(_announcements(sections), _MOST_ANNOUNCEMENTS)
    others = sections if _has_headings(sections) else map(_with_label_restored, sections)
    yield from ([each] for each in others if each.name not in METADATA_NAMES and any(each.lines))


def _named(sections: list[Section], names: frozenset[str]) -> list[list[Section]]:
    """Return the best few sections that have one of `names`, each with its subsections.

    Higher headings come first, and labels last. A label among the alternatives is skipped, because
    "Decision: rejected" there is the verdict on one alternative.
    """
    groups: list[list[Section]] = []
    end = 0
    for index, section in enumerate(sections):
        is_heading = section.level < LABEL_LEVEL
        if index < end:
            continue
        if section.name in names:
            groups.append(with_subsections(sections, index))
            end = index + len(groups[-1])
        elif is_heading and index > 1 and section.name.startswith("alternative"):
            nested = with_subsections(sections, index)
            if not any(each.name in names and each.level < LABEL_LEVEL for each in nested):
                end = index + len(nested)
    return sorted(groups, key=lambda group: group[0].level)[:_MOST_NAMED_SECTIONS]


def _announcements(sections: list[Section]) -> Iterator[list[Section]]:
    """Yield each passage of a record that opens with "We decided" or the like, as a section.

    A memory that opens with prose has none, since its author put the decision first.
    """
    if any(sections[0].lines):
        return
    for section in sections:
        for number, line in enumerate(section.lines):
            if line.startswith(("We ", "We'")) and line.lower().startswith(_ANNOUNCING_PHRASES):
                passage = Section("Decision", LABEL_LEVEL)
                passage.lines = section.lines[number : number + _MOST_ANNOUNCEMENT_LINES]
                yield [passage]


def _opening(group: list[Section], skips_asides: bool) -> str:
    """Return the first paragraph of a group of sections, joined to whatever completes it.

    A lead-in is completed by the list, table, code or subheadings that it introduces. A short
    opening of a decision goes on into the next paragraph.
    """
    is_decision = group[0].name in DECISION_NAMES or group[0].name in SUMMARY_NAMES
    text, previous = "", ""
    for kind, block in _from_the_choice(_readable_blocks(group, skips_asides)):
        if not text and kind in (PARAGRAPH, ITEM) and not (block := _after_supersession(block)):
            continue
        leads_in = _leads_in(text)
        is_short = is_decision and len(text) < _SHORT_PARAGRAPH
        if kind == _SUBHEADING:
            if leads_in and previous == PARAGRAPH and (parts := _part_titles(group, block)):
                return _join(text, parts, " ")
            continue
        if kind in (CODE, TABLE_ROW):
            is_table_of_decisions = kind == TABLE_ROW and is_decision and not text
            if not (leads_in or is_table_of_decisions or kind == previous == TABLE_ROW):
                continue
        elif text and not (leads_in or is_short or (kind == ITEM and previous != CODE)):
            break
        text = _join(text, block, "; " if kind == previous != PARAGRAPH else ". ")
        previous = kind
        if len(text) > MAX_CHARACTERS:
            break
    return text


def _after_supersession(text: str) -> str:
    """Return a text without opening sentences such as "We supersede ADR 18"."""
    start = text[:_LONGEST_LABEL].lower()
    if not any(stem in start for stem in _SUPERSEDING_STEMS):
        return text
    for sentence in islice(_sentences(text), _MOST_SKIPPED_SENTENCES):
        if not _only_supersedes(sentence):
            break
        text = text[len(sentence) :]
    return text.lstrip()


def _only_supersedes(sentence: str) -> bool:
    """Tell whether a sentence names the records that it replaces, and says nothing more."""
    before, _, rest = sentence.lower().partition("(")  # Brackets may hold the old record's title.
    words = f"{before} {rest.rpartition(')')[2]}".replace("-", " ").split()
    words = [word.strip(".,:;#*_[]&") for word in words]
    others = [word for word in words if word and word not in _REFERENCE_WORDS]
    verbs = [word for word in others if not word.removeprefix("adr").isdigit()]
    return 0 < len(verbs) < len(others) and all(
        verb.startswith(_SUPERSEDING_STEMS) for verb in verbs
    )


def _readable_blocks(group: list[Section], skips_asides: bool) -> Iterator[tuple[str, str]]:
    """Yield the kind and plain text of each block in a group of sections that may be in a gist.

    A subheading is yielded only when text follows it. At most `_MOST_BLOCKS` blocks are read.
    """
    blocks_left = _MOST_BLOCKS
    skipped_level = None
    subheading = ""
    for section in group:
        if skipped_level is not None and section.level > skipped_level:
            continue
        skipped_level = None
        if section is not group[0]:
            if section.name in METADATA_NAMES or section.name in REASONING_NAMES:
                skipped_level = section.level
                continue
            subheading = subheading or (section.title if section.level < LABEL_LEVEL else "")
        previous = ""
        for kind, block in blocks(section.lines):
            if not blocks_left:
                return
            blocks_left -= 1
            is_table_header = kind == TABLE_ROW != previous
            previous = kind
            if not is_table_header and (text := _readable(kind, block, skips_asides)):
                if subheading:
                    yield _SUBHEADING, subheading
                    subheading = ""
                yield kind, text


def _readable(kind: str, block: str, skips_asides: bool) -> str:
    """Return a block as plain text, or "" if it is a placeholder, a diagram or a skipped aside."""
    block = block[:_MOST_PARAGRAPH_CHARACTERS]
    if kind == CODE:
        is_diagram = block.lstrip().startswith(
            ("graph ", "flowchart ", "sequenceDiagram", "┌", "+-")
        )
        # On one line, a comment would seem to swallow the code after it.
        lines = [line for line in block.split("\n") if not line.lstrip().startswith(_COMMENT_MARKS)]
        return "" if is_diagram else _inline(" ".join(lines) or block)
    if kind == ITEM:
        block = block.partition(" ")[2].lstrip()
        if block.startswith("[") and "](#" in block and block.endswith(")"):
            return ""  # This is an entry in a table of contents.
    elif kind == TABLE_ROW:
        first, *cells = map(str.strip, block.strip("|").split("|"))
        is_row_number = first.isdigit()
        block = " – ".join(filter(None, cells if is_row_number else [first, *cells]))
    label, end, rest = block.partition(".** ")
    if end and label.startswith("**") and len(label.split()) <= 2:
        block = f"{label}:** {rest}"  # A run-in heading is not a sentence of its own.
    text = plain_text(block).removeprefix("TODO. ")
    if not any(map(str.isalpha, text)) or _is_placeholder(text):
        return ""
    is_reminder = text[:_LONGEST_LABEL].lower().lstrip("*_[(").startswith(_REMINDER_OPENINGS)
    if is_reminder or (skips_asides and _is_aside(text)):
        return ""
    return text[:-1] if text.endswith("::") else text  # reStructuredText puts "::" before code.


def _is_placeholder(text: str) -> bool:
    """Tell whether a paragraph is a stand-in such as "TBD", or a template's own prompt."""
    words = text[:_SHORT_PARAGRAPH].lower().replace("’", "'").removeprefix("chosen option:")
    words = words.strip(" .…!?*_-\"'[]{}()<>")
    return words in _PLACEHOLDERS or words.startswith(_TEMPLATE_OPENINGS)


def _is_aside(text: str) -> bool:
    """Tell whether a paragraph is about the record itself: a note, a byline or a metadata field."""
    if text[:_LONGEST_LABEL].lower().lstrip("*_[(").startswith(_NOTE_OPENINGS):
        return True
    is_italic = text[0] in "_*" and text[-1] in "_*" and len(text) < _LONGEST_LABEL
    is_signed = "@" in text.partition("<")[2].partition(">")[0] and not text.endswith(".")
    is_field = text.startswith(("adr_", "adr-")) and text.partition(" ")[0].endswith(":")
    return is_italic or is_field or (is_signed and len(text) < _LONGEST_BYLINE)


def _from_the_choice(found: Iterator[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Yield a section's blocks, skipping to the choice if it opens by weighing the options."""
    first = next(found, None)
    if first is None:
        return
    opening = first[1].lower()
    if not opening.startswith(_WEIGHING_PHRASES) or _decides(opening):
        yield first
        yield from found
        return
    rest = list(found)
    choices = (index for index, (_, text) in enumerate(rest) if _decides(text.lower()))
    choice = next(choices, None)
    yield from [first, *rest] if choice is None else rest[choice:]


def _decides(text: str) -> bool:
    return any(phrase in text for phrase in _DECIDING_PHRASES)


def _leads_in(text: str) -> bool:
    """Tell whether the last sentence of a text introduces what comes after it."""
    if text.endswith((":", "：", ",", "because")):
        return True
    last_sentence = text.rpartition(". ")[2]
    return len(last_sentence) < _SHORT_PARAGRAPH and any(
        word in last_sentence for word in _LEAD_IN_WORDS
    )


def _part_titles(group: list[Section], first_title: str) -> str:
    """Return a decision's numbered subheadings as one list, or "" if they are not numbered.

    Numbered subheadings state the parts of a decision. Others tend to be labels, such as "Usage".
    """
    level = next(section.level for section in group if section.title == first_title)
    titles = [plain_text(section.title) for section in group[1:] if section.level == level]
    parts = [title.partition(" ")[2] for title in titles if title[:1].isdigit()]
    return "; ".join(parts) if len(parts) > 1 and first_title[:1].isdigit() else ""


def _join(text: str, more: str, separator: str) -> str:
    """Return two blocks on one line, with `separator` between them if the first has no stop."""
    if not text:
        return more
    is_punctuated = text.rstrip("*_").endswith(
        (*_SENTENCE_ENDS, ":", "：", ";", "；", ",", "because")
    )
    return text + (" " if is_punctuated else separator) + more


def _inline(code: str) -> str:
    """Return a block of code on one line, between backticks."""
    words = [word for word in code.replace("`", "").split() if word.strip("│├└─")]
    return f"`{' '.join(words)}`" if words else ""


def _with_option_named(text: str, sections: list[Section]) -> str:
    """Return a decision's text with the name added to a bare "Option C" near its start."""
    start = text[:_SHORT_PARAGRAPH].lower()
    if len(sections) == 1 or not any(word in start for word in OPTION_WORDS):
        return text
    # The import is late because it loads `re`, which is slow, and few decisions need it.
    from engram.memory.options import name_option

    return name_option(text, sections)


def _first_sentences(text: str) -> str:
    """Return a text's first sentence, and its second too if both fit in `MAX_CHARACTERS`.

    After a mere label or lead-in, the next sentence is added even if it will have to be cut.
    """
    kept = ""
    for sentence in islice(_sentences(text), _MOST_SENTENCES):
        is_label = len(kept) < _LONGEST_LABEL and len(kept.split()) <= _MOST_LABEL_WORDS
        needs_more = is_label or _leads_in(kept)
        if not needs_more and len(kept + sentence) > MAX_CHARACTERS:
            break
        if kept and sentence.endswith(":"):  # Nothing was found to complete this lead-in.
            break
        kept += sentence
    return kept.removesuffix("because ...").removesuffix("because").rstrip(",: ")


def _sentences(text: str) -> Iterator[str]:
    """Yield a text's sentences, each with the space before it.

    A sentence does not end inside code, brackets or double quotes, nor at an abbreviation, at a
    list number, or at a question mark that lower-case text follows.
    """
    marked = text.replace("\0", "").replace("。", "。\0")
    for end in ".!?":
        marked = marked.replace(f"{end} ", f"{end}\0 ")
    pieces = marked.split("\0")
    sentence = ""
    for piece, following in zip(pieces, [*pieces[1:], ""], strict=True):
        sentence += piece
        before, _, last_word = sentence.rpartition(" ")
        last_word = last_word.strip("(.").lower()
        is_list_number = last_word.isdigit() and before[-1:] in ":;"
        is_list_letter = len(last_word) == 1 and before.endswith("–")
        is_operator = piece.endswith(("?", "!")) and (
            last_word in "??!" or following[1:2].islower()
        )
        is_enclosed = (
            sentence.count("`") % 2
            or sentence.count('"') % 2
            or sentence.count("(") > sentence.count(")")
        )
        is_abbreviation = last_word in _ABBREVIATIONS or is_list_number or is_list_letter
        if not (is_abbreviation or is_operator or is_enclosed) or len(sentence) > MAX_CHARACTERS:
            yield sentence
            sentence = ""
    if sentence:
        yield sentence
