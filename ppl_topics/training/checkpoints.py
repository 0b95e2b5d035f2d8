"""Checkpoints: a saved model that also holds the state of the runs that led to it."""

import time
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ppl_topics import checks
from ppl_topics.corpus.archive import read_archive
from ppl_topics.errors import InputError
from ppl_topics.files import PathLike, check_writable
from ppl_topics.results.fit import Fit
from ppl_topics.results.storage import FORMAT_VERSION, write_fit
from ppl_topics.training.loop import Snapshot


class Reached(NamedTuple):
    """How far a call of ``fit`` has come."""

    finished: list[float]  # the last objective of each finished restart
    best: Snapshot | None  # the best of those
    current: Snapshot | None
    seconds: float


class Checkpoints:
    """One checkpoint file, for one corpus and one set of settings: the ``identity``."""

    def __init__(
        self, path: PathLike, every: float, identity: dict[str, Any], first_defaults: bool = False
    ) -> None:
        check_writable(path)
        self.path, self.identity = Path(path), identity
        self._own = {"identity": identity, "first_defaults": first_defaults}
        self._every = checks.number("checkpoint_every", every)
        self._last_written = time.monotonic()

    @property
    def due(self) -> bool:
        return time.monotonic() - self._last_written >= self._every

    def write(self, fit: Fit, reached: Reached, *, complete: bool) -> None:
        header: dict[str, Any] = {"finished": reached.finished, "seconds": reached.seconds}
        arrays: dict[str, np.ndarray] = {}
        for name in "best", "current":
            if snapshot := getattr(reached, name):
                header[name] = snapshot._replace(leaves=len(snapshot.leaves))._asdict()
                arrays |= {_member(name, i): leaf for i, leaf in enumerate(snapshot.leaves)}
        self.put(fit, header | {"complete": complete}, arrays)

    def put(self, fit: Fit, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        """A checkpoint that cannot be written must not end the fit that it is there to keep."""
        try:
            stored = {"checkpoint": self._own | header}
            write_fit(self.path, vars(fit), stored, arrays, private=True)
        except (InputError, OSError) as error:
            warnings.warn(f"the checkpoint {self.path} was not written: {error}", stacklevel=2)
        self._last_written = time.monotonic()

    def begin(self, *, resume: bool) -> Reached:
        """How far the stored fit came; nowhere if there is no file or it is not to be resumed."""
        if (stored := self.get(resume=resume)) is None:
            return Reached([], None, None, 0.0)
        version, header, arrays = stored

        def snapshot(name: str) -> Snapshot | None:
            if name not in header:
                return None
            leaves = [arrays[_member(name, i)] for i in range(header[name]["leaves"])]
            return Snapshot(**header[name] | {"leaves": leaves, "version": version})

        return Reached(header["finished"], snapshot("best"), snapshot("current"), header["seconds"])

    def get(self, *, resume: bool) -> tuple[int, dict[str, Any], dict[str, np.ndarray]] | None:
        """The version, header and arrays to go on from, if there are any."""
        if not self.path.exists():
            return None
        version, whole_header, arrays = read_archive(self.path, "model", FORMAT_VERSION)
        header = whole_header.get("checkpoint")
        if header is None:
            raise InputError(f"{self.path} is a saved model, not a checkpoint")
        if not resume:
            if header["complete"]:
                return None
            raise InputError(
                f"{self.path} holds an unfinished fit: go on with resume=True (--resume), "
                "or delete it"
            )
        for name, value in self.identity.items():
            stored = header["identity"].get(name, value if version == 1 else None)
            if not (_agrees_so_far(stored, value) if version == 1 else stored == value):
                raise InputError(f"cannot resume from {self.path}: it was made with another {name}")
        return version, header, arrays


def has_first_defaults(path: PathLike | None) -> bool:
    """Whether its fit began in the first release, with the annealed start and a free vector β."""
    if path is None or not Path(path).exists():
        return False
    version, header, _ = read_archive(path, "model", FORMAT_VERSION)
    return version == 1 or header.get("checkpoint", {}).get("first_defaults", False)


def _agrees_so_far(stored: Any, now: Any) -> bool:
    """Version 1 recorded less, so only what it recorded can be compared."""
    if isinstance(stored, dict) and isinstance(now, dict):
        return all(name in now and _agrees_so_far(stored[name], now[name]) for name in stored)
    return bool(stored == now)


def _member(run: str, leaf: int) -> str:
    return f"checkpoint.{run}.{leaf}"
