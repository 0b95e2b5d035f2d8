"""Topic counts of new documents, with the topics held fixed.

It sits beside the sweep because both fitted models and held-out scores need it.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jaxtyping import Array, Bool, Float
from numpy.typing import ArrayLike

from ppl_topics.kernels.arrays import AnyArray, normalise, round_up_to_bucket, to_device
from ppl_topics.kernels.dirichlet import expected_log
from ppl_topics.kernels.layout import Rows, block_rows
from ppl_topics.kernels.sweep import doc_counts_from_logs, sweep_side


def fold_in(
    counts: sp.csr_matrix,
    topics: Float[AnyArray, "K V"],
    alpha: ArrayLike,
    *,
    variational: bool = False,
    max_steps: int = 200,
    tol: float = 1e-5,
) -> Float[np.ndarray, "D K"]:
    """α plus each document's expected topic counts, iterated from equal proportions.

    Args:
        counts: the documents. Every word in them must be possible under some topic.
        topics: word probabilities, for smoothed EM; or ρ, if ``variational``.
        alpha: pseudo-counts, one number or K.
        variational: update γ by mean field instead.
        max_steps: the most sweeps.
        tol: a document stops once no proportion moves by more than this. Each stops by
            itself, so its result does not depend on the others.
    """
    num_docs, num_topics = counts.shape[0], len(topics)
    lengths = np.zeros(round_up_to_bucket(num_docs))
    lengths[:num_docs] = np.ravel(counts.sum(1))
    totals = _iterate(
        block_rows(counts, num_topics, bucketed=True),
        to_device(lengths),
        to_device(topics),
        to_device(np.broadcast_to(alpha, num_topics)),
        max_steps,
        float(tol),
        variational=variational,
    )
    return np.asarray(totals, float)[:num_docs]


@partial(jax.jit, static_argnames="variational")
def _iterate(
    by_doc: Rows,
    lengths: Float[Array, " D"],
    topics: Float[Array, "K V"],
    alpha: Float[Array, " K"],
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
            docs = doc_counts_from_logs(by_doc, expected_log(totals), word_table)
        else:
            docs = sweep_side(by_doc, normalise(totals), word_table).counts
        change = jnp.abs(normalise(alpha + docs) - normalise(totals)).max(1, keepdims=True)
        return jnp.where(moving, alpha + docs, totals), moving & (change >= tol), step + 1

    even = jnp.broadcast_to((alpha.sum() + lengths[:, None]) / len(alpha), (len(lengths), len(alpha)))
    return jax.lax.while_loop(
        lambda carry: carry[1].any() & (carry[2] < max_steps),
        update,
        (even, jnp.ones((len(lengths), 1), bool), 0),
    )[0]
