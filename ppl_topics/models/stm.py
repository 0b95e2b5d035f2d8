"""The structural topic model (Roberts, Stewart and Airoldi, 2016)."""

from typing import Any

import numpy as np
from jaxtyping import Float

from ppl_topics.corpus import as_corpus
from ppl_topics.kernels.arrays import AnyArray
from ppl_topics.models.learned import Concentration, Learned, checked_prior
from ppl_topics.models.mixture import Mixture, check_column, checked_variance, coded, refuse_unused
from ppl_topics.models.parts import DeviatingTopics, DirichletTopics, LogisticNormalProportions
from ppl_topics.models.parts.formula import SIGMA
from ppl_topics.models.parts.logistic_normal import checked_prior_of_logits
from ppl_topics.pytree import static, traceable_number


class STM(Mixture):
    """Correlated topics whose prevalence follows covariates x, and whose words may follow a group.

        η[d] ~ Normal(Γ x[d], Σ),  θ[d] = softmax(η[d]),  φ[k] ~ Dirichlet(β)

    With ``content``, a document of the group g takes its words from φ[k,·,g] = softmax(b[k,·,g]):

        c[k,v] ~ Normal(0, spread),  b[k,v,g] ~ Normal(c[k,v], drift)

    Args:
        num_topics: K.
        formula: the columns of ``corpus.metadata`` that make x, as for ``DMR``. "1" names none.
        content: a column whose groups may speak of a topic in different words.
        beta: the prior on a topic's words, as for ``LDA``, if there is no ``content``.
        sigma: each column of Γ is Normal(0, σ²Σ).
        coefficients: Γ, with a row for each topic and a column for each of ``terms``.
        covariance: Σ. Both may leave out the last topic, whose η is then zero, as in R's stm.
        drift, spread: the two variances of ``content``. Each of these four is learned if left out.
        coding, grouping: how x and the groups are read. Left out, they are the corpus's.

    Example:
        >>> fit(STM(20, "party + s(year)", content="party"), read_corpus("sotu"))
    """

    formula: str = static()
    content: str | None = static(default=None)
    beta: Concentration | Learned | None = None
    sigma: float = SIGMA
    coefficients: Float[AnyArray, "K P"] | None = None
    covariance: Float[AnyArray, "K K"] | None = None
    drift: float | None = None
    spread: float | None = None
    coding: str | None = coded()
    grouping: str | None = coded()

    saved_as = "stm"
    methods = ("variational-em",)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.beta = checked_prior("beta", self.beta, most_axes=2)
        self.sigma = traceable_number("sigma", self.sigma, above=True)
        given = self.coefficients, self.covariance
        self.coefficients, self.covariance = checked_prior_of_logits(*given, self.num_topics)
        self.drift = checked_variance("drift", self.drift)
        self.spread = checked_variance("spread", self.spread)
        if self.content is None:
            refuse_unused("without content=", drift=self.drift, spread=self.spread)
        else:
            check_column("content", self.content)
            refuse_unused("with content=, whose topics have no Dirichlet prior", beta=self.beta)

    def proportions(self) -> LogisticNormalProportions:
        settings = self.formula, self.sigma, self.coefficients, self.coding, self.covariance
        return LogisticNormalProportions(self.num_topics, *settings)

    def topics(self) -> DirichletTopics | DeviatingTopics:
        if self.content is None:
            return DirichletTopics(self.num_topics, self.beta)
        settings = self.content, self.spread, self.drift, self.grouping
        return DeviatingTopics(self.num_topics, *settings)

    @property
    def terms(self) -> list[str]:
        """The names of the columns of x, and so of ``coefficients``."""
        return self.proportions().terms

    def prior_mean(self, corpus: Any) -> Float[np.ndarray, "D K"]:
        """Γ x, the mean of η under the prior, for each document of a corpus or row of metadata."""
        if hasattr(corpus, "columns"):
            return self.proportions().mean_for(corpus, len(corpus))
        corpus = as_corpus(corpus, self)
        return self.proportions().mean_for(corpus.metadata, len(corpus))
