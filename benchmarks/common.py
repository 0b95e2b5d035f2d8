"""What the benchmarks share: corpora, the split, fresh processes and tables."""

import multiprocessing
import os
import platform
import resource
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

CORES = os.cpu_count() or 1
# Where each corpus lies in the folder that the benchmarks take, and its usual number of topics.
CORPORA = {
    "m10": ("m10/corpus.tsv", 20),
    "ap": ("ap", 50),
    "kos": ("uci/docword.kos.txt.gz", 40),
    "nips": ("uci/docword.nips.txt.gz", 50),
    "20ng": ("20ng", 50),
}


class Split(NamedTuple):
    train: sp.csr_matrix
    observed: sp.csr_matrix  # a random half of each test document's tokens
    scored: sp.csr_matrix  # the other half

    def perplexity(self, topic_word: np.ndarray, alpha: Any) -> float:
        """By the exact posterior of the proportions, which favours no family of methods."""
        from ppl_topics.metrics import perplexity

        halves = {"documents": self.scored, "observed": self.observed, "train": self.train}
        return perplexity(topic_word, **halves, alpha=alpha, fold_in="sampled")

    def coherence(self, topic_word: np.ndarray) -> float:
        from ppl_topics.metrics import coherence

        return float(np.mean(coherence(topic_word, self.train)))


def read_counts(folder: Path | None, name: str) -> sp.csr_matrix:
    """A corpus of the folder, or a small simulated one if there is no folder."""
    from sklearn.feature_extraction.text import CountVectorizer

    from ppl_topics import read_corpus

    if folder is None:
        return simulate(400, 500, 80)
    path = folder / CORPORA[name][0]
    if name != "m10":
        # The headers of posts put a few words in every one, and all libraries do without those.
        return read_corpus(path, **{"max_doc_share": 0.5} if name == "20ng" else {}).counts
    titles = [line.split("\t")[0] for line in path.read_text(encoding="utf-8").splitlines()]
    return CountVectorizer(analyzer=str.split).fit_transform(titles).sorted_indices()  # as prepared


def split(counts: sp.csr_matrix, seed: int = 0) -> Split:
    """Test on a tenth of the documents, over the words that the others have."""
    rng = np.random.default_rng(seed)
    test_rows, train_rows = np.split(rng.permutation(counts.shape[0]), [counts.shape[0] // 10])
    known = counts[train_rows].getnnz(axis=0) > 0
    test = counts[test_rows][:, known]
    observed = sp.csr_matrix((rng.binomial(test.data, 0.5), test.indices, test.indptr), test.shape)
    return Split(counts[train_rows][:, known], observed, test - observed)


def simulate(
    num_docs: int, num_words: int, length: int | np.ndarray, seed: int = 0
) -> sp.csr_matrix:
    """Documents of three topics each, out of a hundred that shuffle Zipf's law locally.

    NumPy alone makes them, a block at a time, so that it takes little memory at any size.
    ``length`` is that of every document, or has one for each.
    """
    topics_rng, rng = np.random.default_rng(0), np.random.default_rng([1, seed])
    ranks = np.arange(1, num_words + 1) * topics_rng.lognormal(0, 1.5, (100, num_words))
    word_of_rank = np.argsort(ranks, axis=1).astype(np.int32)
    lengths, blocks = np.broadcast_to(length, num_docs), []
    for first in range(0, num_docs, 10_000):
        docs = np.repeat(np.arange(min(10_000, num_docs - first)), lengths[first : first + 10_000])
        topic = rng.integers(100, size=(docs[-1] + 1, 3))[docs, rng.integers(3, size=len(docs))]
        rank = (10 * (num_words / 10 + 1) ** rng.random(len(docs)) - 10).astype(int)
        entries = (np.ones(len(docs), np.int32), (docs, word_of_rank[topic, rank]))
        blocks.append(sp.csr_matrix(entries, (docs[-1] + 1, num_words)))
    return sp.vstack(blocks, "csr")


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """So that nothing is compiled already, and the peak memory is this call's own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_gib() -> float:
    """The largest resident size of this process so far."""
    unit = 1 if sys.platform == "darwin" else 1024
    own = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    status = Path("/proc/self/status")
    if status.exists():  # on Linux, getrusage's figure starts at the parent's
        own = int(status.read_text().split("VmHWM:")[1].split()[0])
    return own * unit / 2**30


def machine() -> str:
    software = f"Python {platform.python_version()}, JAX {version('jax')}"
    return f"{CORES} cores, {platform.machine()}, {software}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in header, ["---"] * len(header), *rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
