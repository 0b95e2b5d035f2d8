"""The one container of everything saved: an npz file of arrays and a JSON header, no pickle."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ppl_topics.corpus.refusals import refusing
from ppl_topics.corpus.sizes import check_archive
from ppl_topics.errors import InputError
from ppl_topics.files import PathLike, atomic_write

HEADER_MEMBER = "ppl_topics_header"


def write_archive(
    path: PathLike,
    kind: str,
    version: int,
    header: dict[str, Any],
    arrays: dict[str, np.ndarray],
    *,
    private: bool = False,
) -> None:
    """Write to exactly ``path``, atomically."""
    envelope = json.dumps({"kind": kind, "version": version, "header": header})
    members = {HEADER_MEMBER: np.frombuffer(envelope.encode(), dtype=np.uint8), **arrays}
    with atomic_write(path, private=private) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in members.items():
            # A ZipInfo has a fixed date, so equal contents give equal bytes.
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def read_archive(
    path: PathLike, kind: str, newest_version: int
) -> tuple[int, dict[str, Any], dict[str, np.ndarray]]:
    """The version, header and arrays of a file that `write_archive` wrote for ``kind``."""
    with open_npz(path, f"a saved {kind}") as members:
        if HEADER_MEMBER not in members:
            raise InputError(f"{path} is not a {kind} saved by ppl-topics")
        envelope = json.loads(members[HEADER_MEMBER].tobytes())
        if envelope["kind"] != kind:
            raise InputError(f"{path} is a saved {envelope['kind']}, not a saved {kind}")
        if envelope["version"] > newest_version:
            raise InputError(
                f"{path} has the newer format version {envelope['version']}, and this release "
                f"reads up to {newest_version}: upgrade ppl-topics"
            )
        arrays = {name: members[name] for name in members if name != HEADER_MEMBER}
        return envelope["version"], dict(envelope["header"]), arrays


def saved_kind(path: PathLike) -> str | None:
    """What this package saved in the file, such as "corpus" or "model", or None."""
    with open_npz(path, "a saved corpus or a SciPy sparse matrix") as members:
        is_ours = HEADER_MEMBER in members
        return json.loads(members[HEADER_MEMBER].tobytes())["kind"] if is_ours else None


@contextmanager
def open_npz(path: PathLike, expected: str) -> Iterator[np.lib.npyio.NpzFile]:
    """Yield the members of an npz file. Whatever fails while it is read is an `InputError`."""
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    damaged = refusing(f"{path} is not {expected}, or it is truncated or damaged")
    with damaged, file, np.lib.npyio.NpzFile(file, allow_pickle=False) as members:
        assert members.zip is not None
        check_archive(Path(path), members.zip)
        yield members
