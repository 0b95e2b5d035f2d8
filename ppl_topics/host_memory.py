"""How much more memory this process may take."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from ppl_topics.errors import InputError

OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# Each version of Linux's control groups has its own names for the limit, the use and idle cache.
GROUP_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def check_room(what: str, needed: float, remedy: str, room: tuple[int, str] | None = None) -> None:
    """Refuse work that needs more bytes than ``room``, which by default is the host's."""
    available, where = room or available_bytes()
    if needed > available:
        raise InputError(
            f"{what} needs about {needed / 2**30:,.2f} GiB of memory, and "
            f"{available / 2**30:,.2f} GiB is available {where}: {remedy}"
        )


def available_bytes() -> tuple[int, str]:
    """Return the bytes that are free under the tightest limit, and a phrase that names it."""
    limits = [(psutil.virtual_memory().available, "on this machine")]
    if sys.platform == "linux":
        limits += [(left, "under the limit of this process") for left in _left_to_process()]
        limits += [(left, "under the limit of this container or job") for left in _left_to_group()]
    return min(limits)


def _left_to_process() -> Iterator[int]:
    process = psutil.Process()
    used = process.memory_info()
    for kind, taken in (psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data):
        if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
            yield max(limit - taken, 0)


def _left_to_group() -> Iterator[int]:
    """Yield the bytes left to this control group and to its parents, whose limits bind it too."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller not in GROUP_FILES:
            continue
        limit, use, cache = GROUP_FILES[controller]
        own = Path(path.lstrip("/"))
        for folder in (GROUPS / controller / group for group in (own, *own.parents)):
            with suppress(OSError, ValueError):  # no such group here, or its limit is "max"
                left = int((folder / limit).read_text()) - int((folder / use).read_text())
                stats = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield max(left + int(stats.get(cache, 0)), 0)
