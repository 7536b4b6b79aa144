"""Reading frontmatter values leniently, as people type them, and writing them as strict YAML.

Every value is read as text, never as a number or a boolean. `yaml` is slow to import, so it is
imported only for the rare values that need it.
"""

from __future__ import annotations

from engram.base.errors import EngramError
from engram.memory.frontmatter import Field

TYPE_CHECKING = False
if TYPE_CHECKING:
    import yaml

MAX_NESTING = 10
_SYNTAX = frozenset("[]{}'\"#(")
_LONGEST_ARGUMENTS = 200
LISTS_OF_CODE = ("paths", "forbid", "forbid-files")
"""The keys whose items are globs or code, and so may begin with a bracket."""
_YAML_KEYWORDS = ("y", "n", "yes", "no", "on", "off", "true", "false", "null")
"""The words that YAML reads as a boolean or a null unless they are quoted."""
_EVENTS_THROUGH_ONE_VALUE = 6
"""The YAML events in `key: value`: stream, document and mapping start, two scalars, mapping end."""


def read_text(field: Field, comment: str = " #") -> str:
    """Return a frontmatter field's value as one string, without its quotes or comments.

    `comment` is what starts a comment when the value is unquoted.
    """
    typed, is_one_line = "\n".join(field.lines), len(field.lines) == 1
    bare = typed.strip()
    may_be_yaml = bare.startswith(("'", '"') if is_one_line else ("'", '"', "|", ">"))
    if may_be_yaml and (text := _read_yaml_text(typed)) is not None:
        return text
    if is_one_line and "#" not in bare:
        return bare
    later = [line for line in field.lines[1:] if not line.lstrip().startswith("#")]
    parts = [_before_comment(line, comment) for line in (field.lines[0], *later)]
    return " ".join(filter(None, parts))


def read_list(field: Field) -> list[str]:
    """Return the items of a frontmatter field that holds a list.

    The list may be `[a, b]` on one line or several, a block list, or just `a, b`. Topics may also
    be hashtags.
    """
    text = "\n".join(field.lines)
    inside = text.strip()[1:-1]
    if text == f" [{inside}]" and "\n" not in inside and _SYNTAX.isdisjoint(inside):
        return split_commas(inside)
    if field.key == "topics" and all(word[0] == "#" and word[1:] for word in text.split()):
        return [word.strip("#,") for word in text.split()]  # These are hashtags, not a comment.
    check_nesting(field)
    if len(field.lines) > 1 and (bullets := _bullets(field)):
        items = [item for bullet in bullets for item in _split_items(bullet, field, separator="")]
    else:
        items = _split_items(text, field)
        if len(items) == 1 and items[0][0] == "[" and items[0][-1] == "]":
            items = _split_items(items[0][1:-1], field)
    values = []
    for item in items:
        if item[0] in "[{" and field.key not in LISTS_OF_CODE:
            raise field.error(f"`{field.key}` must be a flat list; write `{field.key}: [a, b]`")
        value = _read_yaml_text(item) if item[0] in "'\"" else None
        values.append(" ".join(map(str.strip, item.split("\n"))) if value is None else value)
    return values


def split_commas(text: str) -> list[str]:
    """Split a text into its non-empty items at each comma that is not inside a glob's braces."""
    pieces = text.split(",")
    if "{" in text:
        for at in reversed(range(1, len(pieces))):
            if pieces[at].count("}") > pieces[at].count("{"):
                pieces[at - 1] += "," + pieces.pop(at)
    return list(filter(None, map(str.strip, pieces)))


def check_nesting(field: Field) -> None:
    """Raise ParseError if a field's value is YAML nested more than `MAX_NESTING` levels deep."""
    text = "\n".join(field.lines)
    is_flat = len(field.lines) == 1 and not text.lstrip().startswith(("[", "{"))
    if is_flat or sum(map(text.count, "[{-:?")) <= MAX_NESTING:
        return
    import yaml

    depth = -1  # The frontmatter itself is a mapping.
    try:
        for event in yaml.parse(f"key:{text}", _base_loader()):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_NESTING:
                break
    except (yaml.YAMLError, UnicodeError) as error:
        # What is not YAML is not nested, unless the depth is what libyaml gave up on.
        is_too_deep = "nesting depth" in str(error)
    else:
        is_too_deep = depth > MAX_NESTING
    if is_too_deep:
        raise field.error(f"`{field.key}` is over the limit of 10 levels of nesting; flatten it")


def write_text(text: str, plain_punctuation: str = " -_./()+,'") -> str:
    """Format a string as a YAML value, in double quotes unless it is safe without them.

    `plain_punctuation` holds the marks that need no quotes. Raise EngramError for a character that
    frontmatter cannot hold.
    """
    if not text.isprintable():
        for character in text:
            if _is_unwritable(character):
                raise EngramError(
                    f"frontmatter can't hold the character U+{ord(character):04X}; remove it"
                )
    is_plain = (
        text[:1].isalpha()
        and text.lower() not in _YAML_KEYWORDS
        and all(character.isalnum() or character in plain_punctuation for character in text)
    )
    return text if is_plain else '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def write_list(items: list[str]) -> str:
    """Format strings as a one-line YAML list, such as `[a, b]`."""
    return "[" + ", ".join(write_text(item, " -_./*+") for item in items) + "]"


def _is_unwritable(character: str) -> bool:
    """Tell whether YAML allows a character only as an escape, which engram does not write."""
    code = ord(character)
    is_control = (code < 0x20 and code != 0x09) or 0x7F <= code < 0xA0
    is_surrogate = 0xD800 <= code < 0xE000
    return is_control or is_surrogate or code in (0xFFFE, 0xFFFF)


def _before_comment(line: str, comment: str) -> str:
    """Return the stripped part of a line that comes before the comment marker `comment`."""
    start = line.replace("\t", " ").find(comment)
    return (line if start < 0 else line[:start]).strip()


def _read_yaml_text(source: str) -> str | None:
    """Return the string that a quoted or block (`|`, `>`) YAML value stands for.

    Return None unless `source` is exactly one such value.
    """
    bare = source.strip()
    if len(bare) > 1 and bare[0] == bare[-1] == '"' and "\n" not in bare:
        # What engram itself writes is read without the cost of importing yaml.
        if "\\" not in bare and bare.count('"') == 2:
            return bare[1:-1]
        pieces = bare[1:-1].split("\\\\")
        unescaped = "".join(piece.replace('\\"', "") for piece in pieces)
        if '"' not in unescaped and "\\" not in unescaped:
            return "\\".join(piece.replace('\\"', '"') for piece in pieces)
    import yaml

    try:
        # Reading events, not nodes, keeps what follows the value from being expanded or recursed.
        events = yaml.parse(f"key: {source.lstrip()}\n", _base_loader())
        *_, value, end = (
            event for event, _ in zip(events, range(_EVENTS_THROUGH_ONE_VALUE), strict=False)
        )
    except (yaml.YAMLError, UnicodeError):
        # A quoted value with an invalid escape, such as "C:\users", is taken literally.
        is_wrapped = len(bare) > 1 and bare[0] == bare[-1] and bare[0] not in bare[1:-1]
        return bare[1:-1] if is_wrapped and bare[0] in "'\"" else None
    if isinstance(value, yaml.ScalarEvent) and isinstance(end, yaml.MappingEndEvent):
        return str(value.value)
    return None


def _bullets(field: Field) -> list[str]:
    """Return the unparsed items of a field that is a block list, or [] if the field is not one."""
    bullets: list[str] = []
    for index, line in enumerate(field.lines):
        bare = line.strip()
        if index and bare.startswith(("-", "* ")):
            bullets.append(bare[1:])
        elif bare and bare[0] != "#":
            if not bullets:
                return []
            bullets[-1] += "\n" + bare
    return bullets


def _split_items(text: str, field: Field, separator: str = ",") -> list[str]:
    """Split a field's text into items at each separator outside quotes and brackets.

    A list of terms is not split inside a pair of parentheses either, as in `f(a, b)`. Comments and
    empty items are dropped. Raise ParseError if the list has no closing `]`.
    """
    bare = text.strip()
    items, depth, position, previous = [""], 0, 0, ","
    while position < len(text):
        character, end = text[position], position + 1
        if character == "#" and text[position - 1 : position].isspace():
            position = (text + "\n").index("\n", position)
            continue
        if character in "'\"" and previous in ",[":
            end = _end_of_quote(text, position)
        elif character in "[]{}":
            depth = max(0, depth + (1 if character in "[{" else -1))
        elif character == "(" and field.key == "forbid":
            end = _end_of_arguments(text, position)
        if character == separator and not depth:
            items.append("")
        else:
            items[-1] += text[position:end]
        if not character.isspace():
            previous = character
        position = end
    if depth and bare.startswith("["):
        raise field.error(
            f"the list in `{field.key}` has no closing `]`; add it, or quote an item with `#`"
        )
    return [item for piece in items if (item := piece.strip())]


def split_terms(text: str) -> list[str]:
    """Split text such as `eval(, f(a, b)` into `forbid` terms, at the commas between them."""
    terms, start, position = [], 0, 0
    while position < len(text):
        if text[position] == ",":
            terms.append(text[start:position])
            start = position + 1
        position = _end_of_arguments(text, position) if text[position] in "({[" else position + 1
    return list(filter(None, map(str.strip, [*terms, text[start:]])))


def _end_of_arguments(text: str, start: int) -> int:
    """Return the offset just past the bracket that closes the one at `start`.

    A term such as `eval(` leaves its bracket open. Then the offset just past that one is returned.
    """
    opener, depth = text[start], 0
    closer = ")}]"["({[".index(opener)]
    for position in range(start, min(len(text), start + _LONGEST_ARGUMENTS)):
        if text[position] == opener:
            depth += 1
        elif text[position] == closer:
            depth -= 1
        if not depth:
            return position + 1
    return start + 1


def _end_of_quote(text: str, start: int) -> int:
    """Return the offset just past the quoted string that opens at `start`.

    A quote that is never closed is taken for an apostrophe, and the offset just past it is
    returned.
    """
    quote, position = text[start], start + 1
    while position < len(text):
        is_escape = text.startswith("''" if quote == "'" else "\\", position)
        if is_escape:
            position += 1
        elif text[position] == quote:
            return position + 1
        position += 1
    return start + 1


def _base_loader() -> type[yaml.BaseLoader]:
    """Return PyYAML's fastest loader that reads every value as text."""
    import yaml

    return getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # PyYAML may be built without libyaml.
