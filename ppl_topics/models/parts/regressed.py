"""A Dirichlet prior on proportions that follows a formula of the metadata."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import jax.numpy as jnp
import numpy as np
import numpyro
from jaxtyping import Array, Float, Int
from numpyro.distributions import Dirichlet, Normal

from ppl_topics.corpus.design import Design
from ppl_topics.corpus.formulas import INTERCEPT, read_formula
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import PRECISION, AnyArray, float_type
from ppl_topics.kernels.limits import LOG_ALPHA_RANGE
from ppl_topics.kernels.metadata import COEFFICIENTS, COVARIATES, Metadata
from ppl_topics.models.parts.base import Proportions
from ppl_topics.models.priors import INITIAL_PRIOR
from ppl_topics.ppl.entries import Entries
from ppl_topics.ppl.sites import AS_POINT
from ppl_topics.pytree import static

if TYPE_CHECKING:
    import pandas as pd

SIGMA = 2.5


class RegressedProportions(Proportions):
    """λ[k] ~ Normal(0, σ²) and θ[d] ~ Dirichlet(exp(x[d] · λ)). The settings are as for ``DMR``."""

    formula: str = static()
    sigma: float = SIGMA
    coefficients: Float[AnyArray, "K P"] | None = None
    coding: str | None = static(default=None)

    is_conjugate = True

    def declare(self, entries: Entries) -> tuple[Int[Array, " B"], Float[Array, "B K"]]:
        x = self.covariates(entries.metadata, entries.num_docs)
        coefficients: Any = self.coefficients
        if coefficients is None:
            with numpyro.plate("topics", self.num_topics):
                prior = Normal(jnp.zeros(x.shape[1]), self.sigma).to_event(1)
                coefficients = numpyro.sample(COEFFICIENTS, prior, infer=dict(AS_POINT))
        with entries.documents() as docs:
            log_alpha = jnp.matmul(x[docs], coefficients.T, precision=PRECISION)
            alpha = numpyro.deterministic("alpha", jnp.exp(jnp.clip(log_alpha, *LOG_ALPHA_RANGE)))
            return docs, numpyro.sample("doc_topic", Dirichlet(alpha))

    @property
    def learned_settings(self) -> list[str]:
        return [COEFFICIENTS, "coding"]

    def concentration_at(self, values: Mapping[str, Array], size: int) -> Array:
        return values["alpha"]

    def alpha_for(self, frame: "pd.DataFrame | None", num_docs: int) -> Float[np.ndarray, "D K"]:
        if self.coefficients is None:
            raise InputError("the model has no coefficients yet: fit it, and ask fit.model")
        log_alpha = self._design(frame).matrix(frame, num_docs) @ self.coefficients.T
        return np.exp(log_alpha.clip(*LOG_ALPHA_RANGE))

    def sites_at(self, entries: Entries, doc_topic: Float[Array, "D K"]) -> dict[str, Array]:
        first = {COEFFICIENTS: self.first_coefficients(entries.metadata)}
        return {"doc_topic": doc_topic} | (first if self.coefficients is None else {})

    def first_coefficients(self, metadata: Metadata) -> Float[Array, "K P"]:
        """Every document begins with the α that LDA begins with."""
        is_intercept = np.array(metadata.terms) == INTERCEPT
        return jnp.tile(is_intercept * np.log(INITIAL_PRIOR["alpha"]), (self.num_topics, 1))

    def fitted(self, values: Mapping[str, Any], frame: "pd.DataFrame | None") -> Self:
        coefficients = values.get(COEFFICIENTS, self.coefficients)
        return self.coded_for(frame).replace(coefficients=coefficients)

    def cut_down(self, num_topics: int, words: Int[np.ndarray, " words"]) -> Self:
        kept = None if self.coefficients is None else self.coefficients[:num_topics]
        return self.replace(num_topics=num_topics, coefficients=kept)

    # The covariates.

    @property
    def columns(self) -> tuple[str, ...]:
        return read_formula(self.formula).columns

    def coded_for(self, frame: "pd.DataFrame | None") -> Self:
        return self.replace(coding=self._design(frame).to_json())

    def read_metadata(self, frame: "pd.DataFrame | None") -> Metadata:
        design, x = self._design(frame), {}
        if self.coefficients is not None and self.coefficients.shape[1] != len(design.names):
            raise InputError(f"coefficients needs a column for each of {', '.join(design.names)}")
        if frame is not None:
            x[COVARIATES] = design.matrix(frame, len(frame)).astype(float_type())
        return Metadata(x, formula=self.formula, terms=tuple(design.names))

    def check_metadata(self, metadata: Metadata) -> None:
        terms = Design.from_json(self.coding).names if self.coding else [*metadata.terms]
        if (metadata.formula, [*metadata.terms]) != (self.formula, terms):
            raise InputError(
                f"the corpus was not laid out for {self.formula!r}: give lay_out this model"
            )

    def covariates(self, metadata: Metadata, num_docs: int) -> Float[Array, "D P"]:
        """x, which is a column of ones for a formula that names no column."""
        self.check_metadata(metadata)
        return jnp.asarray(metadata.columns.get(COVARIATES, jnp.ones((num_docs, 1))))

    def _design(self, frame: "pd.DataFrame | None") -> Design:
        if self.coding is not None:
            return Design.from_json(self.coding)
        num_docs = 1 if frame is None else len(frame)
        return Design.learn(self.formula, frame, num_docs, standardise=True)
