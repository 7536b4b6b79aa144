"""Everything that differs between operating systems: paths, streams, programs and file locks.

The libraries for locks and for Win32 each take longer to import than a hook takes to run, or need
the `site` set-up that hooks skip. So the one call that Python lacks is made through ctypes.
"""

from __future__ import annotations

import os
import stat
import sys
import time
from errno import EINVAL

from engram.base.errors import SurroundingsError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

IS_WINDOWS = sys.platform == "win32"
OPEN_FILES_CAN_BE_DELETED = not IS_WINDOWS
NAMES_MAY_BE_RESPELLED = sys.platform in ("win32", "darwin")
"""Whether a file can also be opened by its name in another case or Unicode form."""
HAS_INOTIFY = sys.platform == "linux"
WATCHES_HOLD_FOLDERS = IS_WINDOWS
"""Whether watching a folder keeps anyone, git included, from renaming or removing its parent."""
USES_FSEVENTS = sys.platform == "darwin"
ENDING_SIGNALS = ("SIGINT", "SIGTERM", "SIGBREAK" if IS_WINDOWS else "SIGHUP")
"""The names of the signals that ask a process to stop."""

_NAME_SURROGATE = 0x20000000
"""The bit that is set in the Windows reparse tag of a junction or a symlink."""
_RENAME_RETRY_SECONDS = (0.001, 0.01, 0.05, 0.2, 0.5, 1)


def slashed(path: str) -> str:
    """Return `path` with forward slashes as its separators, as git writes paths."""
    return path.replace(os.sep, "/")


def relative(path: str, start: str = ".") -> str:
    """Return `path` relative to `start`, with forward slashes as git writes paths.

    A path on another Windows drive stays absolute.
    """
    try:
        return slashed(os.path.relpath(path, start))
    except ValueError:
        return slashed(path)


def path_from_uri_form(path: str) -> str:
    """On Windows, turn `/c:/dir`, as Cursor writes it, into `c:/dir`."""
    has_drive = path[:1] == "/" and path[1:2].isalpha() and path[2:3] == ":"
    return path[1:] if IS_WINDOWS and has_drive else path


def is_within(path: str, folder: str) -> bool:
    """Tell whether `path` is `folder` or lies inside it. Both must be absolute, with no `..`."""
    path, folder = (os.path.normcase(name).rstrip(os.sep) + os.sep for name in (path, folder))
    return path.startswith(folder)


def to_text(content: bytes) -> str:
    """Decode a file name or other bytes from the OS, keeping invalid bytes as surrogates.

    This is like `os.fsdecode`, except that on Windows that function refuses invalid UTF-8.
    """
    return content.decode(sys.getfilesystemencoding(), "surrogateescape")


def to_bytes(text: str) -> bytes:
    """Encode text for the OS, restoring any invalid bytes that `to_text` kept as surrogates."""
    return text.encode(sys.getfilesystemencoding(), "surrogateescape")


def use_plain_streams() -> None:
    """Make stdout and stderr write UTF-8 with LF line endings, whatever the locale or code page."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.reconfigure(encoding="utf-8", errors="replace", newline="\n")  # type: ignore[union-attr]


def terminal_columns() -> int | None:
    """Return the width of the terminal on stdout, or None if stdout is not a terminal.

    This is a better test than `isatty`, which on Windows is also true of NUL.
    """
    try:
        return os.get_terminal_size(1).columns
    except OSError:
        return None


def is_broken_pipe(error: Exception) -> bool:
    """Tell whether `error` came from writing to a pipe whose reader has closed it.

    Windows reports that as an invalid argument, with no file name.
    """
    is_nameless = isinstance(error, OSError) and error.errno == EINVAL and not error.filename
    return isinstance(error, BrokenPipeError) or (IS_WINDOWS and is_nameless)


def is_link(path: str | bytes) -> bool:
    """Tell whether `path` is a symlink or a Windows junction."""
    try:
        status = os.lstat(path)
    except (OSError, ValueError):
        return False
    tag: int = getattr(status, "st_reparse_tag", 0)
    return stat.S_ISLNK(status.st_mode) or bool(tag & _NAME_SURROGATE)


def find_program(name: str) -> str | None:
    """Return the path of the executable called `name` on PATH, or None if there is none.

    Relative entries of PATH are skipped, since a branch could put a program in the current folder.
    """
    folders = os.get_exec_path()
    # The shell that comes with Git for Windows is not on PATH.
    if IS_WINDOWS and name in ("sh", "bash") and (git := find_program("git")):
        folders += [f"{os.path.dirname(git)}/{up}/usr/bin" for up in ("..", "../..")]
    filename = f"{name}.exe" if IS_WINDOWS else name
    for folder in folders:
        path = os.path.join(folder, filename)
        if os.path.isabs(path) and os.access(path, os.X_OK) and os.path.isfile(path):
            return path
    return None


def find_interpreter(named: str) -> str | None:
    """Return the path of the interpreter that a script's `#!` line names, or None if it is missing.

    Git for Windows looks only at the last part of the named path, so on Windows this does too.
    """
    return find_program(named.rpartition("/")[2] if IS_WINDOWS else named)


def program(name: str) -> str:
    """Return the path of the executable called `name` on PATH, or raise SurroundingsError."""
    if not (path := find_program(name)):
        raise SurroundingsError(f"{name} was not found; install it or put it on PATH")
    return path


if sys.platform == "win32":
    import _winapi
    import msvcrt

    _NO_WINDOW = 0x08000000
    DETACHED: dict[str, Any] = {"creationflags": _NO_WINDOW | _winapi.CREATE_NEW_PROCESS_GROUP}
    """The options that make `Popen` start a background process, detached from this terminal.

    The process gets a hidden console, so that its own children open no window.
    """

    _SHARE_ALL, _OPEN_ALWAYS, _NO_FOLLOW = 7, 4, 0x00200000
    # A Windows lock keeps others from reading the locked bytes, so lock one far past the end.
    _LOCKED_BYTE = 1 << 30

    def _open(path: str | bytes, access: int, disposition: int) -> int:
        """Open a file on Windows without following a link, and return its descriptor.

        Unlike with `os.open`, git or the user can still delete the file while it is open.
        """
        handle = _winapi.CreateFile(
            os.fsdecode(path), access, _SHARE_ALL, 0, disposition, _NO_FOLLOW, 0
        )
        return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)

    def open_unfollowed(path: str | bytes, *, to_write: bool = False) -> int:
        """Open an existing file without following a link, and return its descriptor."""
        access = _winapi.GENERIC_READ
        if to_write:
            access |= _winapi.GENERIC_WRITE
        return _open(path, access, _winapi.OPEN_EXISTING)

    def open_to_lock(folder: str) -> int:
        """Open a lock file in `folder`, creating it if needed, and return its descriptor."""
        return _open(os.path.join(folder, ".engram.lock"), _winapi.GENERIC_READ, _OPEN_ALWAYS)

    def open_folder(folder: bytes) -> int | None:
        """Stand in for opening `folder` as a `dir_fd`, which Windows lacks, and return None.

        Raise if the folder is missing.
        """
        os.stat(folder)
        return None

    def try_lock(descriptor: int, *, shared: bool = False) -> bool:
        """Try to lock an open file without waiting, and tell whether the lock was taken."""
        import ctypes

        handle = ctypes.c_void_p(msvcrt.get_osfhandle(descriptor))
        # This is an OVERLAPPED structure, whose third field is the offset to lock at.
        overlapped = (ctypes.c_size_t * 5)(0, 0, _LOCKED_BYTE)
        at_once, exclusive = 1, 0 if shared else 2
        lock = ctypes.windll.kernel32.LockFileEx
        return bool(lock(handle, at_once | exclusive, 0, 1, 0, overlapped))

    def changed_at(status: os.stat_result) -> int:
        """Return the time, in nanoseconds, at which a file was last written or created."""
        return max(status.st_mtime_ns, status.st_ctime_ns)  # Here ctime is the creation time.

    def is_own(path: str) -> bool:
        """Tell whether `path` is in the user's home folder, and so can be taken for their own.

        A stat on Windows names no owner, so for any other path only git can tell.
        """
        return is_within(path, os.path.realpath(os.path.expanduser("~")))

    def inherit_owner(path: str) -> None:
        """Leave a new file's owner as it is, since on Windows it inherits its folder's rules."""

else:
    DETACHED: dict[str, Any] = {"start_new_session": True}

    def open_unfollowed(path: str | bytes, *, to_write: bool = False) -> int:
        """Open an existing file in binary mode, and return its descriptor.

        A symlink is not followed, and opening a named pipe does not block.
        """
        access = os.O_RDWR if to_write else os.O_RDONLY
        return os.open(path, access | os.O_NOFOLLOW | os.O_NONBLOCK)

    def open_to_lock(folder: str) -> int:
        """Return a descriptor that `try_lock` can use to lock `folder`.

        The folder itself is opened, which works even where it is read-only, as a sandboxed git
        directory is.
        """
        return os.open(folder, os.O_RDONLY)

    def open_folder(folder: bytes) -> int | None:
        """Open `folder` and return a descriptor to pass as `dir_fd`, or None on Windows."""
        return os.open(folder, os.O_RDONLY | os.O_DIRECTORY)

    def try_lock(descriptor: int, *, shared: bool = False) -> bool:
        """Try to lock an open file without waiting, and tell whether the lock was taken.

        The OS releases the lock when the descriptor closes, however the process ends.
        """
        import fcntl

        try:
            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def changed_at(status: os.stat_result) -> int:
        """Return the time, in nanoseconds, at which a file's content or metadata last changed."""
        return status.st_ctime_ns

    def is_own(path: str) -> bool:
        """Tell whether the current user owns `path`."""
        return os.stat(path).st_uid == os.geteuid()

    def inherit_owner(path: str) -> None:
        """When running as root, give the file at `path` to the user who owns its folder.

        A file of root's in someone else's folder would lock that person out.
        """
        if os.geteuid() == 0 and (folder := os.stat(os.path.dirname(path))).st_uid:
            os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)


def move_over(source: str, target: str | os.PathLike[str]) -> None:
    """Rename `source` to `target`, replacing any file there, and retry for a while on Windows.

    Windows refuses while another program, such as a virus scanner, has either file open.
    """
    if IS_WINDOWS:
        for pause in _RENAME_RETRY_SECONDS:
            try:
                return os.replace(source, target)
            except PermissionError:
                time.sleep(pause)
    return os.replace(source, target)
