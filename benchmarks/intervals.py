"""How often the intervals of `effects` hold the truth, in corpora with a planted effect.

python benchmarks/intervals.py --corpora 200 --store coverage.jsonl
python benchmarks/intervals.py --quick

With --store, a study that is stopped, or that reaches --seconds, goes on from where it was.
"""

import argparse
import json
import time
import warnings
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from common import machine, print_table
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

import ppl_topics as pt

FORMULA, MODELS = "treated + placebo", ["DMR", "LDA", "STM"]
TOPICS, WORDS, BETA, ALPHA = 4, 200, 0.1, 0.5
PAIRS, POPULATION = np.kron([[2, 1.2], [1.2, 2]], np.eye(2)), 500_000
Record = dict[str, Any]


class Planted(NamedTuple):
    corpus: pt.Corpus
    topic_word: np.ndarray
    difference: np.ndarray  # in each topic's mean proportion, in the population


def plant(name: str, num_docs: int, length: int, effect: float, seed: int) -> Planted:
    """Treatment multiplies the first topic's α by exp(effect), and divides the second's by it.

    For STM it moves their logits as far instead, and the topics come in two correlated pairs.
    NumPy draws the corpus, so that a fault in the model's program cannot cancel itself.
    """
    rng = np.random.default_rng([seed, length])
    treated, placebo = (rng.permutation(num_docs) % 2 for _ in range(2))
    alpha = ALPHA * np.exp(np.outer([0, effect], [1, -1] + [0] * (TOPICS - 2)))
    weights, topic_word = rng.gamma(alpha[treated]), rng.dirichlet(np.full(WORDS, BETA), TOPICS)
    means = alpha / alpha.sum(1, keepdims=True)
    if name == "STM":
        noise = rng.multivariate_normal(np.zeros(TOPICS), PAIRS, POPULATION)
        weights = alpha[treated] * np.exp(noise[:num_docs])
        means = softmax(np.log(alpha) + noise[num_docs:, None], 2).mean(0)
    chances = weights @ topic_word
    counts = rng.multinomial(length, chances / chances.sum(1, keepdims=True))
    metadata = pd.DataFrame({"treated": treated, "placebo": placebo})
    corpus = pt.Corpus.from_counts(sp.csr_matrix(counts), metadata=metadata)
    return Planted(corpus, topic_word, means[1] - means[0])


def measure(name: str, planted: Planted, seed: int) -> Record:
    model = pt.LDA(TOPICS) if name == "LDA" else getattr(pt, name)(TOPICS, FORMULA)
    with warnings.catch_warnings(action="ignore"):
        fit = pt.fit(model, planted.corpus, seed=seed, progress=False)
        table = pt.effects(fit, FORMULA, planted.corpus, seed=seed).to_frame()
    order = linear_sum_assignment(-np.sqrt(planted.topic_word) @ np.sqrt(fit.topic_word).T)[1]
    real, null = (table[table.term == term].iloc[order] for term in ("treated", "placebo"))
    return {
        "covered": ((real.low <= planted.difference) & (planted.difference <= real.high)).tolist(),
        "flagged": ((null.low > 0) | (null.high < 0)).tolist(),
        "error": (real.estimate - planted.difference).tolist(),
        "width": (real.high - real.low).tolist(),
        "truth": planted.difference.tolist(),
    }


def summary(records: list[Record]) -> list[str]:
    covered, flagged, error, width, truth = (
        np.array([record[name] for record in records])
        for name in ("covered", "flagged", "error", "width", "truth")
    )
    return [
        f"{len(records)}",
        *(f"{share:.1%}" for share in (covered.mean(), covered.mean(0).min(), flagged.mean())),
        f"{(truth + error)[:, 0].mean():.3f} of {truth[:, 0].mean():.3f}",
        *(f"{size:.3f}" for size in (width.mean(), np.abs(error).max())),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=int, default=200)
    parser.add_argument("--documents", type=int, default=400)
    parser.add_argument("--lengths", type=int, nargs="+", default=[8, 20, 200])
    parser.add_argument("--effect", type=float, default=1.0)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--store", type=Path, help="a file that keeps each result")
    parser.add_argument("--seconds", type=float, default=np.inf, help="start no fit after this")
    parser.add_argument("--quick", action="store_true", help="two small corpora")
    given = parser.parse_args()
    if given.quick:
        given.corpora, given.documents, given.lengths, given.models = 2, 100, [20], ["DMR"]

    lines = given.store.read_text().splitlines() if given.store and given.store.exists() else []
    done = {tuple(record["key"]): record for record in map(json.loads, lines)}
    deadline, rows = time.monotonic() + given.seconds, []
    for length, name in product(given.lengths, given.models):
        keys = [(name, given.documents, length, given.effect, n) for n in range(given.corpora)]
        for key in keys:
            if key not in done and time.monotonic() < deadline:
                done[key] = {"key": key} | measure(name, plant(*key), key[-1])
                if given.store:
                    with given.store.open("a") as file:
                        print(json.dumps(done[key]), file=file)
        if records := [done[key] for key in keys if key in done]:
            rows.append([length, name, *summary(records)])
    print(f"{machine()}; {given.documents:,} documents\n")
    header = ["Tokens", "Model", "Corpora", "Covered", "Worst topic", "Placebo flagged"]
    print_table([*header, "Largest effect", "Width", "Largest error"], rows)


if __name__ == "__main__":
    main()
