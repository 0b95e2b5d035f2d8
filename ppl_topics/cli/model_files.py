"""Opening a model with all that should be known of it, and saving one without losing it."""

import tempfile
import uuid
from pathlib import Path

import ppl_topics as pt
from ppl_topics.cli.options import FileOptions
from ppl_topics.cli.output import note, warn
from ppl_topics.errors import InputError


def load_model(path: Path) -> "pt.Fit":
    fit = pt.load(path)
    for message in fit.warnings:
        warn(f"{path}: {message}")
    return fit


def corpus_of(
    fit: "pt.Fit", source: str | None, file_options: FileOptions, without_it: str | None = None
) -> "pt.Corpus | None":
    """The corpus given, or else the one that was fitted. ``without_it`` makes that one optional."""
    from ppl_topics.report.source import read_for_report, reread_training_corpus

    options = {name: value for name, value in vars(file_options).items() if value is not None}
    if source is not None:
        return read_for_report(fit, source, options)
    try:
        return reread_training_corpus(fit, options)
    except InputError as error:
        if without_it is None:
            raise InputError(f"{error}; give CORPUS") from error
        note(f"{without_it}, since {error}; to add them, give CORPUS")
        return None


def save_model(fit: "pt.Fit", path: Path) -> None:
    """If that fails, keep the fit wherever it can be written, and name both files."""
    try:
        fit.save(path)
    except (InputError, OSError) as error:
        failure = (
            f"cannot write {path}: {error.strerror or error}"
            if isinstance(error, OSError)
            else str(error)
        )
        for find_folder in (Path.cwd, tempfile.gettempdir, Path.home):
            try:
                spare = Path(find_folder(), f"ppl-topics-model-{uuid.uuid4().hex[:8]}.npz")
                fit.save(spare)
            except (InputError, OSError, RuntimeError):
                continue
            raise InputError(f"{failure}. The fit is kept in {spare} instead") from error
        raise InputError(
            f"{failure}. Nor could it be kept in the current, temporary or home folder"
        ) from error
