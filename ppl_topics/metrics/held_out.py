"""Document completion: fold in on half of a document's tokens, and predict the others."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from jaxtyping import Float
from numpy.typing import ArrayLike

from ppl_topics import checks
from ppl_topics.corpus import Corpus
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import blocks_of, normalise
from ppl_topics.kernels.fold_in import fold_in as smoothed_em
from ppl_topics.kernels.sampled_fold_in import Sampling, sampled_proportions
from ppl_topics.metrics.inputs import (
    KnownWords,
    Topics,
    as_documents,
    attribute,
    in_order_of,
    needs_program,
    own_alpha,
)
from ppl_topics.metrics.sampling import alpha_rows, can_be_sampled, check_tokens
from ppl_topics.metrics.splitting import checksums, halve

ALPHA, STEPS = 0.1, 100
FOLD_INS = {
    "em": f"smoothed EM with alpha = {ALPHA}",
    "sampled": "sampling under each fit's own prior",
}
DENSE_SIZE = 1 << 23  # word probabilities held at once, for a model that needs its program
BLOCK_SIZE = 1 << 20  # numbers held at once while scoring


class Completion(NamedTuple):
    """The log-likelihood and number of each document's scored tokens, and how many were not."""

    log_likelihood: Float[np.ndarray, " docs"]
    tokens: Float[np.ndarray, " docs"]
    unknown_tokens: float
    fold_in: str

    @property
    def perplexity(self) -> float:
        return float(np.exp(-self.log_likelihood.sum() / self.tokens.sum()))

    def __repr__(self) -> str:
        return (
            f"Completion(perplexity {self.perplexity:,.2f} on {self.tokens.sum():,.10g} tokens; "
            f"{self.unknown_tokens:,.10g} unknown tokens left out; fold-in {self.fold_in!r})"
        )


def completion(
    topics: Topics,
    documents: Any,
    *,
    observed: Any = None,
    train: Any = None,
    alpha: ArrayLike | None = None,
    steps: int = STEPS,
    seed: int = 0,
    fold_in: str | None = None,
) -> Completion:
    """Score topics on documents that they were not fitted to.

    Each document is halved at random, and each half is predicted from the other. The fold-in
    does not depend on the method, so every method and library is scored alike. Tokens of words
    that training never saw are left out and counted.

    Args:
        topics: a fit, or a topics x words matrix.
        documents: a corpus or count matrix; for a fit, also raw texts.
        observed: halves of your own to fold in on; ``documents`` is then scored whole.
        train: the training corpus, which says which words are known. A fit has them already.
            For a matrix without it, they are the words that some topic can produce.
        alpha: a Dirichlet prior in the place of the fit's own, or of 0.1 if there is none. It is
            one number, or for "sampled" also K numbers, or a row of K for each document.
        steps: the steps of "em", or the sweeps of "sampled", of which a fifth are burn-in.
        seed: chooses the halves and the draws.
        fold_in: "sampled" takes the posterior mean of the proportions under the fit's own prior,
            and favours no method. "em" somewhat favours methods that resemble EM. It takes 0.1
            for an α that all documents share, and the mode under any other prior. By default
            "sampled", unless the counts are fractional or a document has over 100,000 tokens.
    """
    steps = checks.whole_number("steps", steps)
    seed = checks.whole_number("seed", seed, minimum=0)
    topics = in_order_of(topics, documents, train)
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

    is_asked, fold_in = (
        fold_in is not None,
        fold_in_for(fold_in, counts if observed is None else given),
    )
    if fold_in == "em" and alpha is not None:
        alpha = checks.number("alpha", alpha, above=True)
    topic_word, groups = known.by_group(documents)
    groups = groups.take(np.arange(given.shape[0]) % len(documents))
    scored = groups.by_group(scored)
    if needs_program(topics, alpha):
        if fold_in == "em" and steps != STEPS:
            raise InputError("steps does not apply: this model folds in by its own program")
        chains = _chains(given, steps, seed) if fold_in == "sampled" else None
        by_half = _own_log_likelihoods(known, documents, given, scored, chains, topic_word)
    else:
        own: Any = own_alpha(topics, documents) if alpha is None else None
        own = ALPHA if own is None and not is_asked else own
        size = len(known.topic_word)
        if fold_in == "sampled":
            rows = alpha_rows(topics, own if alpha is None else alpha, (len(documents), size))
        else:
            rows = np.broadcast_to(
                own if np.ndim(own) == 2 else alpha or ALPHA, (len(documents), size)
            )
        by_half = np.empty(given.shape[0])
        for block in blocks_of(np.full(len(by_half), size)):
            halves = groups.take(block).by_group(given[block])
            priors = rows[np.arange(block.start, block.stop) % len(rows)]
            if fold_in == "sampled":
                chains = _chains(given[block], steps, seed)
                theta = sampled_proportions(halves, topic_word, priors, chains)
            else:
                theta = proportions(halves, topic_word, priors, steps)
            by_half[block] = _log_likelihoods(scored[block], theta, topic_word)
    tokens = np.ravel(counts.sum(1)).astype(float)
    return Completion(by_half.reshape(-1, len(tokens)).sum(0), tokens, unknown_tokens, fold_in)


def perplexity(topics: Topics, documents: Any, **options: Any) -> float:
    """exp(−log-likelihood per token) by :func:`completion`, whose options it takes.

    Example:
        >>> train, test = split(corpus)
        >>> perplexity(fit(LDA(20), train), test)
    """
    return completion(topics, documents, **options).perplexity


def fold_in_for(fold_in: Any, counts: sp.csr_matrix) -> str:
    """The fold-in that was asked for, or else the neutral one if these counts allow it."""
    if fold_in is None:
        return "sampled" if can_be_sampled(counts) else "em"
    if not isinstance(fold_in, str) or fold_in.lower() not in FOLD_INS:
        raise InputError(f"fold_in must be 'em' or 'sampled', not {fold_in!r:.60}")
    if fold_in.lower() == "sampled":
        check_tokens(counts, "fold_in='sampled'")
    return fold_in.lower()


def proportions(
    counts: sp.csr_matrix, topic_word: Float[np.ndarray, "K V"], alpha: ArrayLike, steps: int
) -> Float[np.ndarray, "D K"]:
    """Exactly this many steps of smoothed EM."""
    # Scaling a word's column changes no responsibility, and keeps float32 from underflow.
    topics = normalise(topic_word.T).T
    return normalise(smoothed_em(counts, topics, alpha, max_steps=steps, tol=0))


def _chains(halves: sp.csr_matrix, sweeps: int, seed: int) -> Sampling:
    """Like its halves, a document's draws depend only on the seed and on its own counts."""
    keys = np.array(checksums(halves), np.uint32) ^ np.random.SeedSequence(seed).generate_state(1)
    return Sampling(keys, sweeps // 5, sweeps - sweeps // 5)


def _own_log_likelihoods(
    known: KnownWords,
    documents: Corpus,
    given: sp.csr_matrix,
    scored: sp.csr_matrix,
    chains: Sampling | None,
    topic_word: Float[np.ndarray, "K columns"],
) -> Float[np.ndarray, " halves"]:
    """Score by the fit's own probabilities, renormalised over the known words as topics are."""
    predictor, frame = attribute(known.topics, "predictor"), documents.metadata
    columns, num_halves = np.flatnonzero(known.mask), given.shape[0]
    given = sp.csr_matrix(
        (given.data, columns[given.indices], given.indptr), (num_halves, len(known.mask))
    )
    is_mixture, totals = predictor.is_mixture, []
    at_once = num_halves if is_mixture else max(DENSE_SIZE // len(known.mask), 1)
    for halves in np.array_split(np.arange(num_halves), -(-num_halves // at_once)):
        metadata = None if frame is None else frame.iloc[halves % documents.num_docs]
        sampling = chains and chains._replace(keys=chains.keys[halves])
        found = predictor.by_program(given[halves], metadata, sampling, with_words=not is_mixture)
        if is_mixture:
            return _log_likelihoods(scored, found.doc_topic, topic_word)
        entries = scored[halves].tocoo()
        logs = np.log(normalise(found.words[:, columns])[entries.row, entries.col])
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
