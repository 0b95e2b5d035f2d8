"""The sweep: the E step of every hand-written method.

From weights A (D x K) and B (V x K), over the non-zero counts n only:

    s[d,v]     = Σ_k A[d,k] B[v,k]
    docs[d,k]  = A[d,k] Σ_v (n[d,v] / s[d,v]) B[v,k]
    words[v,k] = B[v,k] Σ_d (n[d,v] / s[d,v]) A[d,k]
    ℓ          = Σ n[d,v] log s[d,v]

The responsibilities A[d,k] B[v,k] / s[d,v] are never stored. ``jit``, ``vmap`` and ``grad`` go
through both sweeps.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import AnyArray, Scalar
from ppl_topics.kernels.layouts import DeviceCounts, definitions
from ppl_topics.kernels.layouts.base import Sums


class Expected(NamedTuple):
    """Expected topic counts, each summing to the number of tokens, and ℓ."""

    docs: Float[Array, "D K"]
    words: Float[Array, "V K"]  # None if the counts were laid out with ``docs_only``
    log_likelihood: Scalar


@jax.jit
def sweep(
    data: DeviceCounts, doc_weights: Float[AnyArray, "D K"], word_weights: Float[AnyArray, "V K"]
) -> Expected:
    """Expected counts under responsibilities proportional to A[d,k] B[v,k]."""
    return _run(_from_weights, definitions.from_weights, data, doc_weights, word_weights)


@jax.jit
def sweep_from_logs(
    data: DeviceCounts, doc_logs: Float[AnyArray, "D K"], word_logs: Float[AnyArray, "V K"]
) -> Expected:
    """The sweep at A = exp(doc_logs) and B = exp(word_logs), however small those are."""
    return _run(_from_logs, definitions.from_logs, data, doc_logs, word_logs)


def _run(
    fast: Callable[[DeviceCounts, Array, Array], Sums],
    responsibility: definitions.Responsibility,
    data: DeviceCounts,
    a: Float[AnyArray, "D K"],
    b: Float[AnyArray, "V K"],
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

    def definition(data: DeviceCounts, a: Array, b: Array) -> tuple[Any, ...]:
        _, docs, words, log_likelihood = definitions.over_entries(data.layout, responsibility, a, b)
        return docs, words if data.layout.counts_words else None, log_likelihood

    kernel = definitions.with_definition(lambda *arguments: fast(*arguments)[:3], definition)
    docs, *of_all_docs = kernel(data, a, b)
    return Expected(docs, *data.across_devices(of_all_docs))


def _from_weights(data: DeviceCounts, a: Float[Array, "D K"], b: Float[Array, "V K"]) -> Sums:
    return data.layout.sums(a, b)


def _from_logs(
    data: DeviceCounts, doc_logs: Float[Array, "D K"], word_logs: Float[Array, "V K"]
) -> Sums:
    # exp(ψ(0.01)) is 2e-44, so each row is shifted by its maximum, and ℓ gets the shifts back.
    doc_shift, word_shift = doc_logs.max(1), word_logs.max(1)
    shifted = data.layout.sums(
        jnp.exp(doc_logs - doc_shift[:, None]), jnp.exp(word_logs - word_shift[:, None])
    )
    shifts = (data.doc_lengths * doc_shift).sum() + (data.word_totals * word_shift).sum()
    # That is not enough when a document and one of its words peak at different topics.
    underflowed = shifted.smallest < float(jnp.finfo(shifted.smallest.dtype).tiny) ** (2 / 3)
    return jax.lax.cond(
        underflowed,
        lambda: data.layout.sums_in_log_space(doc_logs, word_logs),
        lambda: shifted._replace(log_likelihood=shifted.log_likelihood + shifts),
    )
