"""Topic counts of new documents, with the topics held fixed.

It sits beside the sweep because both fitted models and held-out scores need it.
"""

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jaxtyping import Array, Bool, Float
from numpy.typing import ArrayLike

from ppl_topics.kernels.arrays import AnyArray, normalise, round_up_to_bucket, to_device
from ppl_topics.kernels.compiling import TunedJit
from ppl_topics.kernels.dirichlet import expected_log
from ppl_topics.kernels.layouts import DeviceCounts, lay_out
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
    # Padding to a few sizes lets calls share their compiled programs.
    rows = round_up_to_bucket(max(num_docs, 8))
    capacity = round_up_to_bucket(max(counts.nnz, 4096))
    if np.ndim(alpha) == 2:
        alpha = np.pad(np.asarray(alpha), ((0, rows - num_docs), (0, 0)), constant_values=1)
    totals = TunedJit(_iterate, "variational")(
        lay_out(counts, num_topics, rows=rows, capacity=capacity, docs_only=True),
        to_device(topics),
        to_device(np.ones(num_topics) * np.asarray(alpha)),
        max_steps,
        float(tol),
        variational=variational,
    )
    return np.asarray(totals, float)[:num_docs]


def _iterate(
    data: DeviceCounts,
    topics: Float[Array, "K V"],
    alpha: Float[Array, "*D K"],
    max_steps: int,
    tol: float,
    *,
    variational: bool,
) -> Float[Array, "D K"]:
    # Scaling a word's row changes no responsibility, and keeps rare words from underflow.
    word_table = expected_log(topics).T if variational else normalise(topics.T)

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
