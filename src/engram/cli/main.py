"""The entry point, and the one place where errors become messages and exit statuses."""

import gc
import os
import sys
from contextlib import suppress

from engram.base.errors import EngramError, SurroundingsError, as_engram_error
from engram.base.system import is_broken_pipe, use_plain_streams
from engram.base.text import printable
from engram.git.layout import Repo


def main() -> None:
    gc.disable()  # Commands are brief. The two that are not turn it back on.
    use_plain_streams()
    status = _guarded(sys.argv[1:])
    if os.environ.get("ENGRAM_DEBUG") == "1":
        sys.exit(status)
    os._exit(status)  # Tearing the interpreter down would add a tenth to a search's time.


def _guarded(arguments: list[str]) -> int:
    try:
        try:
            if arguments[1:] and arguments[0] == "event" and arguments[1].rstrip(";").isalpha():
                # It is called too often to wait for argparse.
                from engram.agent_entry import answer

                answer(arguments[1].rstrip(";"))  # cmd.exe passes on the hook's `; exit 0`.
                return 0
            from engram.cli.parser import parse
            from engram.githooks.scripts_folder import mend_scripts

            options = parse(arguments)
            if options.directory:
                _enter(options.directory)
            if repo := Repo.find("."):
                # The commands that report on the hooks must be able to show damage.
                mend_scripts(repo, only_after_upgrade=options.command in ("hook", "doctor"))
            return int(options.run(options) or 0)
        finally:
            print(end="", flush=True)
    except SystemExit as leaving:
        return int(leaving.code or 0)
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if is_broken_pipe(error):
            return 141  # As if by SIGPIPE, like any program whose reader has had enough.
        if os.environ.get("ENGRAM_DEBUG") == "1":
            raise
        return _complain(error)


def _enter(directory: str) -> None:
    try:
        os.chdir(directory)
    except OSError as error:
        raise SurroundingsError(f"-C {directory}: {error.strerror}; name a folder") from None


def _complain(error: Exception) -> int:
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
