"""Each library's training run, at its best and on all the cores that it can use.

A run calls ``clock.begin()`` once its imports are done and its input is in its own format, and
``clock.mark`` whenever it has topics to be scored. Scoring happens later, in another process.
"""

import gzip
import math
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
from common import CORES, peak_gib

ALPHA, BETA = 0.1, 0.01  # for scoring topics that were fitted without priors
MARKED_STEPS = [1, 3, 6, 10, 20, 40, 80, 160, 320]
SHORT_CHAIN = {"burn_in": 20, "thin": 2, "num_draws": 10}
SEED = 0

Estimate = tuple[np.ndarray, Any]  # the topics, and α


class Stopwatch:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.marks: list[dict[str, Any]] = []
        self.facts: dict[str, Any] = {}

    def begin(self) -> None:
        self._began = time.perf_counter()

    def elapsed(self) -> float:
        return time.perf_counter() - self._began

    def untimed(self, function: Callable[[], Any]) -> Any:
        before = self.elapsed()
        result = function()
        self._began += self.elapsed() - before
        return result

    def mark(self, passes: float, estimate: Callable[[], Estimate], **more: float) -> None:
        """Fetching and storing the topics is not timed."""
        path = self.folder / f"{len(self.marks)}.npz"
        self.marks.append({"seconds": self.elapsed(), "passes": passes, "path": path, **more})
        self.untimed(lambda: np.savez(path, *estimate()))


def ours(
    name: str,
    counts: sp.csr_matrix,
    topics: int,
    effort: float,
    clock: Stopwatch,
    settings: dict[str, int] | None = None,
    **options: Any,
) -> None:
    import ppl_topics as pt

    fit, method = pt.fit, getattr(pt, name)(**settings or {})
    model = pt.PLSA(topics) if name == "EM" else pt.LDA(topics)

    def mark(so_far: pt.Fit) -> None:
        def estimate() -> Estimate:
            if name == "EM":
                return _smoothed(so_far.topic_word, so_far.topic_shares, counts), ALPHA
            return so_far.topic_word, so_far.doc_prior

        clock.mark(so_far.history.passes[-1], estimate, warm_seconds=so_far.history.seconds[-1])

    # A sampler has no average to show before its end, and a pause would compile for one.
    watching = {} if "Gibbs" in name else {"callback": mark, "callback_at": MARKED_STEPS}
    clock.begin()
    result = fit(model, counts, method, seed=SEED, **watching, **options)
    mark(result)
    clock.facts["pass_seconds"] = float(np.median(np.diff(result.history.seconds)))
    clock.facts["warnings"] = result.warnings


def tomotopy_model(counts: sp.csr_matrix, topics: int) -> tuple[Any, Callable[[], Estimate]]:
    """It learns α by default. With it comes a function that reads its latest sample."""
    import tomotopy

    model = tomotopy.LDAModel(k=topics, seed=SEED)
    for tokens in _token_lists(counts):
        model.add_doc(tokens)

    def latest() -> Estimate:
        rows = np.array([model.get_topic_word_dist(topic) for topic in range(topics)])
        return _by_column(rows, model.used_vocabs), np.array(model.alpha)

    return model, latest


def tomotopy(counts: sp.csr_matrix, topics: int, effort: float, clock: Stopwatch) -> None:
    """A thousand iterations, with the mean of the last twenty samples, ten apart."""
    model, latest = tomotopy_model(counts, topics)
    apart, total = max(int(10 * effort), 1), 0
    clock.begin()
    for done in range(1, 9):
        model.train(10 * apart, workers=CORES)
        clock.mark(done * 10 * apart, latest)
    for _ in range(20):
        model.train(apart, workers=CORES)
        total += clock.untimed(latest)[0]
    clock.mark(100 * apart, lambda: (total / 20, latest()[1]))


def topica(counts: sp.csr_matrix, topics: int, effort: float, clock: Stopwatch) -> None:
    """By default it learns both priors, and averages five samples."""
    import topica

    model, documents = topica.LDA(topics, seed=SEED, num_threads=CORES), _token_lists(counts)
    clock.begin()
    model.fit(documents, iters=int(1000 * effort), progress=False, keep_theta_draws=False)
    rows = _by_column(np.asarray(model.topic_word), model.vocabulary)
    clock.mark(int(1000 * effort), lambda: (rows, np.asarray(model.alpha)))


def sklearn_lda(counts: sp.csr_matrix, topics: int, effort: float, clock: Stopwatch) -> None:
    """It cannot learn priors, so it is given the means of those that variational EM learns."""
    from joblib.externals.loky import get_reusable_executor
    from sklearn.decomposition import LatentDirichletAllocation

    import ppl_topics as pt

    learned = pt.fit(pt.LDA(topics, pt.Learned(), pt.Learned(symmetric=True)), counts).model
    alpha, beta = (min(float(np.mean(prior)), 1) for prior in (learned.alpha, learned.beta))
    model = LatentDirichletAllocation(topics, doc_topic_prior=alpha, topic_word_prior=beta)
    model.set_params(max_iter=int(50 * effort), n_jobs=CORES, random_state=SEED)
    step, steps = model._em_step, iter(range(1, 51))

    def marked_step(*arguments: Any, **keywords: Any) -> None:
        step(*arguments, **keywords)
        if (done := next(steps)) % 5 == 0:
            clock.mark(done, lambda: (model.components_, alpha))

    model._em_step = marked_step  # it has no callback; the clock stops before fit's own scoring
    clock.begin()
    model.fit(counts)
    clock.facts["peak_gib"] = np.nan  # it would hold our fit, and leave out its own workers
    get_reusable_executor().shutdown(kill_workers=True)  # idle, they would hold up the exit


def sklearn_nmf(counts: sp.csr_matrix, topics: int, effort: float, clock: Stopwatch) -> None:
    from sklearn.decomposition import non_negative_factorization

    options = {"beta_loss": "kullback-leibler", "solver": "mu", "tol": 0, "random_state": SEED}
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
        clock.mark(done * int(20 * effort), lambda topics=smoothed: (topics(), ALPHA))


def gensim(counts: sp.csr_matrix, topics: int, effort: float, clock: Stopwatch) -> None:
    """On one core, since its model for several cannot learn α.

    Its minibatches are made equal, since a small last one would spoil the topics.
    """
    from gensim.matutils import Sparse2Corpus
    from gensim.models import LdaModel

    documents = list(Sparse2Corpus(counts, documents_columns=False))
    words = {word: str(word) for word in range(counts.shape[1])}
    passes, learning = max(int(20 * effort), 1), {"alpha": "auto", "eta": "auto"}
    batch = math.ceil(len(documents) / math.ceil(len(documents) / 2000))
    options = {"passes": passes, "chunksize": batch, "eval_every": None, "random_state": SEED}
    clock.begin()
    model = LdaModel(documents, topics, words, **options, **learning)
    clock.mark(passes, lambda: (model.get_topics(), model.alpha))


def enstop(counts: sp.csr_matrix, topics: int, effort: float, clock: Stopwatch) -> None:
    from enstop.plsa import plsa_fit

    def run(steps: int) -> tuple[np.ndarray, np.ndarray]:
        weights = np.ones(counts.shape[0], np.float32)
        return plsa_fit(counts, topics, weights, n_iter=steps, tolerance=0, random_state=SEED)

    steps = int(100 * effort)
    clock.begin()
    docs, words = run(steps)
    clock.mark(steps, lambda: (_smoothed(words, np.ravel(counts.sum(1)) @ docs, counts), ALPHA))
    times = []
    for length in 1, 21:  # compiled by now; the difference leaves out its set-up
        clock.begin()
        run(length)
        times.append(clock.elapsed())
    clock.facts["pass_seconds"] = (times[1] - times[0]) / 20


def mallet(counts: sp.csr_matrix, topics: int, effort: float, clock: Stopwatch) -> None:
    """With both priors learned. Its command cannot average samples."""
    text, data, state = (clock.folder / name for name in ("text", "data", "state.gz"))
    text.write_text("".join(f"d x {' '.join(tokens)}\n" for tokens in _token_lists(counts)))

    def run(command: str, **flags: object) -> None:
        pairs = [(f"--{name.replace('_', '-')}", str(value)) for name, value in flags.items()]
        subprocess.run(["mallet", command, *sum(pairs, ())], check=True, capture_output=True)

    def last_sample() -> Estimate:
        with gzip.open(state, "rt") as lines:
            _, alpha, beta = (np.array(re.findall(r"\d\S*", next(lines)), float) for _ in range(3))
            word, topic = np.loadtxt(lines, int, usecols=(4, 5)).T
        rows = np.full((topics, counts.shape[1]), beta[0])
        np.add.at(rows, (topic, word), 1)
        return rows, alpha

    run("import-file", input=text, output=data, keep_sequence="true", token_regex=r"\d+")
    clock.begin()
    run(
        "train-topics",
        input=data,
        num_topics=topics,
        optimize_interval=10,
        num_iterations=int(1000 * effort),
        num_threads=CORES,
        random_seed=SEED + 1,  # zero stands for the time of day
        output_state=state,
    )
    clock.mark(int(1000 * effort), last_sample)
    clock.facts["peak_gib"] = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20


OUR_METHODS = "VariationalEM", "ParallelGibbs", "Gibbs", "CVB0", "TemperedEM", "OnlineVB", "EM"
LIBRARIES: dict[str, Callable[..., None]] = {
    **{name: partial(ours, name) for name in OUR_METHODS},
    "ParallelGibbs-120": partial(ours, "ParallelGibbs", passes=120),
    "ParallelGibbs-200": partial(ours, "ParallelGibbs", passes=200),
    "ParallelGibbs-short": partial(ours, "ParallelGibbs", settings=SHORT_CHAIN),
    **{f"{name}-sampled": partial(ours, name, start="sampled") for name in OUR_METHODS[3:]},
    "tomotopy": tomotopy,
    "topica": topica,
    "mallet": mallet,
    "sklearn-lda": sklearn_lda,
    "gensim": gensim,
    "sklearn-nmf": sklearn_nmf,
    "enstop": enstop,
}


def installed(name: str) -> bool:
    if name == "mallet":
        return shutil.which("mallet") is not None
    return name not in ("tomotopy", "topica", "gensim", "enstop") or find_spec(name) is not None


def train(name: str, counts: sp.csr_matrix, topics: int, effort: float, folder: Path) -> Stopwatch:
    warnings.simplefilter("ignore")
    clock = Stopwatch(folder)
    LIBRARIES[name](counts, topics, effort, clock)
    last = clock.marks[-1]
    clock.facts = {
        "pass_seconds": last["seconds"] / last["passes"],
        "peak_gib": peak_gib(),
    } | clock.facts
    return clock


def _by_column(rows: np.ndarray, words: list[str]) -> np.ndarray:
    return rows[:, np.argsort([int(word) for word in words])]


def _token_lists(counts: sp.csr_matrix) -> list[list[str]]:
    return [np.repeat(row.indices, row.data).astype(str).tolist() for row in counts if row.nnz]


def _smoothed(topics: np.ndarray, shares: np.ndarray, counts: sp.csr_matrix) -> np.ndarray:
    """A maximum-likelihood method's topics, with a small β added to their counts."""
    tokens = counts.sum() * shares / shares.sum()
    return topics / topics.sum(1, keepdims=True) * tokens[:, None] + BETA
