"""The posterior of variational EM, which is a factor for each half of the model."""

from jaxtyping import Float

from ppl_topics.factors import Factor, ProportionsFactor, TopicsFactor
from ppl_topics.kernels.arrays import AnyArray
from ppl_topics.models import Entries
from ppl_topics.posteriors.base import PointEstimate, Posterior
from ppl_topics.posteriors.mean_field import MeanField
from ppl_topics.ppl.parameters import flattened
from ppl_topics.pytree import fields_of


class Factored(Posterior):
    """q(θ) q(φ), by any two factors. ``parameters`` has the arrays of both, by name."""

    proportions: Factor
    topics: Factor

    @property
    def doc_topic(self) -> Float[AnyArray, "D K"]:
        return self.proportions.table()

    @property
    def topic_word(self) -> Float[AnyArray, "K V"]:
        return self.topics.table()

    @property
    def parameters(self) -> dict[str, AnyArray]:
        """Where the two factors share a name, that of the topics' has the prefix "topics/"."""
        first, second = (_arrays(factor) for factor in (self.proportions, self.topics))
        return first | {"topics/" * (name in first) + name: x for name, x in second.items()}

    def other_values(self) -> dict[str, AnyArray]:
        return self.parameters

    def guide(self, entries: Entries) -> None:
        self.proportions.guide(entries)
        self.topics.guide(entries)

    def saved(self) -> Posterior:
        return PointEstimate(self.doc_topic, self.topic_word, parameters=self.parameters)


def posterior_of(proportions: Factor, topics: Factor) -> Posterior:
    """Two Dirichlets are LDA's mean field, which also has its seven terms and its intervals."""
    if type(proportions) is ProportionsFactor and type(topics) is TopicsFactor:
        priors = proportions.alpha, topics.beta
        return MeanField(proportions.gamma, topics.rho, *priors, parameters=proportions.parameters)
    return Factored(proportions, topics)


def _arrays(factor: Factor) -> dict[str, AnyArray]:
    own = fields_of(factor)
    return dict(flattened({**(own.pop("parameters", None) or {}), **own}))
