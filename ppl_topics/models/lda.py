"""Latent Dirichlet allocation, fully smoothed (Blei, Ng and Jordan, 2003)."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpyro
from jaxtyping import Array, Float
from numpyro.distributions import Dirichlet

from ppl_topics.corpus import Corpus
from ppl_topics.errors import InputError
from ppl_topics.expressions import is_ours
from ppl_topics.models.base import Model
from ppl_topics.models.learned import Concentration, Learned, checked_prior
from ppl_topics.models.parts import DirichletProportions, DirichletTopics, Parts
from ppl_topics.models.priors import INITIAL_PRIOR, Prior
from ppl_topics.models.seed_words import seeded_prior
from ppl_topics.ppl.entries import Entries
from ppl_topics.ppl.likelihood import observe_words
from ppl_topics.pytree import static


class LDA(Model):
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

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "priors" in vars(cls) and is_ours(cls.program):
            raise InputError(
                f"{cls.__name__}.priors would not reach LDA's program: give alpha= and beta="
            )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.alpha = checked_prior("alpha", self.alpha, most_axes=1)
        self.beta = checked_prior("beta", self.beta, most_axes=2)
        if isinstance(self.topic_names, str):
            raise InputError(f"topic_names must be a list, such as [{self.topic_names!r}]")
        self.topic_names = tuple(map(str, self.topic_names))
        self._parts()  # which refuses an α of the wrong length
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
        self._parts().topics.check_words(entries.num_words)
        alpha = Prior("alpha", self.alpha).declared(self.num_topics)
        beta = Prior("beta", self.beta).declared(entries.num_words)
        with numpyro.plate("topics", self.num_topics):
            topic_word = numpyro.sample("topic_word", Dirichlet(beta))
        with entries.documents() as docs:
            doc_topic = numpyro.sample("doc_topic", Dirichlet(alpha))
        observe_words(entries, docs, doc_topic, topic_word)

    @property
    def parts(self) -> Parts:
        return self._parts()

    def priors(self, num_words: int) -> tuple[Float[Array, " K"], Float[Array, "*K V"]]:
        """α and β as vectors: the fixed values, or those that learning starts from."""
        values = self._parts().prior_values(num_words)
        return values["alpha"], values["beta"]

    def _parts(self) -> Parts:
        size = self.num_topics
        return Parts(DirichletProportions(size, self.alpha), DirichletTopics(size, self.beta))
