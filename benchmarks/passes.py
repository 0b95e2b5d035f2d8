"""The time of one pass beside tomotopy's, and on one core beside all.

python benchmarks/passes.py FOLDER --corpora ap --topics 50 200
python benchmarks/passes.py    # simulated
"""

import argparse
import hashlib
import itertools
import os
import time
import warnings
from pathlib import Path
from statistics import median

import numpy as np
import scipy.sparse as sp
from common import CORES, CORPORA, in_fresh_process, machine, print_table, read_counts, split
from libraries import installed, tomotopy_model

METHODS = "VariationalEM", "ParallelGibbs", "Gibbs"
SETTLING, TIMED = 30, 40  # passes


def our_passes(
    counts: sp.csr_matrix, topics: int, methods: tuple[str, ...], cores: int
) -> dict[str, tuple[float, str]]:
    """Seconds a step, with learned priors and the objective, and a digest of the result's bits."""
    if cores < CORES:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    import ppl_topics as pt

    warnings.simplefilter("ignore", pt.FitWarning)  # they are cut short on purpose
    found = {}
    for name in methods:
        options = {"start": "annealed", "max_steps": SETTLING + TIMED, "tol": 0}
        fit = pt.fit(pt.LDA(topics), counts, getattr(pt, name)(), **options)
        seconds = (fit.history.seconds[-1] - fit.history.seconds[SETTLING - 1]) / TIMED
        found[name] = seconds, hashlib.sha256(np.ascontiguousarray(fit.topic_word)).hexdigest()
    return found


def tomotopy_pass(counts: sp.csr_matrix, topics: int, workers: int) -> float:
    model, _ = tomotopy_model(counts, topics)
    model.train(SETTLING, workers=workers)
    began = time.perf_counter()
    model.train(TIMED, workers=workers)
    return (time.perf_counter() - began) / TIMED


def measure(counts: sp.csr_matrix, topics: int, one_core: bool) -> dict[str, float]:
    ours = in_fresh_process(our_passes, counts, topics, METHODS, CORES)
    times = {name: seconds for name, (seconds, _) in ours.items()}
    if one_core:
        alone = in_fresh_process(our_passes, counts, topics, METHODS[:2], 1)
        for name, (seconds, bits) in alone.items():
            if bits != ours[name][1]:
                raise SystemExit(f"{name} gives other bits on one core")
            times[f"{name}, one core"] = seconds
    if installed("tomotopy"):
        times["tomotopy"] = tomotopy_pass(counts, topics, CORES)
        times["tomotopy, one worker"] = tomotopy_pass(counts, topics, 1)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, nargs="?", help=f"holds {CORPORA}")
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=list(CORPORA)[:4])
    parser.add_argument("--topics", nargs="+", type=int, default=[50, 200])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--one-core", action="store_true", help="and on one core (Linux only)")
    options = parser.parse_args()
    rows = []
    for corpus, topics in itertools.product(options.corpora, options.topics):
        counts = split(read_counts(options.folder, corpus)).train
        runs = [measure(counts, topics, options.one_core) for _ in range(options.repeats)]
        times = [f"{1000 * median(run[name] for run in runs):.1f}" for name in runs[0]]
        rows.append([f"{corpus if options.folder else 'simulated'}, {topics}", *times])
    print(f"{machine()}. Milliseconds a pass.\n")
    print_table(["Corpus, K", *runs[0]], rows)


if __name__ == "__main__":
    main()
