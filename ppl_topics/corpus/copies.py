"""Documents that repeat an earlier one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Int
from scipy import sparse

from ppl_topics.corpus.excerpts import EXCERPT_LENGTH
from ppl_topics.corpus.input_warnings import flag, warn
from ppl_topics.corpus.text.placeholders import text_key

# Most corpora have a few copies. A warning needs these shares of the documents.
_SHARE_OF_COPIES, _SHARE_OF_ONE_TEXT, _FEWEST_COPIES = 0.05, 0.01, 3


def originals_of(
    counts: sparse.csr_matrix, excerpts: Sequence[str] | None = None
) -> Int[np.ndarray, " D"]:
    """For each document, the first with its counts and any excerpt. An empty one is its own."""
    # Rows that differ have the same sum under random weights with a chance of about 2**-50.
    sums = counts @ np.random.default_rng(0).random(counts.shape[1])
    _, groups, sizes = np.unique(sums, return_inverse=True, return_counts=True)
    originals, first = np.arange(len(sums)), dict[tuple[float, str], int]()
    for doc in np.flatnonzero((sizes[groups] > 1) & (sums > 0)).tolist():
        opening = text_key(excerpts[doc]) if excerpts else ""
        originals[doc] = first.setdefault((sums[doc], opening), doc)
    return originals


def warn_of_copies(
    originals: Int[np.ndarray, " D"], texts: Sequence[Any], ids: Sequence[str]
) -> None:
    copies = np.flatnonzero(originals != np.arange(len(originals)))
    fault = f"{len(copies):,} of {len(originals):,} documents are copies of an earlier one"
    times = np.bincount(originals)
    text = texts[int(times.argmax())]
    text = " ".join(text.split() if isinstance(text, str) else text)
    is_common = times.max() > max(_FEWEST_COPIES, _SHARE_OF_ONE_TEXT * len(originals))
    if is_common and len(text) <= EXCERPT_LENGTH:
        warn(
            f"{fault}, and {times.max():,} are the same text, {text!r}. If that stands for no "
            f"text, drop it by giving it as {flag('placeholders')}"
        )
    elif len(copies) >= max(_FEWEST_COPIES, _SHARE_OF_COPIES * len(originals)):
        warn(
            f"{fault}, as {ids[copies[0]]!r:.40} is of {ids[originals[copies[0]]]!r:.40}. A "
            "repeated text weighs more in a fit; to drop the duplicates, take "
            "corpus.subset(sorted(set(corpus.originals)))"
        )
