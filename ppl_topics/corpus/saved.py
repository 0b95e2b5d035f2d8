"""The saved form of a corpus. docs/saved-format.md describes it; a change needs a new version."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from scipy import sparse

from ppl_topics.corpus.archive import read_archive, write_archive
from ppl_topics.corpus.saved_frames import pack_frame, unpack_frame
from ppl_topics.corpus.settings import TextSettings
from ppl_topics.corpus.tables.table import has_label_column
from ppl_topics.corpus.text.removals import Removal
from ppl_topics.errors import InputError
from ppl_topics.files import PathLike

KIND = "corpus"
VERSION = 2


def write_saved(path: PathLike, fields: Mapping[str, Any]) -> None:
    """Save the fields of a corpus."""
    counts, settings = fields["counts"], fields["text_settings"]
    header = {name: fields[name] for name in ("vocabulary", "ids", "labels", "excerpts")}
    header |= {
        "shape": list(map(int, counts.shape)),
        "text_settings": settings and settings.to_json(),
        "removed": [vars(removal) for removal in fields["removed"]],
    }
    header["metadata"], arrays = pack_frame(fields["metadata"], "metadata")
    arrays |= {"data": counts.data, "indices": counts.indices, "indptr": counts.indptr}
    write_archive(path, KIND, VERSION, header, arrays)


def read_saved(path: PathLike, from_counts: Callable[..., Any]) -> Any:
    """Reopen a corpus. It passes through ``from_counts``, whose checks show any damage."""
    version, header, arrays = read_archive(path, KIND, VERSION)
    try:
        counts = sparse.csr_matrix(
            (arrays["data"], arrays["indices"], arrays["indptr"]), shape=tuple(header["shape"])
        )
        named = {name: header[name] for name in ("vocabulary", "ids", "labels")}
        metadata = unpack_frame(header["metadata"], arrays) if version > 1 else None
        stored, excerpts = header["text_settings"], header.get("excerpts")
        if excerpts is not None and len(excerpts) != counts.shape[0]:
            raise ValueError("its excerpts do not match its documents")
        if metadata is not None and len(metadata) != counts.shape[0]:
            raise ValueError("its metadata does not match its documents")
        return replace(
            from_counts(counts, **named),
            metadata=metadata,
            text_settings=stored and TextSettings.from_json(stored),
            excerpts=excerpts,
            removed=tuple(Removal(**removal) for removal in header.get("removed", ())),
            labels_are_unasked=metadata is not None and has_label_column(metadata),
        )
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{path} is a damaged saved corpus ({error})") from error
