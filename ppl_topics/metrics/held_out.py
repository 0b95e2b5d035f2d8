"""Document completion: fold in on half of a document's tokens, and predict the others."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from jaxtyping import Float
from numpy.typing import ArrayLike

from ppl_topics import checks
from ppl_topics.data import Corpus
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import normalise
from ppl_topics.kernels.fold_in import fold_in
from ppl_topics.metrics.inputs import KnownWords, Topics, as_documents, needs_program
from ppl_topics.metrics.splitting import halve

ALPHA, STEPS = 0.1, 100
DENSE_SIZE = 1 << 23  # word probabilities held at once, for a model that is no mixture
BLOCK_SIZE = 1 << 20  # numbers held at once while scoring


class Completion(NamedTuple):
    """The log-likelihood and number of each document's scored tokens, and how many were not."""

    log_likelihood: Float[np.ndarray, " docs"]
    tokens: Float[np.ndarray, " docs"]
    unknown_tokens: float

    @property
    def perplexity(self) -> float:
        return float(np.exp(-self.log_likelihood.sum() / self.tokens.sum()))

    def __repr__(self) -> str:
        return (
            f"Completion(perplexity {self.perplexity:,.2f} on {self.tokens.sum():,.10g} tokens; "
            f"{self.unknown_tokens:,.10g} unknown tokens left out)"
        )


def completion(
    topics: Topics,
    documents: Any,
    *,
    observed: Any = None,
    train: Any = None,
    alpha: float = ALPHA,
    steps: int = STEPS,
    seed: int = 0,
) -> Completion:
    """Score topics on documents that they were not fitted to.

    Each document is halved at random, and each half is predicted from the other. Only the
    topics are read, and the fold-in is always smoothed EM, so every method and library is
    scored alike. Only a fit whose model is no mixture, or reads metadata, is folded in and
    scored by its own program. Tokens of words that training never saw are left out and counted.

    Args:
        topics: a fit, or a topics x words matrix.
        documents: a corpus or count matrix; for a fit, also raw texts.
        observed: halves of your own to fold in on; ``documents`` is then scored whole.
        train: the training corpus, which says which words are known. A fit has them already.
            For a matrix without it, they are the words that some topic can produce.
        alpha: the pseudo-count of the fold-in.
        steps: its number of steps.
        seed: chooses the halves.
    """
    alpha = checks.number("alpha", alpha, above=True)
    steps = checks.whole_number("steps", steps)
    seed = checks.whole_number("seed", seed, minimum=0)
    known = KnownWords.of(topics, train)
    documents = as_documents(topics, documents)
    counts, unknown_tokens = known.scorable(documents)
    if observed is None:
        first, second = halve(counts, seed)
        given, scored = sp.vstack([first, second], "csr"), sp.vstack([second, first], "csr")
    else:
        given, scored = known.counts(observed)[0], counts
        if given.shape != scored.shape:
            raise InputError(
                f"there are {given.shape[0]:,} observed halves for {scored.shape[0]:,} documents"
            )

    if not needs_program(topics):
        doc_topic = proportions(given, known.topic_word, alpha, steps)
        by_half = _log_likelihoods(scored, doc_topic, known.topic_word)
    elif (alpha, steps) == (ALPHA, STEPS):
        by_half = _own_log_likelihoods(known, documents, given, scored)
    else:
        raise InputError("alpha and steps do not apply: this model folds in by its own program")
    tokens = np.ravel(counts.sum(1)).astype(float)
    return Completion(by_half.reshape(-1, len(tokens)).sum(0), tokens, unknown_tokens)


def perplexity(topics: Topics, documents: Any, **options: Any) -> float:
    """exp(−log-likelihood per token) by :func:`completion`, whose options it takes.

    Example:
        >>> train, test = split(corpus)
        >>> perplexity(fit(LDA(20), train), test)
    """
    return completion(topics, documents, **options).perplexity


def proportions(
    counts: sp.csr_matrix, topic_word: Float[np.ndarray, "K V"], alpha: ArrayLike, steps: int
) -> Float[np.ndarray, "D K"]:
    """The fold-in of every score: exactly this many steps of smoothed EM."""
    # Scaling a word's column changes no responsibility, and keeps float32 from underflow.
    return normalise(fold_in(counts, normalise(topic_word.T).T, alpha, max_steps=steps, tol=0))


def _own_log_likelihoods(
    known: KnownWords, documents: Corpus, given: sp.csr_matrix, scored: sp.csr_matrix
) -> Float[np.ndarray, " halves"]:
    """By the fit's own probabilities, renormalised over the known words as topics are."""
    fit: Any = known.topics
    columns, num_halves = np.flatnonzero(known.mask), given.shape[0]
    given = sp.csr_matrix(
        (given.data, columns[given.indices], given.indptr), (num_halves, len(known.mask))
    )
    totals = []
    for halves in np.array_split(
        np.arange(num_halves), -(-num_halves // max(DENSE_SIZE // len(known.mask), 1))
    ):
        metadata = (
            None
            if documents.metadata is None
            else documents.metadata.iloc[halves % documents.num_docs]
        )
        table = fit.word_probabilities(Corpus.from_counts(given[halves], metadata=metadata))
        entries = scored[halves].tocoo()
        logs = np.log(normalise(table[:, columns])[entries.row, entries.col])
        totals.append(np.bincount(entries.row, entries.data * logs, len(halves)))
    return np.concatenate(totals)


def _log_likelihoods(
    counts: sp.csr_matrix, doc_topic: Float[np.ndarray, "D K"], topic_word: Float[np.ndarray, "K V"]
) -> Float[np.ndarray, " D"]:
    """Σ_v n[d,v] log Σ_k θ[d,k] φ[k,v], in float64."""
    entries, word_topic = counts.tocoo(), np.ascontiguousarray(topic_word.T)
    probability = np.empty(entries.nnz)
    length = max(BLOCK_SIZE // len(topic_word), 1)
    for start in range(0, entries.nnz, length):
        block = slice(start, start + length)
        theta, phi = doc_topic[entries.row[block]], word_topic[entries.col[block]]
        probability[block] = np.einsum("ek,ek->e", theta, phi)
    return np.bincount(entries.row, entries.data * np.log(probability), counts.shape[0])
