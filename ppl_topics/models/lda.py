"""Latent Dirichlet allocation, fully smoothed (Blei, Ng and Jordan, 2003)."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
import numpyro
from jaxtyping import Array, Float, Int
from numpyro.distributions import Dirichlet, constraints

from ppl_topics.data import Corpus
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import AnyArray, to_device
from ppl_topics.kernels.priors import WIDEST
from ppl_topics.models.base import Model
from ppl_topics.models.learned import Concentration, Learned, checked_prior
from ppl_topics.models.seed_words import seeded_prior
from ppl_topics.ppl.entries import Entries
from ppl_topics.ppl.likelihood import observe_words
from ppl_topics.pytree import is_traced, static

INITIAL_PRIOR = {"alpha": 0.1, "beta": 0.01}
# A free vector β has V numbers and only K rows to learn from, so on little text it swells until
# all topics are equal. The bounds are far from what any healthy corpus has been seen to give.
DEFAULT_LEARNING = {
    "alpha": Learned(bounds=(1e-4, 100)),
    "beta": Learned(symmetric=True, bounds=(1e-3, 10)),
}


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
    is_textbook = True
    prior_names = ("alpha", "beta")
    default_learning = DEFAULT_LEARNING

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
        return model.replace(beta=seeded_prior(num_topics, corpus, seed_words, beta, strength))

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
        self.check_size("beta", num_words)
        alpha, beta = self._value("alpha"), self._value("beta")
        return _spread(alpha, self.num_topics), _spread(beta, num_words)

    def prior_values(self, num_words: int) -> dict[str, Float[Array, "..."]]:
        return dict(zip(self.prior_names, self.priors(num_words), strict=True))

    def with_priors(
        self, alpha: Float[AnyArray, " K"], beta: Float[AnyArray, " V"], *, fixed: bool
    ) -> "LDA":
        """The model whose learned priors are fixed at these values, or else start from them."""
        return self.with_prior_values({"alpha": alpha, "beta": beta}, fixed=fixed)

    def with_prior_values(self, values: Mapping[str, Any], *, fixed: bool) -> Self:
        changes: dict[str, Any] = {}
        for name, learned in self.learned_priors.items():
            if name in values:
                bounds = WIDEST if fixed else learned.bounds
                vector = np.clip(np.asarray(values[name], float), *bounds)
                value = float(np.clip(vector.mean(), *bounds)) if learned.symmetric else vector
                # A prior that was left out comes back with a number for each topic or word.
                found = vector if getattr(self, name) is None and vector.ndim else value
                changes[name] = found if fixed else learned.replace(initial=value)
        return self.replace(**changes)

    def priors_at(self, num_words: int, values: Mapping[str, Array]) -> tuple[Array, ...]:
        bounds = {name: learned.bounds for name, learned in self.learned_priors.items()}
        return tuple(
            _within(
                jnp.broadcast_to(values.get(name, declared), declared.shape),
                *bounds.get(name, WIDEST),
            )
            for name, declared in self.prior_values(num_words).items()
        )

    def doc_prior(self, num_words: int) -> Float[AnyArray, " K"]:
        used, exact = (
            np.asarray(self.priors(num_words)[0]),
            np.ones(self.num_topics) * self._value("alpha"),
        )
        return exact if np.allclose(used, exact, rtol=1e-6, atol=0) else used  # a subclass's

    def topic_leanings(self) -> Float[np.ndarray, "K V"] | float:
        beta = np.asarray(self._value("beta"))
        return beta - beta.min(0) if beta.ndim == 2 else 0.0

    def check_corpus(self, corpus: Corpus) -> None:
        super().check_corpus(corpus)
        self.check_size("beta", corpus.num_words)

    def check_size(self, name: str, size: int) -> None:
        """Refuse a vector prior of the wrong length."""
        shape = np.shape(self._value(name))
        if shape not in ((), (size,), (self.num_topics, size)):
            sizes = f"{self.num_topics} topics" + (f" and {size} words" if name == "beta" else "")
            raise InputError(f"{name} has shape {shape}, but there are {sizes}")

    def cut_down(self, num_topics: int, words: Int[np.ndarray, " words"]) -> Self:
        def cut(prior: Any, columns: Any) -> Any:
            if isinstance(prior, Learned):
                return prior.replace(initial=cut(prior.initial, columns))
            if np.ndim(prior) == 2:
                return prior[:num_topics, columns]
            return prior[columns] if np.ndim(prior) else prior

        alpha, beta = cut(self.alpha, slice(num_topics)), cut(self.beta, words)
        return self.replace(num_topics=num_topics, alpha=alpha, beta=beta, topic_names=())

    def _value(self, name: str) -> Concentration:
        learned = self.learning(name)
        if learned is None:
            return getattr(self, name)
        usual = float(np.clip(INITIAL_PRIOR[name], *learned.bounds))
        return usual if learned.initial is None else learned.initial

    def _declared(self, name: str, prior: Float[Array, "*K n"]) -> Float[Array, "*K n"]:
        if not (learned := self.learning(name)):
            return prior
        initial = prior[0] if learned.symmetric else prior
        value = numpyro.param(name, initial, constraint=constraints.positive, is_prior=True)
        value = value if learned.bounds == WIDEST else _within(value, *learned.bounds)
        return jnp.ones_like(prior) * value


def _within(value: Array, low: float, high: float) -> Array:
    """Unlike ``clip``, it has the whole gradient at a bound."""
    return jnp.where(value < low, low, jnp.where(value > high, high, value))


def _spread(prior: Concentration, size: int) -> Float[Array, "*K size"]:
    if is_traced(prior):
        return jnp.ones(size) * prior
    return to_device(np.ones(size) * np.asarray(prior))  # compiles nothing
