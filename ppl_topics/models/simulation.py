"""Running a program forwards, and scoring it at given values."""

from typing import NamedTuple

import jax
import numpy as np
import numpyro
import scipy.sparse as sp
from jaxtyping import Float
from numpy.typing import ArrayLike
from numpyro import handlers
from numpyro.infer.util import log_density

from ppl_topics.corpus import Corpus
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import normalise, to_device
from ppl_topics.ppl.entries import Entries
from ppl_topics.ppl.sites import Declared

PROBABILITY_SITES = ("doc_topic", "topic_word", "topic_prob", "topic_doc")


class Simulation(NamedTuple):
    """A simulated corpus and its true parameters; ``parameters`` has every latent site."""

    corpus: Corpus
    doc_topic: Float[np.ndarray, "D K"]
    topic_word: Float[np.ndarray, "K V"]
    parameters: dict[str, np.ndarray]


def simulate(
    model: Declared, entries: Entries, given: dict[str, ArrayLike], seed: int
) -> Simulation:
    values = _checked_values(model, entries, given)
    sites, latent = jax.device_get(_run_forwards(model, entries, values, jax.random.key(seed)))
    doc, word = sites["doc_and_word"] if "doc_and_word" in sites else (entries.doc, sites["word"])
    shape = (entries.num_docs, entries.num_words)
    return Simulation(
        Corpus.from_counts(sp.coo_matrix((np.ones(len(word), int), (doc, word)), shape)),
        normalise(sites["doc_topic"].astype(float)),
        normalise(sites["topic_word"].astype(float)),
        latent,
    )


def score(model: Declared, entries: Entries, given: dict[str, ArrayLike]) -> float:
    return float(_score(model, entries, _checked_values(model, entries, given, complete=True)))


def latent_shapes(model: Declared, entries: Entries) -> dict[str, tuple[int, ...]]:
    _, latent = jax.eval_shape(_run_forwards, model, entries, {}, jax.random.key(0))
    return {name: value.shape for name, value in latent.items()}


def _checked_values(
    model: Declared, entries: Entries, values: dict[str, ArrayLike], *, complete: bool = False
) -> dict[str, jax.Array]:
    shapes = latent_shapes(model, entries)
    if values.keys() - shapes.keys() or (complete and shapes.keys() - values.keys()):
        raise InputError(f"{model!r} has the parameters {sorted(shapes)}, not {sorted(values)}")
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
    model: Declared, entries: Entries, given: dict[str, jax.Array], key: jax.Array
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
def _score(model: Declared, entries: Entries, values: dict[str, jax.Array]) -> jax.Array:
    # In float32 a long row of probabilities can miss the simplex check, which gives −inf.
    with numpyro.validation_enabled(False):
        return log_density(model.program, (entries,), {}, values)[0]
