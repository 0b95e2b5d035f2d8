"""Opening a model with all that should be known of it, and saving one without losing it."""

import tempfile
import uuid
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
        options = _recorded_options(fit, Path(source)) | options
        return pt.read_corpus(source, settings=fit.new_text_settings, **options)
    try:
        return reread(fit, **options)
    except CorpusNeededError as error:
        if without_it is None:
            raise InputError(f"{error}; give CORPUS") from error
        note(f"{without_it}, since {error}; to add them, give CORPUS")
        return None


def _recorded_options(fit: "pt.Fit", given: Path) -> dict[str, Any]:
    """How the training corpus was read, if this is that file, in its old place or a new one."""
    from ppl_topics.data.sources import SIDE_FILES

    if fit.training.source is None:
        return {}
    recorded = fit.training.source.located()
    place = Path(recorded.path)
    if not (place == given.resolve() if place.exists() else place.name == given.name):
        return {}
    options = dict(recorded.options)
    for name in options.keys() & SIDE_FILES:
        if not Path(options[name]).exists():  # it moved with the corpus
            options[name] = given.with_name(Path(options[name]).name)
    return options


def save_model(fit: "pt.Fit", path: Path, metadata: list[str] | None) -> None:
    """If that fails, keep the fit wherever it can be written, and name both files."""
    from ppl_topics.results.storage import write_fit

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
                write_fit(spare, vars(fit), metadata=metadata, private=True)
            except (InputError, OSError, RuntimeError):
                continue
            raise InputError(f"{failure}. The fit is kept in {spare} instead") from error
        raise InputError(
            f"{failure}. Nor could it be kept in the current, temporary or home folder"
        ) from error
