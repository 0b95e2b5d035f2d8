"""Reading a count file in parts, for corpora that do not fit in memory."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ppl_topics import checks
from ppl_topics.corpus.corpus import Corpus
from ppl_topics.corpus.file_names import checked_format
from ppl_topics.corpus.sources import Source
from ppl_topics.errors import InputError
from ppl_topics.files import PathLike
from ppl_topics.readers import formats, pairs, triplets
from ppl_topics.readers.text_files import check_encoding
from ppl_topics.readers.vocabulary import read_vocabulary

PART_SIZE = 4096


@dataclass(frozen=True)
class CorpusStream:
    """A UCI or LDA-C file. Each iteration reads it again, ``part_size`` documents at a time."""

    path: Path
    format: str
    encoding: str
    vocabulary: list[str] | None
    num_docs: int
    num_words: int
    part_size: int
    source: Source

    def __iter__(self) -> Iterator[Corpus]:
        if self.format == "uci":
            parts = triplets.open_uci(self.path, self.encoding).parts(self.part_size)
        else:
            parts = pairs.ldac_parts(self.path, self.encoding, self.part_size)
        for part in parts:
            if part.num_words > self.num_words:
                raise InputError(f"{self.path} has gained words since its stream was opened")
            part.counts.resize(part.num_docs, self.num_words)
            yield replace(part, vocabulary=self.vocabulary)

    def __repr__(self) -> str:
        return f"CorpusStream({self.num_docs:,} documents, {self.num_words:,} words)"


def stream_corpus(
    path: PathLike,
    *,
    part_size: int = PART_SIZE,
    format: str | None = None,
    encoding: str = "utf-8",
    vocabulary: PathLike | None = None,
) -> CorpusStream:
    """Open a UCI or LDA-C file for :func:`ppl_topics.fit_stream`, without loading it.

    The options are those of :func:`read_corpus`. A UCI file must be in order of document.
    """
    source = Source.of(path, format=format, encoding=encoding, vocabulary=vocabulary)
    file, part_size = Path(path), checks.whole_number("part_size", part_size)
    check_encoding(encoding)
    if not file.is_file():
        raise InputError(f"only a file can be streamed, and {path} is none")
    format = checked_format(format) if format else formats.detect_format(file, encoding)
    if format not in ("uci", "ldac"):
        raise InputError(f"only UCI and LDA-C files can be streamed, and {path} is {format}")
    listed = read_vocabulary(file, Path(vocabulary) if vocabulary else None, encoding)
    if format == "uci":
        header = triplets.open_uci(file, encoding)
        num_docs, num_words = header.num_docs, header.num_words
    else:
        num_docs = num_words = 0
        for part in pairs.ldac_parts(file, encoding, part_size):
            num_docs, num_words = num_docs + part.num_docs, max(num_words, part.num_words)
    if not (num_docs and num_words):
        raise InputError(f"{path} holds no documents")
    words = listed.words_for(file, format, num_docs, num_words) if listed else None
    num_words = len(words) if words else num_words
    return CorpusStream(file, format, encoding, words, num_docs, num_words, part_size, source)
