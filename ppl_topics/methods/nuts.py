"""NumPyro's No-U-Turn sampler, on a model's own program."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Bool, Float, PRNGKeyArray
from numpyro.infer.hmc import HMCState, hmc

from ppl_topics import checks
from ppl_topics.corpus import Corpus
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import Scalar
from ppl_topics.kernels.platforms import platform
from ppl_topics.methods.base import Method, Traits
from ppl_topics.methods.parts.chains import RecordedChains
from ppl_topics.methods.parts.site_start import free_values, start_counts
from ppl_topics.models import Entries, Model
from ppl_topics.posteriors import Draws
from ppl_topics.ppl import reparam, sites
from ppl_topics.ppl.structure import check_program
from ppl_topics.ppl.topic_axes import topic_axes
from ppl_topics.pytree import static
from ppl_topics.runtime.placement import Placement
from ppl_topics.starts import InitialPoint

MOST_PARAMETERS = 10_000  # The parameters number K (D + V).
MOST_PRODUCTS = 500_000  # One gradient takes K products for each non-zero count.
JITTER = 0.5  # Each chain begins up to this far from the start, in the sampler's coordinates.
WARMUP = 300


class Chains(NamedTuple):
    hmc: HMCState  # It has an axis of chains, and no keys, since the loop supplies them.
    positions: dict[str, Float[Array, "draws chains ..."]]  # A ring holds the latest draws.
    diverging: Bool[Array, "draws chains"]
    gradients: Scalar


class NUTS(Method[Model, Chains]):
    """Draws from the exact posterior, for small corpora. A step is a transition of each chain.

    The chains start near the fit's start. Their topics are matched draw by draw, and the
    posterior reports R-hat, effective sample size and divergences. PLSA's parameters get
    uniform priors. A prior that is left out is sampled too, under a log-normal hyperprior.

    Args:
        warmup: the steps that tune the step size and the mass matrix, and are dropped.
        draws: the draws to keep from each chain; the latest, if ``max_steps`` gives more.
        chains: how many chains to run.
        target_accept: raise it towards 1 if transitions diverge.
        max_tree_depth: a transition takes at most 2 to this power of gradients.

    Reference: Hoffman and Gelman, The No-U-Turn Sampler, 2014.
    """

    warmup: int = static(default=WARMUP)
    draws: int = static(default=300)
    chains: int = static(default=4)
    target_accept: float = 0.9
    max_tree_depth: int = static(default=8)

    def __post_init__(self) -> None:
        for name in "warmup", "draws", "chains", "max_tree_depth":
            setattr(self, name, checks.whole_number(name, getattr(self, name)))
        accept = checks.number("target_accept", self.target_accept, high=0.9999, above=True)
        self.target_accept = accept

    @sites.unvalidated()
    def init(self, model: Model, data: Entries, start: InitialPoint, key: PRNGKeyArray) -> Chains:
        start_key, chains_key = jax.random.split(key)
        free = free_values(model, data, start, start_key)
        counts = start_counts(start)
        for name, site in sites.latent_sites(model, data).items():
            if (prior := sites.dirichlet_concentration(site)) is not None:
                free[name] = jnp.log(prior + counts.get(name, _tokens(data, free[name])))
        centre, unravel = ravel_pytree(reparam.position_at(model, data, free))
        begin, _ = self._kernel(model, data)

        def start_chain(key: PRNGKeyArray) -> HMCState:
            return begin(
                unravel(centre + JITTER * jax.random.uniform(key, centre.shape, minval=-1))
            )

        chains = jax.vmap(start_chain)(jax.random.split(chains_key, self.chains))
        ring = jax.tree.map(lambda x: jnp.repeat(x[None], self.draws, axis=0), chains.z)
        return Chains(chains, ring, jnp.zeros((self.draws, self.chains), bool), jnp.zeros(()))

    @sites.unvalidated()
    def step(
        self, model: Model, data: Entries, state: Chains, key: PRNGKeyArray
    ) -> tuple[Chains, Scalar]:
        begin, transition = self._kernel(model, data)
        # NumPyro sets its kernel up in this call, which compiles to nothing.
        begin(jax.tree.map(lambda x: x[0], state.hmc.z))

        def advance(chain: HMCState) -> tuple[HMCState, Scalar]:
            chain = transition(chain)._replace(rng_key=None)
            return chain, reparam.log_likelihood(reparam.log_posterior(model, data, chain.z)[1])

        # The chains run in turn, since in lockstep they would all wait for the deepest tree.
        keyed = state.hmc._replace(rng_key=jax.random.split(key, self.chains))
        chains, log_likelihoods = jax.lax.map(advance, keyed)
        slot = state.hmc.i[0] % self.draws
        positions = jax.tree.map(lambda ring, z: ring.at[slot].set(z), state.positions, chains.z)
        diverging = state.diverging.at[slot].set(chains.diverging)
        gradients = state.gradients + chains.num_steps.sum()
        return Chains(chains, positions, diverging, gradients), log_likelihoods.mean()

    @sites.unvalidated()
    def posterior(self, model: Model, data: Entries, state: Chains) -> RecordedChains:
        def values_at(position: dict[str, Array]) -> tuple[dict[str, Array], tuple[Any, ...]]:
            trace = reparam.log_posterior(model, data, position)[1]
            values = sites.reported_values(trace)
            priors = model.parts.concentrations_at(values, data.num_words)
            taken = {
                x for x, prior in zip(("alpha", "beta"), priors, strict=True) if prior is not None
            }
            return {name: values[name] for name in values.keys() - taken}, priors

        steps = state.hmc.i[0]
        positions, diverging = jax.tree.map(
            lambda ring: jnp.roll(ring, -steps, axis=0).swapaxes(0, 1),
            (state.positions, state.diverging),
        )
        others, priors = jax.vmap(jax.vmap(values_at))(positions)
        theta, phi = (others.pop(name) for name in sites.RESULT_SITES)
        axes = topic_axes(model, data) if others else {}
        by_site = tuple((name, axes[name]) for name in others)
        return RecordedChains(
            Draws(theta, phi), priors, others, diverging, steps, self.warmup, by_site
        )

    def prepare(self, model: Model, corpus: Corpus, placement: Placement) -> Entries:
        entries = Entries.from_counts(corpus.counts, metadata=placement.metadata)
        check_program(model, entries)
        return entries

    def tuned(self, state: Chains) -> dict[str, Any]:
        step_size = np.mean(np.asarray(state.hmc.adapt_state.step_size))
        return {"step_size": step_size, "extra_passes": state.gradients}

    def describe(self, model: Model, corpus: Corpus) -> Traits:
        size = model.num_topics * (corpus.num_docs + corpus.num_words)
        return Traits(
            objective="mean log-likelihood of the chains",
            max_steps=self.warmup + self.draws,
            tol=0,
            settles_after=self.warmup,
            passes_per_step=self.chains,  # These give the objective; ``tuned`` adds the gradients.
            doc_smoothing=1.0,  # the uniform prior that PLSA's proportions get
            state_floats=2 * size * self.chains * self.draws,
            # Matching the draws takes this on the host, whose memory only a CPU shares.
            working_floats=4 * size * self.chains * self.draws * (platform() == "cpu"),
            passes_vary=True,
        )

    def within(self, steps: int) -> Self:
        warmup = max(steps // 2, 1) if self.warmup == WARMUP else self.warmup
        return self.replace(warmup=warmup)

    def check(self, model: Model, corpus: Corpus) -> None:
        super().check(model, corpus)
        for amount, size, limit in (
            ("topics x (documents + words)", corpus.num_docs + corpus.num_words, MOST_PARAMETERS),
            ("topics x non-zero counts", corpus.counts.nnz, MOST_PRODUCTS),
        ):
            if model.num_topics * size > limit:
                raise InputError(
                    f"NUTS is for small corpora: {amount} is {model.num_topics * size:,}, and its "
                    f"limit is {limit:,}; use Gibbs for draws, or VariationalEM or SVI"
                )

    def _kernel(
        self, model: Model, data: Entries
    ) -> tuple[Callable[[Any], HMCState], Callable[[HMCState], HMCState]]:
        """NumPyro's two functions: one gives a chain's first state, and one its next."""
        potential = jax.jit(lambda z: -reparam.log_posterior(model, data, z)[0])
        init_kernel, sample_kernel = hmc(potential, algo="NUTS")

        def begin(position: dict[str, Array]) -> HMCState:
            chain = init_kernel(
                position,
                self.warmup,
                step_size=0.1,
                target_accept_prob=self.target_accept,
                max_tree_depth=self.max_tree_depth,
                trajectory_length=None,
            )
            return chain._replace(
                rng_key=None, adapt_state=chain.adapt_state._replace(rng_key=None)
            )

        return begin, sample_kernel


def _tokens(data: Entries, logits: Float[Array, "*rows n"]) -> Float[Array, "*rows n"]:
    """The corpus's tokens, shared among the rows and then by their probabilities."""
    return jax.nn.softmax(logits) * data.doc_lengths.sum() * logits.shape[-1] / logits.size
