"""Lists of words that an option gives as a file: stop words, words to keep, and phrases."""

import csv
import os
import re
from pathlib import Path
from typing import Any

from ppl_topics.corpus.input_warnings import warn
from ppl_topics.corpus.text.languages import known_language
from ppl_topics.errors import InputError
from ppl_topics.readers.source import ENCODING_HINT, read_text, suffix_of
from ppl_topics.readers.table import WORD_NAMES, flag, key

_HEADER_NAMES = (*WORD_NAMES, "stopword", "stopwords", "phrase", "phrases", "x")
_COMMENT = re.compile(r"^#.*|\s#\s.*|(?:^|\s)\|.*", re.MULTILINE)  # Snowball's lists use the bar
_LOOKS_LIKE_FILE = re.compile(r".*(?:[/\\].*|\.(?:txt|csv|tsv|json|list|xlsx|gz))", re.IGNORECASE)


def with_files_read(options: dict[str, Any], encoding: str) -> dict[str, Any]:
    """The text options, with the entries of a file wherever one is named."""
    options = dict(options)
    for name in options.keys() & {"stop_words", "extra_stop_words", "keep_words", "phrases"}:
        choice = options[name]
        named = choice.lower() if name == "stop_words" and isinstance(choice, str) else None
        if named in ("auto", "none") or known_language(named):
            options[name] = None if named == "none" else named
        elif isinstance(choice, str | os.PathLike):
            options[name] = read_entries(name, Path(choice), encoding)
    return options


def entries_of_flags(option: str, flags: list[str], encoding: str) -> list[str]:
    """What a command was given: each flag is a file, or entries with commas between them."""
    entries = []
    for text in flags:
        is_file = _LOOKS_LIKE_FILE.fullmatch(text) or os.path.isfile(text)  # noqa: PTH113 (pathlib's raises on a long name)
        entries += read_entries(option, Path(text), encoding) if is_file else text.split(",")
    return [entry.strip() for entry in entries if entry.strip()]


def read_entries(option: str, path: Path, encoding: str) -> list[str]:
    if not path.expanduser().is_file():
        others = ", nor a language, 'auto' or 'none'" * (option == "stop_words")
        raise InputError(
            f"{flag(option)} {str(path)!r} is not a file{others}; give words as a list"
        )
    if suffix_of(path) in (".xlsx", ".xls"):
        raise InputError(f"{flag(option)} {path}: save the words as CSV or plain text")
    lines = _COMMENT.sub("", read_side_file(path.expanduser(), encoding)).strip().splitlines()
    if lines and suffix_of(path) in (".csv", ".tsv"):
        lines = _named_column(lines)
    separators = r"[,;\t]" if option == "phrases" else r"[,;\s]"
    entries = (entry.strip() for line in lines for entry in re.split(separators, line))
    if not (found := list(filter(None, map(_unquoted, entries)))):
        warn(f"{flag(option)} {path} holds no words")
    return found


def read_side_file(path: Path, encoding: str) -> str:
    try:
        return read_text(path, encoding_of_side_file(path, encoding))
    except InputError as error:
        raise InputError(str(error).replace(ENCODING_HINT, "save it as UTF-8")) from error


def encoding_of_side_file(path: Path, encoding: str) -> str:
    """A list or a table is often newer than the corpus, and so UTF-8 whatever the corpus is."""
    try:
        read_text(path, "utf-8-sig")
    except InputError:
        return encoding
    return "utf-8-sig"


def _named_column(lines: list[str]) -> list[str]:
    separator = max(",;\t", key=lines[0].count)
    header, *rows = csv.reader(lines, delimiter=separator)
    for column, name in enumerate(header):
        if key(name) in _HEADER_NAMES:
            return [row[column] for row in rows if column < len(row)]
    return lines


def _unquoted(entry: str) -> str:
    """Lists are often pasted from a program, with its quotes and brackets."""
    quoted = re.fullmatch(r"""(?:c?[\[({])?(["'“‘])(.+)["'”’][\])}]?""", entry)
    return quoted[2] if quoted else entry
