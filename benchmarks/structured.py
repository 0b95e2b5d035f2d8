"""CTM, STM and DTM beside LDA and their peers: held-out perplexity, coherence and seconds.

python benchmarks/structured.py FOLDER --corpora m10 vis --topics 20

Each is scored under its own prior, by the sampled fold-in. Our seconds include compiling.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
from common import CORES, in_fresh_process, machine, print_table, simulate

import ppl_topics as pt
from ppl_topics.corpus.design import Design

FORMULAS = {"m10": "C(label)", "vis": "bs(year, df=5)", "simulated": "year"}
RUNS = ["LDA", "CTM", "STM", "topica-STM", "DTM", "DTM-shuffled", "tomotopy-CTM"]
ITERATIONS = 200  # of tomotopy, whose correlated model takes minutes, and runs only if asked


def read(folder: Path | None, name: str) -> pt.Corpus:
    if folder is None:
        return pt.Corpus.from_counts(simulate(200, 100, 30), metadata={"year": np.arange(200) % 5})
    if name == "vis":
        return pt.read_corpus(folder / "vis/abstracts.tsv.gz")
    lines = [
        line.split("\t") for line in (folder / "m10/corpus.tsv").read_text("utf-8").splitlines()
    ]
    texts, labels = [line[0].split() for line in lines], [line[-1] for line in lines]
    settings = pt.TextSettings(stop_words=None, min_docs=1)
    return pt.Corpus.from_texts(texts, metadata={"label": labels}, settings=settings)


def theirs(run: str, train: pt.Corpus, topics: int, formula: str) -> tuple[pt.Fit, float]:
    words = np.array(train.vocabulary)
    texts = [words[row.indices.repeat(row.data.astype(int))].tolist() for row in train.counts]
    if run == "topica-STM":
        import topica

        known, model = train.metadata, topica.STM(topics, seed=0)
        x = Design.learn(formula, known, len(known), standardise=False).matrix(known, len(known))
        began = time.perf_counter()
        model.fit(texts, x[:, 1:], progress=False)
        seconds = time.perf_counter() - began
        return pt.Fit.from_topics(model, train, formula=formula), seconds
    import tomotopy

    model = tomotopy.CTModel(k=topics, seed=1)
    for text in filter(None, texts):
        model.add_doc(text)
    began = time.perf_counter()
    model.train(ITERATIONS, workers=CORES)
    seconds = time.perf_counter() - began
    return pt.Fit.from_topics(model, train), seconds


def measure(run: str, corpus: pt.Corpus, topics: int, formula: str) -> list[str]:
    warnings.simplefilter("ignore")
    if run == "DTM-shuffled":
        years = np.random.default_rng(0).permutation(corpus.metadata["year"])
        corpus = corpus.with_metadata({"year": years})
    train, test = pt.metrics.split(corpus)
    if run.startswith("to"):
        fit, seconds = theirs(run, train, topics, formula)
    else:
        model = getattr(pt, run[:3])(topics, *{"STM": [formula], "DTM": ["year"]}.get(run[:3], []))
        began = time.perf_counter()
        fit = pt.fit(model, train)
        seconds = time.perf_counter() - began
    perplexity = pt.metrics.perplexity(fit, test, fold_in="sampled")
    return [f"{perplexity:.0f}", f"{pt.metrics.coherence(fit, train).mean():.3f}", f"{seconds:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, nargs="?", help="with none, a corpus is simulated")
    parser.add_argument("--corpora", nargs="+", choices=["m10", "vis"], default=["m10", "vis"])
    parser.add_argument("--topics", type=int, default=20)
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=RUNS[:-1])
    given, rows = parser.parse_args(), []
    for name in given.corpora if given.folder else ["simulated"]:
        corpus = read(given.folder, name)
        for run in given.runs:
            if "year" in corpus.metadata or not run.startswith("DTM"):
                found = in_fresh_process(measure, run, corpus, given.topics, FORMULAS[name])
                rows.append([name, run, *found])
    print(f"{machine()}; K = {given.topics}\n")
    print_table(["Corpus", "Run", "Perplexity", "NPMI", "Seconds"], rows)


if __name__ == "__main__":
    main()
