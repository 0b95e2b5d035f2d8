"""What every posterior offers."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp
from jaxtyping import Float, Int
from numpy.typing import ArrayLike
from scipy.special import softmax

from ppl_topics import checks
from ppl_topics.corpus import Corpus
from ppl_topics.errors import InputError
from ppl_topics.factors import LogisticNormalFactor
from ppl_topics.factors import fold_in as by_factor
from ppl_topics.host_memory import check_room
from ppl_topics.kernels.arrays import AnyArray, normalise, to_device
from ppl_topics.kernels.dirichlet import draw_dirichlets
from ppl_topics.kernels.fold_in import fold_in
from ppl_topics.kernels.metadata import GROUP_TOPICS, Metadata
from ppl_topics.models import Entries
from ppl_topics.models.parts import LogisticNormalProportions, Proportions
from ppl_topics.models.parts.base import declares_as
from ppl_topics.pytree import Value, fields_of

DRAW_COPIES = 4  # tables that exist at once while Dirichlets are drawn


class Responsibilities(NamedTuple):
    """For each distinct word of one document, the probability of each topic."""

    word_ids: Int[np.ndarray, " words"]
    probabilities: Float[np.ndarray, "words K"]


class Interval(NamedTuple):
    """The two ends of an equal-tailed credible interval, for each entry of a matrix."""

    low: Float[np.ndarray, "rows columns"]
    high: Float[np.ndarray, "rows columns"]


class Intervals(NamedTuple):
    """Credible intervals for the documents' proportions and for the topics."""

    doc_topic: Interval
    topic_word: Interval


class Sample(NamedTuple):
    """Draws from a posterior."""

    doc_topic: Float[np.ndarray, "draws D K"]
    topic_word: Float[np.ndarray, "draws K V"]


class Dirichlets(NamedTuple):
    """The concentrations of an equal mixture of products of Dirichlets."""

    gamma: Float[np.ndarray, "components D K"]
    rho: Float[np.ndarray, "components K V"]


class Posterior(Value):
    """What a method returns. It folds in new documents, draws, and saves itself.

    A subclass supplies ``doc_topic`` and ``topic_word``, as fields or as properties.
    """

    if TYPE_CHECKING:

        @property
        def doc_topic(self) -> Float[AnyArray, "D K"]: ...

        @property
        def topic_word(self) -> Float[AnyArray, "K V"]: ...

    def guide(self, entries: Entries) -> None:
        """State q in NumPyro, over the posterior's fields, for the cross-check and fold-in.

        A site of the program that it does not sample is a point. Its value is that of the
        guide's ``numpyro.param`` of that name, or else of the posterior's field of that name.
        """

    def on_host(self) -> Self:
        """The finished result, once its arrays are NumPy's: for work that ``jit`` cannot do."""
        return self

    def with_seed(self, seed: int) -> Self:
        """The posterior with the fit's seed, for draws that it makes without being given one."""
        return self

    def warnings(self) -> list[str]:
        """What it can tell went wrong, for ``Fit.warnings``. Each says what to try."""
        return []

    @property
    def num_kept(self) -> int | None:
        """How many samples each chain kept after its burn-in; None if it counts none."""
        return None

    @property
    def is_variational(self) -> bool:
        """Whether it is, or was drawn from, a guide whose own intervals may be too narrow."""
        return False

    def intervals(self, level: float = 0.9) -> Intervals:
        """This posterior's own equal-tailed quantiles. ``Fit.intervals`` gives ones that cover."""
        return self._intervals(*tails_of(level))

    def _intervals(self, low: float, high: float) -> Intervals:
        raise InputError(
            "a point estimate has no credible intervals; "
            "fit LDA with a method that has a posterior, such as VariationalEM or NUTS"
        )

    def site_values(self) -> dict[str, AnyArray]:
        """The posterior's arrays by name. One that is named as a site is its point or mean."""
        arrays = {name: value for name, value in fields_of(self).items() if hasattr(value, "shape")}
        results = {"doc_topic": self.doc_topic, "topic_word": self.topic_word}
        return arrays | results | self.other_values()

    def other_values(self) -> dict[str, AnyArray]:
        """The arrays among its ``parameters``."""
        others = fields_of(self).get("parameters") or {}
        return {name: value for name, value in others.items() if hasattr(value, "shape")}

    def group_topics(self) -> Float[AnyArray, "K V G"] | None:
        """The topics of each period or group, if they differ. ``topic_word`` is then their mean."""
        return self.other_values().get(GROUP_TOPICS)

    def mean_field(self) -> Any:
        """The posterior itself if it is LDA's γ and ρ, from which updates can go on; else None."""
        return None

    def dirichlets(self) -> Dirichlets | None:
        """The posterior's components if it is a mixture of Dirichlets; else None."""
        return None

    def chains(self) -> dict[str, np.ndarray] | None:
        """The stored draws by chain, and which of them diverged; None if there are none."""
        return None

    def draw(self, count: int, seed: int = 0) -> Sample:
        """Draws of the proportions and the topics."""
        count = checks.whole_number("count", count)
        entries = count * (self.doc_topic.size + self.topic_word.size)
        check_room(f"a sample of {count:,} draws", 8 * DRAW_COPIES * entries, "take fewer")
        return self._draw(count, np.random.default_rng(checks.whole_number("seed", seed, 0)))

    def _draw(self, count: int, rng: np.random.Generator) -> Sample:
        if (mixture := self.dirichlets()) is None:
            raise InputError(
                "a point estimate has no draws; "
                "fit LDA with a method that has a posterior, such as VariationalEM or Gibbs"
            )
        chosen = evenly(len(mixture.gamma), count, rng)
        return Sample(*(draw_dirichlets(concentrations[chosen], rng) for concentrations in mixture))

    def saved(self) -> "Posterior":
        """What is written to a file: the nearest class of ours, since code is never stored.

        The fields that a subclass adds go in its ``parameters``.
        """
        ours = next((kind for kind in type(self).__mro__ if "saved_as" in vars(kind)), None)
        own = fields_of(self)
        if ours is None:
            kept: Any = PointEstimate(
                self.doc_topic, self.topic_word, own.get("alpha"), own.get("beta")
            )
        else:
            kept = ours(**{field.name: own[field.name] for field in dataclasses.fields(ours)})
        added = {name: value for name, value in own.items() if name not in fields_of(kept)}
        return kept.replace(parameters={**(own.get("parameters") or {}), **added} or None)

    @classmethod
    def from_saved(cls, saved: "Posterior") -> Self:
        """The posterior that :meth:`saved` stands for."""
        held, names = fields_of(saved), [field.name for field in dataclasses.fields(cls)]
        others = dict(held["parameters"] or {})
        held |= {name: others.pop(name) for name in names if name in others and name not in held}
        held["parameters"] = others or None
        if missing := [name for name in names if name not in held]:
            raise InputError(f"the saved posterior lacks the {missing[0]} of {cls.__name__}")
        return cls(**{name: held[name] for name in names})

    def fold_in(self, counts: sp.csr_matrix, alpha: ArrayLike) -> Float[np.ndarray, "D K"]:
        """Topic proportions of new documents, by EM with the pseudo-counts ``alpha``."""
        return normalise(fold_in(counts, self.topic_word, alpha))

    def fold_in_under(
        self, part: Proportions, counts: sp.csr_matrix, metadata: Metadata
    ) -> Float[np.ndarray, "D K"] | None:
        """New documents by a factor's updates under this fitted prior; None if there is none."""
        if not declares_as(part, LogisticNormalProportions) or part.leaves_open:
            return None
        tables = self.group_topics()
        topics = (
            self.topic_word if tables is None else tables.swapaxes(1, 2).reshape(len(tables), -1)
        )
        word_logs = to_device(np.log(np.maximum(topics, np.finfo(np.float32).tiny)))
        return by_factor.fold_in(LogisticNormalFactor, part, word_logs, counts, metadata)

    def responsibilities(self, corpus: Corpus, documents: Iterable[int]) -> list[Responsibilities]:
        """P(z | d, w), or η for a mean field, for chosen documents of the training corpus."""
        if self.group_topics() is not None:
            raise InputError(
                "these topics differ between periods or groups: multiply a row of fit.doc_topic "
                "by that document's fit.topic_word_at(...)"
            )
        counts = self._training_counts(corpus)
        doc_logs, word_logs = self._log_weights()
        chosen = []
        for doc in documents:
            if checks.whole_number("a document's index", doc, minimum=0) >= corpus.num_docs:
                raise InputError(f"there is no document {doc} among {corpus.num_docs}")
            words = counts.indices[counts.indptr[doc] : counts.indptr[doc + 1]].copy()
            chosen.append(Responsibilities(words, softmax(doc_logs[doc] + word_logs[words], 1)))
        return chosen

    def _log_weights(self) -> tuple[Float[np.ndarray, "D K"], Float[np.ndarray, "V K"]]:
        with np.errstate(divide="ignore"):
            return np.log(self.doc_topic, dtype=float), np.log(self.topic_word.T, dtype=float)

    def _training_counts(self, corpus: Corpus) -> sp.csr_matrix:
        shape = (len(self.doc_topic), self.topic_word.shape[1])
        if corpus.counts.shape != shape:
            raise InputError(
                f"this needs the training corpus, of {shape[0]} documents and {shape[1]} words, "
                f"not one of {corpus.num_docs} and {corpus.num_words}"
            )
        return corpus.counts


class PointEstimate(Posterior):
    """One value for the proportions and the topics, and LDA's priors if there are any."""

    doc_topic: Float[AnyArray, "D K"]
    topic_word: Float[AnyArray, "K V"]
    alpha: Float[AnyArray, " K"] | None = None
    beta: Float[AnyArray, " V"] | None = None
    parameters: Mapping[str, AnyArray] | None = None  # the other sites of a user's own model

    saved_as = "point"

    def guide(self, entries: Entries) -> None:
        """Every site is a point, so there is nothing to sample."""


def tails_of(level: float) -> tuple[float, float]:
    checks.level(level, usual=0.9)
    return (1 - level) / 2, (1 + level) / 2


def evenly(stored: int, count: int, rng: np.random.Generator) -> Int[np.ndarray, " count"]:
    """A random choice among stored draws, in which none repeats before all have been used."""
    return np.resize(rng.permutation(stored), count)
