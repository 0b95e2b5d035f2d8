"""The sweep: the E step of every hand-written method.

From weights A (D x K) and B (V x K), over the non-zero counts n only:

    s[d,v]     = Σ_k A[d,k] B[v,k]
    docs[d,k]  = A[d,k] Σ_v (n[d,v] / s[d,v]) B[v,k]
    words[v,k] = B[v,k] Σ_d (n[d,v] / s[d,v]) A[d,k]
    ℓ          = Σ n[d,v] log s[d,v]

The two sums mirror each other, so one routine runs twice, with the roles exchanged.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from ppl_topics.kernels.arrays import PRECISION, AnyArray, Scalar
from ppl_topics.kernels.layout import BlockedCounts, Rows


class Expected(NamedTuple):
    """Expected topic counts, each summing to the number of tokens, and ℓ."""

    docs: Float[Array, "D K"]
    words: Float[Array, "V K"]
    log_likelihood: Scalar


class Side(NamedTuple):
    """The expected topic counts of one side's owners, ℓ, and the smallest s met."""

    counts: Float[Array, "owners K"]
    log_likelihood: Scalar
    smallest: Scalar


def sweep(
    data: BlockedCounts, doc_weights: Float[AnyArray, "D K"], word_weights: Float[AnyArray, "V K"]
) -> Expected:
    """Expected counts under responsibilities proportional to A[d,k] B[v,k]."""
    docs = sweep_side(data.by_doc, doc_weights, word_weights)
    words = sweep_side(data.by_word, word_weights, doc_weights)
    return Expected(docs.counts, words.counts, docs.log_likelihood)


def sweep_from_logs(
    data: BlockedCounts, doc_logs: Float[AnyArray, "D K"], word_logs: Float[AnyArray, "V K"]
) -> Expected:
    """The sweep at A = exp(doc_logs) and B = exp(word_logs), however small those are."""
    doc_weights, doc_shift = shifted_exp(doc_logs)
    word_weights, word_shift = shifted_exp(word_logs)
    docs = sweep_side(data.by_doc, doc_weights, word_weights)
    words = sweep_side(data.by_word, word_weights, doc_weights)
    shifts = (data.doc_lengths * doc_shift).sum() + (data.word_totals * word_shift).sum()

    def in_log_space() -> Expected:
        docs = _log_space_side(data.by_doc, doc_logs, word_logs)
        words = _log_space_side(data.by_word, word_logs, doc_logs)
        return Expected(docs.counts, words.counts, docs.log_likelihood)

    return jax.lax.cond(
        _underflowed(docs),
        in_log_space,
        lambda: Expected(docs.counts, words.counts, docs.log_likelihood + shifts),
    )


def doc_counts_from_logs(
    by_doc: Rows, doc_logs: Float[Array, "D K"], word_logs: Float[Array, "V K"]
) -> Float[Array, "D K"]:
    """The ``docs`` of :func:`sweep_from_logs` alone, at half the cost."""
    docs = sweep_side(by_doc, shifted_exp(doc_logs)[0], shifted_exp(word_logs)[0])
    return jax.lax.cond(
        _underflowed(docs),
        lambda: _log_space_side(by_doc, doc_logs, word_logs).counts,
        lambda: docs.counts,
    )


def sweep_side(
    rows: Rows, own: Float[AnyArray, "owners K"], other: Float[AnyArray, "partners K"]
) -> Side:
    """Half of the sweep: with ``data.by_doc``, A and B, it gives ``docs`` and ℓ."""

    def block(
        mine: Float[Array, "R K"], theirs: Float[Array, "R L K"], count: Float[Array, "R L"]
    ) -> Side:
        total = jnp.einsum("rk,rlk->rl", mine, theirs, precision=PRECISION)
        total = jnp.where(count > 0, total, 1)
        weighted = jnp.einsum("rl,rlk->rk", count / total, theirs, precision=PRECISION)
        return Side(weighted, (count * jnp.log(total)).sum(), total.min())

    side = _scan_blocks(block, rows, own, other)
    return side._replace(counts=side.counts * own)


def shifted_exp(
    logs: Float[AnyArray, "rows K"],
) -> tuple[Float[Array, "rows K"], Float[Array, " rows"]]:
    """exp of each row less its maximum, and those maxima. exp(ψ(0.01)) alone is 2e-44."""
    shift = jnp.max(logs, axis=1)
    return jnp.exp(logs - shift[:, None]), shift


def take_rows(table: AnyArray, index: Int[Array, "..."]) -> Array:
    """``table[index]`` for indices that were checked on the host."""
    return jnp.asarray(table).at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _underflowed(side: Side) -> Array:
    # Shifting is not enough when a document and one of its words peak at different topics.
    return side.smallest < float(jnp.finfo(side.smallest.dtype).tiny) ** (2 / 3)


def _log_space_side(
    rows: Rows, own: Float[AnyArray, "owners K"], other: Float[AnyArray, "partners K"]
) -> Side:
    """Exact for any logits, but it takes an exponential for every entry and topic."""

    def block(
        mine: Float[Array, "R K"], theirs: Float[Array, "R L K"], count: Float[Array, "R L"]
    ) -> Side:
        logits = mine[:, None] + theirs
        shift = logits.max(-1)
        weights = jnp.exp(logits - shift[..., None])
        total = weights.sum(-1)
        counts = jnp.einsum("rl,rlk->rk", count / total, weights, precision=PRECISION)
        return Side(counts, (count * (jnp.log(total) + shift)).sum(), total.min())

    return _scan_blocks(block, rows, own, other)


def _scan_blocks(
    block: Callable[[Array, Array, Array], Side],
    rows: Rows,
    own: Float[AnyArray, "owners K"],
    other: Float[AnyArray, "partners K"],
) -> Side:
    def add_block(sums: Array, rows: Rows) -> tuple[Array, tuple[Scalar, Scalar]]:
        part = block(take_rows(own, rows.owner), take_rows(other, rows.partner), rows.count)
        sums = sums.at[rows.owner].add(
            part.counts,
            mode="promise_in_bounds",
            wrap_negative_indices=False,
            indices_are_sorted=True,
        )
        return sums, (part.log_likelihood, part.smallest)

    # ℓ is summed within blocks and then across them, so float32 rounding does not pile up.
    sums, (log_likelihoods, smallest) = jax.lax.scan(add_block, jnp.zeros_like(own), rows)
    return Side(sums, log_likelihoods.sum(), smallest.min())
