"""The KOS table of Asuncion, Welling, Smyth and Teh (2009), figure 6.

    python examples/asuncion.py docword.kos.txt.gz

K = 40, α = 0.5 and 500 steps from a random start. As in the paper, each method folds in on
half of a test document in its own way, and is scored on the other half.
"""

import argparse

import numpy as np

import ppl_topics as pt

BETAS = (0.01, 0.25, 1.0)


def perplexity(fit: pt.Fit, test: pt.Corpus, seed: int) -> float:
    counts = test.counts.toarray()
    observed = np.random.default_rng(seed).binomial(counts, 0.5)
    scored = counts - observed
    predicted = fit.transform(observed) @ fit.topic_word
    return float(np.exp(-(scored * np.log(predicted)).sum() / scored.sum()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", nargs="?", default="kos")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--quick", action="store_true", help="a small simulated corpus")
    options = parser.parse_args()
    if options.quick:
        corpus, topics, steps, splits = pt.LDA(3, 0.5, 0.1).simulate(60, 30).corpus, 3, 20, 1
    else:
        corpus, topics, steps, splits = pt.read_corpus(options.corpus), 40, 500, options.splits

    methods = {
        "VB": pt.VariationalEM(),
        "Gibbs": pt.Gibbs(burn_in=steps - 1, thin=1, num_draws=1),  # the last sample alone
        "CVB0": pt.CVB0(),
        "MAP": pt.TemperedEM(tau=1),  # under α + 1 and β + 1
    }
    print("| β | " + " | ".join(map(str, BETAS)) + " |\n|---|---|---|---|")
    for name, method in methods.items():
        scores = np.empty((splits, len(BETAS)))
        for seed, column in np.ndindex(scores.shape):
            train, test = pt.metrics.split(corpus, 0.125, seed=seed)
            model = pt.LDA(topics, alpha=0.5, beta=BETAS[column])
            fit = pt.fit(model, train, method, start="random", seed=seed, max_steps=steps, tol=0)
            scores[seed, column] = perplexity(fit, test, seed)
        cells = (f"{cell.mean():.0f} ± {cell.std():.0f}" for cell in scores.T)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
