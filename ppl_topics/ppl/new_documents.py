"""New documents under any program. Each is run by itself, so it does not depend on the others."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float, PRNGKeyArray
from numpyro.optim import Adam

from ppl_topics.kernels.arrays import PRECISION, Scalar, choose, round_up_to_bucket
from ppl_topics.kernels.metadata import Metadata
from ppl_topics.kernels.sampled_fold_in import Sampling
from ppl_topics.ppl import sites
from ppl_topics.ppl.applied import Applied
from ppl_topics.ppl.entries import Entries

BLOCK_DOCS = 32
NARROWEST = 64  # entries a document; padding to a few widths lets calls share their programs
ENCODER_DRAWS = 64
CLIMBING_STEPS, FIRST_RATE = 400, 0.3
LEAPFROGS = 4
FLATTEST = 1e-2  # the least curvature that is believed, since a softmax is flat along one line

Point = Float[Array, " n"]
Results = tuple[Float[Array, " K"], Float[Array, " V"]]


class FoldedIn(NamedTuple):
    doc_topic: Float[np.ndarray, "D K"]
    words: Float[np.ndarray, "D V"]  # P(word | document); it has no columns unless asked for


def fold_in(
    applied: Applied,
    counts: sp.csr_matrix,
    metadata: Metadata,
    sampling: Sampling | None = None,
    *,
    with_words: bool,
) -> FoldedIn:
    """Posterior means by ``sampling`` or else by an encoder. With neither, the values at the mode.

    That mode is taken in unconstrained space. For LDA it is the result of smoothed EM.
    """
    sizes = np.diff(counts.indptr)
    order = np.argsort(sizes, kind="stable")
    applied, blocks = jax.device_put(applied), []
    for first in range(0, len(order), BLOCK_DOCS):
        docs = np.resize(order[first : first + BLOCK_DOCS], BLOCK_DOCS)
        width = min(round_up_to_bucket(max(int(sizes[docs].max()), NARROWEST)), counts.shape[1])
        entries = Entries.one_by_one(counts[docs], metadata.take(docs), width)
        chains = sampling and sampling._replace(keys=sampling.keys[docs])
        blocks.append(jax.device_get(_fold_in_each(applied, entries, chains, with_words)))
    places = np.argsort(order)
    return FoldedIn(
        *(np.vstack(parts)[places].astype(float) for parts in zip(*blocks, strict=True))
    )


@partial(jax.jit, static_argnames="with_words")
@sites.unvalidated()
def _fold_in_each(
    applied: Applied, documents: Entries, sampling: Sampling | None, with_words: bool
) -> tuple[Float[Array, "B K"], Float[Array, "B V"]]:
    def one(entries: Entries, seed: Any) -> Results:
        def results(trace: dict[str, sites.Site]) -> Results:
            words = applied.word_probabilities(entries, trace)[0] if with_words else jnp.zeros(0)
            return trace["doc_topic"]["value"][0], words

        def encoded(key: PRNGKeyArray) -> Results:
            drawn = {name: site["value"] for name, site in applied.encoded(entries, key).items()}
            return results(applied.trace_at(entries, {}, drawn))

        if applied.encoder and not sampling:
            draws = jax.lax.map(encoded, jax.random.split(jax.random.key(0), ENCODER_DRAWS))
            return draws[0].mean(0), draws[1].mean(0)

        origin, unravel = ravel_pytree(applied.origin(entries))

        def energy(point: Point) -> Scalar:
            return -applied.log_density(entries, unravel(point))

        def at(point: Point) -> Results:
            return results(applied.trace_at(entries, unravel(point)))

        mode = _lowest(energy, origin)
        if sampling is None or not mode.size:
            return at(mode)
        return _mean_of_a_chain(energy, at, mode, sampling._replace(keys=seed))

    return jax.vmap(one)(documents, sampling and sampling.keys)


def _lowest(energy: Callable[[Point], Scalar], origin: Point) -> Point:
    # Short memories let the steps follow a gradient that shrinks by orders of magnitude.
    adam = Adam(lambda step: FIRST_RATE * (1 - step / CLIMBING_STEPS) ** 2, b1=0.8, b2=0.9)
    state = jax.lax.fori_loop(
        0,
        CLIMBING_STEPS,
        lambda _, state: adam.update(jax.grad(energy)(adam.get_params(state)), state),
        adam.init(origin),
    )
    return adam.get_params(state)


def _mean_of_a_chain(
    energy: Callable[[Point], Scalar], at: Callable[[Point], Results], mode: Point, chain: Sampling
) -> Results:
    """Hamiltonian Monte Carlo, in coordinates that are whitened by the curvature at the mode."""
    curvatures, axes = jnp.linalg.eigh(jax.hessian(energy)(mode))
    scales = axes / jnp.sqrt(jnp.maximum(jnp.abs(curvatures), FLATTEST))
    longest = min(0.8, 1.4 / len(mode) ** 0.25)

    def placed(white: Point) -> Point:
        return mode + jnp.matmul(scales, white, precision=PRECISION)

    with_slope = jax.value_and_grad(lambda white: energy(placed(white)))

    def transition(number: Array, carry: tuple) -> tuple:
        state, sums = carry
        keys = jax.random.split(jax.random.fold_in(jax.random.key(chain.keys), number), 3)
        first = jax.random.normal(keys[0], mode.shape)
        length = longest * jax.random.uniform(keys[1], minval=0.2)

        def leapfrog(_: int, moving: tuple) -> tuple:
            (white, _, slope), momentum = moving
            white += length * (halfway := momentum - length / 2 * slope)
            height, slope = with_slope(white)
            return (white, height, slope), halfway - length / 2 * slope

        proposed, last = jax.lax.fori_loop(0, LEAPFROGS, leapfrog, (state, first))
        gained = state[1] - proposed[1] + (first @ first - last @ last) / 2
        state = choose(-jax.random.exponential(keys[2]) < gained, proposed, state)
        weight = (number >= chain.burn_in) / chain.draws
        return state, jax.tree.map(lambda x, y: x + weight * y, sums, at(placed(state[0])))

    begun = (0 * mode, *with_slope(0 * mode)), jax.tree.map(jnp.zeros_like, at(mode))
    return jax.lax.fori_loop(0, chain.burn_in + chain.draws, transition, begun)[1]
