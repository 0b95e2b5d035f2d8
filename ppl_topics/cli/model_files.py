"""Opening a model with all that should be known of it, and saving one without losing it."""

import tempfile
import uuid
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import ppl_topics as pt
from ppl_topics.cli.options import FileOptions
from ppl_topics.cli.output import note, warn
from ppl_topics.errors import InputError


def load_model(path: Path) -> "pt.Fit":
    fit = pt.load(path)
    for message in fit.warnings:
        warn(f"{path}: {message}")
    return fit


def corpus_files(fit: "pt.Fit") -> list[str]:
    """The files that the model was fitted to, which no output may replace."""
    return list(fit.training.source.located().files()) if fit.training.source else []


def corpus_of(
    fit: "pt.Fit", source: str | None, file_options: FileOptions, without_it: str | None = None
) -> "pt.Corpus | None":
    """The corpus given, or else the one that was fitted. ``without_it`` makes that one optional."""
    from ppl_topics.results.rereading import CorpusNeededError, reread

    options = {name: value for name, value in vars(file_options).items() if value is not None}
    if source is not None:
        return _read_given(fit, source, options)
    try:
        return reread(fit, **options)
    except CorpusNeededError as error:
        if without_it is None:
            raise InputError(f"{error}; give CORPUS") from error
        note(f"{without_it}, since {error}; to add them, give CORPUS")
        return None


def _read_given(fit: "pt.Fit", source: str, options: dict[str, Any]) -> "pt.Corpus":
    """The training corpus is read as it was before, in its old place or a new one."""
    from ppl_topics.corpus.sources import SIDE_FILES
    from ppl_topics.results.rereading import fitted_part

    read = partial(pt.read_corpus, source, settings=fit.new_text_settings)
    if not (fit.training.source and fit.training.source.options):
        return read(**options)
    recorded, given = fit.training.source.located(), Path(source).resolve()
    earlier = dict(recorded.options)
    for name in earlier.keys() & SIDE_FILES:
        if not Path(earlier[name]).exists():  # The side file moved with the corpus.
            earlier[name] = given.parent / Path(earlier[name]).name
    if given == Path(recorded.path).resolve():
        return read(**earlier | options)
    with suppress(InputError):  # The earlier options may not suit another corpus.
        if fitted_part(fit, corpus := read(**earlier | options)) is not None:
            return corpus
    return read(**options)


def save_model(fit: "pt.Fit", path: Path, metadata: list[str] | None) -> None:
    """If saving fails, keep the fit wherever it can be written, and name both files."""
    from ppl_topics.storage.models import write_fit

    try:
        fit.save(path, metadata=metadata)
    except (InputError, OSError) as error:
        failure = (
            f"cannot write {path}: {error.strerror or error}"
            if isinstance(error, OSError)
            else str(error)
        )
        for find_folder in (Path.cwd, tempfile.gettempdir, Path.home):
            try:
                spare = Path(find_folder(), f"ppl-topics-model-{uuid.uuid4().hex[:8]}.npz")
                # Others can read the temporary folder.
                write_fit(spare, fit, metadata=metadata, private=True)
            except (InputError, OSError, RuntimeError):
                continue
            raise InputError(f"{failure}. The fit is kept in {spare} instead") from error
        raise InputError(
            f"{failure}. Nor could it be kept in the current, temporary or home folder"
        ) from error
