"""Latent Dirichlet allocation, fully smoothed (Blei, Ng and Jordan, 2003)."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import jax.numpy as jnp
import numpy as np
import numpyro
from jaxtyping import Array, Float
from numpyro.distributions import Dirichlet, constraints

from ppl_topics.data import Corpus
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import AnyArray, float_type
from ppl_topics.kernels.priors import PRIOR_FLOOR
from ppl_topics.models.base import Model
from ppl_topics.models.entries import Entries
from ppl_topics.models.likelihood import observe_words
from ppl_topics.models.seed_words import seeded_prior
from ppl_topics.value import Value, static

Concentration: TypeAlias = float | Float[AnyArray, "*topics n"]
INITIAL_PRIOR = {"alpha": 0.1, "beta": 0.01}


class Learned(Value):
    """A prior that is estimated from the corpus.

    Args:
        symmetric: learn one number, instead of one for each topic (α) or word (β).
        initial: where learning starts; by default 0.1 for α and 0.01 for β.
    """

    symmetric: bool = static(default=False)
    initial: Concentration | None = None


class LDA(Model):
    """LDA with a Dirichlet prior on proportions and on topics.

        φ[k] ~ Dirichlet(β),  θ[d] ~ Dirichlet(α),  z ~ θ[d],  w ~ φ[z]

    Args:
        num_topics: K.
        alpha: the prior on a document's proportions. A number or K numbers stay fixed.
            Left out, it is learned as a vector; ``Learned(symmetric=True)`` learns one number.
        beta: the prior on a topic's words, likewise, with V numbers. A fixed K x V matrix
            gives each topic a prior of its own, as :meth:`seeded` does.
        topic_names: names for the first topics.
    """

    alpha: Concentration | Learned | None = None
    beta: Concentration | Learned | None = None
    topic_names: tuple[str, ...] = static(default=())

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(alpha=_checked("alpha", self.alpha), beta=_checked("beta", self.beta))
        self._set(topic_names=tuple(map(str, self.topic_names)))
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
        alpha = self._declared_prior("alpha", self.num_topics)
        beta = self._declared_prior("beta", entries.num_words)
        with numpyro.plate("topics", self.num_topics):
            topic_word = numpyro.sample("topic_word", Dirichlet(beta))
        with entries.documents() as docs:
            doc_topic = numpyro.sample("doc_topic", Dirichlet(alpha))
        observe_words(entries, docs, doc_topic, topic_word)

    def learning(self, name: str) -> Learned | None:
        """How the prior "alpha" or "beta" is learned; None if it is fixed."""
        prior = getattr(self, name)
        return Learned() if prior is None else prior if isinstance(prior, Learned) else None

    def priors(self, num_words: int) -> tuple[Float[Array, " K"], Float[Array, "*K V"]]:
        """α and β as vectors: the fixed values, or those that learning starts from."""
        self.check_size("beta", num_words)
        return (
            jnp.ones(self.num_topics) * self._value("alpha"),
            jnp.ones(num_words) * self._value("beta"),
        )

    def with_priors(
        self, alpha: Float[AnyArray, " K"], beta: Float[AnyArray, " V"], *, fixed: bool
    ) -> "LDA":
        """The model whose learned priors are fixed at these values, or else start from them."""
        changes: dict[str, Any] = {}
        for name, vector in ("alpha", alpha), ("beta", beta):
            if learned := self.learning(name):
                vector = np.clip(np.asarray(vector, float), PRIOR_FLOOR, None)
                value = float(vector.mean()) if learned.symmetric else vector
                changes[name] = value if fixed else learned.replace(initial=value)
        return self.replace(**changes)

    def check_size(self, name: str, size: int) -> None:
        """Refuse a vector prior of the wrong length."""
        shape = np.shape(self._value(name))
        if shape not in ((), (size,), (self.num_topics, size)):
            sizes = f"{self.num_topics} topics" + (f" and {size} words" if name == "beta" else "")
            raise InputError(f"{name} has shape {shape}, but there are {sizes}")

    def _value(self, name: str) -> Concentration:
        learned = self.learning(name)
        if learned is None:
            return getattr(self, name)
        return INITIAL_PRIOR[name] if learned.initial is None else learned.initial

    def _declared_prior(self, name: str, size: int) -> Float[Array, " size"]:
        self.check_size(name, size)
        value = jnp.asarray(self._value(name), float_type())
        if learned := self.learning(name):
            initial = value if learned.symmetric else jnp.full(size, value)
            value = numpyro.param(name, initial, constraint=constraints.positive)
        return jnp.ones(size) * value


def _checked(name: str, prior: Any) -> Concentration | Learned | None:
    if prior is None:
        return None
    if isinstance(prior, Learned):
        initial = _checked(name, prior.initial)
        if np.ndim(initial) > (0 if prior.symmetric else 1):  # type: ignore[arg-type]
            raise InputError(f"a learned {name} starts from one number, or a vector if it is one")
        return prior.replace(initial=initial)
    values = np.array(prior)
    if (
        values.dtype.kind not in "iuf"
        or values.ndim > (2 if name == "beta" else 1)
        or values.size == 0
    ):
        raise InputError(
            f"{name} must be a number, a vector, Learned(...) or None, not {prior!r:.40}"
        )
    unusable = ~(np.isfinite(values) & (values >= PRIOR_FLOOR))
    if unusable.any():
        raise InputError(
            f"{name} must be finite and positive (at least {PRIOR_FLOOR:g}), "
            f"not {values[unusable].flat[0]}"
        )
    if values.ndim == 0:
        return float(values)
    values = values.astype(float)
    values.setflags(write=False)
    return values
