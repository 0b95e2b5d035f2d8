"""Reproduce the figures of docs/crosscheck.md.

Usage: python examples/crosscheck.py CORPUS_FOLDER [--only STUDY ...] [--quick]

The folder holds uci/docword.kos.txt.gz and ap/ap.dat, each beside its vocabulary.
"""

import argparse
from pathlib import Path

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
                f"{pt.metrics.perplexity(fit, test, fold_in='em'):.2f}, Hellinger distance "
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
    unigram = pt.metrics.perplexity(train.word_totals[None], test, train=train, fold_in="em")
    print(f"unigram: perplexity {unigram:.0f}")
    for model in pt.PLSA(20), pt.LDA(20):
        fit = pt.fit(model, train, pt.SVI(), start="random", max_steps=200)
        perplexity = pt.metrics.perplexity(fit, test, fold_in="em")
        print(f"{model}: perplexity {perplexity:.0f}, {fit.history}")


def main() -> None:
    studies = {study.__name__: study for study in (agreement, seeds, kos, ap)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="needed for kos and ap")
    parser.add_argument("--only", nargs="+", choices=studies, default=list(studies))
    parser.add_argument("--quick", action="store_true", help="one small check, simulated")
    arguments = parser.parse_args()
    if arguments.quick:
        corpus = pt.LDA(3, alpha=0.3, beta=0.3).simulate(24, 30, 40).corpus
        print(pt.crosscheck(pt.PLSA(3), corpus, fit_both_ways=False))
        return
    if arguments.folder is None and {"kos", "ap"} & set(arguments.only):
        parser.error("kos and ap need the corpus folder")
    for name in arguments.only:
        print(f"\n== {name}", flush=True)
        studies[name](arguments.folder)


if __name__ == "__main__":
    main()
