"""Dirichlet-multinomial regression (Mimno and McCallum, 2008)."""

from jaxtyping import Float

from ppl_topics.kernels.arrays import AnyArray
from ppl_topics.models.learned import Concentration, Learned, checked_prior
from ppl_topics.models.mixture import Mixture, coded
from ppl_topics.models.parts import DirichletTopics, RegressedProportions
from ppl_topics.models.parts.formula import SIGMA, checked_coefficients
from ppl_topics.pytree import static, traceable_number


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
    coding: str | None = coded()

    saved_as = "dmr"
    methods = ("variational-em", "gibbs", "parallel-gibbs")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.beta = checked_prior("beta", self.beta, most_axes=2)
        self.sigma = traceable_number("sigma", self.sigma, above=True)
        self.coefficients = checked_coefficients(self.coefficients, self.num_topics)

    def proportions(self) -> RegressedProportions:
        settings = self.formula, self.sigma, self.coefficients, self.coding
        return RegressedProportions(self.num_topics, *settings)

    def topics(self) -> DirichletTopics:
        return DirichletTopics(self.num_topics, self.beta)

    @property
    def terms(self) -> list[str]:
        """The names of the columns of x, and so of ``coefficients``."""
        return self.proportions().terms
