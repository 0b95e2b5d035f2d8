"""The checkpoint of one call: when it is written, and which calls may resume it."""

import time
import warnings
from pathlib import Path
from typing import Any

from ppl_topics import checks
from ppl_topics.errors import InputError
from ppl_topics.files import PathLike, check_writable
from ppl_topics.models import Model
from ppl_topics.models.saved import is_stand_in
from ppl_topics.results import Fit
from ppl_topics.runtime.environment import environment
from ppl_topics.storage.checkpoints import (
    Checkpoint,
    Defaults,
    RestartProgress,
    StreamProgress,
    read_checkpoint,
    write_checkpoint,
)
from ppl_topics.storage.models import load

CHECKPOINT_EVERY = 60  # By default, a checkpoint is written after this many seconds.


class Checkpoints:
    """A call checks its settings and its code against the file, and may then write to it.

    Without a ``path``, there is nothing to resume and nothing is written.

    Attributes:
        progress: how far the stored fit came; None if the call begins afresh.
        defaults: what the defaults were when the stored fit began.
    """

    def __init__(
        self, path: PathLike | None = None, every: float = CHECKPOINT_EVERY, resume: bool = False
    ) -> None:
        resume = checks.flag("resume", resume)
        if path is not None:
            check_writable(path)
        elif resume:
            raise InputError("resume needs the checkpoint to go on from")
        elif every != CHECKPOINT_EVERY:
            raise InputError("checkpoint_every would do nothing without a checkpoint to write")
        self.path = None if path is None else Path(path)
        self._every, self._last_written = checks.number("checkpoint_every", every), time.monotonic()
        self._stored = _to_resume(self.path, resume) if self.path and self.path.exists() else None
        self.progress = self._stored.progress if self._stored else None
        self.defaults = self._stored.defaults if self._stored else Defaults()

    @property
    def due(self) -> bool:
        return self.path is not None and time.monotonic() - self._last_written >= self._every

    def check_settings(self, identity: dict[str, Any]) -> None:
        self._identity = identity
        if self._stored and (names := self._stored.differences(identity)):
            raise self.made_with_another(names[0])

    def check_code(self, fingerprints: dict[str, str], num_devices: int) -> None:
        """The same code traces to another program under other libraries, or on another device."""
        self._code = fingerprints, environment() | {"devices": num_devices}
        if self._stored is None:
            return
        if self._stored.traced_under == self._code[1]:
            stored = self._stored.fingerprints
            for name in stored | fingerprints:
                if stored.get(name) != fingerprints.get(name):
                    raise self.made_with_another(name)
        elif fingerprints:
            warnings.warn(
                f"{self.path} was written under other versions or on another device, so your own "
                "code cannot be compared with the code that wrote it; it resumes, since its "
                "settings agree",
                stacklevel=2,
            )

    def stored_fit(self, model: Model) -> Fit:
        assert self.path is not None
        fit = load(self.path)
        return load(self.path, model=type(model)) if is_stand_in(fit.model) else fit

    def write(self, fit: Fit, progress: RestartProgress | StreamProgress, complete: bool) -> None:
        """A checkpoint that cannot be written must not end the fit that it is there to keep."""
        if self.path is None:
            return
        checkpoint = Checkpoint(self._identity, *self._code, self.defaults, progress, complete)
        try:
            write_checkpoint(self.path, fit, checkpoint)
        except (InputError, OSError) as error:
            warnings.warn(f"the checkpoint {self.path} was not written: {error}", stacklevel=2)
        self._last_written = time.monotonic()

    def made_with_another(self, name: str) -> InputError:
        return InputError(f"cannot resume from {self.path}: it was made with another {name}")


def _to_resume(path: Path, resume: bool) -> Checkpoint | None:
    if (stored := read_checkpoint(path)) is None:
        raise InputError(f"{path} is a saved model, not a checkpoint")
    if not (resume or stored.complete):
        raise InputError(
            f"{path} holds an unfinished fit: go on with resume=True (--resume), or delete it"
        )
    return stored if resume else None
