"""Sparse matrices that SciPy saved, told apart from this package's own archives."""

from pathlib import Path

from scipy import sparse

from ppl_topics.corpus.archive import HEADER_MEMBER, open_npz
from ppl_topics.corpus.counts import canonical_counts
from ppl_topics.errors import InputError
from ppl_topics.readers.source import naming

_EXPECTED = "a saved corpus or a SciPy sparse matrix"


def is_own_archive(path: Path) -> bool:
    with open_npz(path, _EXPECTED) as members:
        return HEADER_MEMBER in members


def read_sparse_npz(path: Path) -> sparse.csr_matrix:
    with open_npz(path, _EXPECTED) as members, naming(path):
        if "format" not in members:
            raise InputError(f"{path} is not {_EXPECTED} (scipy.sparse.save_npz writes one)")
        with path.open("rb") as file:
            return canonical_counts(sparse.load_npz(file))
