"""NumPyro's stochastic variational inference, on a model's own program."""

import copy
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpyro.infer
from jax.scipy.special import xlogy
from jaxtyping import Array, PRNGKeyArray
from numpyro.infer import Trace_ELBO, TraceMeanField_ELBO, init_to_value
from numpyro.infer.autoguide import AutoGuide
from numpyro.infer.svi import SVIState
from numpyro.optim import Adam

from ppl_topics import checks
from ppl_topics.data import Corpus
from ppl_topics.errors import InputError
from ppl_topics.inference.guide_posterior import guide_posterior, is_deterministic, trace_guide
from ppl_topics.inference.method import InitialPoint, Method, Traits
from ppl_topics.inference.placement import Placement
from ppl_topics.inference.posteriors import Posterior
from ppl_topics.inference.site_start import free_values, start_counts
from ppl_topics.kernels.arrays import Scalar
from ppl_topics.models import PLSA, Entries, Model, guides, sites
from ppl_topics.models.sites import Program
from ppl_topics.value import static

NAMED_GUIDES = ("summed-out", "explicit")
HALVING_STEPS = 200  # Adam's rate is halved after this many steps, a third after twice as many


class OptimiserState(NamedTuple):
    """NumPyro's ``SVIState`` without its key, which the loop supplies."""

    optim_state: Any
    mutable_state: Any


class SVI(Method[Model, OptimiserState]):
    """Gradient ascent on the ELBO of a model's program. A step is one optimiser update.

    The built-in guide has a point for each of PLSA's parameters, a Dirichlet for each of LDA's,
    and a Normal in unconstrained space for any other site. Priors that are left out are learned.

    Args:
        guide: "summed-out" leaves z summed out of the model. "explicit" adds q(z), so that the
            ELBO is variational EM's seven-term bound. Or your own: a function of the program's
            ``entries``, or one of NumPyro's ``AutoGuide`` classes.
        optimizer: one of NumPyro's or Optax's, instead of Adam with a falling rate.
        learning_rate: Adam's first rate.
        batch_size: the documents of each step; by default all.
        particles: the draws from the guide that each step averages.
        doc_smoothing, word_smoothing: pseudo-counts for PLSA, as in ``EM``.
    """

    guide: Any = static(default="summed-out")
    optimizer: Any = static(default=None)
    learning_rate: float = 0.1
    batch_size: int | None = static(default=None)
    particles: int = static(default=1)
    doc_smoothing: float = 0.0
    word_smoothing: float = 0.0

    def __post_init__(self) -> None:
        if not callable(self.guide) and self.guide not in NAMED_GUIDES:
            raise InputError(
                "guide must be 'summed-out', 'explicit', a function or an AutoGuide class, "
                f"not {self.guide!r:.60}"
            )
        if self.optimizer is not None:
            try:
                numpyro.infer.SVI(None, None, self.optimizer, None)
            except (ImportError, TypeError):
                raise InputError(
                    f"optimizer must be one of NumPyro's or Optax's, not {self.optimizer!r:.60}"
                ) from None
        if self.batch_size is not None:
            self._set(batch_size=checks.whole_number("batch_size", self.batch_size))
        self._set(
            learning_rate=checks.number("learning_rate", self.learning_rate, above=True),
            particles=checks.whole_number("particles", self.particles),
            doc_smoothing=checks.number("doc_smoothing", self.doc_smoothing),
            word_smoothing=checks.number("word_smoothing", self.word_smoothing),
        )

    @sites.unvalidated()
    def init(
        self, model: Model, data: Entries, start: InitialPoint, key: PRNGKeyArray
    ) -> OptimiserState:
        free = free_values(model, data, start, key)
        params = None if callable(self.guide) else _guide_start(model, data, start, free)
        state = self._svi(model, data, free).init(key, data, init_params=params)
        return OptimiserState(state.optim_state, state.mutable_state)

    @sites.unvalidated()
    def step(
        self, model: Model, data: Entries, state: OptimiserState, key: PRNGKeyArray
    ) -> tuple[OptimiserState, Scalar]:
        svi = self._ready_svi(model, data)
        after, loss = svi.update(SVIState(*state, key), data)
        state = OptimiserState(after.optim_state, after.mutable_state)
        params = svi.get_params(after)
        if is_deterministic(trace_guide(svi.guide, data, params, key)):
            loss = svi.evaluate(after, data)  # ``update`` gives the loss before its step
            if isinstance(model, PLSA) and not callable(self.guide):
                # The program's likelihood is the joint one, and EM reports the conditional.
                point: Any = guide_posterior(model, data.whole(), svi.guide, params)
                loss += xlogy(data.doc_lengths, point.doc_prob).sum()
        return state, -loss

    @sites.unvalidated()
    def posterior(self, model: Model, data: Entries, state: OptimiserState) -> Posterior:
        svi = self._ready_svi(model, data.whole())
        return guide_posterior(
            model, data.whole(), svi.guide, svi.get_params(SVIState(*state, None))
        )

    def prepare(self, model: Model, corpus: Corpus, placement: Placement) -> Entries:
        explicit = self.guide == "explicit"
        entries = Entries.from_counts(
            corpus.counts, batch_size=self.batch_size, explicit_topics=explicit
        )
        sites.check_program(model, entries)
        return entries

    def describe(self, model: Model, corpus: Corpus) -> Traits:
        share = min((self.batch_size or corpus.num_docs) / corpus.num_docs, 1)
        noisy = Traits(
            objective="evidence lower bound estimate"
            + ("" if self.guide == "explicit" else ", topics summed out"),
            max_steps=max(1000, round(50 / share)),
            tol=0,
            passes_per_step=share,
            doc_smoothing=0.1,
            state_floats=corpus.counts.nnz * model.num_topics * 4 * (self.guide == "explicit"),
        )
        if not isinstance(model, PLSA) or callable(self.guide):
            return noisy
        penalised = "penalised " if self.doc_smoothing or self.word_smoothing else ""
        return noisy._replace(
            objective=f"{penalised}conditional log-likelihood" + (" estimate" if share < 1 else ""),
            max_steps=2 * noisy.max_steps,
            # Adam's objective stalls wherever its momentum turns, so only a long calm counts.
            tol=1e-7 if share == 1 else 0,
            settles_after=HALVING_STEPS,
            passes_per_step=2 * share,
            doc_smoothing=self.doc_smoothing,
        )

    def check(self, model: Model, corpus: Corpus) -> None:
        super().check(model, corpus)
        if (self.doc_smoothing or self.word_smoothing) and not isinstance(model, PLSA):
            raise InputError(f"smoothing is for PLSA; {type(model).__name__} has its priors")

    def _ready_svi(self, model: Model, data: Entries) -> numpyro.infer.SVI:
        svi = self._svi(model, data)
        svi.init(jax.random.key(0), data)  # teaches it the constraints; compiles to nothing
        return svi

    def _svi(
        self, model: Model, data: Entries, free: dict[str, Array] | None = None
    ) -> numpyro.infer.SVI:
        guide = self._guide(model, data, free)
        latent = sites.latent_sites(model, data).keys()
        factors = trace_guide(guide, data, {}, jax.random.key(0)).keys() - {"topic"}
        if missing := latent - factors:
            raise InputError(f"the guide must sample the model's sites {sorted(missing)}")
        # Analytic KL needs a factor for each site, and no auxiliary ones.
        elbo = TraceMeanField_ELBO if factors == latent else Trace_ELBO
        program: Program = model.program
        if isinstance(model, PLSA):
            program = sites.smoothed(program, self.doc_smoothing, self.word_smoothing)
        optimizer = self.optimizer or Adam(lambda step: self._rate(data, step), b2=0.99)
        return numpyro.infer.SVI(program, guide, optimizer, elbo(self.particles))

    def _guide(self, model: Model, data: Entries, free: dict[str, Array] | None = None) -> Program:
        if not callable(self.guide):
            return guides.mean_field_guide(model, data)
        if isinstance(self.guide, type) and issubclass(self.guide, AutoGuide):
            trace = sites.trace_at(model, data, free or {})
            values = {name: trace[name]["value"] for name in sites.latent_sites(model, data)}
            return self.guide(model.program, init_loc_fn=init_to_value(values=values))
        # An AutoGuide keeps what it first traced, which must not leak into the next trace.
        return copy.copy(self.guide) if isinstance(self.guide, AutoGuide) else self.guide

    def _rate(self, data: Entries, step: Array) -> Scalar:
        steps_per_pass = data.num_docs / (data.batch_size or data.num_docs)
        return self.learning_rate / (1 + step / max(HALVING_STEPS, 10 * steps_per_pass))


def _guide_start(
    model: Model, data: Entries, start: InitialPoint, free: dict[str, Array]
) -> dict[str, Array]:
    """The built-in guide's first parameters."""
    counts, params = start_counts(start), {}
    for name, site in sites.trace_at(model, data, free).items():
        if not sites.is_latent(site):
            continue
        value = free[name]
        if guides.has_dirichlet_factor(site):
            prior = sites.dirichlet_concentration(site)
            # With no counts to go by, as sure as ten tokens an entry would make it.
            seen = counts.get(name, 10 * value.shape[-1] * site["value"])
            value = seen + (jnp.ones(()) if prior is None else prior)
        params[guides.parameter_name(site)] = value
    return params
