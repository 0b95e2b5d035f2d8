"""Dirichlet-multinomial regression (Mimno and McCallum, 2008)."""

import dataclasses

import numpy as np
from jaxtyping import Float

from ppl_topics.corpus.design import Design
from ppl_topics.corpus.formulas import read_formula
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import AnyArray
from ppl_topics.models.learned import Concentration, Learned, checked_prior
from ppl_topics.models.mixture import Mixture
from ppl_topics.models.parts import DirichletTopics
from ppl_topics.models.parts.regressed import SIGMA, RegressedProportions
from ppl_topics.pytree import is_traced, static, traceable_number


class DMR(Mixture):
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
    sigma: float = SIGMA
    coefficients: Float[AnyArray, "K P"] | None = None
    coding: str | None = dataclasses.field(default=None, repr=False, metadata={"static": True})

    saved_as = "dmr"
    methods = ("variational-em", "gibbs", "parallel-gibbs")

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

    def proportions(self) -> RegressedProportions:
        settings = self.formula, self.sigma, self.coefficients, self.coding
        return RegressedProportions(self.num_topics, *settings)

    def topics(self) -> DirichletTopics:
        return DirichletTopics(self.num_topics, self.beta)

    @property
    def terms(self) -> list[str]:
        """The names of the columns of x, and so of ``coefficients``."""
        if self.coding is None:
            raise InputError("the terms depend on the metadata: ask fit.model, or use coded_for")
        return Design.from_json(self.coding).names
