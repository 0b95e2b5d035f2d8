import gzip
from pathlib import Path

import pytest


@pytest.fixture
def write(tmp_path):
    """Write text or bytes under a scratch folder, compressed if the name ends in .gz."""

    def write(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        raw = content if isinstance(content, bytes) else content.encode(encoding)
        path.write_bytes(gzip.compress(raw) if name.endswith(".gz") else raw)
        return path

    return write


@pytest.fixture
def bags():
    """A corpus as one {word: count} for each document."""

    def bags(corpus):
        return [
            {word: count for word, count in zip(corpus.vocabulary, row, strict=True) if count}
            for row in corpus.counts.toarray().tolist()
        ]

    return bags


@pytest.fixture
def inputs(monkeypatch):
    """Work in the folder of small files that other tools have misread."""
    monkeypatch.chdir(Path(__file__).parent / "inputs")


@pytest.fixture
def totals():
    """A corpus as {word: count}, of the words that occur."""

    def totals(corpus):
        pairs = zip(corpus.vocabulary, corpus.word_totals.tolist(), strict=True)
        return {word: count for word, count in pairs if count}

    return totals
