"""The ELBO of any guide on any program, with q(z) at its optimum. It knows no model.

    ELBO = E[log p(all but the words) − log q] + Σ n[d,v] log Σ_k exp(E log θ[d,k] + E log φ[k,v])

An expectation that has no closed form is a mean over batches of draws from the guide. The
jackknife over batches gives the standard error, and removes the bias of the logarithms.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from numpyro.ops.provenance import eval_provenance

from ppl_topics.kernels.arrays import Scalar
from ppl_topics.kernels.metadata import GROUP
from ppl_topics.ppl import sites
from ppl_topics.ppl.distributions import WordGivenDocument
from ppl_topics.ppl.entries import Entries
from ppl_topics.ppl.structure import word_site
from ppl_topics.verification import expectations
from ppl_topics.verification.guided import Arrays, Guided, Moves

BATCHES = 32
DRAWN_A_BATCH, DRAWS_A_BATCH = 2**16, (16, 1024)  # numbers; and the limits on whole draws


class Reading(NamedTuple):
    """Which ELBO is meant.

    Attributes:
        softmax_bounds: pairs of a table and its logits η, for which log E Σ exp η stands in the
            place of E log Σ exp η.
        by_draws: take E log θ and E log φ from draws, even where they have a closed form.
        summed_out: sum z out of the program, instead of giving it a factor.
    """

    softmax_bounds: tuple[tuple[str, str], ...] = ()
    by_draws: bool = False
    summed_out: bool = False


class Terms(NamedTuple):
    """The expectations of which the ELBO is made. E log θ is ``logs[0] − log normalisers[0]``."""

    others: Scalar
    weight: Scalar  # of the words, which is one unless the program scales them
    logs: tuple[Float[Array, "rows n"], ...]
    normalisers: tuple[Float[Array, "rows 1"], ...]


@dataclass
class Elbo:
    """The ELBO for one program and one kind of posterior, at any values of that kind."""

    example: Guided
    reading: Reading
    seed: int

    @cached_property
    def no_moves(self) -> Moves:
        return self.example.no_moves()

    @cached_property
    def draws(self) -> int:
        """How many draws, in pairs, make a batch. With none, every term has a closed form."""
        with sites.unvalidated():
            shapes = jax.eval_shape(Guided.draw, self.example, jax.random.key(0))
            sources = eval_provenance(lambda **x: _terms(self.example, x, self.reading), **shapes)
        size = sum(shapes[name].size for name in set().union(*jax.tree.leaves(sources)))
        return size and int(np.clip(DRAWN_A_BATCH // size, *DRAWS_A_BATCH)) // 2 * 2

    @np.errstate(invalid="ignore")  # A move that is too long may leave the domain of q.
    def estimates(
        self, at: Guided, moves: Moves | None = None, *, stream: int = 0, batches: int = BATCHES
    ) -> Float[np.ndarray, " batches"]:
        """Values whose mean is the ELBO. One ``stream`` has the same random numbers at any move."""
        terms = self._batches(at, moves or self.no_moves, stream, batches)
        pooled = _mean(terms)
        whole = float(_total(at.entries, pooled)[0])
        if (count := len(terms)) == 1:
            return np.full(2, whole)
        rests = (
            jax.tree.map(lambda x, y: (count * x - y) / (count - 1), pooled, one) for one in terms
        )
        return np.array(
            [count * whole - (count - 1) * float(_total(at.entries, x)[0]) for x in rests]
        )

    def gradients(self, at: Guided, *, stream: int = 0) -> list[Moves]:
        """Gradients whose mean is the ELBO's."""
        weights = _total(at.entries, _mean(self._batches(at, self.no_moves, stream, BATCHES // 2)))[
            1
        ]
        given = self.reading, self.draws
        keys = self._keys(stream, BATCHES // 2)
        return jax.device_get([_pulled_back(at, self.no_moves, x, weights, *given) for x in keys])

    def _batches(self, at: Guided, moves: Moves, stream: int, count: int) -> list[Terms]:
        keys = self._keys(stream, count)
        return jax.device_get([_batch(at, moves, key, self.reading, self.draws) for key in keys])

    def _keys(self, stream: int, count: int) -> np.ndarray:
        rng = np.random.default_rng([self.seed, stream])
        return rng.integers(2**32, size=(count if self.draws else 1, 2), dtype=np.uint32)


def _mean(terms: list[Terms]) -> Terms:
    return jax.tree.map(lambda *parts: np.mean(parts, 0), *terms)


def _terms(guided: Guided, drawn: Arrays, reading: Reading) -> Terms:
    """The terms at one draw, with each closed form in the place of its draw."""
    factors, trace = guided.traces(drawn)
    words = None if reading.summed_out else word_site(trace)
    others = [
        expectations.negative_divergence(factors[name], site)
        if name in factors
        else sites.log_density(site)
        for name, site in trace.items()
        if site["type"] == "sample" and site is not words
    ]
    logs, normalisers = [], []
    for name in sites.RESULT_SITES if words else ():
        table = getattr(words["fn"], name)  # type: ignore[index]
        if logits := dict(reading.softmax_bounds).get(name):
            mean, total = expectations.softmax_moments(trace[logits], factors, table.shape[1])
        else:
            mean = expectations.mean_log(table, {} if reading.by_draws else factors)
            total = jnp.ones_like(table[:, :1])
        logs.append(mean)
        normalisers.append(total)
    weight = 1.0 if words is None or words["scale"] is None else words["scale"]
    return Terms(
        jnp.asarray(sum(others), float), jnp.asarray(weight, float), tuple(logs), tuple(normalisers)
    )


@partial(jax.jit, static_argnums=(3, 4))
@sites.unvalidated()
def _batch(guided: Guided, moves: Moves, key: Any, reading: Reading, draws: int) -> Terms:
    moved = guided.moved(moves)
    root = jax.random.wrap_key_data(key, impl="threefry2x32")

    def one(number: Array) -> Terms:
        own, of_pair = (jax.random.fold_in(root, x) for x in (2 * number, 4 * (number // 2) + 1))
        drawn = moved.draw(own, (of_pair, 1 - 2 * (number % 2)))
        # The mean of a term that needs no draw is taken without making a copy of it for each.
        return jax.lax.pmean(_terms(moved, drawn, reading), "draws")

    return jax.vmap(one, axis_name="draws", out_axes=None)(jnp.arange(max(draws, 1)))


@partial(jax.jit, static_argnums=(4, 5))
def _pulled_back(
    guided: Guided, moves: Moves, key: Any, weights: Terms, reading: Reading, draws: int
) -> Moves:
    return jax.vjp(lambda moves: _batch(guided, moves, key, reading, draws), moves)[1](weights)[0]


@jax.jit
@partial(jax.value_and_grad, argnums=1)
def _total(entries: Entries, terms: Terms) -> Scalar:
    """The ELBO. Its sum over topics is the program's likelihood, at exp E log θ and exp E log φ."""
    if not terms.logs:
        return terms.others
    log_theta, log_phi = (
        x - jnp.log(n) for x, n in zip(terms.logs, terms.normalisers, strict=True)
    )
    # Each document and each word is scaled, so that the geometric means do not underflow.
    doc_shift, word_shift = jax.lax.stop_gradient((log_theta.max(1), log_phi.max(0)))
    floor = jnp.log(jnp.finfo(log_theta.dtype).tiny) / 2
    theta = jnp.exp(jnp.maximum(log_theta - doc_shift[:, None], floor))
    phi = jnp.exp(jnp.maximum(log_phi - word_shift, floor))
    words = jnp.asarray(entries.word)
    groups = entries.metadata[GROUP] if phi.ndim == 3 else None
    mixture = WordGivenDocument(theta, phi, entries.doc, entries.count, groups)
    shifts = doc_shift[entries.doc] + word_shift.ravel()[mixture.column_of(words)]
    return terms.others + terms.weight * (mixture.log_prob(words) + (entries.count * shifts).sum())
