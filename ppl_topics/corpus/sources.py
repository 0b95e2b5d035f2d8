"""Where a corpus was read from, in a form that a published model can hold."""

import hashlib
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any, Self

from ppl_topics.corpus.settings import NEWEST_RULES, TextSettings
from ppl_topics.expressions import Code, call
from ppl_topics.files import PathLike

if TYPE_CHECKING:
    from ppl_topics.corpus.corpus import Corpus

SIDE_FILES = ("vocabulary", "metadata")
FILE_OPTIONS = (
    *SIDE_FILES,
    *("format", "encoding", "header", "delimiter", "skip_rows", "sheet", "first_word_id"),
    *("text_column", "id_column", "label_column", "metadata_columns", "words_in"),
    *("date_format", "first_year"),
)
HIDDEN = "sha256-"  # This begins a digest that stands for a folder's name.


@dataclass(frozen=True)
class Source:
    """A file or a data set, and the options of ``read_corpus`` that say how it is laid out.

    Attributes:
        path: an absolute path, in which digests may stand for folders; or a data set's name.
        is_whole: False once the documents or their metadata are no longer just what was read.
        counting: the options that said which words count, as they were given. A model of an
            earlier release has None.
    """

    path: str
    options: Mapping[str, Any] = field(default_factory=dict)
    is_whole: bool = True
    counting: Mapping[str, Any] | None = None

    @classmethod
    def of(cls, path: PathLike, **options: Any) -> Self:
        """Metadata that is no file cannot be read again, and so is not recorded."""
        given = {name: value for name, value in options.items() if value is not None}
        if given.get("encoding") == "utf-8":  # The default needs no record.
            del given["encoding"]
        is_whole = isinstance(given.get("metadata", ""), str | os.PathLike)
        if not is_whole:
            del given["metadata"]
        for name in given.keys() & SIDE_FILES:
            given[name] = _absolute(given[name])
        exists = os.path.exists(os.path.expanduser(path))  # noqa: PTH110, PTH111 (never raise)
        return cls(_absolute(path) if exists else str(path).lower(), given, is_whole)

    def counted_by(self, settings: TextSettings, named: Collection[str] | None) -> Self:
        """The source with its rules of text. A file of counts obeys only the ``named`` ones."""
        return replace(self, counting=_options(settings, named))

    def has_documents_of(self, other: "Source | None") -> bool:
        """Whether both are all of one file, laid out alike, whichever words they count."""
        if other is None or not (self.is_whole and other.is_whole):
            return False
        return replace(self.located(), counting=None) == replace(other.located(), counting=None)

    @property
    def name(self) -> str:
        return _name(self.path)

    @property
    def is_data_set(self) -> bool:
        return self.path == self.name

    def by_name(self) -> Self:
        """The source with each file's name alone, as a page shows it."""
        return self._with_paths(_name)

    def located(self) -> Self:
        """The source with the true names of those folders that exist."""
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


def code_of_corpus(corpus: "Corpus") -> Code:
    return code_of_reading(corpus.source, corpus.text_settings)


def code_of_reading(
    source: Source | None, text: TextSettings | None, reader: str = "read_corpus", **more: Any
) -> Code:
    """The call that reads a corpus again, with every option. It names no folder."""
    if source is None:
        counted = f", with {call('TextSettings', **_options(text)).text}" if text else ""
        return Code.gap(f"the corpus, which was made in Python{counted}")
    counting = dict(source.counting or {})
    if text and not source.path.endswith(".npz"):
        if source.counting is None:  # An earlier release recorded only what the options came to.
            counting = _options(text)
        elif text.is_of_texts and text.rules < NEWEST_RULES:  # They were the default then.
            counting["rules"] = text.rules
    if counting.pop("needs_tokenizer", False):
        counting["tokenizer"] = Code.gap("your tokenizer")
    code = call(reader, source.name, **source.by_name().options, **counting, **more)
    if not source.is_whole:
        return Code.gap(f"the corpus, which was changed in Python after {code.text}")
    apart = [one for one in source.files() if Path(one).parent != Path(source.path).parent]
    folders = (f"the folder of {_name(one)}, which is not the corpus's" for one in apart)
    return code._replace(missing=(*code.missing, *folders))


def _options(settings: TextSettings, named: Collection[str] | None = None) -> dict[str, Any]:
    """The settings that are named, or else those that differ from their defaults."""
    usual, chosen = TextSettings().to_json(), settings.to_json()
    named = [name for name in chosen if chosen[name] != usual.get(name)] if named is None else named
    return {name: value for name, value in chosen.items() if name in named}


def _absolute(path: PathLike) -> str:
    """A link to a file keeps its own name, whose suffix tells the format."""
    given = Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib's raises on "~name")
    return str(given.resolve() if given.is_dir() else given.parent.resolve() / given.name)


def _name(path: str) -> str:
    return PureWindowsPath(path).name  # This class takes both kinds of slash.


def _hidden(path: str, start: Path) -> str:
    folders: tuple[str, ...] = ()
    with suppress(ValueError):  # No relative path leads to another drive.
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
