"""Lists of words that an option gives as a file: stop words, words to keep, and phrases."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from ppl_topics.corpus.file_names import suffix_of
from ppl_topics.corpus.input_warnings import flag, warn
from ppl_topics.corpus.tables import usual_names
from ppl_topics.corpus.tables.table import TableOptions
from ppl_topics.corpus.tables.usual_names import name_key
from ppl_topics.corpus.text.languages import known_language
from ppl_topics.errors import InputError
from ppl_topics.readers.delimited import parse_rows
from ppl_topics.readers.text_files import read_text

_HEADER_NAMES = (*usual_names.WORD, "stopword", "stopwords", "phrase", "phrases", "x")
_COMMENT = re.compile(r"^#.*|\s#\s.*|(?:^|\s)\|.*", re.MULTILINE)  # Snowball's lists use the bar.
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
    """The entries that a command was given. Each flag is a file, or entries parted by commas."""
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
    text = read_text(path.expanduser(), encoding_of_side_file(path.expanduser(), encoding))
    column = _named_column(path, text) if suffix_of(path) in (".csv", ".tsv") else None
    lines = _COMMENT.sub("", text if column is None else column).splitlines()
    separators = r"[,;\t]" if option == "phrases" else r"[,;\s]"
    entries = (entry.strip() for line in lines for entry in re.split(separators, line))
    if not (found := list(filter(None, map(_unquoted, entries)))):
        warn(f"{flag(option)} {path} holds no words")
    return found


def encoding_of_side_file(path: Path, encoding: str) -> str:
    """One option serves all files, but a list or a table may be UTF-8 where the corpus is not."""
    try:
        read_text(path, "utf-8")
    except InputError:
        return encoding
    return "utf-8"


def _named_column(path: Path, text: str) -> str | None:
    """The lines of the column that is headed as one of words, if the table has one."""
    with suppress(InputError):  # A list with a stray quotation mark is no table.
        rows, _ = parse_rows(path, text, _HEADER_NAMES, ",", TableOptions())
        header, *rows = [row for row in rows if any(row) and row[0][:1] != "#"] or [[]]
        for at, name in enumerate(header):
            if name_key(name) in _HEADER_NAMES:
                return "\n".join(row[at] for row in rows if at < len(row))
    return None


def _unquoted(entry: str) -> str:
    """The entry without the quotes and brackets of the program that it was pasted from."""
    quoted = re.fullmatch(r"""(?:c?[\[({])?(["'“‘])(.+)["'”’][\])}]?""", entry)
    return quoted[2] if quoted else entry
