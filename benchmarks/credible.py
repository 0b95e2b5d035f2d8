"""How often 90% credible intervals hold the truth, in corpora that follow LDA.

python benchmarks/credible.py --corpora 20
python benchmarks/credible.py --quick
"""

import argparse
import warnings

import numpy as np
from common import machine, print_table

import ppl_topics as pt

TOPICS, WORDS, ALPHA, BETA, LEADING = 10, 500, 0.2, 0.05, 10
DOCUMENTS = {20: 1000, 200: 300}  # for each length
SOURCES = {
    "`fit.intervals`": (pt.VariationalEM(), lambda fit: fit),
    "`VariationalEM`'s own": (pt.VariationalEM(), lambda fit: fit.posterior),
    "`ParallelGibbs`'s own": (pt.ParallelGibbs(), lambda fit: fit.posterior),
    "`Gibbs`'s own": (pt.Gibbs(), lambda fit: fit.posterior),
}


def measure(num_docs: int, length: int, seed: int) -> dict[str, list[float]]:
    """NumPy draws the corpus, so that a fault in the model's program cannot cancel itself."""
    rng, fits, found = np.random.default_rng([seed, length]), {}, {}
    topic_word = rng.dirichlet(np.full(WORDS, BETA), TOPICS)
    doc_topic = rng.dirichlet(np.full(TOPICS, ALPHA), num_docs)
    corpus = pt.Corpus.from_counts(rng.multinomial(length, doc_topic @ topic_word))
    leading = np.argsort(-topic_word)[:, :LEADING]
    for name, (method, owner) in SOURCES.items():
        fit = fits[method] = fits.get(method) or pt.fit(pt.LDA(TOPICS), corpus, method, seed=seed)
        order = pt.metrics.match_topics(topic_word, fit).order
        (doc_low, doc_high), (word_low, word_high) = owner(fit).intervals(0.9)
        docs = (doc_low[:, order] <= doc_topic) & (doc_topic <= doc_high[:, order])
        words = (word_low[order] <= topic_word) & (topic_word <= word_high[order])
        found[name] = [docs.mean(), np.take_along_axis(words, leading, 1).mean(), words.mean()]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--corpora", type=int, default=20)
    parser.add_argument("--quick", action="store_true", help="two small corpora")
    given, rows = parser.parse_args(), []
    corpora, sizes = (2, {20: 200}) if given.quick else (given.corpora, DOCUMENTS)
    warnings.simplefilter("ignore", pt.FitWarning)
    for length, num_docs in sizes.items():
        found = [measure(num_docs, length, seed) for seed in range(corpora)]
        for name in SOURCES:
            shares = np.array([one[name] for one in found])
            errors = shares.std(0, ddof=1) / np.sqrt(corpora)
            cells = (f"{s:.1%} ± {e:.1%}" for s, e in zip(shares.mean(0), errors, strict=True))
            rows.append([length, name, *cells])
    print(machine(), end="\n\n")
    print_table(["Tokens", "Intervals", "Proportions", "Leading words", "All words"], rows)


if __name__ == "__main__":
    main()
