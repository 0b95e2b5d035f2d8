"""Probabilistic latent semantic analysis (Hofmann, 1999)."""

from typing import Literal

import jax.numpy as jnp
import numpyro
from numpyro.distributions import Dirichlet, Distribution

from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import normalise
from ppl_topics.models.base import Model
from ppl_topics.models.parts import FreeProportions, FreeTopics, Parts
from ppl_topics.ppl.distributions import Choice, DocumentAndWord
from ppl_topics.ppl.entries import Entries
from ppl_topics.ppl.likelihood import observe_words
from ppl_topics.pytree import static


class PLSA(Model):
    """PLSA, in either of two forms that describe the same distributions.

        generative:    P(d, w) = P(d) Σ_z P(z | d) P(w | z)
        cooccurrence:  P(d, w) = Σ_z P(z) P(d | z) P(w | z)

    It has no priors, so its log density is the joint log-likelihood.

    Args:
        num_topics: K.
        form: "generative" or "cooccurrence".
    """

    form: Literal["generative", "cooccurrence"] = static(default="generative")

    saved_as = "plsa"
    methods = ("em", "tempered-em")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.form not in ("generative", "cooccurrence"):
            raise InputError(f"form must be 'generative' or 'cooccurrence', not {self.form!r}")

    def program(self, entries: Entries) -> None:
        with numpyro.plate("topics", self.num_topics):
            topic_word = numpyro.sample("topic_word", _any_probabilities(entries.num_words))

        if self.form == "generative":
            closed_form = normalise(entries.doc_lengths)
            doc_prob = numpyro.deterministic("doc_prob", closed_form)
            with entries.documents() as docs:
                doc_topic = numpyro.sample("doc_topic", _any_probabilities(self.num_topics))
            batch = entries.of(docs)
            numpyro.sample("doc", Choice(doc_prob, batch.count), obs=docs[batch.doc])
            observe_words(entries, docs, doc_topic, topic_word)
        else:
            topic_prob = numpyro.sample("topic_prob", _any_probabilities(self.num_topics))
            with numpyro.plate("topics", self.num_topics):
                topic_doc = numpyro.sample("topic_doc", _any_probabilities(entries.num_docs))
            numpyro.deterministic("doc_topic", normalise(topic_doc.T * topic_prob))  # Bayes' rule
            with entries.documents() as docs:
                batch = entries.of(docs)
            seen = None if batch.word is None else jnp.stack([docs[batch.doc], batch.word])
            pairs = DocumentAndWord(topic_prob, topic_doc, topic_word, batch.count)
            numpyro.sample("doc_and_word", pairs, obs=seen)

    @property
    def parts(self) -> Parts:
        return Parts(FreeProportions(self.num_topics, self.form), FreeTopics(self.num_topics))


def _any_probabilities(size: int) -> Distribution:
    """A parameter with no prior: uniform when simulated, and absent from the density."""
    return Dirichlet(jnp.ones(size)).mask(False)
