"""PLSA's parameters in both forms. Each form gives the other's by Bayes' rule."""

import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Float
from scipy.special import xlogy

from ppl_topics.corpus import Corpus
from ppl_topics.kernels.arrays import AnyArray, normalise, to_device
from ppl_topics.kernels.layouts import DeviceCounts, lay_out
from ppl_topics.kernels.sweep import sweep
from ppl_topics.posteriors.base import Posterior


class PLSAEstimate(Posterior):
    """What both forms offer.

    Attributes:
        topic_word: P(w | z), K x V.
        doc_topic: P(z | d), D x K.
        doc_prob: P(d).
        topic_prob: P(z).
        topic_doc: P(d | z), K x D.
    """

    parameters: Mapping[str, AnyArray] | None = dataclasses.field(default=None, kw_only=True)

    if TYPE_CHECKING:

        @property
        def doc_prob(self) -> Float[AnyArray, " D"]: ...

        @property
        def topic_prob(self) -> Float[AnyArray, " K"]: ...

        @property
        def topic_doc(self) -> Float[AnyArray, "K D"]: ...

    def site_values(self) -> dict[str, AnyArray]:
        both_forms = ("doc_prob", "topic_prob", "topic_doc")
        return super().site_values() | {name: getattr(self, name) for name in both_forms}

    def normalised(self, data: DeviceCounts) -> Self:
        """The estimate with every distribution scaled to sum to one."""
        return self.replace(
            doc_topic=normalise(self.doc_topic), topic_word=normalise(self.topic_word)
        )

    def to_generative(self) -> "GenerativeForm":
        return GenerativeForm(self.doc_prob, self.doc_topic, self.topic_word)

    def to_cooccurrence(self) -> "CooccurrenceForm":
        return CooccurrenceForm(self.topic_prob, self.topic_doc, self.topic_word)

    def factors(
        self,
    ) -> tuple[Float[AnyArray, "V K"], Float[np.ndarray, "K K"], Float[AnyArray, "K D"]]:
        """U, Σ and Vᵀ, whose product is the V x D matrix of P(w, d)."""
        return self.topic_word.T, np.diag(self.topic_prob), self.topic_doc

    def conditional_log_likelihood(self, corpus: Corpus) -> float:
        """Σ n[d,w] log P(w | d) of the training corpus."""
        data = lay_out(self._training_counts(corpus), len(self.topic_word), docs_only=True)
        expected = sweep(data, to_device(self.doc_topic), to_device(self.topic_word.T))
        return float(expected.log_likelihood)

    def joint_log_likelihood(self, corpus: Corpus) -> float:
        """Σ n[d,w] log P(d, w) of the training corpus."""
        conditional = self.conditional_log_likelihood(corpus)
        return conditional + float(xlogy(corpus.doc_lengths, np.asarray(self.doc_prob)).sum())


class GenerativeForm(PLSAEstimate):
    """P(d), P(z | d) and P(w | z)."""

    doc_prob: Float[AnyArray, " D"]
    doc_topic: Float[AnyArray, "D K"]
    topic_word: Float[AnyArray, "K V"]

    saved_as = "plsa_generative"

    @property
    def topic_prob(self) -> Float[AnyArray, " K"]:
        return (self.doc_topic.T * self.doc_prob).sum(1)

    @property
    def topic_doc(self) -> Float[AnyArray, "K D"]:
        return normalise(self.doc_topic.T * self.doc_prob)


class CooccurrenceForm(PLSAEstimate):
    """P(z), P(d | z) and P(w | z)."""

    topic_prob: Float[AnyArray, " K"]
    topic_doc: Float[AnyArray, "K D"]
    topic_word: Float[AnyArray, "K V"]

    saved_as = "plsa_cooccurrence"

    def normalised(self, data: DeviceCounts) -> Self:
        totals = data.sum_over_docs(self.topic_doc.T)
        return self.replace(
            topic_prob=normalise(self.topic_prob),
            topic_doc=self.topic_doc / jnp.where(totals > 0, totals, 1)[:, None],
            topic_word=normalise(self.topic_word),
        )

    @property
    def doc_prob(self) -> Float[AnyArray, " D"]:
        return (self.topic_doc.T * self.topic_prob).sum(1)

    @property
    def doc_topic(self) -> Float[AnyArray, "D K"]:
        return normalise(self.topic_doc.T * self.topic_prob)
