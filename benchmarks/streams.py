"""What the order of a stream costs, and what a few new documents do to a good fit.

python benchmarks/streams.py FOLDER/20ng    # or any corpus with labels
"""

import argparse
import tempfile
import warnings
from pathlib import Path

import numpy as np
from common import machine, print_table

import ppl_topics as pt

TOPICS, SEEDS, UPDATES, DOCUMENTS_AN_UPDATE = 20, 3, 10, 3


def streamed(train: pt.Corpus, test: pt.Corpus) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        train.write(path := Path(folder) / "counts.ldac")
        stream = pt.stream_corpus(path)
        fits = [pt.fit_stream(pt.LDA(TOPICS), stream, seed=seed) for seed in range(SEEDS)]
    return [pt.metrics.perplexity(fit, test, fold_in="em") for fit in fits]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    warnings.simplefilter("ignore", pt.FitWarning)
    train, test = pt.metrics.split(pt.read_corpus(parser.parse_args().corpus))
    shuffled = train.subset(np.random.default_rng(0).permutation(len(train)))
    by_label = train.subset(np.argsort(train.labels, stable=True))
    scores = {"Streamed, shuffled": streamed(shuffled, test)}
    scores["Streamed, sorted by label"] = streamed(by_label, test)

    added = UPDATES * DOCUMENTS_AN_UPDATE
    known = shuffled.subset(slice(added, None))
    fit = pt.fit(pt.LDA(TOPICS), known)
    scores["Fitted in memory"] = [pt.metrics.perplexity(fit, test, train=known, fold_in="em")]
    for documents in np.split(np.arange(added), UPDATES):
        fit = pt.update(fit, shuffled.subset(documents))
    scores[f"After {UPDATES} updates"] = [
        pt.metrics.perplexity(fit, test, train=known, fold_in="em")
    ]
    print(machine(), end="\n\n")
    rows = [[name, ", ".join(f"{one:.1f}" for one in each)] for name, each in scores.items()]
    print_table(["Fit", "Held-out perplexity, by seed"], rows)


if __name__ == "__main__":
    main()
