"""A Dirichlet prior on proportions that follows a formula of the metadata."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import jax.numpy as jnp
import numpy as np
import numpyro
from jaxtyping import Array, Float, Int
from numpyro.distributions import Dirichlet, Normal

from ppl_topics.corpus.formulas import INTERCEPT
from ppl_topics.kernels.arrays import PRECISION
from ppl_topics.kernels.limits import LOG_ALPHA_RANGE
from ppl_topics.kernels.metadata import COEFFICIENTS, Metadata
from ppl_topics.models.parts.formula import FormulaProportions
from ppl_topics.models.priors import INITIAL_PRIOR
from ppl_topics.ppl.entries import Entries
from ppl_topics.ppl.sites import AS_POINT

if TYPE_CHECKING:
    import pandas as pd


class RegressedProportions(FormulaProportions):
    """λ[k] ~ Normal(0, σ²) and θ[d] ~ Dirichlet(exp(x[d] · λ)). The settings are as for ``DMR``."""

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

    def concentration_at(self, values: Mapping[str, Array], size: int) -> Array:
        return values["alpha"]

    def alpha_for(self, frame: "pd.DataFrame | None", num_docs: int) -> Float[np.ndarray, "D K"]:
        return np.exp(self._predicted(frame, num_docs).clip(*LOG_ALPHA_RANGE))

    def sites_at(self, entries: Entries, doc_topic: Float[Array, "D K"]) -> dict[str, Array]:
        first = {COEFFICIENTS: self.first_coefficients(entries.metadata)}
        return {"doc_topic": doc_topic} | (first if self.coefficients is None else {})

    def first_coefficients(self, metadata: Metadata) -> Float[Array, "K P"]:
        """Every document begins with the α that LDA begins with."""
        is_intercept = np.array(metadata.terms if self.columns else [INTERCEPT]) == INTERCEPT
        return jnp.tile(is_intercept * np.log(INITIAL_PRIOR["alpha"]), (self.num_topics, 1))
