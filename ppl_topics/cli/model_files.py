"""Opening a model with all that should be known of it, and saving one without losing it."""

import tempfile
import uuid
from pathlib import Path

import ppl_topics as pt
from ppl_topics.cli.output import warn
from ppl_topics.errors import InputError


def load_model(path: Path) -> "pt.Fit":
    fit = pt.load(path)
    for message in fit.warnings:
        warn(f"{path}: {message}")
    return fit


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
