"""The saved form of a fit. docs/saved-format.md describes it; a change needs a new version."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from ppl_topics.data import TextSettings
from ppl_topics.data.archive import read_archive, write_archive
from ppl_topics.data.settings import Tokenizer
from ppl_topics.errors import InputError
from ppl_topics.files import PathLike
from ppl_topics.inference import posteriors
from ppl_topics.inference.loop import Status
from ppl_topics.inference.posteriors.collapsed import CollapsedMeanField, GibbsSamples
from ppl_topics.models import LDA, PLSA, Entries, Model
from ppl_topics.results.history import History
from ppl_topics.value import static

FORMAT_VERSION = 1
JSON_FIELDS = ("settings", "vocabulary", "doc_ids", "doc_labels", "doc_smoothing", "tuned")
ARRAY_FIELDS = ("doc_lengths", "word_totals")


class UserModel(Model):
    """Stands in for a user's own model after loading: its code is not stored."""

    declared_as: str = static()

    def program(self, entries: Entries) -> None:
        raise InputError(f"a saved fit does not hold the program of {self.declared_as}")


# These names are in saved files, so they must outlive any renaming of the classes.
KINDS: dict[str, dict[str, type]] = {
    "model": {"plsa": PLSA, "lda": LDA, "user": UserModel},
    "posterior": {
        "point": posteriors.PointEstimate,
        "plsa_generative": posteriors.GenerativeForm,
        "plsa_cooccurrence": posteriors.CooccurrenceForm,
        "mean_field": posteriors.MeanField,
        "draws": posteriors.Draws,
        "collapsed_mean_field": CollapsedMeanField,
        "gibbs": GibbsSamples,
    },
    "history": {"history": History},
}


def write_fit(
    path: PathLike,
    fit: dict[str, Any],
    more_header: Mapping[str, Any] | None = None,
    more_arrays: Mapping[str, np.ndarray] | None = None,
) -> None:
    """Save the fields of a ``Fit``, and whatever a checkpoint adds."""
    header = {name: fit[name] for name in JSON_FIELDS}
    header["status"] = str(fit["status"])
    header["text_settings"] = fit["text_settings"] and fit["text_settings"].to_json()
    arrays = {name: fit[name] for name in ARRAY_FIELDS}
    for part, kinds in KINDS.items():
        kind, value = _storable(fit[part], kinds)
        header[part] = {"kind": kind}
        for field in dataclasses.fields(value):
            content = getattr(value, field.name)
            if isinstance(content, np.ndarray | np.generic):
                arrays[f"{part}.{field.name}"] = content
            elif isinstance(content, dict):
                header[part][field.name] = {}
                arrays |= {f"{part}.{field.name}.{key}": array for key, array in content.items()}
            else:
                header[part][field.name] = content
    write_archive(
        path,
        "model",
        FORMAT_VERSION,
        {**header, **(more_header or {})},
        {**arrays, **(more_arrays or {})},
    )


def read_fit(path: PathLike, tokenizer: Tokenizer | None) -> dict[str, Any]:
    """The fields of a saved ``Fit``."""
    _, header, arrays = read_archive(path, "model", FORMAT_VERSION)
    try:
        fit = {name: header[name] for name in JSON_FIELDS}
        fit |= {name: arrays[name] for name in ARRAY_FIELDS}
        fit["status"] = Status(header["status"])
        text = header["text_settings"]
        fit["text_settings"] = text and TextSettings.from_json(text, tokenizer)
        for part, kinds in KINDS.items():
            fields = header[part]
            for name, array in arrays.items():
                match name.split(".", 2):
                    case [owner, field] if owner == part:
                        fields[field] = array
                    case [owner, field, key] if owner == part:
                        fields[field][key] = array
            fit[part] = kinds[fields.pop("kind")](**fields)
        _check_shapes(fit)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is a damaged model file: {error}") from error
    return fit


def _storable(value: Any, kinds: dict[str, type]) -> tuple[str, Any]:
    """A kind and a value of it. A user's own class is stored as the nearest of ours."""
    for ancestor in type(value).__mro__:
        for kind, known in kinds.items():
            if ancestor is known:
                fields = dataclasses.fields(known)
                return kind, known(**{field.name: getattr(value, field.name) for field in fields})
    if isinstance(value, Model):
        return "user", UserModel(value.num_topics, repr(value))
    return "point", posteriors.PointEstimate(value.doc_topic, value.topic_word)


def _check_shapes(fit: dict[str, Any]) -> None:
    num_docs, num_words = len(fit["doc_lengths"]), len(fit["word_totals"])
    num_topics = fit["model"].num_topics
    if (
        fit["posterior"].doc_topic.shape != (num_docs, num_topics)
        or fit["posterior"].topic_word.shape != (num_topics, num_words)
        or len(fit["doc_ids"]) != num_docs
        or len(fit["vocabulary"] or fit["word_totals"]) != num_words
    ):
        raise ValueError("the sizes of its parts disagree")
