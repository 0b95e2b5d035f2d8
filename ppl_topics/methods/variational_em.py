"""Mean-field variational EM, for any model whose two parts each have a factor."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from ppl_topics.corpus import Corpus
from ppl_topics.errors import InputError
from ppl_topics.factors import FACTORS, Factor
from ppl_topics.kernels.arrays import Scalar
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.kernels.sweep import Expected, sweep, sweep_from_logs
from ppl_topics.methods.base import Method, Traits, affordable_tol
from ppl_topics.methods.claims import CoordinateAscent
from ppl_topics.models import LDA, Mixture, Model
from ppl_topics.models.parts.base import Part, declares_as
from ppl_topics.posteriors import Posterior
from ppl_topics.posteriors.factored import posterior_of
from ppl_topics.starts import InitialPoint


class VariationalState(NamedTuple):
    proportions: Factor
    topics: Factor
    expected: Expected  # the counts under the η that is optimal for those two


class VariationalEM(Method[Model, VariationalState]):
    """Coordinate ascent on the evidence lower bound. For LDA a step is

        E step:  γ = α + Σ_v n η,  ρ = β + Σ_d n η
        M step:  Newton's method on each prior that is learned
        E step:  η[d,v,k] ∝ exp(E log θ[d,k] + E log φ[k,v])

    Each maximises the bound given the rest, so the bound never falls. For DMR, α has a row for
    each document, and the objective also holds the log prior of the coefficients.

    A prior that is left out keeps the value that the sampled start chooses. From any other start
    it takes the M step, as ``Learned()`` always does.

    Attributes:
        factors: each part of a model gets the first of these that serves it. A subclass adds yours.

    Reference: Li Hang, Statistical Learning Methods, 2nd edition, chapter 20.
    """

    models = (LDA, Mixture)
    factors: ClassVar[tuple[type[Factor], ...]] = FACTORS
    shardable = True

    def init(
        self, model: Model, data: DeviceCounts, start: InitialPoint, key: PRNGKeyArray
    ) -> VariationalState:
        expected, num_groups = start.expected, data.metadata.num_groups
        if num_groups > 1:  # Every group begins with the start's topics.
            topics_of_each = jnp.tile(start.topic_word.T, (num_groups, 1))
            expected = sweep(data.grouped(), start.doc_topic, topics_of_each)
        counts = expected.docs, expected.words.T
        values = start.learned | {"doc_topic": start.doc_topic}
        proportions, topics = (
            self._factor_for(part).first(part, data, rows, values)
            for part, rows in zip(model.parts, counts, strict=True)
        )
        if start.earlier and not model.parts.are_conjugate:  # The factors may be that fit's own.
            expected = _expected(data, proportions, topics)
        return VariationalState(proportions, topics, expected)

    def step(
        self, model: Model, data: DeviceCounts, state: VariationalState, key: PRNGKeyArray
    ) -> tuple[VariationalState, Scalar]:
        parts = model.parts
        proportions = state.proportions.updated(parts.proportions, data, state.expected.docs)
        topics = state.topics.updated(parts.topics, data, state.expected.words.T)

        expected = _expected(data, proportions, topics)
        bound = (
            expected.log_likelihood  # terms 3 + 4 − 7
            - proportions.divergence(parts.proportions, data)  # terms 5 − 1
            - topics.divergence(parts.topics, data)  # terms 6 − 2
        )
        return VariationalState(proportions, topics, expected), bound

    def posterior(self, model: Model, data: DeviceCounts, state: VariationalState) -> Posterior:
        return posterior_of(state.proportions, state.topics)

    @property
    def claim(self) -> CoordinateAscent:
        return CoordinateAscent(softmax_bound=self._softmax_bound)

    def describe(self, model: Model, corpus: Corpus) -> Traits:
        return Traits(
            objective="evidence lower bound",
            # A step costs little more than its sweep only if both priors are Dirichlets.
            tol=affordable_tol(model, corpus) if model.parts.are_conjugate else Traits().tol,
            monotone=True,
            start="sampled",
            holds_chosen_priors=True,
        )

    def _check_settings(self, model: Model) -> None:
        for part in model.parts:
            self._factor_for(part)

    def _factor_for(self, part: Part) -> type[Factor]:
        # A subclass of a part may declare another prior, for which the factor was not derived.
        for factor in self.factors:
            if any(declares_as(part, kind) for kind in factor.serves):
                return factor
        raise InputError(
            f"{type(self).__name__} has no factor for {type(part).__name__}: write a pt.Factor, "
            "and add it to the factors of a subclass; or use SVI"
        )

    def _softmax_bound(self, model: Model) -> dict[str, str]:
        logits = (self._factor_for(part).logits for part in model.parts)
        return {table: x for table, x in zip(("doc_topic", "topic_word"), logits, strict=True) if x}


def _expected(data: DeviceCounts, proportions: Factor, topics: Factor) -> Expected:
    """The E step of q(z). Topics that differ by period or group have columns for each."""
    return sweep_from_logs(data.grouped(), proportions.expected_log(), topics.expected_log().T)
