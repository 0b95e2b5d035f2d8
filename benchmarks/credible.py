"""How often 90% credible intervals hold the truth, in corpora that follow their model.

python benchmarks/credible.py --corpora 20
python benchmarks/credible.py --models CTM DTM
python benchmarks/credible.py --quick
"""

import argparse
import warnings
from itertools import product

import numpy as np
from common import machine, print_table
from scipy.special import softmax

import ppl_topics as pt

TOPICS, WORDS, ALPHA, BETA, LEADING = 10, 500, 0.2, 0.05, 10
DOCUMENTS = {20: 1000, 200: 300}  # for each length
PERIODS, SPREAD, DRIFT = 6, 5.0, 0.1
PAIRS = np.kron(np.eye(TOPICS // 2), [[2, 1.6], [1.6, 2]])
MODELS = {"LDA": pt.LDA(TOPICS), "CTM": pt.CTM(TOPICS), "DTM": pt.DTM(TOPICS, "period")}
SOURCES = {
    "`fit.intervals`": (pt.VariationalEM(), lambda fit: fit),
    "`VariationalEM`'s own": (pt.VariationalEM(), lambda fit: fit.posterior),
    "`ParallelGibbs`'s own": (pt.ParallelGibbs(), lambda fit: fit.posterior),
    "`Gibbs`'s own": (pt.Gibbs(), lambda fit: fit.posterior),
}


def measure(model: str, num_docs: int, length: int, seed: int) -> dict[str, list[float]]:
    """NumPy draws the corpus, so that a fault in the model's program cannot cancel itself."""
    rng, fits, found = np.random.default_rng([seed, length]), {}, {}
    topics, period = (
        rng.dirichlet(np.full(WORDS, BETA), TOPICS)[None],
        np.arange(num_docs) % PERIODS,
    )
    doc_topic = rng.dirichlet(np.full(TOPICS, ALPHA), num_docs)
    if model == "CTM":
        doc_topic = softmax(rng.multivariate_normal(np.zeros(TOPICS), PAIRS, num_docs), 1)
    if model == "DTM":
        scales = np.sqrt([SPREAD] + [DRIFT] * (PERIODS - 1))[:, None, None]
        topics = softmax((scales * rng.normal(size=(PERIODS, TOPICS, WORDS))).cumsum(0), 2)
    chances = (doc_topic @ topics)[period % len(topics), np.arange(num_docs)]
    corpus = pt.Corpus.from_counts(rng.multinomial(length, chances), metadata={"period": period})
    topic_word = topics.mean(0)
    leading = np.argsort(-topic_word)[:, :LEADING]

    def of_words(held: np.ndarray) -> list[float]:
        return [np.take_along_axis(held, leading, 1).mean(), held.mean()]

    for name, (method, owner) in list(SOURCES.items())[: None if model == "LDA" else 1]:
        fit = fits[method] = fits.get(method) or pt.fit(MODELS[model], corpus, method, seed=seed)
        order = pt.metrics.match_topics(topic_word, fit).order
        (doc_low, doc_high), (word_low, word_high) = owner(fit).intervals(0.9)
        docs = (doc_low[:, order] <= doc_topic) & (doc_topic <= doc_high[:, order])
        words = (word_low[order] <= topic_word) & (topic_word <= word_high[order])
        found[name] = [docs.mean(), *of_words(words)]
    if model == "DTM":
        paths, truth = fit.word_paths(order.tolist(), range(WORDS)), np.moveaxis(topics, 0, 2)
        low, high = (paths[end].to_numpy().reshape(truth.shape) for end in ("low", "high"))
        found["`fit.word_paths`"] = [np.nan, *of_words(((low <= truth) & (truth <= high)).mean(2))]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--corpora", type=int, default=20)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=["LDA"])
    parser.add_argument("--quick", action="store_true", help="two small corpora")
    given, rows = parser.parse_args(), []
    corpora, sizes = (2, {20: 200}) if given.quick else (given.corpora, DOCUMENTS)
    warnings.simplefilter("ignore", pt.FitWarning)
    for model, (length, num_docs) in product(given.models, sizes.items()):
        found = [measure(model, num_docs, length, seed) for seed in range(corpora)]
        for name in found[0]:
            shares = np.array([one[name] for one in found])
            errors = shares.std(0, ddof=1) / np.sqrt(corpora)
            cells = (f"{s:.1%} ± {e:.1%}" for s, e in zip(shares.mean(0), errors, strict=True))
            rows.append([model, length, name, *("" if "nan" in x else x for x in cells)])
    print(machine(), end="\n\n")
    print_table(["Model", "Tokens", "Intervals", "Proportions", "Leading words", "All words"], rows)


if __name__ == "__main__":
    main()
