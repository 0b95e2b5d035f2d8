"""Vocabulary files, one word a line, and how they are named after their count files."""

from pathlib import Path

from ppl_topics.data.readers.source import plain_name, read_lines
from ppl_topics.errors import InputError


def own_vocabulary_path(counts_path: Path) -> Path:
    """vocab.NAME.txt for docword.NAME.txt, and FILE.vocab for any other FILE."""
    name = plain_name(counts_path)
    if name.lower().startswith("docword."):
        return counts_path.with_name("vocab" + name[len("docword") :])
    return counts_path.with_name(f"{name}.vocab")


def find_vocabulary(counts_path: Path) -> Path | None:
    name, stem = plain_name(counts_path), Path(plain_name(counts_path)).stem
    neighbours = {plain_name(path).lower(): path for path in counts_path.parent.iterdir()}
    for candidate in (
        own_vocabulary_path(counts_path).name,
        f"{counts_path.name}.vocab",
        f"{name}.vocab",
        f"{stem}.vocab",
        f"vocab.{stem}.txt",
        "vocab.txt",
    ):
        if candidate.lower() in neighbours:
            return neighbours[candidate.lower()]
    return None


def read_vocabulary(path: Path, encoding: str) -> list[str]:
    line_of: dict[str, int] = {}
    for number, line in enumerate(read_lines(path, encoding), 1):
        word = line.strip()
        if not word:
            raise InputError(f"{path}, line {number}: a blank line, where each line is a word id")
        if line_of.setdefault(word, number) != number:
            raise InputError(f"{path}, line {number}: {word!r} is also on line {line_of[word]}")
    return list(line_of)
