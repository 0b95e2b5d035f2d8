"""The saved form of a fit. docs/saved-format.md describes it; a change needs a new version."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ppl_topics.corpus import TextSettings
from ppl_topics.corpus.archive import read_archive, write_archive
from ppl_topics.corpus.saved_frames import pack_frame, unpack_frame
from ppl_topics.corpus.settings import Tokenizer
from ppl_topics.corpus.sources import Source
from ppl_topics.corpus.tables.table import has_label_column
from ppl_topics.errors import InputError
from ppl_topics.files import PathLike
from ppl_topics.models.saved import stand_in
from ppl_topics.results import prediction
from ppl_topics.results.packing import Arrays, pack, unpack
from ppl_topics.results.status import Status
from ppl_topics.results.training import Requested, Training, to_publish

FORMAT_VERSION = 3
JSON_FIELDS = ("settings", "vocabulary", "doc_ids", "doc_labels", "doc_smoothing", "tuned")
ARRAY_FIELDS = ("doc_lengths", "word_totals")
PACKED_FIELDS = ("model", "posterior", "history")


def write_fit(
    path: PathLike,
    fit: dict[str, Any],
    more_header: Mapping[str, Any] | None = None,
    more_arrays: Mapping[str, np.ndarray] | None = None,
    *,
    metadata: Requested = None,
    private: bool = False,
) -> None:
    """Save the fields of a ``Fit``, and whatever a checkpoint adds."""
    fit = to_publish(fit, metadata)
    header = {name: fit[name] for name in JSON_FIELDS}
    training = fit["training"]
    header |= {"counts_digest": training.digest, "left_out": training.left_out}
    header["source"] = training.source and training.source.to_json(path)
    header |= {"status": str(fit["status"]), "given_names": fit["given_names"]}
    header["text_settings"] = fit["text_settings"] and fit["text_settings"].to_json()
    header["prediction"] = {name: getattr(fit["prediction"], name) for name in prediction.SAVED}
    header["doc_metadata"], arrays = pack_frame(fit["doc_metadata"], "doc_metadata")
    arrays |= {name: fit[name] for name in ARRAY_FIELDS}
    model = stand_in(fit["model"], len(fit["word_totals"]))
    for name, value in zip(
        PACKED_FIELDS, (model, fit["posterior"].saved(), fit["history"]), strict=True
    ):
        header[name] = pack(value, name, arrays)
    write_archive(
        path,
        "model",
        FORMAT_VERSION,
        {**header, **(more_header or {})},
        {**arrays, **(more_arrays or {})},
        private=private,
    )


def read_fit(path: PathLike, tokenizer: Tokenizer | None) -> dict[str, Any]:
    """The fields of a saved ``Fit``."""
    version, header, arrays = read_archive(path, "model", FORMAT_VERSION)
    try:
        header = _from_version_1(header, arrays) if version == 1 else header
        header = _from_version_2(header) if version <= 2 else header
        fit = {name: header[name] for name in JSON_FIELDS}
        fit |= {name: arrays[name] for name in ARRAY_FIELDS}
        fit |= {name: unpack(header[name], arrays) for name in PACKED_FIELDS}
        fit["status"] = Status(header["status"])
        fit["given_names"] = tuple(map(str, header.get("given_names", ())))
        text = header["text_settings"]
        fit["text_settings"] = text and TextSettings.from_json(text, tokenizer)
        fit["prediction"] = prediction.Prediction(**header["prediction"])
        fit["doc_metadata"] = unpack_frame(header["doc_metadata"], arrays)
        saved = () if fit["doc_metadata"] is None else tuple(fit["doc_metadata"])
        fit["training"] = Training(
            source=header["source"] and Source.from_json(header["source"], path),
            labels_are_unasked=has_label_column(saved),
            digest=header["counts_digest"],
            saved=saved,
            left_out=tuple(header["left_out"]),
        )
        _check_shapes(fit)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is a damaged model file: {error}") from error
    return fit


def is_checkpoint(path: PathLike) -> bool:
    return "checkpoint" in read_archive(path, "model", FORMAT_VERSION)[1]


def _from_version_1(header: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
    """Version 1 left arrays out of the header, and did not say whether a model is a mixture."""
    newer = {"prediction": {"is_mixture": None if header["model"]["kind"] == "user" else True}}
    for part in PACKED_FIELDS:
        fields: dict[str, Any] = {
            name: {"dict": {}} if held == {} else held for name, held in header[part].items()
        }
        for member in arrays:
            match member.split(".", 2):
                case [owner, field] if owner == part:
                    fields[field] = {"array": member}
                case [owner, field, key] if owner == part:
                    fields[field]["dict"][key] = {"array": member}
        newer[part] = {"kind": fields.pop("kind"), "fields": fields}  # type: ignore[dict-item]
    return header | newer | {"doc_metadata": None}


def _from_version_2(header: dict[str, Any]) -> dict[str, Any]:
    """Version 2 held every column, and its command put an absolute path among the settings."""
    settings = dict(header["settings"])
    source = settings.pop("source", None)
    return header | {"settings": settings, "source": source, "counts_digest": None, "left_out": []}


def _check_shapes(fit: dict[str, Any]) -> None:
    num_docs, num_words = len(fit["doc_lengths"]), len(fit["word_totals"])
    num_topics, metadata = fit["model"].num_topics, fit["doc_metadata"]
    if (
        fit["posterior"].doc_topic.shape != (num_docs, num_topics)
        or fit["posterior"].topic_word.shape != (num_topics, num_words)
        or len(fit["given_names"]) not in (0, num_topics)
        or len(fit["doc_ids"]) != num_docs
        or len(fit["vocabulary"] or fit["word_totals"]) != num_words
        or (metadata is not None and len(metadata) != num_docs)
    ):
        raise ValueError("the sizes of its parts disagree")
