"""Plain text: one document a line, or one a file."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from ppl_topics.errors import InputError
from ppl_topics.readers.formats import refuse_unreadable_kind
from ppl_topics.readers.source import Documents, read_lines, read_text, without_rows
from ppl_topics.readers.table import Places

_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")


def read_document_lines(
    path: Path, format: str, encoding: str, skipped: Collection[int] | None
) -> Documents:
    lines = without_rows(path, dict(enumerate(read_lines(path, encoding), 1)), skipped)
    return LINE_READERS[format](path, lines)


def _plain_lines(path: Path, lines: dict[int, str]) -> Documents:
    texts = {number: line for number, line in lines.items() if line.strip()}
    return Documents(list(texts.values()), Places(texts))


def _mallet_lines(path: Path, lines: dict[int, str]) -> Documents:
    """MALLET's input: a name, a label and the text. With tabs between them they may hold spaces."""
    rows = []
    for number, line in lines.items():
        if line.strip():
            fields = (
                line.split("\t", 2)
                if line.count("\t") > 1
                else re.split(r"[\s,]+", line.strip(), maxsplit=2)
            )
            if len(fields) < 2:
                raise InputError(f"{path}, line {number}: expected a name, a label and a text")
            rows.append([*fields, ""])
    return Documents([row[2] for row in rows], [row[0] for row in rows], [row[1] for row in rows])


def _counted_lines(path: Path, lines: dict[int, str]) -> Documents:
    """GibbsLDA++'s input: the number of documents, and then the words of one on each line."""
    numbers = list(lines)
    stated = lines[numbers[0]].strip() if numbers else ""
    if stated != str(len(numbers) - 1):
        raise InputError(
            f"{path}, line 1: expected the number of documents, {len(numbers) - 1}, "
            f"not {stated!r:.20}"
        )
    return Documents([lines[number].split() for number in numbers[1:]], Places(numbers[1:]))


LINE_READERS = {"lines": _plain_lines, "mallet": _mallet_lines, "low": _counted_lines}


def read_document_files(folder: Path, files: list[Path], encoding: str) -> Documents:
    """The label of a file is the name of the sub-folder that holds it."""
    for file in files:
        refuse_unreadable_kind(file)
    depth = len(folder.parts)
    names = [file.parts[depth:] for file in files]
    labels = [parts[-2] if len(parts) > 1 else "" for parts in names]
    return Documents(
        [read_text(file, encoding, is_one_document=True) for file in files],
        ["/".join(parts) for parts in names],
        labels if any(labels) else None,
    )


def visible_files(folder: Path, ancestors: tuple[Path, ...] = ()) -> list[Path]:
    """Every file below ``folder`` that is not hidden, in order of name."""
    if folder.resolve() in ancestors:  # a link back to a folder that is being read
        return []
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from error
    files = []
    for entry in entries:
        if entry.name.startswith((".", "~$")) or entry.name.lower() in _SYSTEM_FILES:
            continue
        if entry.is_dir():
            files += visible_files(folder / entry.name, (*ancestors, folder.resolve()))
        elif entry.is_file():
            files.append(folder / entry.name)
        else:
            raise InputError(f"cannot read {entry.path}: it is a broken link or not a regular file")
    return files
