"""Mistakes in a fitted program that would make its results for new documents silently wrong."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jaxtyping import Array, Float

from ppl_topics.kernels.arrays import Scalar
from ppl_topics.ppl import sites
from ppl_topics.ppl.applied import Applied, Free
from ppl_topics.ppl.entries import MADE_UP_TOKENS, Entries
from ppl_topics.ppl.structure import depends_on_array_of

AGREEMENT = 1e-3  # relative to the largest entry; far above float32's rounding


def treats_documents_alone(applied: Applied, entries: Entries) -> bool:
    """Whether the encoder, or else the program, gives a document the same among others as alone.

    It does not if it uses a statistic of its batch, or indexes an array of its own by document.
    """
    shape = entries.num_docs, entries.num_words
    counts = sp.csr_matrix((entries.count, entries.word, entries.first_of_doc), shape)
    apart = Entries.one_by_one(counts, entries.metadata, MADE_UP_TOKENS)
    return _agree(*_together_and_apart(applied, entries, apart))


def holds_rows(applied: Applied, entries: Entries, num_docs: int) -> bool:
    """Whether documents depend on an array in the program that has a row for each training one."""
    is_ambiguous = num_docs in (entries.num_docs, entries.num_words, applied.model.num_topics)
    return not is_ambiguous and depends_on_array_of(num_docs, _by_document, applied, entries)


def states_its_own_likelihood(applied: Applied, entries: Entries) -> bool:
    """Whether ``word_probabilities`` give the program's likelihood, up to a constant."""
    return _agree(*_slopes(applied, entries))


@jax.jit
@sites.unvalidated()
def _together_and_apart(applied: Applied, together: Entries, apart: Entries) -> tuple[Array, Array]:
    return _by_document(applied, together), jax.vmap(partial(_by_document, applied))(apart)[:, 0]


def _by_document(applied: Applied, entries: Entries) -> Float[Array, "D n"]:
    """The gradient of each document's density, and its proportions; or its encoder's gradient."""
    free = _off_centre(applied, entries)
    trace = applied.trace_at(entries, free)

    def encoded(free: Free) -> Scalar:
        factors, values = (
            applied.encoded(entries, jax.random.key(0)),
            applied.trace_at(entries, free),
        )
        return jnp.asarray(sum(_nearness(x, values[name]["value"]) for name, x in factors.items()))

    slopes = jax.grad(encoded if applied.encoder else partial(applied.log_density, entries))(free)
    rows = [
        jnp.moveaxis(slope, sites.plate_axis(trace[name], "documents") or 0, 0)
        for name, slope in slopes.items()
    ]
    return jnp.hstack(
        [x.reshape(entries.num_docs, -1) for x in (*rows, trace["doc_topic"]["value"])]
    )


def _nearness(factor: sites.Site, value: Array) -> Scalar:
    if sites.is_delta(factor):  # its own density has no gradient
        return -((value - factor["value"]) ** 2).sum()
    return factor["fn"].log_prob(value).sum()


@jax.jit
@sites.unvalidated()
def _slopes(applied: Applied, entries: Entries) -> tuple[Array, Array]:
    def both(free: Free) -> Float[Array, " 2"]:
        trace = applied.trace_at(entries, free)
        table = applied.word_probabilities(entries, trace)[entries.doc, entries.word]
        of_sites = [sites.log_density(site) for site in sites.observed(trace)]
        return jnp.stack([(entries.count * jnp.log(table)).sum(), *of_sites])

    slopes = jax.jacrev(both)(_off_centre(applied, entries))
    stated, *declared = jnp.hstack([x.reshape(len(x), -1) for x in slopes.values()])
    return stated, jnp.stack(declared)[jnp.abs(jnp.stack(declared) - stated).max(1).argmin()]


def _off_centre(applied: Applied, entries: Entries) -> Free:
    """Values that are the same for every document, and differ between its entries."""
    trace, point = applied.trace_at(entries, {}), {}
    for name, origin in applied.origin(entries).items():
        axis = sites.plate_axis(trace[name], "documents")
        shape = [1 if index == axis else size for index, size in enumerate(origin.shape)]
        point[name] = origin + np.cos(1 + np.arange(np.prod(shape))).reshape(shape)
    return point


def _agree(first: Array, second: Array) -> bool:
    found, expected = np.asarray(first), np.asarray(second)
    return bool(np.abs(found - expected).max() <= AGREEMENT * np.abs(found).max())
