"""The saved form of a fit. Any change to it needs a new version, and a migration."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ppl_topics.corpus import TextSettings
from ppl_topics.corpus.archive import read_archive, write_archive
from ppl_topics.corpus.saved_frames import pack_frame, unpack_frame
from ppl_topics.corpus.settings import Tokenizer
from ppl_topics.corpus.sources import Source
from ppl_topics.corpus.tables.table import has_label_column
from ppl_topics.errors import InputError
from ppl_topics.expressions import Code
from ppl_topics.files import PathLike
from ppl_topics.identity import digest_of_counts
from ppl_topics.models import Model
from ppl_topics.models.saved import with_code
from ppl_topics.posteriors import Posterior
from ppl_topics.ppl.sites import Program
from ppl_topics.results import Fit, Status
from ppl_topics.results.prediction import SAVED, Prediction
from ppl_topics.results.record import BESIDE_SETTINGS, Record
from ppl_topics.results.training import Training, digest_of_column
from ppl_topics.storage import migrations
from ppl_topics.storage.packing import Arrays, pack, unpack

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 5
JSON_FIELDS = ("vocabulary", "doc_ids", "tuned")
ARRAY_FIELDS = ("doc_lengths", "word_totals")
PACKED_FIELDS = ("model", "posterior", "history")

# Which columns of the metadata to save beside those that the model reads: all, none, or these.
Requested = bool | str | Iterable[str] | None


def write_fit(
    path: PathLike,
    fit: Fit,
    more_header: Mapping[str, Any] | None = None,
    more_arrays: Arrays | None = None,
    *,
    metadata: Requested = None,
    private: bool = False,
) -> None:
    """Save a fit and what a checkpoint adds, less the columns that nobody reads or asked for."""
    model, posterior, recorded = fit.predictor.saved()
    training, frame, left_out = fit.training, fit.doc_metadata, fit.training.left_out
    asked = training.saved if metadata is None else requested_columns(metadata, frame)
    wanted = {*fit.model.metadata_columns, *asked}
    if frame is not None:
        others = [name for name in frame if name not in wanted]
        left_out += tuple(digest_of_column(frame[name]) for name in others)
        frame = frame.drop(columns=others) if len(others) < len(frame.columns) else None
    keeps_labels = metadata is True or has_label_column(wanted) or not training.labels_are_unasked
    digest = training.digest if training.counts is None else digest_of_counts(training.counts)
    columns, arrays = pack_frame(frame, "doc_metadata")
    arrays |= {name: getattr(fit, name) for name in ARRAY_FIELDS}
    header = {
        **{name: getattr(fit, name) for name in JSON_FIELDS},
        "doc_labels": fit.doc_labels if keeps_labels else None,
        "settings": fit.settings,
        **{name: getattr(fit.record, name) for name in BESIDE_SETTINGS},
        "model": pack(model, "model", arrays),
        "posterior": pack(posterior, "posterior", arrays),
        "history": pack(fit.history, "history", arrays),
        "status": str(fit.status),
        "text_settings": fit.text_settings and fit.text_settings.to_json(),
        "prediction": {name: getattr(recorded, name) for name in SAVED},
        "doc_metadata": columns,
        "source": training.source and training.source.to_json(path),
        "counts_digest": digest,
        "left_out": left_out,
        **(more_header or {}),
    }
    arrays |= more_arrays or {}
    write_archive(path, "model", FORMAT_VERSION, header, arrays, private=private)


def requested_columns(requested: Requested, frame: "pd.DataFrame | None") -> list[str]:
    held = [] if frame is None else list(frame)
    if requested is None or isinstance(requested, bool):
        return held if requested else []
    if not isinstance(requested, Iterable):
        raise InputError(f"metadata must be True, False or names of columns, not {requested!r:.40}")
    names = [requested] if isinstance(requested, str) else list(requested)
    if missing := [name for name in names if name not in held]:
        has = f"only {', '.join(map(repr, held))}" if held else "no metadata"
        raise InputError(f"cannot save the column {missing[0]!r:.40}: the documents have {has}")
    return names


def load(
    path: PathLike,
    *,
    tokenizer: Tokenizer | None = None,
    model: Model | type[Model] | None = None,
    guide: Program | None = None,
    posterior: type[Posterior] | None = None,
) -> Fit:
    """Reopen a saved fit. Code is never stored, so give any of your own again.

    Args:
        path: what ``Fit.save`` wrote, or a checkpoint.
        tokenizer: the one that counted the training text.
        model: the class of your model, which gets its saved settings; or the model itself.
        guide: the amortised guide that was given to ``SVI``.
        posterior: the class of your method's posterior.
    """
    version, header, arrays = read_archive(path, "model", FORMAT_VERSION)
    try:
        fit = _fit_of(migrations.model_header(version, header, arrays), arrays, path, tokenizer)
        _check_shapes(fit)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is a damaged model file: {error}") from error
    if guide is not None and fit.prediction.encoder_name is None:
        raise InputError("the saved fit has no encoder, so it needs no guide=")
    known = replace(fit.prediction, encoder=guide)
    if model is not None:
        fit = replace(fit, model=with_code(fit.model, model))
        now = Prediction.of(
            fit.model, (len(fit.doc_lengths), len(fit.word_totals)), fit.doc_metadata
        )
        known = replace(known, is_mixture=now.is_mixture, needs_program=now.needs_program)
    if posterior is not None:
        fit = replace(fit, posterior=posterior.from_saved(fit.posterior))
    return replace(fit, prediction=known)


def _fit_of(
    header: dict[str, Any], arrays: Arrays, path: PathLike, tokenizer: Tokenizer | None
) -> Fit:
    metadata, text = unpack_frame(header["doc_metadata"], arrays), header["text_settings"]
    saved_columns = () if metadata is None else tuple(metadata)
    return Fit(
        **{name: header[name] for name in JSON_FIELDS},
        **{name: arrays[name] for name in ARRAY_FIELDS},  # type: ignore[arg-type]
        **{name: unpack(header[name], arrays) for name in PACKED_FIELDS},
        record=Record.from_settings(
            header["settings"],
            code={name: Code.from_json(code) for name, code in header["code"].items()},
            unlearned=tuple(map(str, header["unlearned"])),
            method_learns_priors=header["method_learns_priors"],
            doc_smoothing=header["doc_smoothing"],
            given_names=tuple(map(str, header["given_names"])),
        ),
        doc_labels=header["doc_labels"],
        status=Status(header["status"]),
        text_settings=text and TextSettings.from_json(text, tokenizer),
        prediction=Prediction(**header["prediction"]),
        doc_metadata=metadata,
        training=Training(
            source=header["source"] and Source.from_json(header["source"], path),
            labels_are_unasked=has_label_column(saved_columns),
            digest=header["counts_digest"],
            saved=saved_columns,
            left_out=tuple(header["left_out"]),
        ),
    )


def _check_shapes(fit: Fit) -> None:
    num_docs, num_words = len(fit.doc_lengths), len(fit.word_totals)
    num_topics = fit.model.num_topics
    if (
        fit.posterior.doc_topic.shape != (num_docs, num_topics)
        or fit.posterior.topic_word.shape != (num_topics, num_words)
        or len(fit.record.given_names) not in (0, num_topics)
        or len(fit.doc_ids) != num_docs
        or len(fit.vocabulary or fit.word_totals) != num_words
        or (fit.doc_metadata is not None and len(fit.doc_metadata) != num_docs)
    ):
        raise ValueError("the sizes of its parts disagree")
