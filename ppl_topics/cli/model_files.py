"""Opening a model with all that should be known of it, and saving one without losing it."""

import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

import ppl_topics as pt
from ppl_topics.cli.destinations import Outputs, check_outputs
from ppl_topics.cli.options import FileOptions
from ppl_topics.cli.output import note, warn
from ppl_topics.errors import InputError


def load_model(path: Path, outputs: Outputs | None = None, *inputs: object) -> "pt.Fit":
    """No output may replace the model, the files that it was fitted to, or the other inputs."""
    fit = pt.load(path)
    for message in fit.warnings:
        warn(f"{path}: {message}")
    if outputs:
        fitted = list(fit.training.source.located().files()) if fit.training.source else []
        check_outputs(outputs, path, *inputs, fitted)
    return fit


def corpus_of(
    fit: "pt.Fit", source: str | None, file_options: FileOptions, without_it: str | None = None
) -> "pt.Corpus | None":
    """The corpus given, or else the one that was fitted. ``without_it`` makes that one optional."""
    from ppl_topics.results.training import CorpusNeededError, reread

    if source is not None:
        return _read_given(fit, source, file_options)
    try:
        return reread(fit, **file_options.given())
    except CorpusNeededError as error:
        if without_it is None:
            raise InputError(f"{error}; give CORPUS") from error
        note(f"{without_it}, since {error}; to add them, give CORPUS")
        return None


def _read_given(fit: "pt.Fit", source: str, options: FileOptions) -> "pt.Corpus":
    """The training corpus is read as it was before, in its old place or a new one."""
    from ppl_topics.corpus.sources import SIDE_FILES
    from ppl_topics.results.training import fitted_part

    if not (fit.training.source and fit.training.source.options):
        return options.read_for(fit, source)
    recorded, given = fit.training.source.located(), Path(source).resolve()
    earlier = dict(recorded.options)
    for name in earlier.keys() & SIDE_FILES:
        if not Path(earlier[name]).exists():  # The side file moved with the corpus.
            earlier[name] = given.parent / Path(earlier[name]).name
    if given == Path(recorded.path).resolve():
        return options.read_for(fit, source, **earlier)
    with suppress(InputError):  # The earlier options may not suit another corpus.
        if fitted_part(fit, corpus := options.read_for(fit, source, **earlier)) is not None:
            return corpus
    return options.read_for(fit, source)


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
