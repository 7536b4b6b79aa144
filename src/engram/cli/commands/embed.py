"""Turn semantic search on or off for this clone.

local     run a small model on this machine (needs the `semantic` extra)
endpoint  use an OpenAI-compatible /v1/embeddings, which is sent the text of every memory
          (needs the `endpoint` extra)
trust     approve the endpoint in the committed .agents/engram.yml, until that file changes
off       search by keyword only
status    show the embedder, and how many texts have no vector yet

examples:
  engram embed local
  engram embed endpoint http://localhost:11434/v1 --model nomic-embed-text
  engram embed status
"""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import Any

from engram.api import Engram
from engram.base.errors import EngramError
from engram.base.text import warn
from engram.cli.options import add_json
from engram.cli.output import open_engram, print_json, say
from engram.jobs.status import embedder_state
from engram.search.embeddings import settings
from engram.search.embeddings.opt_in import require_extra


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=["local", "endpoint", "trust", "off", "status"])
    parser.add_argument("url", nargs="?", metavar="URL", help="the endpoint")
    parser.add_argument(
        "--model",
        metavar="M",
        help=f"for local, a folder or a hub name (default {settings.DEFAULT_MODEL})",
    )
    parser.add_argument("--api-key-env", metavar="NAME", help="the variable that holds the key")
    parser.add_argument(
        "--floor",
        type=float,
        default=settings.DEFAULT_FLOOR,
        metavar="COSINE",
        help="the least similarity for a hit that shares no word (default %(default)s)",
    )
    for kind, example in (("query", "query: "), ("document", "passage: ")):
        parser.add_argument(
            f"--{kind}-prefix",
            metavar="TEXT",
            help=f"what the model wants before each {kind}, such as '{example}'",
        )
    parser.add_argument(
        "--pooling", choices=["mean", "cls", "last"], help="for a local model that does not say"
    )
    add_json(parser)


def run(options: Namespace) -> None:
    engram = open_engram()
    if options.action != "status":
        chosen = _chosen_settings(engram, options)
        if chosen:
            chosen = replace(chosen, **_given_prefixes(options))
        settings.save(engram.repo, chosen)
        if failure := engram.fill_vectors():
            warn(failure)
    enabled, description = embedder_state(engram.repo)
    pending, trouble = engram.vector_state()
    if options.json:
        print_json({"enabled": enabled, "embedder": description, "pending": pending})
        return
    say(f"embedder: {description}")
    if enabled:
        waiting = f"{pending} texts have no vector yet; `engram sync` fills them in"
        say("vectors:  " + (trouble or (waiting if pending else "complete")))


def _given_prefixes(options: Namespace) -> dict[str, Any]:
    """Return the `--query-prefix` and `--document-prefix` values that were given, as a dict.

    Its keys are the names of the matching fields in the embedder's `Settings`.
    """
    prefixes = {"query_prefix": options.query_prefix, "document_prefix": options.document_prefix}
    return {name: text for name, text in prefixes.items() if text is not None}


def _chosen_settings(engram: Engram, options: Namespace) -> settings.Settings | None:
    """Validate the options of `engram embed`, and return the embedder settings that they ask for.

    The result is None for `engram embed off`. For `engram embed local`, this also downloads the
    model if necessary, and tries it out.
    """
    if not 0 <= options.floor <= 1:
        raise EngramError("--floor is a cosine; give a number from 0 to 1")
    if options.action != "off":
        require_extra("semantic" if options.action == "local" else "endpoint")
    if options.action == "endpoint":
        if not (options.url and options.model):
            raise EngramError("give both the URL and --model; see `engram embed --help`")
        return settings.for_endpoint(options.url, options.model, options.api_key_env, options.floor)
    if options.url:
        raise EngramError("only `endpoint` takes a URL; a local model goes after --model")
    if options.action == "trust":
        return settings.from_committed_config(engram.repo, options.floor)
    if options.action == "local":
        # This needs numpy, which is optional.
        from engram.search.embeddings.local import prepare

        return prepare(options.model or settings.DEFAULT_MODEL, options.floor, options.pooling)
    return None
