"""Telling a file's format from its first lines, and refusing one that would be misread."""

import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from ppl_topics.corpus.file_names import format_by_name, suffix_of
from ppl_topics.corpus.input_warnings import flag, warn
from ppl_topics.errors import InputError
from ppl_topics.readers.delimited import SPACED_HEADER, best_split
from ppl_topics.readers.headers import MARKDOWN_RULE, MOST_TITLE_ROWS
from ppl_topics.readers.text_files import first_lines

_AS_TABLE = "it is {}'s format, so export it as CSV, or give read_corpus the result of pandas.{}"
_ADVICE = {
    **dict.fromkeys([".xls", ".ods"], "save the sheet as xlsx or CSV"),
    **dict.fromkeys([".pdf", ".doc", ".docx", ".odt", ".rtf"], "save it as plain text"),
    **dict.fromkeys([".tar", ".tgz", ".bz2", ".xz", ".7z"], "unpack it first"),
    **dict.fromkeys([".sav", ".zsav", ".por"], _AS_TABLE.format("SPSS", "read_spss")),
    **dict.fromkeys([".sas7bdat", ".xpt"], _AS_TABLE.format("SAS", "read_sas")),
    **dict.fromkeys([".rds", ".rda", ".rdata"], "it is R's format, so save it with write.csv"),
    ".dta": _AS_TABLE.format("Stata", "read_stata"),
    ".feather": _AS_TABLE.format("Arrow", "read_feather"),
}
_SAMPLE_FILES = 5
_TABLE_SHARE = 0.75  # So many lines of a table have its columns, despite titles and notes.
_FENCE = re.compile(r"(?:`{3,}|~{3,})[\w-]*")
_MALLET_LINE = re.compile(r"(\S*\d(?:\S*\w)?|\S*\w[-_/.:]\S*\w) (\S+) \S.*")
_NAMED_NUMBERS = re.compile(r"[^\s,;]+(?:[\s,;]+\d+(?:\.\d+)?){2,}")
_NUMBERS = re.compile(r"[-+.\d]+(?:[\s,;]+[-+.\deE]+){0,2}")
_PAIRS = re.compile(r"0|(?:\S+\s+)?(?:qid:\S+\s+)?\d+:\S+(?:\s+\d+:\S+)*")


def refuse_unreadable_kind(path: Path) -> None:
    suffix = suffix_of(path)
    if suffix == ".mallet" and _opens_with(path, b"\xac\xed"):
        raise InputError(f"{path} is MALLET's binary form; give the text that it was imported from")
    if advice := _ADVICE.get(suffix):
        raise InputError(f"{path}: {suffix} files cannot be read; {advice}")


def refuse_fence(
    path: Path, encoding: str, skipped: Collection[int] | None = None, advice: str = ""
) -> None:
    """Data that was copied from a chat or a web page often comes with the marks around it."""
    quotes = 0
    for number, line in list(first_lines(path, encoding, skipped).items())[:MOST_TITLE_ROWS]:
        if _FENCE.fullmatch(line.strip()) and quotes % 2 == 0:  # A quoted cell may hold Markdown.
            raise InputError(
                f"{path}, line {number}: {line.strip()!r:.20} is a Markdown code fence, not data; "
                f"remove the fence's two lines, and anything outside them{advice}"
            )
        quotes += line.count('"')


def detect_format(path: Path, encoding: str) -> str:
    refuse_unreadable_kind(path)
    if format := format_by_name(path):
        return format
    if _opens_with(path, b"PK\x03\x04"):
        return "npz"
    lines = [line.strip() for line in first_lines(path, encoding).values()]
    if lines and lines[0].lower().startswith("%%matrixmarket"):
        return "mm"
    if SPACED_HEADER.match("\n".join(lines)):
        return "csv"
    lines = [content for line in lines if (content := line.partition("#")[0].strip())]
    # A majority decides, so that a damaged file meets its reader's error and is not read as text.
    half = len(lines) / 2
    pairs = [line.split() for line in lines if _PAIRS.fullmatch(line)]
    if len(pairs) > half:
        counted = [fields[0] == str(len(fields) - 1) for fields in pairs if len(fields) > 1]
        return "ldac" if 2 * sum(counted) >= len(counted) else "svmlight"
    if len(lines) > 2 and sum(bool(_NUMBERS.fullmatch(line)) for line in lines) > half:
        return "uci"
    return "jsonl" if sum(line.startswith('{"') for line in lines) > half else "lines"


def check_lines_are_documents(path: Path, encoding: str, skipped: Collection[int] | None) -> None:
    """Spreadsheets save tables as .txt too, and MALLET's input has no suffix of its own."""
    or_lines = f", or give {flag('format')} lines if each line is a document"
    refuse_fence(path, encoding, skipped, or_lines)
    written = list(first_lines(path, encoding, skipped).values())
    lines = [line.strip() for line in written]
    if len(lines) < 2:
        return
    heads_text = best_split("\n".join(lines), "\t", ["text"]).shows_name
    if heads_text or _have_tabs(written) or MARKDOWN_RULE.fullmatch(lines[1]):
        raise InputError(
            f"{path} looks like a table: give {flag('format')} csv or tsv if it is one, "
            "mallet if it has a name, a label and a text, or lines if each line is a document"
        )
    has_header = len(lines) > 2 and any(map(str.isalpha, lines[0]))
    if has_header and all(map(_NAMED_NUMBERS.fullmatch, lines[1:])):
        raise InputError(
            f"{path} looks like a table of counts: give {flag('format')} csv and its "
            f"{flag('delimiter')}{or_lines}"
        )
    fields = [found.groups() for line in lines if (found := _MALLET_LINE.fullmatch(line))]
    names, labels = {name for name, _ in fields}, {label for _, label in fields}
    if len(names) == len(lines) > 2 and 3 * len(labels) <= 2 * len(lines):
        warn(
            f"{path} looks like MALLET's input, but its names and labels "
            f"({' '.join(fields[0]):.40}) "
            f"are read as words: give {flag('format')} mallet, or lines if they are words"
        )


def look_like_tables(files: list[Path], encoding: str, fewest: int = 2) -> bool:
    """Whether a sample of a folder's files have tabs, or ``fewest`` of them have one header."""
    sample = files[:: max(1, len(files) // _SAMPLE_FILES)]
    for file in sample:
        refuse_unreadable_kind(file)
    texts = [[*first_lines(file, encoding).values()] for file in sample if not format_by_name(file)]
    headers = Counter(
        lines[0]
        for lines in texts
        if len(lines) > 1 and best_split("\n".join(lines), "\t", ()).share > _TABLE_SHARE
    )
    alike = max(headers.values(), default=0)
    # Prose has no tabs between its words, so tables that have them need not share a header.
    have_tabs = len(texts) == len(sample) and all(map(_have_tabs, texts))
    return have_tabs or (alike >= fewest and 2 * alike >= len(texts))


def _have_tabs(lines: list[str]) -> bool:
    """Whether most lines have tabs, which do more than indent them."""
    part_cells = any("\t" in line.strip() for line in lines[:MOST_TITLE_ROWS])
    return part_cells and sum("\t" in line for line in lines) >= max(_TABLE_SHARE * len(lines), 2)


def _opens_with(path: Path, signature: bytes) -> bool:
    with suppress(OSError), path.open("rb") as file:  # The reader will say why it cannot open.
        return file.read(len(signature)) == signature
    return False
