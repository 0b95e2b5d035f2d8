"""DMR beside tomotopy's, on titles whose label is the covariate: perplexity and seconds.

python benchmarks/covariates.py FOLDER/m10/corpus.tsv --topics 20
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from common import CORES, in_fresh_process, machine, print_table

import ppl_topics as pt

ITERATIONS, SAMPLES, THIN = 1000, 20, 10
Trained = tuple[np.ndarray, np.ndarray, float]  # the topics, each test document's α, and seconds


def ours(method: str, train: pt.Corpus, test: pt.Corpus, topics: int) -> Trained:
    """The seconds include importing JAX and compiling."""
    began = time.perf_counter()
    is_plain = method == "LDA"
    model = pt.LDA(topics) if is_plain else pt.DMR(topics, "C(label)")
    fit = pt.fit(model, train, getattr(pt, "ParallelGibbs" if is_plain else method)())
    seconds = time.perf_counter() - began
    return fit.topic_word, fit.predictor.alpha_for(test.metadata, len(test)), seconds


def theirs(_: str, train: pt.Corpus, test: pt.Corpus, topics: int) -> Trained:
    import tomotopy

    model = tomotopy.DMRModel(k=topics, seed=1)
    for row, label in zip(train.counts, train.metadata["label"], strict=True):
        model.add_doc(list(map(str, row.indices.repeat(row.data.astype(int)))), metadata=label)
    began, topic_word = time.perf_counter(), np.zeros((topics, train.num_words))
    model.train(ITERATIONS - SAMPLES * THIN, workers=CORES)
    for _sample in range(SAMPLES):
        model.train(THIN, workers=CORES)
        columns = list(map(int, model.used_vocabs))
        topic_word[:, columns] += [model.get_topic_word_dist(topic) for topic in range(topics)]
    seconds, place = time.perf_counter() - began, list(model.metadata_dict).index
    return topic_word, model.alpha.T[list(map(place, test.metadata["label"]))], seconds


RUNS: dict[str, Callable[..., Trained]] = {
    **dict.fromkeys(["LDA", "VariationalEM", "Gibbs", "ParallelGibbs"], ours),
    "tomotopy": theirs,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="with no header; tokens first, and a label last")
    parser.add_argument("--topics", type=int, default=20)
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=list(RUNS))
    given = parser.parse_args()

    lines = [line.split("\t") for line in given.table.read_text("utf-8").splitlines()]
    texts, labels = [line[0].split() for line in lines], [line[-1] for line in lines]
    settings = pt.TextSettings(stop_words=None, min_docs=1)
    corpus = pt.Corpus.from_texts(texts, metadata={"label": labels}, settings=settings)
    train, test = pt.metrics.split(corpus)
    rows = []
    for name in given.runs:
        topic_word, alpha, seconds = in_fresh_process(RUNS[name], name, train, test, given.topics)
        options = {"train": train, "alpha": alpha, "fold_in": "sampled"}
        perplexity = pt.metrics.perplexity(topic_word, test, **options)
        rows.append([name, f"{perplexity:.0f}", f"{seconds:.1f}"])
    print(f"{machine()}\n")
    print_table(["Run", "Perplexity", "Seconds"], rows)


if __name__ == "__main__":
    main()
