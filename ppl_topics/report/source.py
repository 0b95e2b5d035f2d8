"""Finding a fit's training corpus again, from what ``ppl-topics fit`` recorded."""

from pathlib import Path, PureWindowsPath
from typing import Any

from ppl_topics.data import Corpus, datasets, read_corpus
from ppl_topics.errors import InputError
from ppl_topics.results import Fit


def shareable(source: dict[str, Any] | None) -> dict[str, Any] | None:
    """The record with each file's name alone, since its folders say whose machine it was on."""

    def shortened(value: Any) -> Any:
        is_path = isinstance(value, str) and len(value) > 1 and PureWindowsPath(value).root
        return PureWindowsPath(value).name if is_path else value  # it takes both kinds of slash

    if not source:
        return None
    options = {name: shortened(value) for name, value in source["options"].items()}
    return {"path": PureWindowsPath(source["path"]).name, "options": options}


def read_for_report(fit: Fit, source: str, options: dict[str, Any]) -> Corpus:
    """Read a corpus as the fit counts text. The training corpus is read with its old options."""
    recorded = fit.settings.get("source")
    if recorded and Path(source).expanduser().resolve() == Path(recorded["path"]).resolve():
        options = recorded["options"] | options
    return read_corpus(source, settings=fit.new_text_settings, **options)


def reread_training_corpus(fit: Fit, options: dict[str, Any]) -> Corpus:
    """The recorded corpus, if it can be had without a download; or else an `InputError`."""
    if not fit.settings.get("source"):
        raise InputError("the model does not record where its corpus is")
    source = fit.settings["source"]["path"]
    if not Path(source).exists():
        if source.lower() not in datasets.NAMES:
            raise InputError(f"the corpus is no longer at {source}")
        if datasets.needs_download(source.lower()):
            raise InputError(f"the data set {source} is not in the cache")
    corpus = read_for_report(fit, source, options)
    if not fit.known_counts(corpus).nnz:
        raise InputError(f"{source} no longer holds any of the model's words")
    return corpus
