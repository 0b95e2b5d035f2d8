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
from common import CORES, CORPORA, in_fresh_process, machine, print_table, read_split
from libraries import installed, tomotopy_model

METHODS = "VariationalEM", "ParallelGibbs", "Gibbs"
SETTLING, TIMED = 30, 40  # passes

Timed = tuple[float, str]  # seconds a pass, and a digest of the result's bits


def keep_to(cores: int) -> None:
    if cores < CORES:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])


def digest(table: np.ndarray) -> str:
    return hashlib.sha256(np.ascontiguousarray(table)).hexdigest()


def our_sweep(counts: sp.csr_matrix, topics: int, cores: int) -> Timed:
    """The kernel alone, without the priors and the bound around it."""
    keep_to(cores)
    import jax

    import ppl_topics as pt

    rng = np.random.default_rng(0)
    weights = [jax.device_put(rng.random((n, topics), np.float32)) for n in counts.shape]
    data, times = pt.Placement(counts, topics).laid_out, []
    for _ in range(SETTLING + TIMED):
        began = time.perf_counter()
        expected = jax.block_until_ready(pt.sweep(data, *weights))
        times.append(time.perf_counter() - began)
    return float(np.mean(times[SETTLING:])), digest(np.vstack([expected.docs, expected.words]))


def our_passes(
    counts: sp.csr_matrix, topics: int, methods: tuple[str, ...], cores: int
) -> dict[str, Timed]:
    """Whole steps, with learned priors and the objective."""
    keep_to(cores)
    import ppl_topics as pt

    warnings.simplefilter("ignore", pt.FitWarning)  # they are cut short on purpose
    found = {}
    for name in methods:
        options = {
            "start": "random" if "Gibbs" in name else pt.AnnealedStart(10),
            "max_steps": SETTLING + TIMED,
            "tol": 0,
        }
        fit = pt.fit(pt.LDA(topics), counts, getattr(pt, name)(), **options)
        seconds = (fit.history.seconds[-1] - fit.history.seconds[SETTLING - 1]) / TIMED
        found[name] = seconds, digest(fit.topic_word)
    return found


def tomotopy_pass(counts: sp.csr_matrix, topics: int, workers: int) -> float:
    model, _ = tomotopy_model(counts, topics)
    model.train(SETTLING, workers=workers)
    began = time.perf_counter()
    model.train(TIMED, workers=workers)
    return (time.perf_counter() - began) / TIMED


def measure(
    counts: sp.csr_matrix, topics: int, one_core: bool
) -> tuple[dict[str, float], set[str]]:
    """The times, and the names of what gave other bits on one core."""
    ours, alone = in_fresh_process(our_passes, counts, topics, METHODS, CORES), {}
    if one_core:
        alone = in_fresh_process(our_passes, counts, topics, METHODS[:2], 1)
        ours["sweep"] = in_fresh_process(our_sweep, counts, topics, CORES)
        alone["sweep"] = in_fresh_process(our_sweep, counts, topics, 1)
    times = {name: seconds for name, (seconds, _) in ours.items()}
    times |= {f"{name}, one core": seconds for name, (seconds, _) in alone.items()}
    if installed("tomotopy"):
        times["tomotopy"] = tomotopy_pass(counts, topics, CORES)
        times["tomotopy, one worker"] = tomotopy_pass(counts, topics, 1)
    return times, {name for name, (_, bits) in alone.items() if bits != ours[name][1]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, nargs="?", help=f"holds {CORPORA}")
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=list(CORPORA)[:4])
    parser.add_argument("--topics", nargs="+", type=int, default=[50, 200])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--one-core", action="store_true", help="and on one core (Linux only)")
    options = parser.parse_args()
    rows, faults = [], []
    for corpus, topics in itertools.product(options.corpora, options.topics):
        counts = read_split(options.folder, corpus).train
        measured = [measure(counts, topics, options.one_core) for _ in range(options.repeats)]
        runs, differing = zip(*measured, strict=True)
        times = [f"{1000 * median(run[name] for run in runs):.1f}" for name in runs[0]]
        rows.append([f"{corpus if options.folder else 'simulated'}, {topics}", *times])
        faults += [f"{name} ({rows[-1][0]})" for name in sorted(set().union(*differing))]
    print(f"{machine()}. Milliseconds a pass.\n")
    print_table(["Corpus, K", *runs[0]], rows)
    if faults:
        raise SystemExit(f"\nOther bits on one core: {'; '.join(faults)}")


if __name__ == "__main__":
    main()
