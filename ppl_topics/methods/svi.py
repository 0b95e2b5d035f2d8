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
from ppl_topics.corpus import Corpus
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import Scalar
from ppl_topics.methods.base import Method, Traits
from ppl_topics.methods.parts.guide_posterior import guide_posterior, is_deterministic
from ppl_topics.methods.parts.guide_start import continued_parameters, derived_guide_start
from ppl_topics.methods.parts.site_start import free_values, matched_parameters
from ppl_topics.models import Entries, Model
from ppl_topics.models.base import has_own_guide
from ppl_topics.models.parts import FreeTopics
from ppl_topics.posteriors import Posterior
from ppl_topics.ppl import guides, sites
from ppl_topics.ppl.distributions import GATHERED_FLOATS
from ppl_topics.ppl.sites import Program
from ppl_topics.ppl.structure import check_program
from ppl_topics.pytree import is_traced, static
from ppl_topics.runtime.placement import Placement
from ppl_topics.starts import InitialPoint

NAMED_GUIDES = ("summed-out", "explicit")
FIRST_RATE = 0.1
STEPS = "optimiser_steps"  # in ``Fit.tuned``
HALVING_STEPS = 200  # Adam's rate is halved after this many steps, a third after twice as many


class OptimiserState(NamedTuple):
    """NumPyro's ``SVIState`` without its key, which the loop supplies."""

    optim_state: Any
    mutable_state: Any


class SVI(Method[Model, OptimiserState]):
    """Gradient ascent on the ELBO of a model's program. A step is one optimiser update.

    The model supplies the guide. Unless it wrote its own, that has a point for each of PLSA's
    parameters, a Dirichlet for each of LDA's, and a Normal in unconstrained space for any other
    site. Priors that are left out are learned. A guide's parameters are kept in
    ``posterior.parameters``, and ``start=fit`` goes on from them.

    Args:
        guide: "summed-out" is the model's, with z summed out. "explicit" adds q(z), so that the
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
    learning_rate: float = FIRST_RATE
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
            if self.learning_rate != FIRST_RATE:
                raise InputError(
                    "give learning_rate or optimizer, not both: an optimizer has its own rate"
                )
        if self.batch_size is not None:
            self.batch_size = checks.whole_number("batch_size", self.batch_size)
        self.learning_rate = checks.number("learning_rate", self.learning_rate, above=True)
        self.particles = checks.whole_number("particles", self.particles)
        self.doc_smoothing = checks.number("doc_smoothing", self.doc_smoothing)
        self.word_smoothing = checks.number("word_smoothing", self.word_smoothing)

    @sites.unvalidated()
    def init(
        self, model: Model, data: Entries, start: InitialPoint, key: PRNGKeyArray
    ) -> OptimiserState:
        free = free_values(model, data, start, key)
        svi = self._svi(model, data, free)
        params = derived_guide_start(model, data, start, free) if self._is_derived(model) else {}
        sets_its_own = not self._reads_start(model)
        params |= {} if sets_its_own else matched_parameters(model, data, start, free)
        params |= continued_parameters(model, svi.guide, data, start, required=sets_its_own)
        state = svi.init(key, data, init_params=params or None)
        steps, moments = state.optim_state
        if start.earlier and self.optimizer is None:  # its rate goes on falling
            steps += jnp.asarray(start.earlier.tuned.get(STEPS, 0), steps.dtype)
        return OptimiserState((steps, moments), state.mutable_state)

    @sites.unvalidated()
    def step(
        self, model: Model, data: Entries, state: OptimiserState, key: PRNGKeyArray
    ) -> tuple[OptimiserState, Scalar]:
        svi = self._ready_svi(model, data)
        after, loss = svi.update(SVIState(*state, key), data)
        state = OptimiserState(after.optim_state, after.mutable_state)
        params = _params(svi, state)
        if is_deterministic(sites.trace_guide(svi.guide, data, params, key)):
            loss = svi.evaluate(after, data)  # ``update`` gives the loss before its step
            if self._is_maximum_likelihood(model):
                # The program's likelihood is the joint one, and EM reports the conditional.
                point = guide_posterior(model, data.whole(), svi.guide, params, keep_params=False)
                loss += xlogy(data.doc_lengths, point.site_values()["doc_prob"]).sum()
        return state, -loss

    @sites.unvalidated()
    def posterior(self, model: Model, data: Entries, state: OptimiserState) -> Posterior:
        svi = self._ready_svi(model, data.whole())
        # The derived guide of PLSA or LDA has no parameters that its posterior does not show.
        keep = not (model.parts.are_conjugate and self._is_derived(model))
        return guide_posterior(
            model, data.whole(), svi.guide, _params(svi, state), keep_params=keep
        )

    def prepare(self, model: Model, corpus: Corpus, placement: Placement) -> Entries:
        explicit = self.guide == "explicit"
        entries = Entries.from_counts(
            corpus.counts,
            batch_size=self.batch_size,
            explicit_topics=explicit,
            metadata=placement.metadata,
        )
        check_program(model, entries)
        return entries.replace(non_centred=self._reads_start(model))

    def describe(self, model: Model, corpus: Corpus) -> Traits:
        share = min((self.batch_size or corpus.num_docs) / corpus.num_docs, 1)
        # Adam's moments, and far more for the gradient of a draw from a Dirichlet.
        by_doc, by_word = (4, 4) if _is_plsa(model) else (27, 40)
        tables = model.num_topics * (by_doc * corpus.num_docs + by_word * corpus.num_words)
        block = min(share * corpus.counts.nnz * model.num_topics, GATHERED_FLOATS)
        noisy = Traits(
            objective="evidence lower bound estimate"
            + ("" if self.guide == "explicit" else ", topics summed out"),
            max_steps=max(1000, round(50 / share)),
            tol=0,
            passes_per_step=share,
            doc_smoothing=0.1,
            state_floats=corpus.counts.nnz * model.num_topics * 4 * (self.guide == "explicit"),
            start="annealed" if self._reads_start(model) else None,
            working_floats=9 * corpus.counts.nnz + tables + int(2.5 * block),
        )
        if not self._is_maximum_likelihood(model):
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

    def tuned(self, state: OptimiserState) -> dict[str, Any]:
        return {STEPS: state.optim_state[0]}

    def own_guide(self, model: Model) -> Program | None:
        if (
            self._is_derived(model)
            or _is_automatic(self.guide)
            or isinstance(self.guide, AutoGuide)
        ):
            return None
        return self.guide if callable(self.guide) else model.guide

    def _check_settings(self, model: Model) -> None:
        smoothing = self.doc_smoothing, self.word_smoothing
        if not _is_plsa(model) and any(not is_traced(amount) and amount for amount in smoothing):
            raise InputError(f"smoothing is for PLSA; {type(model).__name__} has its priors")

    def _is_derived(self, model: Model) -> bool:
        return self.guide == "explicit" or not (callable(self.guide) or has_own_guide(model))

    def _reads_start(self, model: Model) -> bool:
        return self._is_derived(model) or _is_automatic(self.guide)

    def _is_maximum_likelihood(self, model: Model) -> bool:
        return _is_plsa(model) and self._is_derived(model)

    def _ready_svi(self, model: Model, data: Entries) -> numpyro.infer.SVI:
        svi = self._svi(model, data)
        svi.init(jax.random.key(0), data)  # teaches it the constraints; compiles to nothing
        return svi

    def _svi(
        self, model: Model, data: Entries, free: dict[str, Array] | None = None
    ) -> numpyro.infer.SVI:
        guide = self._guide(model, data, free)
        latent = sites.latent_sites(model, data).keys()
        factors = sites.trace_guide(guide, data, {}, jax.random.key(0)).keys() - {"topic"}
        if missing := latent - factors:
            raise InputError(f"the guide must sample the model's sites {sorted(missing)}")
        # Analytic KL needs a factor for each site, and no auxiliary ones.
        elbo = TraceMeanField_ELBO if factors == latent else Trace_ELBO
        program: Program = model.program
        if _is_plsa(model):
            program = sites.smoothed(program, self.doc_smoothing, self.word_smoothing)
        optimizer = self.optimizer or Adam(lambda step: self._rate(data, step), b2=0.99)
        return numpyro.infer.SVI(program, guide, optimizer, elbo(self.particles))

    def _guide(self, model: Model, data: Entries, free: dict[str, Array] | None = None) -> Program:
        if self._is_derived(model):
            return guides.mean_field_guide(model, data)
        if not callable(self.guide):
            return model.guide
        if _is_automatic(self.guide):
            trace = sites.trace_at(model, data, free or {})
            values = {name: trace[name]["value"] for name in sites.latent_sites(model, data)}
            return self.guide(model.program, init_loc_fn=init_to_value(values=values))
        # An AutoGuide keeps what it first traced, which must not leak into the next trace.
        return copy.copy(self.guide) if isinstance(self.guide, AutoGuide) else self.guide

    def _rate(self, data: Entries, step: Array) -> Scalar:
        steps_per_pass = data.num_docs / (data.batch_size or data.num_docs)
        return self.learning_rate / (1 + step / max(HALVING_STEPS, 10 * steps_per_pass))


def _is_plsa(model: Model) -> bool:
    return isinstance(model.parts.topics, FreeTopics)


def _is_automatic(guide: Any) -> bool:
    return isinstance(guide, type) and issubclass(guide, AutoGuide)


def _params(svi: numpyro.infer.SVI, state: OptimiserState) -> dict[str, Any]:
    return svi.get_params(SVIState(*state, None)) | (state.mutable_state or {})
