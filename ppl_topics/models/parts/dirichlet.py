"""LDA's two halves, which any other model may take."""

from typing import TYPE_CHECKING, Self

import numpy as np
import numpyro
from jaxtyping import Array, Float, Int
from numpyro.distributions import Dirichlet

from ppl_topics.corpus.counts import Totals
from ppl_topics.errors import InputError
from ppl_topics.models.parts.base import Proportions, Topics
from ppl_topics.models.priors import DEFAULT_LEARNING, INITIAL_PRIOR, Prior, Setting
from ppl_topics.ppl.entries import Entries

if TYPE_CHECKING:
    import pandas as pd

MANY_TOPICS, LEAST_ALPHA_TOTAL, HIGHEST_FLOOR = 100, 0.5, 1e-3  # of an α that is left out
LOWEST_CEILING = 1 / 8  # of a β that is left out


class DirichletProportions(Proportions):
    """θ[d] ~ Dirichlet(α), where ``alpha`` is as for ``LDA``."""

    alpha: Setting = None

    is_conjugate = True

    def __post_init__(self) -> None:
        if (shape := np.shape(self.prior.value)) not in ((), (self.num_topics,)):
            raise InputError(f"alpha has shape {shape}, but there are {self.num_topics} topics")

    def declare(self, entries: Entries) -> tuple[Int[Array, " B"], Float[Array, "B K"]]:
        alpha = self.prior.declared(self.num_topics)
        with entries.documents() as docs:
            return docs, numpyro.sample("doc_topic", Dirichlet(alpha))

    @property
    def prior(self) -> Prior:
        return Prior("alpha", self.alpha)

    @property
    def priors(self) -> dict[str, Prior]:
        return {"alpha": self.prior}

    def alpha_for(self, frame: "pd.DataFrame | None", num_docs: int) -> Float[np.ndarray, " K"]:
        return np.ones(self.num_topics) * np.asarray(self.prior.value)

    def bounded_for(self, corpus: Totals) -> Self:
        """With many topics, α's total matters more than its entries.

        It begins at no more than half a document's length, or it would swamp a short text's counts.
        It has a floor, since repeated texts can each get a topic, which drives it towards zero.
        """
        if self.alpha is not None or self.num_topics < MANY_TOPICS:
            return self
        low, high = (usual := DEFAULT_LEARNING["alpha"]).bounds
        floor = float(np.clip(LEAST_ALPHA_TOTAL / self.num_topics, low, HIGHEST_FLOOR))
        share = corpus.num_tokens / corpus.num_docs / 2 / self.num_topics
        first = float(np.clip(share, 2 * floor, INITIAL_PRIOR["alpha"]))
        return self.replace(alpha=usual.replace(initial=first, bounds=(floor, high)))

    def cut_down(self, num_topics: int, words: Int[np.ndarray, " words"]) -> Self:
        alpha = self.prior.cut(num_topics, slice(num_topics))
        return self.replace(num_topics=num_topics, alpha=alpha)


class DirichletTopics(Topics):
    """φ[k] ~ Dirichlet(β), where ``beta`` is as for ``LDA``."""

    beta: Setting = None

    is_conjugate = True

    def declare(self, entries: Entries) -> Float[Array, "K V"]:
        self.check_words(entries.num_words)
        beta = self.prior.declared(entries.num_words)
        with numpyro.plate("topics", self.num_topics):
            return numpyro.sample("topic_word", Dirichlet(beta))

    @property
    def prior(self) -> Prior:
        return Prior("beta", self.beta)

    @property
    def priors(self) -> dict[str, Prior]:
        return {"beta": self.prior}

    @property
    def leanings(self) -> Float[np.ndarray, "K V"] | float:
        beta = np.asarray(self.prior.value)
        return beta - beta.min(0) if beta.ndim == 2 else 0.0

    def check_words(self, num_words: int) -> None:
        shape = np.shape(self.prior.value)
        if shape not in ((), (num_words,), (self.num_topics, num_words)):
            sizes = f"{self.num_topics} topics and {num_words} words"
            raise InputError(f"beta has shape {shape}, but there are {sizes}")

    def bounded_for(self, corpus: Totals) -> Self:
        """A topic's pseudo-counts, Vβ, may not outweigh its share of the tokens.

        On a few hundred short texts even a symmetric β would go on rising, to equal topics.
        """
        if self.beta is not None:
            return self
        tokens = corpus.num_tokens / (self.num_topics * corpus.num_words)
        # The ceiling is a power of two, so that similar corpora share a compiled program.
        ceiling = 2.0 ** round(np.log2(max(tokens, LOWEST_CEILING)))
        low, high = (usual := DEFAULT_LEARNING["beta"]).bounds
        return self.replace(beta=usual.replace(bounds=(low, min(ceiling, high))))

    def cut_down(self, num_topics: int, words: Int[np.ndarray, " words"]) -> Self:
        return self.replace(num_topics=num_topics, beta=self.prior.cut(num_topics, words))
