"""Each library's training run, with the same priors and all the cores that it can use.

A run calls ``clock.begin()`` once its imports are done and its input is in its own format, and
``clock.mark`` whenever it has topics to be scored. Scoring happens later, in another process.
"""

import re
import resource
import shutil
import subprocess
import time
import warnings
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from common import ALPHA, BETA, CORES, peak_gib

MARKED_STEPS = [1, 3, 5, 10, 15, 20, 30, 40, 60, 80, 100, 130, 160, 200, 250, 300, 400]


class Stopwatch:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.marks: list[dict[str, Any]] = []
        self.facts: dict[str, float] = {}

    def begin(self) -> None:
        self._began = time.perf_counter()

    def elapsed(self) -> float:
        return time.perf_counter() - self._began

    def mark(self, sweeps: float, topics: Callable[[], np.ndarray], **more: float) -> None:
        """Fetching and storing the topics is not timed."""
        seconds, path = self.elapsed(), self.folder / f"{len(self.marks)}.npy"
        np.save(path, topics())
        self.marks.append({"seconds": seconds, "sweeps": sweeps, "path": path, **more})
        self._began += self.elapsed() - seconds


def ours(name: str, counts: sp.csr_matrix, topics: int, effort: float, clock: Stopwatch) -> None:
    import ppl_topics as pt

    fit, method = pt.fit, getattr(pt, name)()
    model = pt.PLSA(topics) if name == "EM" else pt.LDA(topics, ALPHA, BETA)

    def mark(so_far: pt.Fit) -> None:
        history = so_far.history
        bound = {"bound": history.objective[-1]} if name == "VariationalEM" else {}
        rows = so_far.topic_word
        clock.mark(
            history.passes[-1],
            lambda: _smoothed(rows, so_far.topic_shares, counts) if name == "EM" else rows,
            warm_seconds=history.seconds[-1],
            **bound,
        )

    clock.begin()
    limit = 100 if name == "EM" else None
    result = fit(model, counts, method, max_steps=limit, callback=mark, callback_at=MARKED_STEPS)
    mark(result)
    clock.facts["sweep_seconds"] = float(np.median(np.diff(result.history.seconds)))


def tomotopy(counts: sp.csr_matrix, topics: int, effort: float, clock: Stopwatch) -> None:
    import tomotopy

    model = tomotopy.LDAModel(k=topics, alpha=ALPHA, eta=BETA, seed=0)
    model.optim_interval = 0
    for tokens in _token_lists(counts):
        model.add_doc(tokens)

    def read_topics() -> np.ndarray:
        rows = np.array([model.get_topic_word_dist(topic) for topic in range(topics)])
        return rows[:, np.argsort([int(word) for word in model.used_vocabs])]

    clock.begin()
    for done in range(1, 11):
        model.train(int(100 * effort), workers=CORES)
        clock.mark(done * int(100 * effort), read_topics)


def sklearn_lda(counts: sp.csr_matrix, topics: int, effort: float, clock: Stopwatch) -> None:
    from joblib.externals.loky import get_reusable_executor
    from sklearn.decomposition import LatentDirichletAllocation

    model = LatentDirichletAllocation(topics, doc_topic_prior=ALPHA, topic_word_prior=BETA)
    model.set_params(max_iter=int(50 * effort), n_jobs=CORES, random_state=0)
    step, steps = model._em_step, iter(range(1, 51))

    def marked_step(*arguments: Any, **keywords: Any) -> None:
        step(*arguments, **keywords)
        if (done := next(steps)) % 5 == 0:
            clock.mark(done, lambda: model.components_)

    model._em_step = marked_step  # it has no callback; the clock stops before fit's own scoring
    clock.begin()
    model.fit(counts)
    clock.marks[-1]["bound"] = -np.log(model.bound_) * counts.sum()
    get_reusable_executor().shutdown(kill_workers=True)  # idle, they would hold up the exit


def sklearn_nmf(counts: sp.csr_matrix, topics: int, effort: float, clock: Stopwatch) -> None:
    from sklearn.decomposition import non_negative_factorization

    options = {"beta_loss": "kullback-leibler", "solver": "mu", "tol": 0, "random_state": 0}
    docs = words = None
    clock.begin()
    for done in range(1, 6):
        docs, words, _ = non_negative_factorization(
            counts.astype(float),
            docs,
            words,
            topics,
            init="nndsvda" if docs is None else "custom",
            max_iter=int(20 * effort),
            **options,
        )
        smoothed = partial(_smoothed, words, docs.sum(0) * words.sum(1), counts)
        clock.mark(done * int(20 * effort), smoothed)


def gensim(counts: sp.csr_matrix, topics: int, effort: float, clock: Stopwatch) -> None:
    from gensim.matutils import Sparse2Corpus
    from gensim.models import LdaMulticore

    documents = list(Sparse2Corpus(counts, documents_columns=False))
    words = {word: str(word) for word in range(counts.shape[1])}
    passes, chunk = max(int(10 * effort), 1), -(-len(documents) // (2 * CORES))
    clock.begin()
    model = LdaMulticore(
        documents,
        topics,
        words,
        workers=CORES,
        chunksize=min(chunk, 2000),
        passes=passes,
        alpha=[ALPHA] * topics,
        eta=BETA,
        eval_every=None,
        random_state=0,
    )
    clock.mark(passes, model.get_topics)


def enstop(counts: sp.csr_matrix, topics: int, effort: float, clock: Stopwatch) -> None:
    from enstop.plsa import plsa_fit

    def run(steps: int) -> tuple[np.ndarray, np.ndarray]:
        weights = np.ones(counts.shape[0], np.float32)
        return plsa_fit(counts, topics, weights, n_iter=steps, tolerance=0, random_state=0)

    steps = int(100 * effort)
    clock.begin()
    docs, words = run(steps)
    clock.mark(steps, lambda: _smoothed(words, np.ravel(counts.sum(1)) @ docs, counts))
    times = []
    for length in 1, 21:  # compiled by now; the difference leaves out its set-up
        clock.begin()
        run(length)
        times.append(clock.elapsed())
    clock.facts["sweep_seconds"] = (times[1] - times[0]) / 20


def mallet(counts: sp.csr_matrix, topics: int, effort: float, clock: Stopwatch) -> None:
    text, data, state = (clock.folder / name for name in ("text", "data", "word_topics"))
    text.write_text("".join(f"d x {' '.join(tokens)}\n" for tokens in _token_lists(counts)))

    def run(command: str, **flags: object) -> None:
        pairs = [(f"--{name.replace('_', '-')}", str(value)) for name, value in flags.items()]
        subprocess.run(["mallet", command, *sum(pairs, ())], check=True, capture_output=True)

    def read_topics() -> np.ndarray:
        rows = np.full((topics, counts.shape[1]), BETA)
        for line in state.read_text().splitlines():
            for topic, count in re.findall(r"(\d+):(\d+)", line):
                rows[int(topic), int(line.split()[1])] += int(count)
        return rows

    run("import-file", input=text, output=data, keep_sequence="true", token_regex=r"\d+")
    clock.begin()
    run(
        "train-topics",
        input=data,
        num_topics=topics,
        alpha=ALPHA * topics,
        beta=BETA,
        num_iterations=int(1000 * effort),
        num_threads=CORES,
        random_seed=1,
        word_topic_counts_file=state,
    )
    clock.mark(int(1000 * effort), read_topics)
    clock.facts["peak_gib"] = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20


LIBRARIES: dict[str, Callable[..., None]] = {
    **{name: partial(ours, name) for name in ("VariationalEM", "TemperedEM", "CVB0", "EM")},
    "tomotopy": tomotopy,
    "sklearn-lda": sklearn_lda,
    "sklearn-nmf": sklearn_nmf,
    "gensim": gensim,
    "enstop": enstop,
    "mallet": mallet,
}


def installed(name: str) -> bool:
    if name == "mallet":
        return shutil.which("mallet") is not None
    return name not in ("tomotopy", "gensim", "enstop") or find_spec(name) is not None


def train(name: str, counts: sp.csr_matrix, topics: int, effort: float, folder: Path) -> Stopwatch:
    warnings.simplefilter("ignore")
    clock = Stopwatch(folder)
    LIBRARIES[name](counts, topics, effort, clock)
    last = clock.marks[-1]
    clock.facts = {
        "sweep_seconds": last["seconds"] / last["sweeps"],
        "peak_gib": peak_gib(),
    } | clock.facts
    return clock


def _token_lists(counts: sp.csr_matrix) -> list[list[str]]:
    return [np.repeat(row.indices, row.data).astype(str).tolist() for row in counts if row.nnz]


def _smoothed(topics: np.ndarray, shares: np.ndarray, counts: sp.csr_matrix) -> np.ndarray:
    """A maximum-likelihood method's topics, with the β that the others had in training."""
    tokens = counts.sum() * shares / shares.sum()
    return topics / topics.sum(1, keepdims=True) * tokens[:, None] + BETA
