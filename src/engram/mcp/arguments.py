"""The pydantic models of each MCP tool's arguments. They accept the loose forms agents send."""

from __future__ import annotations

import json
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, model_validator

from engram.memory.values import split_commas, split_terms


def _as_text(value: object) -> object:
    """Return a string unchanged, and any other value as JSON text.

    Some clients turn text that looks like a number or JSON into that value, and this undoes it.
    """
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _as_id(value: object) -> object:
    """Convert a memory id that was sent as a whole number to a string. Leave other values alone."""
    return str(int(value)) if isinstance(value, int | float) and value % 1 == 0 else value


def _as_list(value: object) -> object:
    """Convert a JSON array in a string, comma-separated text or a single value to a list."""
    if isinstance(value, str) and "[" in value[:2]:
        try:
            value = json.loads(value, parse_int=str, parse_float=str)
        except (ValueError, RecursionError):
            value = value.strip().removeprefix("[").removesuffix("]")
    if isinstance(value, str):
        return split_commas(value)
    return value if isinstance(value, list) else [value]


def _as_terms(value: object) -> object:
    """Convert a value to a list of `forbid` terms, which may hold commas inside brackets."""
    is_plain_text = isinstance(value, str) and "[" not in value[:2]
    return split_terms(str(value)) if is_plain_text else _as_list(value)


Text = Annotated[str, BeforeValidator(_as_text)]
Id = Annotated[str, BeforeValidator(_as_id)]
Texts = Annotated[list[Text], BeforeValidator(_as_list)]
Terms = Annotated[list[Text], BeforeValidator(_as_terms)]
Ids = Annotated[list[Id], BeforeValidator(_as_list)]
Ref = Annotated[Text, Field(description="Answer from this branch or commit")]
_FORBIDDEN_FILES: Any = Field(
    [],
    description="Globs of files that may not be added or changed",
    validation_alias=AliasChoices("forbid_files", "forbid-files"),
)


# The arguments that every tool takes. No model in this module has a docstring, because pydantic
# would copy it into the tool's schema.
class Arguments(BaseModel):
    directory: Text = Field("", description="Your worktree, if not the server's")

    @model_validator(mode="before")
    @classmethod
    def _drop_unset(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Drop the arguments that are null, and the optional ones that are empty strings.

        Agents send these for arguments that they mean to leave out.
        """
        required = {name for name, field in cls.model_fields.items() if field.is_required()}
        return {
            name: value
            for name, value in given.items()
            if value is not None and (value != "" or name in required)
        }

    @classmethod
    def input_schema(cls) -> dict[str, Any]:
        """Return the JSON schema of a tool's arguments, without titles or empty defaults."""
        schema = cls.model_json_schema()
        del schema["title"]
        for field in schema["properties"].values():
            del field["title"]
            if not field.get("default"):
                field.pop("default", None)
        return schema


class Recent(Arguments):
    topic: Text = ""
    limit: int = 10


class Search(Recent):
    query: Text = Field(description="A question, keywords or identifiers")
    include_superseded: bool = False
    ref: Ref = ""


class Log(Arguments):
    id: Id


class Get(Log):
    ref: Ref = ""
    offset: int = Field(0, ge=0, description="Where to go on in a long body")


class Remember(Arguments):
    title: Text = Field(description="The decision, in one line")
    body: Text = Field(description="Markdown: **Decision:**, **Why:**, **Rejected:**")
    topics: Texts = Field([], validation_alias=AliasChoices("topics", "tags"))
    supersedes: Ids = Field([], description="Ids of the memories that this replaces")
    paths: Texts = Field([], description="Gitignore-style globs of the code that it governs")
    forbid: Terms = Field([], description="Literal code that no change may add within `paths`")
    forbid_files: Texts = _FORBIDDEN_FILES
    status: Text = Field("accepted", description="Or proposed, rejected or retired")


class Edit(Arguments):
    id: Id
    paths: Texts = Field([], description="Gitignore-style globs of the code that it governs")
    forbid: Terms = Field([], description="Literal code that no change may add within `paths`")
    forbid_files: Texts = _FORBIDDEN_FILES
    topics: Texts = []
    status: Text = Field("", description="accepted, proposed, rejected or retired")


class Suggest(Arguments):
    limit: int = 20


class Retire(Arguments):
    id: Id
    why: Text


class ForPaths(Arguments):
    paths: Texts = Field(description="Files or folders, from the repository root")
    offset: int = Field(0, ge=0, description="How many results to skip")


class Recall(Arguments):
    paths: Texts = Field([], description="Files or folders, from the repository root")
    task: Text = Field("", description="What you are about to do")
    patch: Text = Field("", description="A change that you have made or plan, as a unified diff")
    limit: int = 3


class Diff(Arguments):
    base: Text = Field("", description="Default: the default branch")
    head: Text = Field("", description="Default: the working tree")
