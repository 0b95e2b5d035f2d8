"""Reproduce the figures of docs/crosscheck.md.

Usage: python examples/crosscheck.py CORPUS_FOLDER [--only STUDY ...] [--quick]

The folder holds uci/docword.kos.txt.gz and ap/ap.dat, each beside its vocabulary.
"""

import argparse
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

import numpy as np

import ppl_topics as pt

SIMULATED = pt.LDA(5, alpha=0.3, beta=0.1)


def agreement(_: Path) -> None:
    """SVI against the hand-written updates, from one start that has not converged."""
    corpus = SIMULATED.simulate(300, 200, 100).corpus
    train, test = pt.metrics.split(corpus)
    start = pt.AnnealedStart(sweeps=20)
    for model, guides in (pt.PLSA(5), ["summed-out"]), (SIMULATED, ["summed-out", "explicit"]):
        by_hand = pt.fit(model, train, start=start, tol=1e-7, max_steps=2000)
        for fit in by_hand, *(pt.fit(model, train, pt.SVI(g), start=start) for g in guides):
            noisy = "estimate" in fit.history.objective_name
            objective = fit.history.objective[-100 if noisy else -1 :].mean() / train.num_tokens
            print(
                f"{model} by {fit.settings['method']}: {objective:.5f} a token, perplexity "
                f"{pt.metrics.perplexity(fit, test):.2f}, Hellinger distance "
                f"{pt.metrics.topic_distance(by_hand, fit):.3f}"
            )


def seeds(_: Path) -> None:
    """False alarms: nothing is planted, so every seed should pass."""
    corpus = SIMULATED.simulate(270, 200, 100).corpus
    for model in pt.PLSA(5), pt.LDA(5):
        results = [pt.crosscheck(model, corpus, seed=s, fit_both_ways=False) for s in range(20)]
        worst = max(
            abs(check.value / check.reference - 1)
            for result in results
            for check in result.checks
            if check.relation == "equal" and check.tolerance_source.startswith("rounding")
        )
        print(f"{model}: {sum(map(bool, results))} of 20 pass; identities hold to {worst:.1e}")


def kos(folder: Path) -> None:
    corpus = pt.read_corpus(folder / "uci" / "docword.kos.txt.gz")
    for model in pt.PLSA(10), pt.LDA(10):
        result = pt.crosscheck(model, corpus)
        print(f"{result}\n{result.seconds:.0f} s\n")


def ap(folder: Path) -> None:
    """SVI in float32 at a real vocabulary size, with no help from the annealed start."""
    train, test = pt.metrics.split(pt.read_corpus(folder / "ap" / "ap.dat"))
    unigram = pt.metrics.perplexity(train.word_totals[None], test, train=train)
    print(f"unigram: perplexity {unigram:.0f}")
    for model in pt.PLSA(20), pt.LDA(20):
        fit = pt.fit(model, train, pt.SVI(), start="random", max_steps=200)
        print(f"{model}: perplexity {pt.metrics.perplexity(fit, test):.0f}, {fit.history}")


def coverage(_: Path, with_nuts: bool = True, num_corpora: int = 20) -> None:
    """How often 90% intervals hold the parameters that generated the corpus."""
    model = pt.LDA(3, alpha=0.3, beta=0.3)
    cases = [("chain", pt.VariationalEM()), ("own", pt.VariationalEM()), ("own", pt.NUTS())]
    for source, method in cases if with_nuts else cases[:2]:
        covered, diagnostics = [], []
        for truth in islice(corpora_of_one_shape(model), num_corpora):
            fit = pt.fit(model, truth.corpus, method)
            order = pt.metrics.match_topics(truth.topic_word, fit).order
            intervals = (fit if source == "chain" else fit.posterior).intervals(0.9)
            (doc_low, doc_high), (word_low, word_high) = intervals
            docs = (doc_low[:, order] <= truth.doc_topic) & (truth.doc_topic <= doc_high[:, order])
            words = (word_low[order] <= truth.topic_word) & (truth.topic_word <= word_high[order])
            covered.append([docs.mean(), words.mean()])
            if isinstance(method, pt.NUTS):
                diagnostics.append(fit.posterior.diagnostics())
        mean, error = np.mean(covered, 0), np.std(covered, 0, ddof=1) / np.sqrt(num_corpora)
        print(
            f"{method}, {source} intervals: proportions {mean[0]:.1%} ± {error[0]:.1%}, "
            f"topics {mean[1]:.1%} ± {error[1]:.1%}"
        )
        if diagnostics:
            print("median worst R-hat, least ESS and divergences:", np.median(diagnostics, 0))


def corpora_of_one_shape(model: pt.LDA) -> Iterator:
    """Corpora with equally many non-zeros, which share their compiled programs.

    Choosing by a statistic of the data leaves an exact posterior's coverage as it is.
    """
    size = model.simulate(24, 30, 40).corpus.counts.nnz
    for seed in count():
        truth = model.simulate(24, 30, 40, seed=seed)
        if truth.corpus.counts.nnz == size:
            yield truth


def main() -> None:
    studies = {study.__name__: study for study in (agreement, seeds, coverage, kos, ap)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="needed for kos and ap")
    parser.add_argument("--only", nargs="+", choices=studies, default=list(studies))
    parser.add_argument("--quick", action="store_true", help="two small studies, simulated")
    arguments = parser.parse_args()
    if arguments.quick:
        corpus = next(corpora_of_one_shape(pt.LDA(3, alpha=0.3, beta=0.3))).corpus
        print(pt.crosscheck(pt.PLSA(3), corpus, fit_both_ways=False))
        coverage(Path(), with_nuts=False, num_corpora=2)
        return
    if arguments.folder is None and {"kos", "ap"} & set(arguments.only):
        parser.error("kos and ap need the corpus folder")
    for name in arguments.only:
        print(f"\n== {name}", flush=True)
        studies[name](arguments.folder)


if __name__ == "__main__":
    main()
