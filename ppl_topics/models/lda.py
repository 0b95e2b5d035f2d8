"""Latent Dirichlet allocation, fully smoothed (Blei, Ng and Jordan, 2003)."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
import numpyro
from jaxtyping import Array, Float, Int
from numpyro.distributions import Dirichlet

from ppl_topics.corpus import Corpus
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import AnyArray
from ppl_topics.kernels.doc_priors import DocPrior, FixedPrior, SharedPrior
from ppl_topics.models.learned import Concentration, Learned, checked_prior
from ppl_topics.models.seed_words import seeded_prior
from ppl_topics.models.smoothed import INITIAL_PRIOR, SmoothedModel, spread
from ppl_topics.ppl.entries import Entries
from ppl_topics.ppl.likelihood import observe_words
from ppl_topics.pytree import static


class LDA(SmoothedModel):
    """LDA with a Dirichlet prior on proportions and on topics.

        φ[k] ~ Dirichlet(β),  θ[d] ~ Dirichlet(α),  z ~ θ[d],  w ~ φ[z]

    Args:
        num_topics: K.
        alpha: the prior on a document's proportions. A number or K numbers stay fixed.
            Left out, it is learned as a vector; ``Learned(symmetric=True)`` learns one number.
        beta: the prior on a topic's words. A number or V numbers stay fixed, as does a K x V
            matrix, which gives each topic a prior of its own as :meth:`seeded` does. Left out,
            one number is learned; ``Learned()`` learns one for each word.
        topic_names: names for the first topics.
    """

    alpha: Concentration | Learned | None = None
    beta: Concentration | Learned | None = None
    topic_names: tuple[str, ...] = static(default=())

    saved_as = "lda"
    methods = ("variational-em", "online-vb", "tempered-em", "cvb0", "gibbs", "parallel-gibbs")
    is_textbook = True
    prior_names = ("alpha", "beta")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.alpha = checked_prior("alpha", self.alpha, most_axes=1)
        self.beta = checked_prior("beta", self.beta, most_axes=2)
        if isinstance(self.topic_names, str):
            raise InputError(f"topic_names must be a list, such as [{self.topic_names!r}]")
        self.topic_names = tuple(map(str, self.topic_names))
        self.check_size("alpha", self.num_topics)
        if len(self.topic_names) > self.num_topics:
            raise InputError(f"{len(self.topic_names)} topics are named, of {self.num_topics}")

    @classmethod
    def seeded(
        cls,
        num_topics: int,
        corpus: Corpus,
        seed_words: Mapping[str, Iterable[str]],
        *,
        alpha: Concentration | Learned | None = None,
        beta: float = INITIAL_PRIOR["beta"],
        strength: float = 0.5,
    ) -> "LDA":
        """A model whose first topics are named, and steered towards their seed words.

        Each seed adds ``strength`` times its count in the corpus to its topic's β.

        Example:
            >>> LDA.seeded(20, corpus, {"war": ["army", "navy"], "money": ["bank", "tax"]})
        """
        model = cls(num_topics, alpha, topic_names=tuple(seed_words))
        prior = seeded_prior(model.num_topics, corpus, seed_words, beta, strength)
        return model.replace(beta=prior)

    def program(self, entries: Entries) -> None:
        alpha, beta = self.priors(entries.num_words)
        alpha, beta = self._declared("alpha", alpha), self._declared("beta", beta)
        with numpyro.plate("topics", self.num_topics):
            topic_word = numpyro.sample("topic_word", Dirichlet(beta))
        with entries.documents() as docs:
            doc_topic = numpyro.sample("doc_topic", Dirichlet(alpha))
        observe_words(entries, docs, doc_topic, topic_word)

    def priors(self, num_words: int) -> tuple[Float[Array, " K"], Float[Array, "*K V"]]:
        """α and β as vectors: the fixed values, or those that learning starts from."""
        return spread(self._value("alpha"), self.num_topics), super().topic_prior(num_words)

    def prior_values(self, num_words: int) -> dict[str, Float[Array, "..."]]:
        return dict(zip(self.prior_names, self.priors(num_words), strict=True))

    def with_priors(
        self, alpha: Float[AnyArray, " K"], beta: Float[AnyArray, " V"], *, fixed: bool
    ) -> "LDA":
        """The model whose learned priors are fixed at these values, or else start from them."""
        return self.with_prior_values({"alpha": alpha, "beta": beta}, fixed=fixed)

    def priors_at(self, num_words: int, values: Mapping[str, Array]) -> tuple[Array, ...]:
        return self._bounded_priors(num_words, values)

    def topic_prior(self, num_words: int) -> Float[Array, "*K V"]:
        return self.priors(num_words)[1]

    def prior_on_proportions(
        self, data: Any, alpha: Array | None = None, parameters: Mapping[str, Any] | None = None
    ) -> DocPrior:
        alpha = self.priors(data.num_words)[0] if alpha is None else alpha
        learned = self.learning("alpha")
        return SharedPrior(alpha, **learned.limits) if learned else FixedPrior(alpha)

    def doc_prior(self, num_words: int) -> Float[AnyArray, " K"]:
        used, exact = (
            np.asarray(self.priors(num_words)[0]),
            np.ones(self.num_topics) * self._value("alpha"),
        )
        return exact if np.allclose(used, exact, rtol=1e-6, atol=0) else used  # a subclass's

    def cut_down(self, num_topics: int, words: Int[np.ndarray, " words"]) -> Self:
        alpha = self._cut(self.alpha, num_topics, slice(num_topics))
        beta = self._cut(self.beta, num_topics, words)
        return self.replace(num_topics=num_topics, alpha=alpha, beta=beta, topic_names=())
