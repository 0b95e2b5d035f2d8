"""What a file's name says: its format, and where its words are. Readers and writers share it."""

import functools
import re
from pathlib import Path

from ppl_topics.errors import InputError

COUNT_FORMATS = ("uci", "ldac", "mm", "svmlight", "npz")
TABLE_FORMATS = ("csv", "tsv", "jsonl", "parquet", "xlsx")
FORMATS = ("lines", "mallet", "low", "folder", "zip", *TABLE_FORMATS, *COUNT_FORMATS)
_OTHER_NAMES = {
    "blei": "ldac",
    "tab": "tsv",
    "pq": "parquet",
    **dict.fromkeys(["xlsm", "excel"], "xlsx"),
    **dict.fromkeys(["mtx", "matrixmarket"], "mm"),
    **dict.fromkeys(["svm", "libsvm"], "svmlight"),
    **dict.fromkeys(["json", "ndjson", "jsonlines"], "jsonl"),
}


def is_gzip(path: Path) -> bool:
    return path.name[-3:].lower() == ".gz"


def suffix_of(path: Path) -> str:
    """The suffix in lower case. That of a gzip file is the one before .gz."""
    stem, dot, suffix = path.name.lower().removesuffix(".gz").rpartition(".")
    return dot + suffix if stem else ""


def checked_format(name: str) -> str:
    if format := _known_format(str(name)):
        return format
    raise InputError(f"unknown format= (--format) {name!r}; choose from {', '.join(FORMATS)}")


def format_by_name(path: Path) -> str | None:
    suffix = suffix_of(path)
    is_docword = path.name.lower().startswith("docword.") and suffix != ".vocab"
    return _known_format(suffix) or ("uci" if is_docword else None)


def own_vocabulary_path(counts_path: Path) -> Path:
    """The name vocab.NAME.txt for docword.NAME.txt, and FILE.vocab for any other FILE."""
    name = _unpacked_name(counts_path)
    if name.lower().startswith("docword."):
        return counts_path.with_name("vocab" + name[len("docword") :])
    return counts_path.with_name(f"{name}.vocab")


def find_vocabulary(counts_path: Path) -> Path | None:
    name = _unpacked_name(counts_path)
    stem, own = Path(name).stem, own_vocabulary_path(counts_path).name
    suffixed = [f"{start}.vocab" for start in (counts_path.name, name, stem)]
    neighbours = {_unpacked_name(path).lower(): path for path in counts_path.parent.iterdir()}
    candidates = map(str.lower, (own, *suffixed, f"vocab.{stem}.txt", "vocab.txt"))
    return next(filter(None, map(neighbours.get, candidates)), None)


def _unpacked_name(path: Path) -> str:
    return path.stem if is_gzip(path) else path.name


@functools.lru_cache  # A folder asks about the same suffix for every file.
def _known_format(name: str) -> str | None:
    name = re.sub(r"[-_. ]", "", name.lower())
    return name if name in FORMATS else _OTHER_NAMES.get(name)
