"""Checking, before any work, that each output can be written and would destroy no input."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from pathlib import Path
from typing import NamedTuple

from ppl_topics.errors import InputError
from ppl_topics.files import check_writable

# A model may have any suffix but those that promise another format.
_OF_OTHER_FORMATS = """.csv .tsv .tab .txt .json .jsonl .yaml .yml .xml .html .htm .md .xls .xlsx
    .ods .parquet .feather .pkl .pickle .joblib .npy .h5 .hdf5 .nc .pt .safetensors .mat .rds
    .rdata .dta .sav .db .sqlite .png .svg .pdf .jpg .doc .docx .gz .bz2 .xz .tar .tex"""


class Format(NamedTuple):
    """What an output is, and the suffixes that say so. A name may also have none."""

    name: str
    suffixes: tuple[str, ...]
    takes_unknown_suffix: bool = False

    def check(self, path: Path) -> None:
        suffix = path.suffix.lower()
        is_unknown = suffix not in _OF_OTHER_FORMATS.split()
        if suffix not in ("", *self.suffixes) and not (self.takes_unknown_suffix and is_unknown):
            raise InputError(
                f"cannot write {path}: {self.name} is not written as {suffix}; "
                f"end its name in {' or '.join(self.suffixes)}"
            )


MODEL = Format("a model", (".npz",), takes_unknown_suffix=True)
TABLE = Format(
    "a table", (".csv", ".tsv", ".xlsx", ".parquet", ".json", ".tex", ".md", ".tab", ".txt")
)
PAGE = Format("a page", (".html", ".htm"))
PICTURE = Format("a picture", (".png", ".svg", ".pdf"))
JSON = Format("the result", (".json", ".txt"))


Outputs = Mapping[str, tuple[Path | None, Format]]


def check_outputs(outputs: Outputs, *inputs: object) -> None:
    """Refuse an output that is an input or another output, however its path is spelled.

    Args:
        outputs: the path, if one was given, and the format of each flag.
        inputs: paths, or lists and groups of options, in which anything may name a file.
    """
    earlier: dict[Path, str] = {}
    for flag, (path, format) in outputs.items():
        if path is None:
            continue
        check_writable(path)
        target = path.resolve()
        for file in _files(inputs) if target.exists() else ():
            if target.samefile(file):
                raise InputError(f"{flag} {path} would overwrite the input {file}")
        if earlier.setdefault(target, flag) != flag:
            raise InputError(f"{flag} would overwrite {earlier[target]}: both name {path}")
        format.check(path)
        if format is TABLE:
            from ppl_topics.corpus.exports import check_exportable

            check_exportable(path)


def _files(inputs: Iterable[object]) -> Iterator[Path]:
    """Each file that may be read: those named, those in folders, and their vocabularies."""
    from ppl_topics.corpus.file_names import find_vocabulary
    from ppl_topics.readers.folders import visible_files

    for given in inputs:
        if is_dataclass(given):
            given = vars(given)
        if isinstance(given, Mapping | list):
            yield from _files(given.values() if isinstance(given, Mapping) else given)
        elif isinstance(given, str | Path) and given:
            path = Path(os.path.expanduser(given))  # noqa: PTH111 (pathlib's raises on "~name")
            with suppress(OSError, InputError):  # The reader will say what is wrong with it.
                if path.is_dir():
                    yield from visible_files(path)
                elif path.is_file():
                    yield from filter(None, (path, find_vocabulary(path)))
