"""How long raw text takes to become counts, here and in scikit-learn's CountVectorizer.

python benchmarks/reading.py FOLDER

FOLDER holds UTF-8 texts, one a file, such as the unpacked 20 Newsgroups. Imports are not timed.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path

from common import machine, print_table
from sklearn.feature_extraction.text import CountVectorizer

from ppl_topics import Corpus, read_corpus

REPEATS = 3


def read_texts(folder: Path) -> list[str]:
    files = sorted(path for path in folder.rglob("[!.]*") if path.is_file())
    return [file.read_text(encoding="utf-8") for file in files]


def cpu_seconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def compare(ours: Callable[[], object], theirs: Callable[[], object]) -> list[str]:
    """Both medians and their ratio. They take turns, so that a busy spell slows both."""
    rounds = [(cpu_seconds(ours), cpu_seconds(theirs)) for _ in range(REPEATS)]
    our_median, their_median = map(statistics.median, zip(*rounds, strict=True))
    return [f"{value:.2f}" for value in (our_median, their_median, our_median / their_median)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder of texts, one a file")
    folder = parser.parse_args().folder

    corpus, texts = read_corpus(folder), read_texts(folder)
    limits = corpus.text_settings
    vectorizer = CountVectorizer(
        stop_words="english", min_df=limits.min_docs, max_df=limits.max_doc_share
    )
    from_files = compare(
        lambda: read_corpus(folder), lambda: vectorizer.fit_transform(read_texts(folder))
    )
    from_strings = compare(
        lambda: Corpus.from_texts(texts), lambda: vectorizer.fit_transform(texts)
    )
    print(f"{corpus}; {machine()}; CPU seconds, medians of {REPEATS}.\n")
    print_table(
        ["From", "ppl-topics, s", "CountVectorizer, s", "Ratio"],
        [["files", *from_files], ["strings", *from_strings]],
    )


if __name__ == "__main__":
    main()
