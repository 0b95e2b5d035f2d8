"""A sweep and a sampler's pass over a corpus the size of NYTimes, beside memory bandwidth.

python benchmarks/accelerator.py

It needs no data. With no GPU or TPU it runs a hundredth of the documents on the CPU.
"""

import argparse
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from common import machine, print_table, simulate

import ppl_topics as pt
from ppl_topics.kernels.layouts import lay_out
from ppl_topics.kernels.sweep import sweep

DOCS, WORDS, LENGTH = 300_000, 100_000, 333
BANDWIDTH_FLOATS = 2**29
PLAIN_BLOCK = 2**20  # entries at a time; all at once would need non-zeros x K


def seconds(function: Callable[..., Any], *arguments: Any) -> float:
    times = []
    for _ in range(6):
        began = time.perf_counter()
        jax.block_until_ready(function(*arguments))
        times.append(time.perf_counter() - began)
    return median(times[1:])  # the first call compiles


@jax.jit
def plain_sweep(entries: tuple[jax.Array, ...], a: jax.Array, b: jax.Array) -> Any:
    """The obvious version: gather, normalise, and ``segment_sum`` by document and by word."""

    def add(sums: tuple[jax.Array, jax.Array], block: tuple[jax.Array, ...]) -> Any:
        doc, word, count = block
        weights = a[doc] * b[word]
        total = weights.sum(1)
        shares = weights * (count / total)[:, None]
        docs = sums[0] + jax.ops.segment_sum(shares, doc, len(a))
        return (docs, sums[1] + jax.ops.segment_sum(shares, word, len(b))), count @ jnp.log(total)

    return jax.lax.scan(add, (jnp.zeros_like(a), jnp.zeros_like(b)), entries)


def in_blocks(counts: sp.csr_matrix) -> tuple[jax.Array, ...]:
    entries, block = counts.tocoo(), min(PLAIN_BLOCK, counts.nnz)
    columns = (entries.row, entries.col, entries.data.astype(np.float32))
    padding = (0, -counts.nnz % block)
    return tuple(jax.device_put(np.pad(column, padding).reshape(-1, block)) for column in columns)


def error_against_cpu(counts: sp.csr_matrix, a: np.ndarray, b: np.ndarray) -> float:
    """The largest relative difference from the CPU's layout in float64."""
    found = jax.device_get(sweep(lay_out(counts, a.shape[1]), a, b))
    with jax.enable_x64(True), jax.default_device(jax.devices("cpu")[0]):
        wanted = jax.device_get(
            sweep(lay_out(counts, a.shape[1]), a.astype(float), b.astype(float))
        )
    pairs = zip(found, wanted, strict=True)
    return max(float(np.max(np.abs(ours - cpu) / (np.abs(cpu) + 1e-6))) for ours, cpu in pairs)


def steps_of_methods(counts: sp.csr_matrix, topics: int) -> dict[str, float]:
    """With learned priors and the objective, as a fit takes them."""
    corpus, found = pt.Corpus.from_counts(counts), {}
    for method in pt.VariationalEM(), pt.ParallelGibbs(num_draws=1):
        fit = pt.fit(pt.LDA(topics), corpus, method, start="random", max_steps=6, tol=0)
        found[f"a step of {type(method).__name__}"] = float(np.median(np.diff(fit.history.seconds)))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--topics", type=int, default=128)
    topics = parser.parse_args().topics
    device = jax.devices()[0]
    shrink = 100 if device.platform == "cpu" else 1
    counts = simulate(DOCS // shrink, WORDS, LENGTH)
    print(f"{device.device_kind}; {machine()}")
    print(f"{counts.shape[0]:,} documents, {counts.sum():,} tokens, {counts.nnz:,} non-zeros\n")

    rng = np.random.default_rng(0)
    a, b = (
        rng.uniform(0.01, 1, (size, topics)).astype(np.float32) / topics for size in counts.shape
    )
    error = error_against_cpu(counts[:500], a[:500], b)
    if not error < 1e-4:
        raise SystemExit(f"the sweep differs from the CPU's by {error:.1e}")

    block = jnp.zeros(BANDWIDTH_FLOATS // min(shrink, 8))
    bandwidth = 2 * block.nbytes / seconds(jax.jit(lambda x: x + 1), block)
    on_device = jax.device_put((a, b))
    times = {
        "sweep": seconds(sweep, lay_out(counts, topics), *on_device),
        "segment_sum": seconds(plain_sweep, in_blocks(counts), *on_device),
        "reading two rows of weights an entry": 2 * counts.nnz * topics * 4 / bandwidth,
    }
    times |= steps_of_methods(counts, topics)
    rows = [[name, f"{1000 * t:.1f}", f"{t / times['sweep']:.2f}"] for name, t in times.items()]
    print_table([f"K = {topics}", "ms", "Relative to the sweep"], rows)
    print(f"Measured bandwidth: {bandwidth / 1e9:,.0f} GB/s. Difference from the CPU: {error:.1e}.")


if __name__ == "__main__":
    main()
