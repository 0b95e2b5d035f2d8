"""The time and memory of what follows a fit, when it has hundreds or thousands of topics.

python benchmarks/many_topics.py FOLDER

FOLDER holds the corpora, as for peers.py; without it a small simulated one stands in. The titles
are M10's, six times over. Each task runs in a fresh process on a reopened fit, whose start and
steps are cut short. Its CPU seconds include compiling, and its peak includes the fit itself.
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from common import COPIES, CORPORA, in_fresh_process, machine, peak_gib, print_table, simulate

import ppl_topics as pt

TASKS: dict[str, Callable[[pt.Fit, pt.Corpus], object]] = {
    "transform": lambda fit, corpus: fit.transform(corpus),
    "sampled": lambda fit, corpus: pt.metrics.perplexity(
        fit, corpus.subset(slice(0, None, 10)), fold_in="sampled"
    ),
    "report": lambda fit, corpus: write_report(fit, corpus),
    "effects": lambda fit, corpus: pt.effects(fit, "C(group)", corpus).to_frame(),
    "intervals": lambda fit, corpus: fit.intervals(0.9, corpus),
}


def write_report(fit: pt.Fit, corpus: pt.Corpus) -> None:
    with tempfile.TemporaryDirectory() as folder:
        pt.report.write_page(fit, Path(folder, "report.html"), corpus)


def read(folder: Path | None, name: str) -> pt.Corpus:
    """A corpus with the column "group". Documents that have no labels are dealt into four."""
    if folder and name == "m10":
        lines = (folder / CORPORA[name][0]).read_text(encoding="utf-8").splitlines()
        titles, _, labels = zip(
            *(line.split("\t") for line in lines * COPIES["titles"]), strict=True
        )
        return pt.Corpus.from_texts(titles, labels=labels, metadata={"group": labels})
    corpus = (
        pt.read_corpus(folder / CORPORA[name][0])
        if folder
        else pt.Corpus.from_counts(simulate(100, 200, 20))
    )
    return corpus.with_metadata({"group": np.resize(list("abcd"), len(corpus))})


def save_fit(path: Path, folder: Path | None, name: str, num_topics: int) -> None:
    with warnings.catch_warnings(action="ignore", category=pt.FitWarning):
        model, start = pt.LDA(num_topics, 5 / num_topics, 0.01), pt.SampledStart(20, 4)
        pt.fit(model, read(folder, name), start=start, max_steps=2).save(path)


def measure(task: str, path: Path, folder: Path | None, name: str) -> str:
    fit, corpus = pt.load(path), read(folder, name)
    began = time.process_time()
    TASKS[task](fit, corpus)
    return f"{time.process_time() - began:.1f} s, {peak_gib():.1f} GiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="where the corpora are")
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=["m10", "ap"])
    parser.add_argument("--topics", nargs="+", type=int, default=[500, 2000])
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--store", type=Path, help="a folder that keeps the fits for another run")
    given = parser.parse_args()

    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in given.corpora if given.folder else ["simulated"]:
            for size in given.topics:
                path = Path(given.store or scratch, f"{name}-{size}.npz")
                if not path.exists():
                    in_fresh_process(save_fit, path, given.folder, name, size)
                arguments = path, given.folder, name
                cells = [in_fresh_process(measure, task, *arguments) for task in given.tasks]
                rows.append([f"{name}, {size:,}", *cells])
    print(f"{machine()}; CPU seconds and peak memory.\n")
    print_table(["Corpus, topics", *given.tasks], rows)


if __name__ == "__main__":
    main()
