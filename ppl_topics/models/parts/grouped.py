"""Topics whose words differ between periods, or between groups of documents."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import jax
import jax.numpy as jnp
import numpyro
from jaxtyping import Array, Float
from numpyro.distributions import InverseGamma, MultivariateNormal, Normal

from ppl_topics.corpus.grouping import Grouping
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import product
from ppl_topics.kernels.metadata import GROUP, GROUP_TOPICS, Metadata
from ppl_topics.models.parts.base import Topics
from ppl_topics.ppl.entries import Entries
from ppl_topics.ppl.sites import AS_POINT
from ppl_topics.pytree import static

if TYPE_CHECKING:
    import pandas as pd

LOGITS, NOISE = "word_logits", "word_noise"
# A variance that is learned has an inverse gamma prior, which is as weak as a few values.
SHAPE, SCALES = 2.0, {"spread": 5.0, "drift": 0.1}
FIRST = {"spread": 5.0, "drift": 0.05}
FIRST_PSEUDO_COUNT = 0.05


class GroupedTopics(Topics):
    """φ[k,·,g] = softmax(b[k,·,g]), where a word's G logits b[k,v] are Normal(0, C).

    Attributes:
        column: the column of the metadata that gives each document's group or period.
        spread: the variance of what all of a word's logits share.
        drift: the variance of one change from that.
        grouping: the groups or periods, as JSON. Left out, they are the corpus's.
    """

    column: str = static()
    spread: float | None = None
    drift: float | None = None
    grouping: str | None = static(default=None)

    def declare(self, entries: Entries) -> Float[Array, "K V G"]:
        self.check_metadata(entries.metadata)
        spread, drift = (
            self.given[name]
            if name in self.given
            else numpyro.sample(name, InverseGamma(SHAPE, scale), infer=dict(AS_POINT))
            for name, scale in SCALES.items()
        )
        size = entries.metadata.num_groups
        root = jnp.linalg.cholesky(self.path_covariance(spread, drift, size))
        zeros = jnp.zeros((entries.num_words, size))
        with numpyro.plate("topics", self.num_topics):
            if entries.non_centred:
                noise = numpyro.sample(NOISE, Normal(zeros).to_event(2))
                logits = numpyro.deterministic(LOGITS, product(noise, root.T))
            else:
                paths = MultivariateNormal(zeros[0], scale_tril=root).expand([len(zeros)])
                logits = numpyro.sample(LOGITS, paths.to_event(1))
            topics = numpyro.deterministic(GROUP_TOPICS, jax.nn.softmax(logits, 1))
            numpyro.deterministic("topic_word", topics.mean(2))
        return topics

    @staticmethod
    @abstractmethod
    def path_covariance(spread: Any, drift: Any, size: int) -> Float[Array, "G G"]:
        """C."""

    @abstractmethod
    def _learned_grouping(self, frame: "pd.DataFrame | None") -> Grouping:
        """The groups or periods of these documents."""

    @property
    def given(self) -> dict[str, Any]:
        """The variances that are fixed."""
        return {name: getattr(self, name) for name in SCALES if getattr(self, name) is not None}

    @property
    def groups(self) -> Grouping | None:
        return None if self.grouping is None else Grouping.from_json(self.grouping)

    @property
    def learned_settings(self) -> list[str]:
        return [*SCALES, "grouping"]

    def sites_at(self, entries: Entries, topic_word: Float[Array, "K V"]) -> dict[str, Array]:
        logits = first_logits(topic_word * entries.doc_lengths.sum() / self.num_topics)
        size, variances = entries.metadata.num_groups, FIRST | self.given
        paths = jnp.repeat(logits[..., None], size, 2)
        root = jnp.linalg.cholesky(self.path_covariance(**variances, size=size))
        learned = {name: jnp.asarray(x) for name, x in FIRST.items() if name not in self.given}
        return {LOGITS: paths, NOISE: product(paths, jnp.linalg.inv(root).T)} | learned

    def fitted(self, values: Mapping[str, Any], frame: "pd.DataFrame | None") -> Self:
        learned = {name: float(values[name]) for name in SCALES.keys() & values.keys()}
        return self.coded_for(frame).replace(**learned | self.given)

    # The groups.

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    def coded_for(self, frame: "pd.DataFrame | None") -> Self:
        return self.replace(grouping=self._grouping(frame).to_json())

    def read_metadata(self, frame: "pd.DataFrame | None") -> Metadata:
        groups = self._grouping(frame)
        return Metadata({GROUP: groups.codes(frame)}, ((GROUP, tuple(groups.labels)),))

    def check_metadata(self, metadata: Metadata) -> None:
        labels = dict(metadata.categories).get(GROUP)
        if labels is None or (self.groups and list(labels) != self.groups.labels):
            raise InputError(
                f"the corpus was not laid out by {self.column!r}: give lay_out this model"
            )

    def _grouping(self, frame: "pd.DataFrame | None") -> Grouping:
        if self.groups and self.groups.column != self.column:
            raise InputError("the model was coded for another column: declare a new model")
        return self.groups or self._learned_grouping(frame)


class DriftingTopics(GroupedTopics):
    """b[k,v,0] ~ Normal(0, spread), and b[k,v,t] ~ Normal(b[k,v,t−1], drift): a random walk."""

    periods: int = static(default=10)

    def __check_init__(self) -> None:
        if self.groups and self.groups.periods != self.periods:
            raise InputError("the model was coded for another number of periods: declare a new one")

    @staticmethod
    def path_covariance(spread: Any, drift: Any, size: int) -> Float[Array, "G G"]:
        steps = jnp.arange(size)
        return spread + drift * jnp.minimum(steps[:, None], steps)

    def _learned_grouping(self, frame: "pd.DataFrame | None") -> Grouping:
        return Grouping.of_times(self.column, frame, self.periods)


class DeviatingTopics(GroupedTopics):
    """c[k,v] ~ Normal(0, spread) is shared, and b[k,v,g] ~ Normal(c[k,v], drift)."""

    @staticmethod
    def path_covariance(spread: Any, drift: Any, size: int) -> Float[Array, "G G"]:
        return spread + drift * jnp.eye(size)

    def _learned_grouping(self, frame: "pd.DataFrame | None") -> Grouping:
        return Grouping.of_categories(self.column, frame)


def first_logits(counts: Float[Array, "K V"]) -> Float[Array, "K V"]:
    """Where b begins in every group, given a start's counts of words."""
    logs = jnp.log(counts + FIRST_PSEUDO_COUNT)
    return logs - logs.mean(1, keepdims=True)
