"""What every model can do with its one NumPyro program: simulate and score."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import jax
import numpy as np
import numpyro
import scipy.sparse as sp
from jaxtyping import Float
from numpy.typing import ArrayLike
from numpyro import handlers
from numpyro.infer.util import log_density

from ppl_topics import checks
from ppl_topics.data import Corpus
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import normalise, to_device
from ppl_topics.models.entries import Entries
from ppl_topics.value import Value, static

PROBABILITY_SITES = ("doc_topic", "topic_word", "topic_prob", "topic_doc")


class Simulation(NamedTuple):
    """A simulated corpus and its true parameters; ``parameters`` has every latent site."""

    corpus: Corpus
    doc_topic: Float[np.ndarray, "D K"]
    topic_word: Float[np.ndarray, "K V"]
    parameters: dict[str, np.ndarray]


class Model(Value, ABC):
    """An immutable declaration of a topic model. A subclass writes :meth:`program`."""

    num_topics: int = static()

    def __post_init__(self) -> None:
        self._set(num_topics=checks.whole_number("num_topics", self.num_topics))

    @abstractmethod
    def program(self, entries: Entries) -> None:
        """The NumPyro program, with sites named ``doc_topic`` and ``topic_word``."""

    def simulate(
        self,
        num_docs: int,
        num_words: int,
        doc_length: ArrayLike = 100,
        *,
        seed: int = 0,
        **given: ArrayLike,
    ) -> Simulation:
        """Run the program forwards.

        Args:
            num_docs: how many documents to draw.
            num_words: the size of the vocabulary.
            doc_length: the tokens in each document; one number, or one for each.
            seed: the same seed gives the same corpus.
            **given: values for sites that should not be drawn, such as ``topic_word``.
        """
        num_docs = checks.whole_number("num_docs", num_docs)
        num_words = checks.whole_number("num_words", num_words)
        lengths = np.asarray(doc_length)
        if lengths.shape not in ((), (num_docs,)) or lengths.dtype.kind not in "iu":
            raise InputError(f"doc_length must be one whole number, or {num_docs} of them")
        if lengths.min() < 0 or not lengths.any():
            raise InputError("doc_length must not be negative, and must give at least one token")
        entries = Entries.unobserved(np.broadcast_to(lengths, num_docs), num_words)
        key = jax.random.key(checks.whole_number("seed", seed, minimum=0))
        values = self._checked_values(entries, given)
        sites, latent = jax.device_get(_run_forwards(self, entries, values, key))
        doc, word = (
            sites["doc_and_word"] if "doc_and_word" in sites else (entries.doc, sites["word"])
        )
        counts = sp.coo_matrix((np.ones(len(word), int), (doc, word)), (num_docs, num_words))
        return Simulation(
            Corpus.from_counts(counts),
            normalise(sites["doc_topic"].astype(float)),
            normalise(sites["topic_word"].astype(float)),
            latent,
        )

    def log_density(self, corpus: Corpus, **parameters: ArrayLike) -> float:
        """The log joint density of the token sequence and a value for every latent site."""
        entries = Entries.from_counts(corpus.counts)
        values = self._checked_values(entries, parameters, complete=True)
        return float(_score(self, entries, values))

    def latent_shapes(self, entries: Entries) -> dict[str, tuple[int, ...]]:
        """The name and shape of each continuous latent site."""
        _, latent = jax.eval_shape(_run_forwards, self, entries, {}, jax.random.key(0))
        return {name: value.shape for name, value in latent.items()}

    def _checked_values(
        self, entries: Entries, values: dict[str, ArrayLike], *, complete: bool = False
    ) -> dict[str, jax.Array]:
        shapes = self.latent_shapes(entries)
        if values.keys() - shapes.keys() or (complete and shapes.keys() - values.keys()):
            raise InputError(f"{self!r} has the parameters {sorted(shapes)}, not {sorted(values)}")
        for name, value in values.items():
            if np.shape(value) != shapes[name]:
                raise InputError(f"{name} must have shape {shapes[name]}, not {np.shape(value)}")
            if not np.isfinite(value).all():
                raise InputError(f"{name} holds NaN or infinity")
            if name in PROBABILITY_SITES and not _are_distributions(np.asarray(value, float)):
                raise InputError(f"each row of {name} must be probabilities that sum to one")
        return {name: to_device(value) for name, value in values.items()}


def _are_distributions(rows: Float[np.ndarray, "*rows n"]) -> bool:
    return bool((rows >= 0).all() and np.allclose(rows.sum(-1), 1, atol=1e-3))


@jax.jit
def _run_forwards(
    model: Model, entries: Entries, given: dict[str, jax.Array], key: jax.Array
) -> tuple[dict[str, jax.Array], dict[str, jax.Array]]:
    """The values of all sites, and of the continuous latent ones alone."""
    program = handlers.substitute(handlers.seed(model.program, key), given)
    sites = handlers.trace(program).get_trace(entries)
    return {name: site["value"] for name, site in sites.items()}, {
        name: site["value"]
        for name, site in sites.items()
        if site["type"] == "sample" and not (site["is_observed"] or site["fn"].support.is_discrete)
    }


@jax.jit
def _score(model: Model, entries: Entries, values: dict[str, jax.Array]) -> jax.Array:
    # In float32 a long row of probabilities can miss the simplex check, which gives −inf.
    with numpyro.validation_enabled(False):
        return log_density(model.program, (entries,), {}, values)[0]
