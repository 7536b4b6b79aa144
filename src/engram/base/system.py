"""All that differs between operating systems.

The libraries for locks and for Win32 each take longer to import than a hook takes to run, or need
the site set-up that hooks skip. So the one call that Python lacks is made through ctypes.
"""

from __future__ import annotations

import os
import stat
import sys
from errno import EINVAL

from engram.base.errors import SurroundingsError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

IS_WINDOWS = sys.platform == "win32"
OPEN_FILES_CAN_BE_DELETED = not IS_WINDOWS
NAMES_MAY_BE_RESPELLED = sys.platform in ("win32", "darwin")
"""Whether a file also answers to its name in another case or Unicode form."""
HAS_INOTIFY = sys.platform == "linux"
WATCHES_HOLD_FOLDERS = IS_WINDOWS
"""Whether a watched folder keeps the one above it from being renamed or removed, by git too."""
USES_FSEVENTS = sys.platform == "darwin"
ENDING_SIGNALS = ("SIGINT", "SIGTERM", "SIGBREAK" if IS_WINDOWS else "SIGHUP")

_NAME_SURROGATE = 0x20000000  # In the reparse tag of a junction or a symlink.


def slashed(path: str) -> str:
    return path.replace(os.sep, "/")


def relative(path: str, start: str = ".") -> str:
    """In git's form. A path on another drive stays absolute."""
    try:
        return slashed(os.path.relpath(path, start))
    except ValueError:
        return slashed(path)


def path_from_uri_form(path: str) -> str:
    """On Windows, turn `/c:/dir`, as Cursor writes it, into `c:/dir`."""
    has_drive = path[:1] == "/" and path[1:2].isalpha() and path[2:3] == ":"
    return path[1:] if IS_WINDOWS and has_drive else path


def is_within(path: str, folder: str) -> bool:
    """Both are absolute, and have no `..`."""
    path, folder = (os.path.normcase(each).rstrip(os.sep) + os.sep for each in (path, folder))
    return path.startswith(folder)


def to_text(content: bytes) -> str:
    """As `os.fsdecode`, which on Windows refuses what is not UTF-8."""
    return content.decode(sys.getfilesystemencoding(), "surrogateescape")


def to_bytes(text: str) -> bytes:
    return text.encode(sys.getfilesystemencoding(), "surrogateescape")


def use_plain_streams() -> None:
    """UTF-8 and LF, whatever the locale or the code page."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.reconfigure(encoding="utf-8", errors="replace", newline="\n")  # type: ignore[union-attr]


def terminal_columns() -> int | None:
    """None unless stdout is a terminal. On Windows, NUL also says that it is one."""
    try:
        return os.get_terminal_size(1).columns
    except OSError:
        return None


def is_broken_pipe(error: Exception) -> bool:
    """Windows calls it an invalid argument, and names no file."""
    is_nameless = isinstance(error, OSError) and error.errno == EINVAL and not error.filename
    return isinstance(error, BrokenPipeError) or (IS_WINDOWS and is_nameless)


def is_link(path: str | bytes) -> bool:
    """A symlink or a junction."""
    try:
        status = os.lstat(path)
    except (OSError, ValueError):
        return False
    tag: int = getattr(status, "st_reparse_tag", 0)
    return stat.S_ISLNK(status.st_mode) or bool(tag & _NAME_SURROGATE)


def find_program(name: str) -> str | None:
    """Only by PATH's absolute entries: in the current folder, a branch could supply it."""
    folders = os.get_exec_path()
    # Git's own shell is not on PATH.
    if IS_WINDOWS and name in ("sh", "bash") and (git := find_program("git")):
        folders += [f"{os.path.dirname(git)}/{up}/usr/bin" for up in ("..", "../..")]
    paths = (os.path.join(each, name) + ".exe" * IS_WINDOWS for each in folders)
    found = (each for each in filter(os.path.isabs, paths) if os.access(each, os.X_OK))
    return next(filter(os.path.isfile, found), None)


def find_interpreter(named: str) -> str | None:
    """For a script's first line. Git for Windows goes by the last part of that path."""
    return find_program(named.rpartition("/")[2] if IS_WINDOWS else named)


def program(name: str) -> str:
    if not (path := find_program(name)):
        raise SurroundingsError(f"{name} was not found; install it or put it on PATH")
    return path


if sys.platform == "win32":
    import _winapi
    import msvcrt

    DETACHED: dict[str, Any] = {"creationflags": 0x08000000 | _winapi.CREATE_NEW_PROCESS_GROUP}
    """For `Popen`. With a hidden console, so that its own children open no window."""

    _SHARE_ALL, _OPEN_ALWAYS, _NO_FOLLOW = 7, 4, 0x00200000
    # Locks here keep others from reading, so ours is on a byte that no file has.
    _LOCKED_BYTE = 1 << 30

    def _open(path: str | bytes, access: int, how: int) -> int:
        """Unlike `os.open`, it lets git or the user delete the file meanwhile."""
        handle = _winapi.CreateFile(os.fsdecode(path), access, _SHARE_ALL, 0, how, _NO_FOLLOW, 0)
        return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)

    def open_unfollowed(path: str | bytes, *, to_write: bool = False) -> int:
        access = _winapi.GENERIC_READ | _winapi.GENERIC_WRITE * to_write
        return _open(path, access, _winapi.OPEN_EXISTING)

    def open_to_lock(folder: str) -> int:
        return _open(os.path.join(folder, ".engram.lock"), _winapi.GENERIC_READ, _OPEN_ALWAYS)

    def open_folder(folder: bytes) -> int | None:
        os.stat(folder)
        return None

    def try_lock(descriptor: int, *, shared: bool = False) -> bool:
        import ctypes

        handle = ctypes.c_void_p(msvcrt.get_osfhandle(descriptor))
        overlapped = (ctypes.c_size_t * 5)(0, 0, _LOCKED_BYTE)
        at_once, exclusive = 1, 0 if shared else 2
        lock = ctypes.windll.kernel32.LockFileEx
        return bool(lock(handle, at_once | exclusive, 0, 1, 0, overlapped))

    def changed_at(status: os.stat_result) -> int:
        return max(status.st_mtime_ns, status.st_ctime_ns)  # The second is when it was made.

    def is_own(path: str) -> bool:
        """False where only git can tell: a stat here names no owner."""
        return is_within(path, os.path.realpath(os.path.expanduser("~")))

    def inherit_owner(path: str) -> None:
        """A new file takes its folder's access rules by itself."""

else:
    DETACHED: dict[str, Any] = {"start_new_session": True}

    def open_unfollowed(path: str | bytes, *, to_write: bool = False) -> int:
        """A descriptor for bytes as they are. A link is not followed, nor a pipe waited for."""
        return os.open(path, os.O_NOFOLLOW | os.O_NONBLOCK | os.O_RDWR * to_write)

    def open_to_lock(folder: str) -> int:
        """A folder can be locked even where it is read-only, as a sandboxed git directory is."""
        return os.open(folder, os.O_RDONLY)

    def open_folder(folder: bytes) -> int | None:
        """For use as a `dir_fd`, where the OS has those."""
        return os.open(folder, os.O_RDONLY | os.O_DIRECTORY)

    def try_lock(descriptor: int, *, shared: bool = False) -> bool:
        """The OS releases it when the descriptor closes, however its holder ends."""
        import fcntl

        try:
            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def changed_at(status: os.stat_result) -> int:
        return status.st_ctime_ns

    def is_own(path: str) -> bool:
        return os.stat(path).st_uid == os.geteuid()

    def inherit_owner(path: str) -> None:
        """What root makes in another's folder would lock that person out."""
        if os.geteuid() == 0 and (folder := os.stat(os.path.dirname(path))).st_uid:
            os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)


def move_over(source: str, target: str | os.PathLike[str]) -> None:
    """Windows refuses while another program, such as a virus scanner, has either file open."""
    from time import sleep

    for pause in (0.001, 0.01, 0.05, 0.2, 0.5, 1) * IS_WINDOWS:
        try:
            return os.replace(source, target)
        except PermissionError:
            sleep(pause)
    return os.replace(source, target)
