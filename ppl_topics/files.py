"""Writing files so that a crash or a full disk leaves the earlier file whole."""

import os
import shutil
import stat
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from ppl_topics.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_write(path: PathLike, *, private: bool = False) -> Iterator[BinaryIO]:
    """Yield a file that replaces ``path`` only once it is complete and on disk.

    It gets the permissions of the file that it replaces. A new one that is ``private`` can be
    read by its owner alone.
    """
    check_writable(path)
    target = Path(path).resolve()
    draft, replaces = target.with_name(f".{uuid.uuid4().hex}.part"), target.exists()
    mode = 0o600 if private or replaces else 0o666
    try:
        with open(draft, "xb", opener=partial(os.open, mode=mode)) as file:
            if replaces:
                _copy_permissions(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _copy_permissions(earlier: Path, draft: Path) -> None:
    known = earlier.stat()
    if hasattr(os, "chown"):
        for owner in -1, known.st_uid:  # anyone may keep their own group, and root the owner too
            with suppress(OSError):
                os.chown(draft, owner, known.st_gid)
    with suppress(OSError):  # some file systems have no permissions
        shutil.copystat(earlier, draft)
        if draft.stat().st_gid != known.st_gid:
            draft.chmod(known.st_mode & ~stat.S_IRWXG)  # they were granted to another group


def check_writable(path: PathLike) -> None:
    """Raise now if ``path`` could not be written later, so that no training is wasted."""
    try:
        target = Path(path).resolve()
        if target.exists() and not target.is_file():
            raise InputError(f"cannot write {path}: it is a folder or a device, not a file")
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"cannot write {path}: it is read-only")
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    except RuntimeError as error:
        raise InputError(f"cannot write {path}: it is a link to itself") from error
