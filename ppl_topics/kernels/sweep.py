"""The sweep: the E step of every hand-written method.

From weights A (D x K) and B (V x K), over the non-zero counts n only:

    s[d,v]     = Σ_k A[d,k] B[v,k]
    docs[d,k]  = A[d,k] Σ_v (n[d,v] / s[d,v]) B[v,k]
    words[v,k] = B[v,k] Σ_d (n[d,v] / s[d,v]) A[d,k]
    ℓ          = Σ n[d,v] log s[d,v]

The responsibilities A[d,k] B[v,k] / s[d,v] are never stored. ``jit``, ``vmap`` and ``grad`` go
through both sweeps.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import AnyArray, Scalar
from ppl_topics.kernels.layouts import DeviceCounts, definitions


class Expected(NamedTuple):
    """The expected topic counts of documents and of words, and ℓ. Each table sums to the tokens."""

    docs: Float[Array, "D K"]
    words: Float[Array, "V K"]  # None if the counts were laid out with ``docs_only``
    log_likelihood: Scalar


@jax.jit
def sweep(
    data: DeviceCounts, doc_weights: Float[AnyArray, "D K"], word_weights: Float[AnyArray, "V K"]
) -> Expected:
    """Expected counts under responsibilities proportional to A[d,k] B[v,k]."""
    return _run(data, doc_weights, word_weights, from_logs=False)


@jax.jit
def sweep_from_logs(
    data: DeviceCounts, doc_logs: Float[AnyArray, "D K"], word_logs: Float[AnyArray, "V K"]
) -> Expected:
    """The sweep at A = exp(doc_logs) and B = exp(word_logs), however small those are."""
    return _run(data, doc_logs, word_logs, from_logs=True)


def _run(
    data: DeviceCounts, a: Float[AnyArray, "D K"], b: Float[AnyArray, "V K"], from_logs: bool
) -> Expected:
    # A gather would clamp the indices of a table that is too short, and say nothing.
    if a.ndim != 2 or (a.shape, b.shape) != (
        (data.num_docs, a.shape[1]),
        (data.num_words, a.shape[1]),
    ):
        raise InputError(
            f"a sweep of {data.num_docs} documents and {data.num_words} words takes weights of "
            f"documents x topics and words x topics, not {a.shape} and {b.shape}"
        )

    kernel = definitions.with_definition(
        lambda layout, a, b: layout.sums(a, b, from_logs),
        lambda layout, a, b: definitions.sums(layout, a, b, from_logs),
    )
    precision = jnp.result_type(data.doc_lengths, a, b)
    layout = jax.tree.map(lambda x: x.astype(precision) if x.dtype.kind == "f" else x, data.layout)
    docs, *of_all_docs = kernel(layout, a.astype(precision), b.astype(precision))
    return Expected(docs, *data.across_devices(of_all_docs))
