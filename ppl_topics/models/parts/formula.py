"""What priors on proportions share if they follow a formula of the metadata."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from ppl_topics.corpus.design import Design
from ppl_topics.corpus.formulas import read_formula
from ppl_topics.corpus.metadata import with_stand_ins
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import AnyArray, float_type
from ppl_topics.kernels.metadata import COEFFICIENTS, COVARIATES, Metadata
from ppl_topics.models.parts.base import Proportions
from ppl_topics.pytree import is_traced, static

if TYPE_CHECKING:
    import pandas as pd

SIGMA = 2.5


class FormulaProportions(Proportions):
    """A document's prior follows its covariates x, by a row of coefficients for each topic."""

    formula: str = static()
    sigma: float = SIGMA
    coefficients: Float[AnyArray, "K P"] | None = None
    coding: str | None = static(default=None)

    def __check_init__(self) -> None:
        read_formula(self.formula)
        if self.coding is not None and Design.from_json(self.coding).formula != self.formula:
            raise InputError("the model was coded for another formula: declare a new model")

    @property
    def learned_settings(self) -> list[str]:
        return [COEFFICIENTS, *["coding"] * bool(self.columns)]

    def fitted(self, values: Mapping[str, Any], frame: "pd.DataFrame | None") -> Self:
        given = self.coefficients
        found = values.get(COEFFICIENTS) if given is None else given
        return self.coded_for(frame).replace(coefficients=found)

    def cut_down(self, num_topics: int, words: Int[np.ndarray, " words"]) -> Self:
        kept = None if self.coefficients is None else self.coefficients[:num_topics]
        return self.replace(num_topics=num_topics, coefficients=kept)

    @property
    def columns(self) -> tuple[str, ...]:
        return read_formula(self.formula).columns

    @property
    def terms(self) -> list[str]:
        if self.coding is None and self.columns:
            raise InputError("the terms depend on the metadata: ask fit.model, or use coded_for")
        return self._design(None).names

    def coded_for(self, frame: "pd.DataFrame | None") -> Self:
        return self.replace(coding=self._design(frame).to_json())

    def read_metadata(self, frame: "pd.DataFrame | None") -> Metadata:
        design, x, frame = self._design(frame), {}, with_stand_ins(frame, self.columns)
        if self.coefficients is not None and self.coefficients.shape[1] != len(design.names):
            raise InputError(f"coefficients needs a column for each of {', '.join(design.names)}")
        if self.columns:
            x[COVARIATES] = design.matrix(frame, 0 if frame is None else len(frame))
        columns = {name: matrix.astype(float_type()) for name, matrix in x.items()}
        return Metadata(columns, formula=self.formula, terms=tuple(design.names))

    def check_metadata(self, metadata: Metadata) -> None:
        terms = Design.from_json(self.coding).names if self.coding else [*metadata.terms]
        if self.columns and (metadata.formula, [*metadata.terms]) != (self.formula, terms):
            raise InputError(
                f"the corpus was not laid out for {self.formula!r}: give lay_out this model"
            )

    def covariates(self, metadata: Metadata, num_docs: int) -> Float[Array, "D P"]:
        """x, which is a column of ones for a formula that names no column."""
        self.check_metadata(metadata)
        return jnp.asarray(metadata[COVARIATES]) if self.columns else jnp.ones((num_docs, 1))

    def _predicted(self, frame: "pd.DataFrame | None", num_docs: int) -> Float[np.ndarray, "D K"]:
        """x times the coefficients, for documents that have this metadata."""
        if self.coefficients is None:
            raise InputError("the model has no coefficients yet: fit it, and ask fit.model")
        frame = with_stand_ins(frame, self.columns)
        return self._design(frame).matrix(frame, num_docs) @ np.asarray(self.coefficients).T

    def _design(self, frame: "pd.DataFrame | None") -> Design:
        if self.coding is not None:
            return Design.from_json(self.coding)
        num_docs = 1 if frame is None else len(frame)
        return Design.learn(
            self.formula, with_stand_ins(frame, self.columns), num_docs, standardise=True
        )


def checked_coefficients(coefficients: Any, num_topics: int) -> Any:
    """A vector is the one column of a formula that names no column of the metadata."""
    if coefficients is None or is_traced(coefficients):
        return coefficients
    given = np.array(coefficients)
    is_table = given.ndim in (1, 2) and given.dtype.kind in "iuf" and np.isfinite(given).all()
    if not is_table or len(given) != num_topics:
        raise InputError(f"coefficients must be {num_topics} rows of finite numbers")
    return given.astype(float).reshape(num_topics, -1)
