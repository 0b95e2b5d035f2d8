"""Telling a file's format from its name or its first lines."""

import functools
import itertools
import re
from pathlib import Path

from ppl_topics.data.readers.source import open_text, suffix_of
from ppl_topics.data.readers.table import key
from ppl_topics.errors import InputError

COUNT_FORMATS = ("uci", "ldac", "mm", "svmlight", "npz")
TABLE_FORMATS = ("csv", "tsv", "jsonl", "parquet")
FORMATS = ("lines", "folder", *TABLE_FORMATS, *COUNT_FORMATS)

_OTHER_NAMES = {
    "blei": "ldac",
    "tab": "tsv",
    "pq": "parquet",
    **dict.fromkeys(["mtx", "matrixmarket"], "mm"),
    **dict.fromkeys(["svm", "libsvm"], "svmlight"),
    **dict.fromkeys(["json", "ndjson", "jsonlines"], "jsonl"),
}
_ADVICE = {
    **dict.fromkeys([".xlsx", ".xls", ".ods"], "save the sheet as CSV"),
    **dict.fromkeys([".pdf", ".doc", ".docx", ".odt", ".rtf"], "save it as plain text"),
    **dict.fromkeys([".zip", ".tar", ".tgz", ".bz2", ".xz", ".7z"], "unpack it first"),
    **dict.fromkeys([".low", ".mallet"], "convert it to Matrix Market or one document a line"),
}
_SAMPLE_LINES = 40
_NUMBERS = re.compile(r"[-+.\d]+(?:[\s,;]+[-+.\deE]+){0,2}")
_PAIRS = re.compile(r"0|(?:\S+\s+)?(?:qid:\S+\s+)?\d+:\S+(?:\s+\d+:\S+)*")


def checked_format(name: str) -> str:
    format = _known_format(str(name))
    if format is None:
        raise InputError(f"unknown format= (--format) {name!r}; choose from {', '.join(FORMATS)}")
    return format


@functools.lru_cache  # a folder asks about the same suffix for every file
def _known_format(name: str) -> str | None:
    name = re.sub(r"[-_. ]", "", name.lower())
    return name if name in FORMATS else _OTHER_NAMES.get(name)


def format_by_name(path: Path) -> str | None:
    if path.name.lower().startswith("docword.") and suffix_of(path) != ".vocab":
        return _known_format(suffix_of(path)) or "uci"
    return _known_format(suffix_of(path))


def refuse_unreadable_kind(path: Path) -> None:
    if advice := _ADVICE.get(suffix_of(path)):
        raise InputError(f"{path}: {suffix_of(path)} files cannot be read; {advice}")


def detect_format(path: Path, encoding: str) -> str:
    refuse_unreadable_kind(path)
    return format_by_name(path) or _format_by_content(path, encoding)


def _format_by_content(path: Path, encoding: str) -> str:
    with open_text(path, "latin-1") as file:
        if file.read(4) == "PK\x03\x04":
            return "npz"
    lines = _sample_lines(path, encoding)
    if lines and lines[0].lower().startswith("%%matrixmarket"):
        return "mm"
    lines = [content for line in lines if (content := line.partition("#")[0].strip())]
    # A majority decides, so that a damaged file meets its reader's error and is not read as text.
    half = len(lines) / 2
    pairs = [line.split() for line in lines if _PAIRS.fullmatch(line)]
    if len(pairs) > half:
        counted = sum(fields[0] == str(len(fields) - 1) for fields in pairs if len(fields) > 1)
        filled = sum(len(fields) > 1 for fields in pairs)
        return "ldac" if 2 * counted >= filled else "svmlight"
    if len(lines) > 2 and sum(bool(_NUMBERS.fullmatch(line)) for line in lines) > half:
        return "uci"
    if sum(line.startswith('{"') for line in lines) > half:
        return "jsonl"
    return "lines"


def looks_like_table(path: Path, encoding: str) -> bool:
    """Spreadsheets save tables as .txt too."""
    lines = _sample_lines(path, encoding)
    if len(lines) < 2:
        return False
    names = [key(name.strip('" ')) for name in re.split(r"[,;\t]", lines[0])]
    tabs = [line.count("\t") for line in lines]
    return min(tabs) == max(tabs) > 0 or (len(names) > 1 and "text" in names)


def _sample_lines(path: Path, encoding: str) -> list[str]:
    with open_text(path, encoding) as file:
        return list(itertools.islice(filter(None, map(str.strip, file)), _SAMPLE_LINES))
