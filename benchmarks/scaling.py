"""How time and memory grow with the corpus, in memory and streamed; all on simulated corpora.

python benchmarks/scaling.py [--quick]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from common import in_fresh_process, machine, peak_gib, print_table, simulate

# Documents, words, tokens a document, and topics.
SIZES = [(10_000, 10_000, 100, 50), (100_000, 10_000, 100, 50), (250_000, 50_000, 200, 100)]
STREAMED, PART_SIZE = (20_000, 200_000), 4096


def train(num_docs: int, num_words: int, length: int, topics: int) -> tuple[int, float, float]:
    """Non-zeros, seconds for a step of default LDA, and peak memory."""
    import ppl_topics as pt

    corpus = pt.Corpus.from_counts(simulate(num_docs, num_words, length))
    fit = pt.fit(pt.LDA(topics), corpus, start=pt.AnnealedStart(sweeps=2), max_steps=6, tol=0)
    return corpus.counts.nnz, float(np.median(np.diff(fit.history.seconds))), peak_gib()


def write(path: Path, num_docs: int) -> None:
    import ppl_topics as pt

    pt.Corpus.from_counts(simulate(num_docs, 10_000, 100)).write(path, "uci")


def stream(path: Path, part_size: int) -> float:
    import ppl_topics as pt

    parts = pt.stream_corpus(path, part_size=part_size)
    pt.fit_stream(pt.LDA(20), parts, pt.OnlineVB(local_steps=5))
    return peak_gib()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="a fiftieth of the documents")
    shrink = 50 if parser.parse_args().quick else 1
    print(machine(), end="\n\n")

    rows, seconds = [], []
    for num_docs, num_words, length, topics in SIZES:
        num_docs //= shrink
        entries, step, peak = in_fresh_process(train, num_docs, num_words, length, topics)
        counts = (f"{size:,}" for size in (num_docs, num_words, num_docs * length, entries, topics))
        rows.append([*counts, f"{step:.3f}", f"{peak:.2f}"])
        seconds.append(step)
    print_table(["Documents", "Words", "Tokens", "Non-zeros", "K", "Step, s", "Peak GiB"], rows)
    print(f"Ten times the documents take {seconds[1] / seconds[0]:.1f} times as long a step.\n")

    peaks = {}
    with tempfile.TemporaryDirectory() as folder:
        for num_docs in (size // shrink for size in STREAMED):
            path = Path(folder) / f"docword.{num_docs}.txt"
            in_fresh_process(write, path, num_docs)
            peaks[num_docs] = in_fresh_process(stream, path, PART_SIZE // shrink)
    print_table(
        ["Streamed documents", "Peak GiB"], [[f"{n:,}", f"{p:.2f}"] for n, p in peaks.items()]
    )
    small, large = peaks.values()
    print(f"Ten times the streamed documents change the peak memory by {large / small - 1:+.1%}.")


if __name__ == "__main__":
    main()
