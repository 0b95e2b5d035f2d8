"""The saved form of a checkpoint: a saved model that also holds the state that led to it."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from ppl_topics.corpus.archive import read_archive
from ppl_topics.errors import InputError
from ppl_topics.files import PathLike
from ppl_topics.models import Learned
from ppl_topics.results import Fit, Status
from ppl_topics.storage import migrations
from ppl_topics.storage.models import FORMAT_VERSION, write_fit
from ppl_topics.storage.packing import Arrays, pack, unpack

RUNS = ("best", "current")


class Snapshot(NamedTuple):
    """One restart on the host: the leaves of its position, its key and its history."""

    leaves: list[np.ndarray]
    key: list[int]
    objective: list[float]
    seconds: list[float]
    start_passes: float
    version: int = FORMAT_VERSION

    @classmethod
    def of(cls, position: Any, *others: Any) -> Self:
        return cls([np.asarray(_raw(leaf)) for leaf in jax.tree.leaves(position)], *others)

    def position(self, example: Any, call: Callable[..., Any]) -> Any:
        """The stored position, with the structure and the devices of an example.

        ``call`` runs a function of the laid-out corpus, as ``StartContext.call`` does.
        """
        examples, structure = jax.tree.flatten(example)
        shapes = [(_raw(leaf).shape, _raw(leaf).dtype) for leaf in examples]
        leaves = migrations.leaves(self.version, self.leaves, example)
        if shapes != [(leaf.shape, leaf.dtype) for leaf in leaves]:
            raise InputError("the checkpoint's state does not suit this device or method")
        position = jax.tree.unflatten(structure, map(_like, examples, leaves))
        return position._replace(state=migrations.state(self.version, position.state, call))


class RestartProgress(NamedTuple):
    """How far a call of ``fit`` has come.

    ``finished`` has the last objective of each restart that has ended, and ``best`` is the best
    of those restarts.
    """

    finished: list[float]
    seconds: float
    best: Snapshot | None = None
    current: Snapshot | None = None


class StreamProgress(NamedTuple):
    """How far a call of ``fit_stream`` has come.

    Attributes:
        steps: each part's objective, seconds, passes over itself and compile seconds.
        seen: a digest of the documents that had been read by the last of those parts.
        ends: how many documents had been read at the end of each batch that was mixed.
        status: the status of the last part's own fit.
    """

    steps: Float[np.ndarray, "parts 4"] = np.empty((0, 4))
    seen: str = ""
    ends: tuple[int, ...] = ()
    status: str = Status.RUNNING


class Defaults(NamedTuple):
    """What "auto" and a prior that is left out meant when a fit began, if that has changed."""

    start: str | None = None
    prior: Learned | None = None
    chooses_priors: bool = True


class Checkpoint(NamedTuple):
    """What a checkpoint holds beside its fit.

    Attributes:
        identity: the settings that a fit must share to resume it, by the names that errors use.
        fingerprints: likewise, the digests of a user's own code.
        traced_under: the versions and the device on which those digests depend.
    """

    identity: dict[str, Any]
    fingerprints: dict[str, str]
    traced_under: dict[str, Any] | None
    defaults: Defaults
    progress: RestartProgress | StreamProgress
    complete: bool
    version: int = FORMAT_VERSION

    def differences(self, identity: dict[str, Any]) -> list[str]:
        """The names of the settings in which another fit differs from this one."""
        stored = migrations.identity(self.version, self.identity, identity)
        return [name for name, value in identity.items() if stored.get(name) != value]


def write_checkpoint(path: PathLike, fit: Fit, checkpoint: Checkpoint) -> None:
    arrays: Arrays = {}
    header, progress = checkpoint._asdict(), checkpoint.progress._asdict()
    del header["progress"], header["version"]
    header["defaults"] = pack(checkpoint.defaults._asdict(), "checkpoint.defaults", arrays)
    if "steps" in progress:
        arrays["checkpoint.stream"] = progress.pop("steps")
    for name in RUNS:
        if snapshot := progress.pop(name, None):
            progress[name] = snapshot._asdict() | {"leaves": len(snapshot.leaves)}
            arrays |= {f"checkpoint.{name}.{i}": leaf for i, leaf in enumerate(snapshot.leaves)}
    # The file is private, since a sampler's state has the topic of every token.
    write_fit(path, fit, {"checkpoint": header | progress}, arrays, private=True)


def read_checkpoint(path: PathLike) -> Checkpoint | None:
    """The checkpoint in a file; None if the file holds only a model."""
    version, whole_header, arrays = read_archive(path, "model", FORMAT_VERSION)
    if "checkpoint" not in whole_header:
        return None
    try:
        header = migrations.checkpoint_header(version, whole_header["checkpoint"], arrays)
        stored = {name: header[name] for name in Checkpoint._fields if name in header}
        stored["defaults"] = Defaults(**unpack(header["defaults"], arrays))
        return Checkpoint(**stored, progress=_progress(header, arrays, version), version=version)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is a damaged checkpoint: {error}") from error


def _progress(
    header: dict[str, Any], arrays: Arrays, version: int
) -> RestartProgress | StreamProgress:
    if (steps := arrays.get("checkpoint.stream")) is not None:
        return StreamProgress(steps, header["seen"], tuple(header["ends"]), header["status"])
    runs = {}
    for name in header.keys() & RUNS:
        leaves = [arrays[f"checkpoint.{name}.{i}"] for i in range(header[name]["leaves"])]
        runs[name] = Snapshot(**header[name] | {"leaves": leaves, "version": version})
    return RestartProgress(header["finished"], header["seconds"], **runs)


def is_key(leaf: Array) -> bool:
    return jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def _raw(leaf: Array) -> Array:
    return jax.random.key_data(leaf) if is_key(leaf) else leaf


def _like(example: Array, stored: np.ndarray) -> Array:
    if is_key(example):
        return jax.random.wrap_key_data(jnp.asarray(stored), impl=jax.random.key_impl(example))
    return jax.device_put(stored, example.sharding if example.committed else None)
