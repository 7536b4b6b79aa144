"""The CLI's entry point, and the one place where errors become messages and exit statuses."""

import gc
import os
import sys
from contextlib import suppress

from engram.base.errors import EngramError, SurroundingsError, as_engram_error
from engram.base.system import is_broken_pipe, use_plain_streams
from engram.base.text import printable
from engram.git.layout import Repo

# A shell reports these exit statuses for a program that SIGINT or SIGPIPE has killed.
_INTERRUPTED = 130
_BROKEN_PIPE = 141


def main() -> None:
    """Run the command that the command line names, and exit with its status."""
    gc.disable()  # Most commands are brief. `mcp` and `watch`, which are not, turn it back on.
    use_plain_streams()
    status = _run_and_handle_errors(sys.argv[1:])
    if os.environ.get("ENGRAM_DEBUG") == "1":
        sys.exit(status)
    os._exit(status)  # Tearing the interpreter down would add a tenth to a search's time.


def _run_and_handle_errors(arguments: list[str]) -> int:
    """Run a command, flush stdout, and return the exit status, even if the command raises."""
    try:
        try:
            return _run(arguments)
        finally:
            print(end="", flush=True)
    except SystemExit as exit_request:
        return int(exit_request.code or 0)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except Exception as error:
        if is_broken_pipe(error):
            return _BROKEN_PIPE  # End quietly, like any program whose reader has closed the pipe.
        if os.environ.get("ENGRAM_DEBUG") == "1":
            raise
        return _report_error(error)


def _run(arguments: list[str]) -> int:
    """Parse the command line, run the command that it names, and return the exit status."""
    # Agents run `engram event` too often to wait for argparse, so it is recognised by hand, and
    # each branch imports only what it needs.
    if len(arguments) > 1 and arguments[0] == "event":
        agent = arguments[1].rstrip(";")  # cmd.exe passes on the `; exit 0` of the hook's command.
        if agent.isalpha():
            from engram.agent_entry import answer

            answer(agent)
            return 0
    from engram.cli.parser import parse
    from engram.githooks.scripts_folder import repair_scripts

    options = parse(arguments)
    if options.directory:
        _change_directory(options.directory)
    if repo := Repo.find("."):
        # The commands that report on the hooks must be able to show damage, so they don't mend it.
        repair_scripts(repo, only_after_upgrade=options.command in ("hook", "doctor"))
    return int(options.run(options) or 0)


def _change_directory(directory: str) -> None:
    try:
        os.chdir(directory)
    except OSError as error:
        raise SurroundingsError(f"-C {directory}: {error.strerror}; name a folder") from None


def _report_error(error: Exception) -> int:
    """Print an exception as a one-line message on stderr, and return the exit status for it.

    The status is 1 for bad input or bad memories, and 2 for a failure of the environment or a bug.
    """
    message = str(error)
    if isinstance(error, OSError):
        message = str(as_engram_error(error))
    elif isinstance(error, MemoryError):
        message = "out of memory; free some, or raise the limit"
    elif not isinstance(error, EngramError):
        message = f"unexpected {error!r}; run it with ENGRAM_DEBUG=1, and report the traceback"
    with suppress(OSError):
        print("engram:", printable(message), file=sys.stderr, flush=True)
    return 1 if isinstance(error, EngramError) and not isinstance(error, SurroundingsError) else 2
