"""The documents' metadata as compiled code sees it: an array for each column."""

import dataclasses
from typing import Any, Self

import jax
import numpy as np
import scipy.sparse as sp
from jaxtyping import Array, Real

from ppl_topics.corpus.metadata import Encoded
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import float_type
from ppl_topics.pytree import Value, static

COVARIATES = "covariates"  # the design matrix of a model that has a formula
COEFFICIENTS = "coefficients"  # the site that multiplies that matrix
GROUP = "group of topics"  # the column that numbers each document's period or group
GROUP_TOPICS = "group_topics"  # the site that holds the K x V x G topics of those
ROUNDING = 0.01  # the largest rounding error that a column may have, as a share of its range


class Metadata(Value):
    """``metadata[name]`` has an entry for each document, and a category is its number.

    A design matrix, if there is one, comes with its ``formula`` and the ``terms`` of its columns.
    """

    columns: dict[str, Any] = dataclasses.field(default_factory=dict)
    categories: tuple[tuple[str, tuple[str, ...]], ...] = static(default=())
    formula: str = static(default="")
    terms: tuple[str, ...] = static(default=())

    @classmethod
    def of(cls, encoded: Encoded, *, for_training: bool) -> Self:
        """Convert the columns to the working precision. They stay on the host."""
        columns = {
            name: column.astype(float_type()) if column.dtype.kind == "f" else column
            for name, column in encoded.columns.items()
        }
        for name, exact in encoded.columns.items():
            spread = np.ptp(exact.astype(float)) if for_training else 0
            if spread and np.abs(columns[name] - exact.astype(float)).max() > ROUNDING * spread:
                raise InputError(
                    f"the metadata column {name!r} is too far from zero for {float_type()} to "
                    "tell its values apart: subtract its mean or its first value"
                )
        return cls(columns, tuple(encoded.levels.items()))

    def __getitem__(self, name: str) -> Real[Array, " D"]:
        if name not in self.columns:
            raise InputError(
                f"the metadata column {name!r} is not at hand: name it in the model's "
                "metadata_columns, and give lay_out that model"
            )
        return self.columns[name]

    def levels(self, name: str) -> tuple[str, ...]:
        """The categories of a column, in the order of their numbers."""
        self[name]
        if name not in dict(self.categories):
            raise InputError(f"the metadata column {name!r} holds numbers, not categories")
        return dict(self.categories)[name]

    def joined(self, *others: Self) -> Self:
        """With the columns of the others too, of which one at most has a design matrix."""
        designed = next((one for one in others if one.formula), self)
        columns = {name: x for one in (self, *others) for name, x in one.columns.items()}
        categories = sum((one.categories for one in others), self.categories)
        return designed.replace(columns=columns, categories=categories)

    @property
    def num_groups(self) -> int:
        """How many periods or groups have topics of their own. It is one if all share them."""
        return len(self.levels(GROUP)) if GROUP in self.columns else 1

    def by_group(self, counts: sp.csr_matrix) -> sp.csr_matrix:
        """The counts of these documents, where word v of group g has the column g V + v."""
        if GROUP not in self.columns:
            return counts
        num_docs, num_words = counts.shape
        firsts = np.repeat(num_words * np.asarray(self[GROUP], np.int64), np.diff(counts.indptr))
        shape = num_docs, self.num_groups * num_words
        return sp.csr_matrix((counts.data, firsts + counts.indices, counts.indptr), shape)

    def take(self, rows: Any) -> Self:
        """Keep the documents at the given positions, or in the given slice."""
        return jax.tree.map(lambda column: column[rows], self)

    def padded(self, rows: int) -> Self:
        """Pad on the host by repeating real rows, since a model may find other values invalid."""
        return jax.tree.map(lambda column: np.resize(column, (rows, *column.shape[1:])), self)
