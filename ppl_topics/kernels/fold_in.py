"""Topic counts of new documents, with the topics held fixed.

It sits beside the sweep because both fitted models and held-out scores need it.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jaxtyping import Array, Bool, Float, Int
from numpy.typing import ArrayLike

from ppl_topics.kernels import native
from ppl_topics.kernels.arrays import (
    AnyArray,
    Scalar,
    blocks_of,
    normalise,
    round_up_to_bucket,
    to_device,
)
from ppl_topics.kernels.compiling import TunedJit
from ppl_topics.kernels.dirichlet import expected_log
from ppl_topics.kernels.layouts import DeviceCounts, lay_out
from ppl_topics.kernels.layouts.compressed import Compressed
from ppl_topics.kernels.sweep import sweep, sweep_from_logs


def fold_in(
    counts: sp.csr_matrix,
    topics: Float[AnyArray, "K V"],
    alpha: ArrayLike,
    *,
    variational: bool = False,
    max_steps: int = 200,
    tol: float = 1e-5,
) -> Float[np.ndarray, "D K"]:
    """Return α plus each document's expected topic counts, iterating from equal proportions.

    Args:
        counts: the documents. Every word in them must be possible under some topic.
        topics: word probabilities, for smoothed EM; or ρ, if ``variational``.
        alpha: the pseudo-counts, as one number, K numbers, or a row of K for each document.
        variational: whether to update γ by mean field, in place of smoothed EM.
        max_steps: the largest number of sweeps to run.
        tol: a document stops once no proportion moves by more than this. Each stops by
            itself, so its result does not depend on the others.
    """
    num_docs, num_topics = counts.shape[0], len(topics)
    alpha, on_device = np.atleast_2d(np.ones(num_topics) * np.asarray(alpha)), to_device(topics)
    totals = np.empty((num_docs, num_topics))
    for docs in blocks_of(np.full(num_docs, num_topics)):
        part = counts[docs]
        # Padding to a few sizes lets calls share their compiled programs.
        rows = round_up_to_bucket(max(part.shape[0], 8))
        capacity = round_up_to_bucket(max(part.nnz, 4096))
        found = TunedJit(_fold_in, "variational")(
            lay_out(part, num_topics, rows=rows, capacity=capacity, docs_only=True),
            on_device,
            to_device(alpha if len(alpha) == 1 else np.resize(alpha[docs], (rows, num_topics))),
            max_steps,
            float(tol),
            variational=variational,
        )
        totals[docs] = np.asarray(found)[: part.shape[0]]
    return totals


def _fold_in(
    data: DeviceCounts,
    topics: Float[Array, "K V"],
    alpha: Float[Array, "#D K"],
    max_steps: int,
    tol: float,
    *,
    variational: bool,
) -> Float[Array, "D K"]:
    def natively(data: DeviceCounts, word_table: Array, alpha: Array, *limits: Array) -> Array:
        assert isinstance(data.layout, Compressed)
        num_words, size = word_table.shape
        # After the totals come the words' padded weights and their shifts, as scratch.
        shapes = (data.num_docs, size), (num_words, native.padded(size)), (num_words,)
        return native.call(
            "variational_fold_in" if variational else "fold_in",
            kernels,
            [word_table, alpha, *data.layout.by_doc, *limits],
            [(shape, alpha.dtype) for shape in shapes],
        )[0]

    # Scaling a word's row changes no responsibility, and keeps rare words from underflow.
    word_table = expected_log(topics).T if variational else normalise(topics.T)
    kernels = data.layout.kernels if isinstance(data.layout, Compressed) else native.JAX
    limits = jnp.int32(max_steps), jnp.asarray(tol, alpha.dtype)
    definition = partial(_iterate, variational=variational)
    return native.twin(kernels, natively, definition, data, word_table, alpha, *limits)


def _iterate(
    data: DeviceCounts,
    word_table: Float[Array, "V K"],
    alpha: Float[Array, "#D K"],
    max_steps: Int[Array, ""],
    tol: Scalar,
    *,
    variational: bool,
) -> Float[Array, "D K"]:
    def update(
        carry: tuple[Float[Array, "D K"], Bool[Array, "D 1"], int],
    ) -> tuple[Array, Array, int]:
        totals, moving, step = carry
        if variational:
            docs = sweep_from_logs(data, expected_log(totals), word_table).docs
        else:
            docs = sweep(data, normalise(totals), word_table).docs
        change = jnp.abs(normalise(alpha + docs) - normalise(totals)).max(1, keepdims=True)
        return jnp.where(moving, alpha + docs, totals), moving & (change >= tol), step + 1

    even = (alpha.sum(-1) + data.doc_lengths)[:, None] * jnp.ones_like(alpha) / alpha.shape[-1]
    return jax.lax.while_loop(
        lambda carry: carry[1].any() & (carry[2] < max_steps),
        update,
        (even, jnp.ones((data.num_docs, 1), bool), 0),
    )[0]
