"""Plain text: one document a line, or one a file."""

import os
from pathlib import Path

from ppl_topics.data.readers.formats import refuse_unreadable_kind
from ppl_topics.data.readers.source import Documents, read_lines, read_text
from ppl_topics.data.readers.table import Places
from ppl_topics.errors import InputError

_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")


def read_document_lines(path: Path, encoding: str) -> Documents:
    lines = enumerate(read_lines(path, encoding), 1)
    texts = {number: line for number, line in lines if line.strip()}
    return Documents(list(texts.values()), Places(texts))


def read_document_files(folder: Path, files: list[Path], encoding: str) -> Documents:
    """The label of a file is the name of the sub-folder that holds it."""
    for file in files:
        refuse_unreadable_kind(file)
    names = [file.parts[len(folder.parts) :] for file in files]
    labels = [parts[-2] if len(parts) > 1 else "" for parts in names]
    return Documents(
        [read_text(file, encoding) for file in files],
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
