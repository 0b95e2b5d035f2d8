"""Reading a corpus from a file."""

from pathlib import Path
from typing import Any

from ppl_topics.data.corpus import Corpus
from ppl_topics.data.readers.source import checked_encoding, read_lines
from ppl_topics.data.settings import TextSettings
from ppl_topics.files import PathLike


def read_corpus(
    source: PathLike,
    *,
    encoding: str = "utf-8",
    settings: TextSettings | None = None,
    **text_options: Any,
) -> Corpus:
    """Read a file of one document a line."""
    lines = read_lines(Path(source), checked_encoding(encoding))
    ids = range(1, len(lines) + 1)
    return Corpus.from_texts(lines, ids=ids, settings=settings, **text_options)
