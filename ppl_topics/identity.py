"""Telling whether two corpora or settings are the same, across processes."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from ppl_topics.corpus import Corpus
from ppl_topics.corpus.saved_frames import pack_frame


def settings_of(value: Any) -> Any:
    """A model, method or start as JSON. An array stands as its shape and digest."""
    if dataclasses.is_dataclass(value) and not callable(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return {"class": type(value).__name__} | settings_of(fields)
    if isinstance(value, Mapping):
        return {str(name): settings_of(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [settings_of(item) for item in value]
    if getattr(value, "shape", ()):
        return f"array {value.shape} {digest(np.asarray(value, '<f8').tobytes())}"
    value = value.item() if hasattr(value, "shape") else value
    if isinstance(value, float) and not np.isfinite(value):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    # The repr of most objects holds an address, which differs in each process.
    return getattr(value, "__qualname__", type(value).__qualname__)


def digest_of_counts(counts: sp.csr_matrix) -> str:
    parts = (counts.indptr, counts.indices, counts.data)
    return digest(*(hashlib.sha256(part.astype("<f8")).digest() for part in parts))


def digest_of_words(corpus: Corpus) -> str:
    return digest(*(word.encode(errors="replace") for word in corpus.vocabulary or ()))


def digest_of_metadata(corpus: Corpus) -> str:
    """It also covers the labels and the words, which a user's own code may read."""
    columns, arrays = pack_frame(corpus.metadata, "")
    described = json.dumps([columns, corpus.labels, corpus.vocabulary]).encode()
    return digest(described, *(array.tobytes() for array in arrays.values()))


def digest(*parts: bytes) -> str:
    joined = b"".join(hashlib.sha256(part).digest() for part in parts)
    return hashlib.sha256(joined).hexdigest()[:16]
