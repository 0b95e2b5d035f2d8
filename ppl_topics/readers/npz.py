"""Sparse matrices that SciPy saved, told apart from this package's own archives."""

import json
from pathlib import Path

from scipy import sparse

from ppl_topics.corpus.archive import HEADER_MEMBER, open_npz
from ppl_topics.corpus.counts import canonical_counts
from ppl_topics.errors import InputError
from ppl_topics.readers.text_files import errors_naming

_EXPECTED = "a saved corpus or a SciPy sparse matrix"


def saved_kind(path: Path) -> str | None:
    """What this package saved in the file, such as "corpus" or "model", or None."""
    with open_npz(path, _EXPECTED) as members:
        if HEADER_MEMBER not in members:
            return None
        return json.loads(members[HEADER_MEMBER].tobytes())["kind"]


def read_sparse_npz(path: Path) -> sparse.csr_matrix:
    with open_npz(path, _EXPECTED) as members, errors_naming(path):
        if "format" not in members:
            raise InputError(f"{path} is not {_EXPECTED} (scipy.sparse.save_npz writes one)")
        with path.open("rb") as file:
            return canonical_counts(sparse.load_npz(file))
