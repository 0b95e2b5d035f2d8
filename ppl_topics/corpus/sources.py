"""Where a corpus was read from, in a form that a published model can hold."""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import Any, Self

from ppl_topics.files import PathLike

SIDE_FILES = ("vocabulary", "metadata")
FILE_OPTIONS = (
    *SIDE_FILES,
    *("format", "encoding", "header", "delimiter", "skip_rows", "sheet", "first_word_id"),
    *("text_column", "id_column", "label_column", "metadata_columns", "words_in"),
)
HIDDEN = "sha256-"  # begins a digest that stands for a folder's name


@dataclass(frozen=True)
class Source:
    """A file or a data set, and the options of ``read_corpus`` that say how it is laid out.

    Attributes:
        path: an absolute path, in which digests may stand for folders; or a data set's name.
        is_whole: False once the documents or their metadata are no longer just what was read.
    """

    path: str
    options: Mapping[str, Any] = field(default_factory=dict)
    is_whole: bool = True

    @classmethod
    def of(cls, path: PathLike, **options: Any) -> Self:
        """Metadata that is no file cannot be read again, and so is not recorded."""
        given = {name: value for name, value in options.items() if value is not None}
        if given.get("encoding") == "utf-8":  # the default
            del given["encoding"]
        is_whole = isinstance(given.get("metadata", ""), str | os.PathLike)
        if not is_whole:
            del given["metadata"]
        for name in given.keys() & SIDE_FILES:
            given[name] = _absolute(given[name])
        exists = os.path.exists(os.path.expanduser(path))  # noqa: PTH110, PTH111 (never raise)
        return cls(_absolute(path) if exists else str(path).lower(), given, is_whole)

    @property
    def name(self) -> str:
        return _name(self.path)

    @property
    def is_data_set(self) -> bool:
        return self.path == self.name

    def by_name(self) -> Self:
        """With each file's name alone, as a page shows it."""
        return self._with_paths(_name)

    def located(self) -> Self:
        """With the true names of those folders that exist."""
        return self._with_paths(lambda path: str(_revealed(Path(path))))

    def to_json(self, saved_in: PathLike) -> dict[str, Any]:
        """Paths lead from the saved file. Folders go by digests, since they name people."""
        folder = Path(saved_in).resolve().parent
        return dict(vars(self.located()._with_paths(lambda path: _hidden(path, folder))))

    @classmethod
    def from_json(cls, stored: Mapping[str, Any], saved_in: PathLike) -> Self:
        if unknown := stored["options"].keys() - FILE_OPTIONS:
            raise ValueError(f"its source has the unknown option {min(unknown)!r}")
        folder = Path(saved_in).resolve().parent
        return cls(**stored)._with_paths(lambda path: os.path.normpath(folder / path))

    def files(self) -> Iterator[str]:
        if not self.is_data_set:
            yield self.path
        yield from (self.options[name] for name in SIDE_FILES if name in self.options)

    def _with_paths(self, changed: Callable[[str], str]) -> Self:
        sides = {name: changed(self.options[name]) for name in self.options.keys() & SIDE_FILES}
        path = self.path if self.is_data_set else changed(self.path)
        return replace(self, path=path, options={**self.options, **sides})


def _absolute(path: PathLike) -> str:
    """A link to a file keeps its own name, whose suffix tells the format."""
    given = Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib's raises on "~name")
    return str(given.resolve() if given.is_dir() else given.parent.resolve() / given.name)


def _name(path: str) -> str:
    return PureWindowsPath(path).name  # it takes both kinds of slash


def _hidden(path: str, start: Path) -> str:
    folders: tuple[str, ...] = ()
    with suppress(ValueError):  # no relative path leads to another drive
        folders = Path(os.path.relpath(Path(path).parent, start)).parts
    return "/".join([".", *map(_digest, folders), _name(path)])


def _digest(folder: str) -> str:
    if folder == ".." or folder.startswith(HIDDEN):
        return folder
    return HIDDEN + hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]


def _revealed(path: Path) -> Path:
    found = Path()
    for part in path.parts:
        if part.startswith(HIDDEN):
            with suppress(OSError):
                part = next((e.name for e in found.iterdir() if _digest(e.name) == part), part)
        found /= part
    return found
