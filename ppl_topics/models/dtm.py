"""The dynamic topic model (Blei and Lafferty, 2006)."""

from jaxtyping import Float

from ppl_topics import checks
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import AnyArray
from ppl_topics.models.learned import Concentration, Learned, checked_prior
from ppl_topics.models.mixture import Mixture, check_column, checked_variance, coded, refuse_unused
from ppl_topics.models.parts import DirichletProportions, DriftingTopics, RegressedProportions
from ppl_topics.models.parts.formula import SIGMA, checked_coefficients
from ppl_topics.pytree import static, traceable_number


class DTM(Mixture):
    """LDA whose topics change with time. Each word's logit in a topic takes a random walk.

        b[k,v,0] ~ Normal(0, spread),  b[k,v,t] ~ Normal(b[k,v,t−1], drift)
        φ[k,·,t] = softmax(b[k,·,t]),  θ[d] ~ Dirichlet(α)

    Args:
        num_topics: K.
        time: a column of ``corpus.metadata`` that holds numbers or dates.
        periods: how many spans of equal length the times are cut into. If there are no more
            distinct times than this, each is a period.
        drift: the variance of one period's step. Left out, it is learned.
        formula: makes the prior on proportions follow the metadata, as ``DMR``'s does.
        alpha: the prior on proportions, as for ``LDA``, if there is no formula.
        spread: the variance of the first period's logits. Left out, it is learned.
        sigma, coefficients, coding: those of the formula, as for ``DMR``.
        grouping: the periods. Left out, they are the corpus's.

    Example:
        >>> fit(DTM(20, "year"), read_corpus("sotu")).top_words(8, at={"year": 1900})
    """

    time: str = static()
    periods: int = static(default=10)
    drift: float | None = None
    formula: str | None = static(default=None)
    alpha: Concentration | Learned | None = None
    spread: float | None = None
    sigma: float = SIGMA
    coefficients: Float[AnyArray, "K P"] | None = None
    coding: str | None = coded()
    grouping: str | None = coded()

    saved_as = "dtm"
    methods = ("variational-em",)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_column("time", self.time)
        self.periods = checks.whole_number("periods", self.periods, minimum=2)
        self.drift = checked_variance("drift", self.drift)
        self.spread = checked_variance("spread", self.spread)
        self.alpha = checked_prior("alpha", self.alpha, most_axes=1)
        self.sigma = traceable_number("sigma", self.sigma, above=True)
        self.coefficients = checked_coefficients(self.coefficients, self.num_topics)
        if self.formula is None:
            refuse_unused("without formula=", coefficients=self.coefficients)
        else:
            refuse_unused("with formula=, which gives each document its own", alpha=self.alpha)

    def proportions(self) -> DirichletProportions | RegressedProportions:
        if self.formula is None:
            return DirichletProportions(self.num_topics, self.alpha)
        settings = self.formula, self.sigma, self.coefficients, self.coding
        return RegressedProportions(self.num_topics, *settings)

    def topics(self) -> DriftingTopics:
        settings = self.time, self.spread, self.drift, self.grouping, self.periods
        return DriftingTopics(self.num_topics, *settings)

    @property
    def terms(self) -> list[str]:
        """The names of the formula's columns, and so of ``coefficients``."""
        if not isinstance(part := self.proportions(), RegressedProportions):
            raise InputError("the model has no formula, and so no terms")
        return part.terms
