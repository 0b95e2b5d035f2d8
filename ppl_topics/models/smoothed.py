"""What LDA and its relatives share: Dirichlet priors that are fixed or learned."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
import numpyro
from jaxtyping import Array, Float
from numpyro.distributions import constraints

from ppl_topics.corpus import Corpus
from ppl_topics.corpus.counts import Totals
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import to_device
from ppl_topics.kernels.doc_priors import DocPrior
from ppl_topics.kernels.priors import WIDEST
from ppl_topics.models.base import Model
from ppl_topics.models.learned import Concentration, Learned
from ppl_topics.pytree import is_traced

INITIAL_PRIOR = {"alpha": 0.1, "beta": 0.01}
# A free vector β has V numbers and only K rows to learn from, so on little text it swells until
# all topics are equal. These bounds are far from what any healthy corpus has been seen to give.
DEFAULT_LEARNING = {
    "alpha": Learned(bounds=(1e-4, 100)),
    "beta": Learned(symmetric=True, bounds=(1e-3, 10)),
}
LOWEST_CEILING = 1 / 8  # of β


class SmoothedModel(Model):
    """A mixture with φ[k] ~ Dirichlet(β) and θ[d] ~ Dirichlet(α[d]). A subclass says what α is."""

    default_learning = DEFAULT_LEARNING

    @abstractmethod
    def prior_on_proportions(
        self, data: Any, alpha: Array | None = None, parameters: Mapping[str, Any] | None = None
    ) -> DocPrior:
        """α for the laid-out documents, with its update.

        A method passes the ``alpha`` and ``parameters`` that it has reached, if it has begun.
        """

    def bounded_for(self, corpus: Totals) -> Self:
        """A topic's pseudo-counts, Vβ, may not outweigh its share of the tokens.

        On a few hundred short texts even a symmetric β would go on rising, to equal topics.
        """
        usual = self.learning("beta")
        if usual is None or getattr(self, "beta", usual) is not None:
            return self
        tokens = corpus.num_tokens / (self.num_topics * corpus.num_words)
        # A power of two, so that similar corpora share a compiled program.
        ceiling = 2.0 ** round(np.log2(max(tokens, LOWEST_CEILING)))
        low, high = usual.bounds
        return self.replace(beta=usual.replace(bounds=(low, min(ceiling, high))))

    def topic_prior(self, num_words: int) -> Float[Array, "*K V"]:
        """β: the fixed value, or the one that learning starts from."""
        self.check_size("beta", num_words)
        return spread(self._value("beta"), num_words)

    def prior_values(self, num_words: int) -> dict[str, Float[Array, "..."]]:
        return {"beta": self.topic_prior(num_words)}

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

    def _bounded_priors(self, num_words: int, values: Mapping[str, Array]) -> tuple[Array, ...]:
        bounds = {name: learned.bounds for name, learned in self.learned_priors.items()}
        return tuple(
            _within(
                jnp.broadcast_to(values.get(name, declared), declared.shape),
                *bounds.get(name, WIDEST),
            )
            for name, declared in self.prior_values(num_words).items()
        )

    def _cut(self, prior: Any, num_topics: int, columns: Any) -> Any:
        if isinstance(prior, Learned):
            return prior.replace(initial=self._cut(prior.initial, num_topics, columns))
        if np.ndim(prior) == 2:
            return prior[:num_topics, columns]
        return prior[columns] if np.ndim(prior) else prior

    def _value(self, name: str) -> Concentration:
        learned = self.learning(name)
        if learned is None:
            return getattr(self, name)
        # Never at a bound, where a prior that stays would seem not to have been learned.
        (low, high), usual = learned.bounds, INITIAL_PRIOR[name]
        usual = usual if low < usual < high else float(np.sqrt(low * min(high, 4 * low + usual)))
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


def spread(prior: Concentration, size: int) -> Float[Array, "*K size"]:
    if is_traced(prior):
        return jnp.ones(size) * prior
    return to_device(np.ones(size) * np.asarray(prior))  # compiles nothing
