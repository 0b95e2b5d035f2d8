"""From a stream's parts, which may be sorted by subject, to parts that each sample all of it."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Real

from ppl_topics.corpus import Corpus, as_corpus
from ppl_topics.corpus.recounting import counted_for
from ppl_topics.corpus.shuffling import Spool
from ppl_topics.corpus.sources import Source
from ppl_topics.identity import digest, digest_of_counts
from ppl_topics.readers.streams import PART_SIZE, CorpusStream
from ppl_topics.results.given_documents import counted
from ppl_topics.runtime.progress import ShowProgress
from ppl_topics.training.updates import in_columns

MIXED_AT_ONCE = 2**16  # An iterator may never end, so it is mixed this many documents at a time.


class Read(NamedTuple):
    """What is known of a stream's documents so far. ``last_part`` is the last that has tokens."""

    last_part: Corpus
    num_docs: int
    word_totals: Real[np.ndarray, " V"]
    digest: str
    source: Source | None

    def after(self, part: Corpus) -> "Read":
        words = "\n".join(part.vocabulary or ()).encode(errors="replace")
        return self._replace(
            last_part=part if part.counts.nnz else self.last_part,
            num_docs=self.num_docs + part.num_docs,
            word_totals=self.word_totals + part.word_totals,
            digest=digest(self.digest.encode(), digest_of_counts(part.counts).encode(), words),
        )


def mixed_parts(
    parts: Iterable[Any],
    passes: int,
    seed: int,
    show_progress: ShowProgress,
    earlier_ends: Sequence[int],
    is_due: Callable[[], bool],
) -> Iterator[tuple[Corpus, Read]]:
    """Each part to fit, in every pass, and what had been read by then.

    The documents are mixed a batch at a time. A batch is the whole stream, except that an
    iterator's also ends once it is large, or once a checkpoint ``is_due``. A fit that is resumed
    ends its batches where they ended before, after so many documents.
    """
    source, size = (parts.source, parts.part_size) if isinstance(parts, CorpusStream) else (None, 0)
    remaining, rng, read = iter(parts), np.random.default_rng(seed), None
    is_iterator, remaining = remaining is parts, _in_one_vocabulary(remaining)
    for first in remaining:
        read = read or Read(first, 0, np.zeros(first.num_words, int), "", source)
        with Spool() as spool:
            interruption = None
            try:
                for part in itertools.chain([first], remaining):
                    spool.add(part.counts)
                    read = read.after(part)
                    size = size if source else max(size, len(part), PART_SIZE)
                    show_progress(
                        "reading", read.num_docs, getattr(parts, "num_docs", read.num_docs)
                    )
                    is_new = is_iterator and read.num_docs > max(earlier_ends, default=0)
                    is_full = is_new and (spool.num_docs >= MIXED_AT_ONCE or is_due())
                    if is_full or read.num_docs in earlier_ends:
                        break
            except KeyboardInterrupt as error:
                # An iterator cannot give its first documents again, so one part of them is fitted.
                if not is_iterator or earlier_ends or spool.num_docs != read.num_docs or not size:
                    raise
                interruption = error
            done = 0
            for documents in itertools.chain(*(spool.mixed(size, rng) for _ in range(passes))):
                if (counts := spool.rows(documents)).nnz:
                    yield Corpus(counts, first.vocabulary, range(len(documents))), read
                if interruption:
                    raise interruption
                done += len(documents)
                show_progress("documents", done, passes * spool.num_docs)


def _in_one_vocabulary(parts: Iterator[Any]) -> Iterator[Corpus]:
    """The first part's words and rules of text hold for all."""
    for first in map(as_corpus, parts):
        yield first
        for part in parts:
            given = counted_for(
                counted(part, first.num_words), first.text_settings, first.vocabulary
            )
            own = in_columns(given, first.vocabulary, first.num_words)
            yield replace(own, text_settings=first.text_settings)
