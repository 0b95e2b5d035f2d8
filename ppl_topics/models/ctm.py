"""The correlated topic model (Blei and Lafferty, 2007)."""

from typing import Any

import numpy as np
from jaxtyping import Float

from ppl_topics.corpus import as_corpus
from ppl_topics.kernels.arrays import AnyArray
from ppl_topics.models.learned import Concentration, Learned, checked_prior
from ppl_topics.models.mixture import Mixture
from ppl_topics.models.parts import DirichletTopics, LogisticNormalProportions
from ppl_topics.models.parts.logistic_normal import checked_prior_of_logits


class CTM(Mixture):
    """LDA with logistic-normal proportions, under which some topics go together.

        φ[k] ~ Dirichlet(β),  η[d] ~ Normal(μ, Σ),  θ[d] = softmax(η[d])

    Args:
        num_topics: K.
        beta: the prior on a topic's words, as for ``LDA``.
        coefficients: μ, which is kept as the one column of ``STM``'s. Left out, it is learned.
        covariance: Σ, as for ``STM``. Left out, it is learned.

    Example:
        >>> fit(CTM(20), read_corpus("sotu")).topic_correlations()
    """

    beta: Concentration | Learned | None = None
    coefficients: Float[AnyArray, "K 1"] | None = None
    covariance: Float[AnyArray, "K K"] | None = None

    saved_as = "ctm"
    methods = ("variational-em",)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.beta = checked_prior("beta", self.beta, most_axes=2)
        given = self.coefficients, self.covariance
        self.coefficients, self.covariance = checked_prior_of_logits(*given, self.num_topics)

    def proportions(self) -> LogisticNormalProportions:
        return LogisticNormalProportions(
            self.num_topics, "1", coefficients=self.coefficients, covariance=self.covariance
        )

    def topics(self) -> DirichletTopics:
        return DirichletTopics(self.num_topics, self.beta)

    def prior_mean(self, corpus: Any) -> Float[np.ndarray, "D K"]:
        """The mean of η under the prior, which is the same row for each document."""
        return self.proportions().mean_for(None, len(as_corpus(corpus, self)))
