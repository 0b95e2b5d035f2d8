"""Dirichlet-multinomial regression (Mimno and McCallum, 2008)."""

import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import jax.numpy as jnp
import numpy as np
import numpyro
from jaxtyping import Array, Float, Int
from numpyro.distributions import Dirichlet, Normal

from ppl_topics.corpus.design import Design
from ppl_topics.corpus.formulas import INTERCEPT, read_formula
from ppl_topics.corpus.metadata import Levels
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import PRECISION, AnyArray, float_type
from ppl_topics.kernels.doc_priors import COEFFICIENTS, DocPrior, FixedPrior, RegressedPrior
from ppl_topics.kernels.metadata import COVARIATES, Metadata
from ppl_topics.kernels.priors import LOG_ALPHA_RANGE
from ppl_topics.models.learned import Concentration, Learned, checked_prior
from ppl_topics.models.smoothed import INITIAL_PRIOR, SmoothedModel
from ppl_topics.ppl.entries import Entries
from ppl_topics.ppl.likelihood import observe_words
from ppl_topics.ppl.sites import AS_POINT
from ppl_topics.pytree import is_traced, static, traceable_number

if TYPE_CHECKING:
    import pandas as pd


class DMR(SmoothedModel):
    """LDA in which a document's prior on proportions depends on its covariates x.

        λ[k] ~ Normal(0, σ²),  φ[k] ~ Dirichlet(β),  θ[d] ~ Dirichlet(exp(x[d] · λ))

    Args:
        num_topics: K.
        formula: the columns of ``corpus.metadata`` that make x, such as "party + s(year)".
            "label" is the documents' labels, if no column has that name.
            Each column of x is centred, and one that is no indicator is divided by twice its
            standard deviation, so that one σ suits them all.
        beta: the prior on a topic's words, as for ``LDA``.
        sigma: σ.
        coefficients: λ, with a row for each topic and a column for each of ``terms``. Left out,
            it is learned.
        coding: the categories, knots and scales of x. Left out, they are the corpus's.

    Example:
        >>> fit(DMR(20, "party + s(year)"), read_corpus("sotu"))
    """

    formula: str = static()
    beta: Concentration | Learned | None = None
    sigma: float = 2.5
    coefficients: Float[AnyArray, "K P"] | None = None
    coding: str | None = dataclasses.field(default=None, repr=False, metadata={"static": True})

    saved_as = "dmr"
    methods = ("variational-em", "gibbs", "parallel-gibbs")
    is_textbook = True
    prior_names = ("beta",)
    alpha_varies = True

    def __post_init__(self) -> None:
        super().__post_init__()
        read_formula(self.formula)
        self.beta = checked_prior("beta", self.beta, most_axes=2)
        self.sigma = traceable_number("sigma", self.sigma, above=True)
        if self.coding is not None and Design.from_json(self.coding).formula != self.formula:
            raise InputError("the model was coded for another formula: declare a new DMR")
        if self.coefficients is not None and not is_traced(self.coefficients):
            given = np.array(self.coefficients)
            is_table = given.ndim == 2 and given.dtype.kind in "iuf" and np.isfinite(given).all()
            if not is_table or len(given) != self.num_topics:
                raise InputError(f"coefficients must be {self.num_topics} rows of finite numbers")
            self.coefficients = given.astype(float)

    def program(self, entries: Entries) -> None:
        x = self._covariates(entries.metadata, entries.num_docs)
        beta = self._declared("beta", self.topic_prior(entries.num_words))
        coefficients: Any = self.coefficients
        with numpyro.plate("topics", self.num_topics):
            if coefficients is None:
                prior = Normal(jnp.zeros(x.shape[1]), self.sigma).to_event(1)
                coefficients = numpyro.sample(COEFFICIENTS, prior, infer=dict(AS_POINT))
            topic_word = numpyro.sample("topic_word", Dirichlet(beta))
        with entries.documents() as docs:
            log_alpha = jnp.matmul(x[docs], coefficients.T, precision=PRECISION)
            alpha = numpyro.deterministic("alpha", jnp.exp(jnp.clip(log_alpha, *LOG_ALPHA_RANGE)))
            doc_topic = numpyro.sample("doc_topic", Dirichlet(alpha))
        observe_words(entries, docs, doc_topic, topic_word)

    # Covariates.

    @property  # type: ignore[misc]
    def metadata_columns(self) -> tuple[str, ...]:  # type: ignore[override]
        return read_formula(self.formula).columns

    @property
    def terms(self) -> list[str]:
        """The names of the columns of x, and so of ``coefficients``."""
        if self.coding is None:
            raise InputError("the terms depend on the metadata: ask fit.model, or use coded_for")
        return Design.from_json(self.coding).names

    def coded_for(self, frame: "pd.DataFrame | None") -> Self:
        return self.replace(coding=self._design(frame).to_json())

    def read_metadata(self, frame: "pd.DataFrame | None", levels: Levels | None = None) -> Metadata:
        design = self._design(frame)
        if self.coefficients is not None and self.coefficients.shape[1] != len(design.names):
            raise InputError(f"coefficients needs a column for each of {', '.join(design.names)}")
        x = (
            {}
            if frame is None
            else {COVARIATES: design.matrix(frame, len(frame)).astype(float_type())}
        )
        return Metadata(x, formula=self.formula, terms=tuple(design.names))

    def check_metadata(self, metadata: Metadata) -> None:
        if metadata.formula != self.formula or (self.coding and self.terms != [*metadata.terms]):
            raise InputError(
                f"the corpus was not laid out for {self.formula!r}: give lay_out this model"
            )

    def doc_priors(self, frame: "pd.DataFrame | None", num_docs: int) -> Float[np.ndarray, "D K"]:
        if self.coefficients is None:
            raise InputError("the model has no coefficients yet: fit it, and ask fit.model")
        log_alpha = self._design(frame).matrix(frame, num_docs) @ self.coefficients.T
        return np.exp(log_alpha.clip(*LOG_ALPHA_RANGE))

    def _design(self, frame: "pd.DataFrame | None") -> Design:
        if self.coding is not None:
            return Design.from_json(self.coding)
        num_docs = 1 if frame is None else len(frame)
        return Design.learn(self.formula, frame, num_docs, standardise=True)

    def _covariates(self, metadata: Metadata, num_docs: int) -> Float[Array, "D P"]:
        self.check_metadata(metadata)
        return jnp.asarray(metadata[COVARIATES]) if metadata.columns else jnp.ones((num_docs, 1))

    # What the methods ask.

    def prior_on_proportions(
        self, data: Any, alpha: Array | None = None, parameters: Mapping[str, Any] | None = None
    ) -> DocPrior:
        x, sigma = self._covariates(data.metadata, data.num_docs), jnp.asarray(self.sigma, float)
        if self.coefficients is not None:
            fixed = jnp.asarray(self.coefficients)
            return FixedPrior(RegressedPrior.at(x, fixed, sigma).alpha if alpha is None else alpha)
        first = self._first_coefficients(data.metadata)
        found = (parameters or {}).get(COEFFICIENTS)
        if found is None or found.shape != first.shape:
            return RegressedPrior.at(x, first, sigma)
        found = jnp.asarray(found, first.dtype)
        return (
            RegressedPrior.at(x, found, sigma)
            if alpha is None
            else RegressedPrior(alpha, x, found, sigma)
        )

    def priors_at(self, num_words: int, values: Mapping[str, Array]) -> tuple[Array, ...]:
        return values["alpha"], *self._bounded_priors(num_words, values)

    def sites_at(
        self, entries: Entries, doc_topic: Float[Array, "D K"], topic_word: Float[Array, "K V"]
    ) -> dict[str, Array]:
        known = {"doc_topic": doc_topic, "topic_word": topic_word}
        first = {COEFFICIENTS: self._first_coefficients(entries.metadata)}
        return known | first if self.coefficients is None else known

    def as_fitted(self, values: Mapping[str, Any], frame: "pd.DataFrame | None") -> Self:
        return self.coded_for(frame).replace(
            coefficients=values.get(COEFFICIENTS, self.coefficients)
        )

    def cut_down(self, num_topics: int, words: Int[np.ndarray, " words"]) -> Self:
        kept = None if self.coefficients is None else self.coefficients[:num_topics]
        beta = self._cut(self.beta, num_topics, words)
        return self.replace(num_topics=num_topics, beta=beta, coefficients=kept)

    def _first_coefficients(self, metadata: Metadata) -> Float[Array, "K P"]:
        """Every document begins with the α that LDA begins with."""
        is_intercept = np.array(metadata.terms) == INTERCEPT
        return jnp.tile(is_intercept * np.log(INITIAL_PRIOR["alpha"]), (self.num_topics, 1))
