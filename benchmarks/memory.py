"""The memory that a fit is estimated to need, beside the rise of its process's peak.

python benchmarks/memory.py
"""

import argparse
import itertools
import warnings
from typing import Any

import psutil
from common import in_fresh_process, machine, peak_gib, print_table, simulate

# Documents, words, tokens in a document, and topics. Each makes another term the largest.
SHAPES = {
    "many entries": (20_000, 5_000, 500, 8),
    "many documents": (200_000, 2_000, 6, 64),
    "many words": (2_000, 100_000, 200, 128),
}
METHODS = {
    "EM": ("PLSA", "EM", {}),
    "EM, accelerated": ("PLSA", "EM", {"accelerate": True}),
    "TemperedEM": ("LDA", "TemperedEM", {}),
    "VariationalEM": ("LDA", "VariationalEM", {}),
    "CTM": ("CTM", "VariationalEM", {}),
    "DTM": ("DTM", "VariationalEM", {}),
    "OnlineVB": ("LDA", "OnlineVB", {"batch_size": 2048, "local_steps": 3}),
    "CVB0": ("LDA", "CVB0", {}),
    "Gibbs": ("LDA", "Gibbs", {"burn_in": 1, "thin": 1}),
    "ParallelGibbs": ("LDA", "ParallelGibbs", {"burn_in": 1, "thin": 1}),
    "SVI of PLSA": ("PLSA", "SVI", {}),
    "SVI of LDA": ("LDA", "SVI", {}),
    "NUTS": ("LDA", "NUTS", {"warmup": 2, "max_tree_depth": 2}),
}
PERIODS = 4
NUTS_SHAPE = (500, 500, 50, 10)  # about the largest that it takes


def measure(corpus: Any, topics: int, name: str) -> tuple[float, float]:
    """Both in GiB. The start and the fit are cut short wherever that does not change their peak."""
    import ppl_topics as pt
    from ppl_topics.training.plan import resolve

    warnings.simplefilter("ignore")
    kind, method, settings = METHODS[name]
    fit, method = pt.fit, getattr(pt, method)(**settings)
    model = pt.DTM(topics, "time", PERIODS) if kind == "DTM" else getattr(pt, kind)(topics)
    corpus = corpus.with_metadata({"time": range(len(corpus))}) if kind == "DTM" else corpus
    traits = method.describe(model, corpus)
    start = pt.SampledStart(4, 3) if traits.start == "sampled" else pt.AnnealedStart(3)
    before = psutil.Process().memory_info().rss / 2**30
    fit(model, corpus, method, start=start, max_steps=None if name == "NUTS" else 4)
    return sum(resolve(model, corpus, method, start=start).memory()) / 2**30, peak_gib() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    names = parser.parse_args().methods
    from ppl_topics import Corpus

    corpora = {shape: Corpus.from_counts(simulate(*sizes[:3])) for shape, sizes in SHAPES.items()}
    small = Corpus.from_counts(simulate(*NUTS_SHAPE[:3])), NUTS_SHAPE[3]
    cells: dict[str, list[str]] = {name: [] for name in names}
    for name, shape in itertools.product(names, SHAPES):
        if name == "NUTS" and cells[name]:
            cells[name].append("")
            continue
        case = small if name == "NUTS" else (corpora[shape], SHAPES[shape][3])
        estimate, peak = in_fresh_process(measure, *case, name)
        cells[name].append(f"{estimate:.2f} / {peak:.2f} = {estimate / peak:.2f}")
    print(f"{machine()}. The estimate over the measured peak, in GiB.\n")
    print_table(["Method", *SHAPES], [[name, *row] for name, row in cells.items()])


if __name__ == "__main__":
    main()
