"""The posterior of variational EM, which is a factor for each half of the model."""

import numpy as np
import scipy.sparse as sp
from jaxtyping import Float

from ppl_topics.factors import FACTORS, Factor, ProportionsFactor, TopicsFactor
from ppl_topics.factors.fold_in import fold_in
from ppl_topics.kernels.arrays import AnyArray
from ppl_topics.kernels.compiling import TunedJit
from ppl_topics.kernels.metadata import GROUP_TOPICS, Metadata
from ppl_topics.models import Entries
from ppl_topics.models.parts import Proportions
from ppl_topics.posteriors.base import Interval, Intervals, PointEstimate, Posterior, Sample
from ppl_topics.posteriors.mean_field import MeanField
from ppl_topics.ppl.parameters import flattened
from ppl_topics.pytree import fields_of

QUANTILE_DRAWS = 200


class Factored(Posterior):
    """q(θ) q(φ), by any two factors. ``parameters`` has the arrays of both, by name."""

    proportions: Factor
    topics: Factor

    saved_as = "factored"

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

    @property
    def is_variational(self) -> bool:
        return True

    def other_values(self) -> dict[str, AnyArray]:
        return self.parameters

    def group_topics(self) -> Float[AnyArray, "K V G"] | None:
        return self.topics.group_tables()

    def fold_in_under(
        self, part: Proportions, counts: sp.csr_matrix, metadata: Metadata
    ) -> Float[np.ndarray, "D K"] | None:
        """A factor of the user's may go on learning its prior, and a reopened fit lacks it."""
        if not self._is_ours:
            return super().fold_in_under(part, counts, metadata)
        word_logs = TunedJit(type(self.topics).expected_log)(self.topics)
        return fold_in(type(self.proportions), part, word_logs, counts, metadata)

    def guide(self, entries: Entries) -> None:
        self.proportions.guide(entries)
        self.topics.guide(entries)

    def saved(self) -> Posterior:
        if self._is_ours:
            return Factored(self.proportions, self.topics)
        arrays = self.parameters
        if (tables := self.group_topics()) is not None:
            arrays[GROUP_TOPICS] = tables
        return PointEstimate(self.doc_topic, self.topic_word, parameters=arrays)

    @property
    def _is_ours(self) -> bool:
        return type(self.proportions) in FACTORS and type(self.topics) in FACTORS

    def _draw(self, count: int, rng: np.random.Generator) -> Sample:
        factors = self.proportions, self.topics
        return Sample(*(np.array([one.draw(rng) for _ in range(count)]) for one in factors))

    def _intervals(self, low: float, high: float) -> Intervals:
        draws = self.draw(QUANTILE_DRAWS)
        return Intervals(*(Interval(*np.quantile(tables, [low, high], 0)) for tables in draws))


def posterior_of(proportions: Factor, topics: Factor) -> Posterior:
    """Two Dirichlets are LDA's mean field, which also has its seven terms and its intervals."""
    if type(proportions) is ProportionsFactor and type(topics) is TopicsFactor:
        priors = proportions.alpha, topics.beta
        return MeanField(proportions.gamma, topics.rho, *priors, parameters=proportions.parameters)
    return Factored(proportions, topics)


def _arrays(factor: Factor) -> dict[str, AnyArray]:
    own = fields_of(factor)
    return dict(flattened({**(own.pop("parameters", None) or {}), **own}))
