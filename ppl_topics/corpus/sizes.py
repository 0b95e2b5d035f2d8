"""Limits on what a file may unpack to, and on one document, which hold before memory is spent."""

import zipfile
from pathlib import Path

from ppl_topics.errors import InputError

LONGEST_DOCUMENT = 10**8  # This counts bytes in a file, and characters in a string.
ALWAYS_UNPACKED = 10**8  # Any file may unpack to so many bytes.
MOST_EXPANSION = 100  # Text and sparse counts pack to no less than about a twentieth.
MOST_UNPACKED = 20 * 10**9  # No file may unpack to more bytes.


def check_unpacked(path: object, unpacked: float, packed: float) -> None:
    if unpacked > MOST_UNPACKED:
        limit = f"{MOST_UNPACKED / 1e9:,.0f} GB"
    elif unpacked > max(ALWAYS_UNPACKED, MOST_EXPANSION * packed):
        limit = f"{ALWAYS_UNPACKED / 1e6:,.0f} MB, or {MOST_EXPANSION} times its own size"
    else:
        return
    raise InputError(
        f"{path} unpacks to more than the limit of {limit}; "
        "if you trust the file, save its contents unpacked"
    )


def check_archive(path: Path, archive: zipfile.ZipFile) -> None:
    """Check the stated sizes, which suffices since Python reads no more than they state."""
    unpacked = sum(member.file_size for member in archive.infolist())
    check_unpacked(path, unpacked, path.stat().st_size)


def check_document(what: str, length: int) -> None:
    if length > LONGEST_DOCUMENT:
        raise InputError(
            f"{what} is longer than the limit of {LONGEST_DOCUMENT / 1e6:,.0f} MB "
            "for one document: split it into several"
        )
