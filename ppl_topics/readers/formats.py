"""Telling a file's format from its name or its first lines."""

import csv
import functools
import itertools
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any

from ppl_topics.corpus.input_warnings import warn
from ppl_topics.errors import InputError
from ppl_topics.readers.delimited import SPACED_HEADER
from ppl_topics.readers.layout import MARKDOWN_RULE, MOST_TITLE_ROWS
from ppl_topics.readers.source import FENCE, open_text, refuse_fence, suffix_of
from ppl_topics.readers.table import flag, key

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
_ADVICE = {
    **dict.fromkeys([".xls", ".ods"], "save the sheet as xlsx or CSV"),
    **dict.fromkeys([".pdf", ".doc", ".docx", ".odt", ".rtf"], "save it as plain text"),
    **dict.fromkeys([".tar", ".tgz", ".bz2", ".xz", ".7z"], "unpack it first"),
}
_SAMPLE_LINES = 40
_SAMPLE_FILES = 5
_LONGEST_NAME = 40
_MALLET_LINE = re.compile(r"(\S*\d(?:\S*\w)?|\S*\w[-_/.:]\S*\w) (\S+) \S.*")
_NAMED_NUMBERS = re.compile(r"[^\s,;]+(?:[\s,;]+\d+(?:\.\d+)?){2,}")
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
    suffix = suffix_of(path)
    if suffix == ".mallet" and _opens_with(path, "\xac\xed"):
        raise InputError(f"{path} is MALLET's binary form; give the text that it was imported from")
    if advice := _ADVICE.get(suffix):
        raise InputError(f"{path}: {suffix} files cannot be read; {advice}")


def detect_format(path: Path, encoding: str) -> str:
    refuse_unreadable_kind(path)
    return format_by_name(path) or _format_by_content(path, encoding)


def _opens_with(path: Path, signature: str) -> bool:
    with open_text(path, "latin-1") as file:
        return file.read(len(signature)) == signature


def _format_by_content(path: Path, encoding: str) -> str:
    if _opens_with(path, "PK\x03\x04"):
        return "npz"
    lines = _sample_lines(path, encoding)
    if lines and lines[0].lower().startswith("%%matrixmarket"):
        return "mm"
    if SPACED_HEADER.match("\n".join(lines)):
        return "csv"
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


def check_lines_are_documents(path: Path, encoding: str, skipped: Collection[int] | None) -> None:
    """Spreadsheets save tables as .txt too, and MALLET's input has no suffix of its own."""
    lines = _sample_lines(path, encoding, skipped or ())
    if len(lines) < 2:
        return
    refuse_fence(path, 1, lines[0])
    names = [key(name.strip('" ')) for name in re.split(r"[,;\t]", lines[0])]
    tabs = [line.count("\t") for line in lines]
    is_table = min(tabs) == max(tabs) > 0 or (len(names) > 1 and "text" in names)
    if is_table or MARKDOWN_RULE.fullmatch(lines[1]) or _header_of(path, encoding, "\t"):
        raise InputError(
            f"{path} looks like a table: give {flag('format')} csv or tsv if it is one, "
            "mallet if it has a name, a label and a text, or lines if each line is a document"
        )
    has_header = len(lines) > 2 and any(map(str.isalpha, lines[0]))
    if has_header and all(map(_NAMED_NUMBERS.fullmatch, lines[1:])):
        raise InputError(
            f"{path} looks like a table of counts: give {flag('format')} csv and its "
            f"{flag('delimiter')}, or the format lines if each line is a document"
        )
    if fence := next(filter(FENCE.fullmatch, lines[:MOST_TITLE_ROWS]), None):
        warn(
            f"{path} is read as one document a line, but {fence!r:.20} is a Markdown code fence; "
            "if it holds a table, remove the fence's two lines, and anything outside them"
        )
    fields = [found.groups() for line in lines if (found := _MALLET_LINE.fullmatch(line))]
    names, labels = [name for name, _ in fields], {label for _, label in fields}
    if len(set(names)) == len(lines) > 2 and 3 * len(labels) <= 2 * len(lines):
        warn(
            f"{path} looks like MALLET's input, but its names and labels "
            f"({' '.join(fields[0]):.40}) "
            f"are read as words: give {flag('format')} mallet, or lines if they are words"
        )


def look_like_tables(files: list[Path], encoding: str, fewest: int = 2) -> bool:
    """Whether a folder's files, by a sample, have one header above rows of its width."""
    sample = files[:: max(1, len(files) // _SAMPLE_FILES)]
    for file in sample:
        refuse_unreadable_kind(file)
    texts = [file for file in sample if not format_by_name(file)]
    headers = Counter(_header_of(file, encoding, "\t,;|") for file in texts)
    alike = max((times for header, times in headers.items() if header), default=0)
    # Prose has no tabs in columns, so tables that have them need not share a header.
    have_tabs = len(texts) == len(sample) and all(
        _header_of(file, encoding, "\t") for file in texts
    )
    return have_tabs or (alike >= fewest and 2 * alike >= len(texts))


def _header_of(path: Path, encoding: str, separators: str) -> tuple[str, ...]:
    """The first line's names, if they are short and most rows have as many cells, or one more."""
    with open_text(path, encoding) as file:
        lines = list(itertools.islice(filter(str.strip, file), _SAMPLE_LINES))
    for separator in separators:
        quoting: Any = csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL
        try:
            header, *rows = csv.reader(lines or [""], delimiter=separator, quoting=quoting)
        except csv.Error:  # a cell too long for any header
            continue
        are_names = len(header) > 1 and all(
            0 < len(name.strip()) <= _LONGEST_NAME for name in header[1:-1] or header[1:]
        )
        fitting = sum(len(row) == len(header) or row[len(header) :] == [""] for row in rows)
        if are_names and header[0].strip() and 4 * fitting > 3 * len(rows):
            return tuple(header)
    return ()


def _sample_lines(path: Path, encoding: str, skipped: Collection[int] = ()) -> list[str]:
    with open_text(path, encoding) as file:
        lines = (line.strip() for number, line in enumerate(file, 1) if number not in skipped)
        return list(itertools.islice(filter(None, lines), _SAMPLE_LINES))
