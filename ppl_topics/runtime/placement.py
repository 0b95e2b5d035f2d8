"""Where a fit's documents live. This is the plain case: all of them, on one device."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from jaxtyping import Float

from ppl_topics.kernels import critical_tau
from ppl_topics.kernels.arrays import Tree, float_type, to_device
from ppl_topics.kernels.compiling import TunedJit
from ppl_topics.kernels.layouts import DeviceCounts, lay_out
from ppl_topics.kernels.layouts.minibatches import Minibatches, deal
from ppl_topics.kernels.metadata import Metadata
from ppl_topics.kernels.tokens import Tokens
from ppl_topics.runtime.clock import Clock
from ppl_topics.runtime.progress import ShowProgress, show_nothing

SHARED, UNKNOWN = -1, -2  # mark an array that has no axis of documents, or has several


class Placement:
    """The corpus on its device, and everything that would differ on a mesh of devices.

    Attributes:
        counts: this process's documents, on the host.
        metadata: the columns of those documents that the model reads, on the host.
        laid_out: those documents and columns on the device, as a sweep takes them.
        total_docs: the number of documents in all processes.
        first_doc: how many of those come before this process's own.
        first_docs: on each device, how many of them come before that device's own.
        lockstep: whether other processes must make the same calls at the same time.
        clock, show_progress: those of the fit, for what the placement computes when asked.
    """

    def __init__(
        self, counts: sp.csr_matrix, num_topics: int, metadata: Metadata | None = None
    ) -> None:
        self.counts, self.num_topics, self.metadata = counts, num_topics, metadata or Metadata()
        self.total_docs, self.first_doc, self.lockstep = counts.shape[0], 0, False
        self.first_docs: Any = np.int32(0)
        self.laid_out: DeviceCounts = lay_out(counts, num_topics, metadata=metadata)
        self.watch(Clock(), show_nothing)

    def watch(self, clock: Clock, show_progress: ShowProgress) -> None:
        self.clock, self.show_progress = clock, show_progress

    @cached_property
    def word_totals(self) -> Float[np.ndarray, " V"]:
        """Each word's count in all processes."""
        return self.sum_over_processes(np.ravel(self.counts.sum(0)))

    @cached_property
    def critical_tau(self) -> float:
        return self.critical_tau_of(self.num_topics)

    def critical_tau_of(self, num_topics: int) -> float:
        """Roughly the lowest τ at which tempered EM keeps so many topics of this corpus apart."""
        num_words, steps = self.counts.shape[1], critical_tau.POWER_ITERATIONS
        if num_topics > min(self.total_docs, num_words):
            return critical_tau.CRITICAL_RANGE[1]
        drawn = critical_tau.first_directions(num_words, num_topics)
        directions, rotation = self.put_everywhere(drawn), np.eye(len(drawn.T), dtype=float_type())
        program = self.program(critical_tau.power_step)
        for step in range(steps):
            directions, products = self.clock.call(program, self.laid_out, directions, rotation)
            rotation, lengths = critical_tau.orthonormalising(self.read(products))
            self.show_progress("finding the critical τ", step + 1, steps)
        return critical_tau.tau_of(lengths, num_topics)

    def program(self, function: Callable[..., Any], consumes: tuple[int, ...] = ()) -> Any:
        """Compile a function of one device's documents, so that it runs on every device.

        The arguments at the places ``consumes`` give their memory to the results.
        """
        return TunedJit(function, consumes=consumes)

    def put_docs(self, rows: Float[np.ndarray, "D K"]) -> Any:
        """Send each of this process's documents' rows to the device that holds the document."""
        return to_device(rows)

    def get_docs(self, rows: Any) -> Float[np.ndarray, "D K"]:
        """Fetch the rows of this process's documents to the host. It undoes :meth:`put_docs`."""
        return np.asarray(rows)

    def put_everywhere(self, values: Float[np.ndarray, "K V"]) -> Any:
        """Send every device a copy of the values."""
        return to_device(values)

    def read(self, shared: Tree) -> Tree:
        """Read one copy of a program's output that is the same on every device."""
        return shared

    def collect(self, tree: Tree, axes: Sequence[int] | None, *, strict: bool) -> Tree:
        """Join the devices' parts of an output, along each leaf's axis of documents in ``axes``.

        If ``strict``, a leaf that is neither by document nor the same everywhere is refused.
        """
        return tree

    def with_spare_row(self) -> Self | None:
        """Copy the placement with one more padded row a device. One that never pads gives None."""
        return None

    def sum_over_processes(self, values: Any) -> np.ndarray:
        return np.asarray(values)

    @cached_property
    def tokens(self) -> Tokens:
        return Tokens.of(self.counts, self.laid_out, self.num_topics)

    def minibatches(self, batch_size: int) -> Minibatches:
        """Deal the documents into minibatches, for a method's ``prepare`` to return.

        The method's ``init``, ``step`` and ``posterior`` then get the result as their ``data``.
        ``data.scan`` visits each batch once, and ``data.whole`` is the corpus in one piece.

        Args:
            batch_size: the most documents in a batch, over all devices together. D documents make
                ⌈D / batch_size⌉ batches of nearly equal size, so a batch may have fewer. The
                batches stay the same throughout a fit, and only their order is random.

        Example:
            >>> def prepare(self, model, corpus, placement):
            ...     return placement.minibatches(self.batch_size)
        """
        num_batches = -(-self.total_docs // batch_size)
        batches = deal(self.counts, self.metadata, self.num_topics, num_batches)
        return Minibatches(self.laid_out, batches, self.first_docs)
