"""Documents spread over a mesh of devices, in one process or in several.

Every device runs the single-device program on its own documents, under ``jax.shard_map``.
The sweep then sums the word statistics with one collective, so methods need not know.
"""

import copy
import zlib
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, Self

import jax
import numpy as np
import scipy.sparse as sp
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, Float

from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import Tree, float_type
from ppl_topics.kernels.compiling import MOST_PROGRAMS, TunedJit
from ppl_topics.kernels.layouts import DeviceCounts, lay_out
from ppl_topics.kernels.layouts.minibatches import Minibatches, deal, largest_batch
from ppl_topics.kernels.metadata import Metadata
from ppl_topics.kernels.tokens import Room, Tokens
from ppl_topics.pytree import Value
from ppl_topics.runtime.clock import Clock
from ppl_topics.runtime.placement import UNKNOWN, Placement
from ppl_topics.runtime.progress import show_nothing

AXIS = "documents"


class PerDevice(Value):
    """An array that each device has its own version of."""

    stacked: Array


class Sharded(Placement):
    """Each process passes its own documents, which its devices share by number of entries."""

    def __init__(
        self, counts: sp.csr_matrix, num_topics: int, metadata: Metadata, mesh: Mesh
    ) -> None:
        devices = sorted(mesh.devices.flat, key=lambda device: (device.process_index, device.id))
        processes = {device.process_index for device in devices}
        if len(processes) > 1 and len(processes) != jax.process_count():
            raise InputError("a mesh must span either one process or all of them")
        self.mesh = Mesh(np.array(devices), (AXIS,))
        self.counts, self.num_topics, self.lockstep = counts, num_topics, len(processes) > 1

        sizes = self._gather(counts.shape)
        if len(set(sizes[:, 1])) > 1:
            raise InputError(f"the processes have vocabularies of sizes {sizes[:, 1].tolist()}")
        self.metadata = metadata
        if len(set(self._gather(zlib.crc32(repr(metadata.categories).encode()) >> 1).tolist())) > 1:
            raise InputError(
                "the processes have other categories in their metadata: "
                "give those columns the type 'category', with the same categories in each"
            )
        self.total_docs = int(sizes[:, 0].sum())
        self.first_doc = int(sizes[: jax.process_index(), 0].sum()) if self.lockstep else 0
        shares = np.linspace(0, counts.nnz, len(self.mesh.local_devices) + 1)[1:-1]
        self._bounds = [0, *np.searchsorted(counts.indptr, shares).tolist(), counts.shape[0]]
        self._rows = self._largest(2, *np.diff(self._bounds))
        self.first_docs = self._stack([np.int32(self.first_doc + at) for at in self._bounds[:-1]])
        self.laid_out = self._lay_out()
        self.watch(Clock(), show_nothing)

    def program(self, function: Callable[..., Any], consumes: tuple[int, ...] = ()) -> Any:
        return _on_every_device(function, self.mesh, consumes)

    def put_docs(self, rows: Float[np.ndarray, "D K"]) -> Any:
        # Padding gets equal proportions, which keeps its logarithms finite.
        parts = np.full((len(self._bounds) - 1, self._rows, rows.shape[1]), 1 / rows.shape[1])
        for part, (first, end) in zip(parts, pairwise(self._bounds), strict=True):
            part[: end - first] = rows[first:end]
        return self._stack(list(parts.astype(float_type())))

    def get_docs(self, rows: Any) -> Float[np.ndarray, "D K"]:
        return self._joined(_local_parts(rows.stacked), 0)

    def put_everywhere(self, values: Float[np.ndarray, "K V"]) -> Any:
        return self._stack([np.asarray(values, float_type())] * len(self.mesh.local_devices))

    def read(self, shared: Tree) -> Tree:
        return _map_per_device(lambda array: _local_parts(array)[0], shared)

    def collect(self, tree: Tree, axes: Sequence[int] | None, *, strict: bool) -> Tree:
        paths, structure = jax.tree.flatten_with_path(tree, is_leaf=_is_per_device)
        leaves = []
        for (path, leaf), axis in zip(paths, axes or (), strict=True):
            parts = _local_parts(leaf.stacked)
            if strict and axis < 0 and (axis == UNKNOWN or not _all_alike(parts)):
                raise InputError(
                    f"on a mesh, posterior{jax.tree_util.keystr(path)} differs between devices, "
                    "and has no one axis of documents to join it along; "
                    "sum over documents with data.sum_over_docs"
                )
            leaves.append(parts[0] if axis < 0 else self._joined(parts, axis))
        return jax.tree.unflatten(structure, leaves)

    def with_spare_row(self) -> Self:
        roomier = copy.copy(self)
        roomier._rows += 1
        vars(roomier).pop("tokens", None)
        roomier.laid_out = roomier._lay_out()
        return roomier

    def sum_over_processes(self, values: Any) -> np.ndarray:
        if not self.lockstep:
            return np.asarray(values)
        # One process may have whole numbers and another fractions, and JAX would narrow float64.
        bits = np.array(values, np.float64).reshape(-1).view(np.uint32)
        return self._gather(bits).view(np.float64).sum(0).reshape(np.shape(values))

    @cached_property
    def tokens(self) -> Tokens:
        parts = [part for part, _ in self._parts()]
        _, sizes, leaders = zip(*map(Room.needed_by, parts), strict=True)
        room = Room(self._rows, self._largest(1, *sizes), self._largest(*leaders))
        before = self._gather(sum(sizes))[: jax.process_index() * self.lockstep].sum(dtype=np.int64)
        each = [
            Tokens.build(
                part, self.laid_out, self.num_topics, room, int(before) + sum(sizes[:place])
            )
            for place, part in enumerate(parts)
        ]
        return self._stack(each).replace(documents=self.laid_out)

    def minibatches(self, batch_size: int) -> Minibatches:
        num_batches = -(-self.total_docs // batch_size)
        parts = self._parts()
        capacity = self._largest(*(largest_batch(part, num_batches) for part, _ in parts))
        batches = [
            deal(*part, self.num_topics, num_batches, docs=self._rows, capacity=capacity)
            for part in parts
        ]
        return Minibatches(self.laid_out, self._stack_counts(batches), self.first_docs)

    def _lay_out(self) -> DeviceCounts:
        capacity = self._largest(2, *np.diff(self.counts.indptr[self._bounds]))
        return self._stack_counts(
            [
                jax.device_get(
                    lay_out(
                        part, self.num_topics, rows=self._rows, capacity=capacity, metadata=known
                    )
                )
                for part, known in self._parts()
            ]
        )

    def _parts(self) -> list[tuple[sp.csr_matrix, Metadata]]:
        spans = [slice(first, end) for first, end in pairwise(self._bounds)]
        return [(self.counts[span], self.metadata.take(span)) for span in spans]

    def _joined(self, parts: list[np.ndarray], axis: int) -> np.ndarray:
        sized = zip(parts, np.diff(self._bounds), strict=True)
        return np.concatenate([part.take(range(size), axis) for part, size in sized], axis)

    def _stack_counts(self, parts: list[DeviceCounts]) -> DeviceCounts:
        return self._stack([part.replace(mesh_axes=(AXIS,)) for part in parts])

    def _stack(self, parts: list[Any]) -> Any:
        """Join the local devices' pytrees into one pytree of ``PerDevice`` arrays."""
        sharding = NamedSharding(self.mesh, PartitionSpec(AXIS))

        def stack(*arrays: np.ndarray) -> PerDevice:
            shape = (self.mesh.size, *np.shape(arrays[0]))
            pairs = zip(arrays, self.mesh.local_devices, strict=True)
            shards = [jax.device_put(np.asarray(array)[None], device) for array, device in pairs]
            return PerDevice(jax.make_array_from_single_device_arrays(shape, sharding, shards))

        return jax.tree.map(stack, *parts)

    def _gather(self, values: Any) -> np.ndarray:
        if not self.lockstep:
            return np.asarray(values)[None]
        return np.asarray(multihost_utils.process_allgather(np.asarray(values)))

    def _largest(self, *sizes: int) -> int:
        return int(self._gather(max(sizes)).max())


def _all_alike(parts: list[np.ndarray]) -> bool:
    """Whether the parts are equal, allowing for an accelerator that adds in any order."""
    return all(np.allclose(part, parts[0], rtol=1e-4, atol=0, equal_nan=True) for part in parts[1:])


def _is_per_device(node: Any) -> bool:
    return isinstance(node, PerDevice)


def _map_per_device(function: Callable[[Array], Any], tree: Any) -> Any:
    return jax.tree.map(
        lambda node: function(node.stacked) if _is_per_device(node) else node,
        tree,
        is_leaf=_is_per_device,
    )


def _local_parts(stacked: Array) -> list[np.ndarray]:
    shards = sorted(stacked.addressable_shards, key=lambda shard: shard.index[0].start or 0)
    return [np.asarray(shard.data)[0] for shard in shards]


@lru_cache(MOST_PROGRAMS)
def _on_every_device(function: Any, mesh: Mesh, consumes: tuple[int, ...]) -> Any:
    def on_one_device(*arguments: Any) -> Any:
        results = function(*_map_per_device(lambda stacked: stacked[0], arguments))
        return jax.tree.map(lambda array: PerDevice(array[None]), results)

    def on_all(*arguments: Any) -> Any:
        specs = jax.tree.map(
            lambda node: PartitionSpec(AXIS) if _is_per_device(node) else PartitionSpec(),
            arguments,
            is_leaf=_is_per_device,
        )
        return jax.shard_map(
            on_one_device, mesh=mesh, in_specs=specs, out_specs=PartitionSpec(AXIS), check_vma=False
        )(*arguments)

    return TunedJit(on_all, consumes=consumes)
