"""What a half of a model declares, and what the rest of the package may ask of it."""

from collections.abc import Mapping
from dataclasses import fields
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from jaxtyping import Array, Float, Int

from ppl_topics.corpus.counts import Totals
from ppl_topics.corpus.grouping import Grouping
from ppl_topics.errors import InputError
from ppl_topics.kernels.metadata import Metadata
from ppl_topics.models.learned import Chosen, Learned
from ppl_topics.models.priors import Prior
from ppl_topics.ppl.entries import Entries
from ppl_topics.pytree import Value, static

if TYPE_CHECKING:
    import pandas as pd


class Part(Value):
    """One half of a model. Its answers by default are those of a half that only a program knows.

    Attributes:
        is_conjugate: whether its table has a Dirichlet prior or none, so that counts add to it.
    """

    num_topics: int = static()

    is_conjugate: ClassVar[bool] = False

    def __init_subclass__(cls, **options: Any) -> None:
        """A class that declares another prior is not conjugate because its parent is."""
        super().__init_subclass__(**options)
        if "declare" in vars(cls) and "is_conjugate" not in vars(cls):
            cls.is_conjugate = False

    def declare(self, entries: Entries) -> Any:
        """Make the part's NumPyro statements."""
        raise InputError(f"{type(self).__name__} must write declare, to be a part of a Mixture")

    @property
    def priors(self) -> dict[str, Prior]:
        """The part's settings that are the concentration of a Dirichlet."""
        return {}

    @property
    def learned_settings(self) -> list[str]:
        """The names of the part's settings that a fit fills in."""
        return [name for name, prior in self.priors.items() if prior.learned]

    @property
    def open_sites(self) -> list[str]:
        """The settings that are left out, and so are sites of the program that a fit finds."""
        static = {field.name for field in fields(self) if field.metadata.get("static")}
        names = (x for x in self.learned_settings if x not in static and x not in self.priors)
        return [name for name in names if getattr(self, name) is None]

    @property
    def leaves_open(self) -> bool:
        """Whether a setting that a fit fills in is still left out."""
        return any(getattr(self, name) is None for name in self.learned_settings)

    def concentration_at(self, values: Mapping[str, Array], size: int) -> Array | None:
        """The concentration of its table's Dirichlet, at these values of the program's sites."""
        return next((prior.at(values, size) for prior in self.priors.values()), None)

    def bounded_for(self, corpus: Totals) -> Self:
        """The part whose priors, where they are left out, have bounds that suit this corpus."""
        return self

    def fitted(self, values: Mapping[str, Any], frame: "pd.DataFrame | None") -> Self:
        """The part that keeps, beside its priors, what it needs of a fit's sites and metadata."""
        return self

    def cut_down(self, num_topics: int, words: Int[np.ndarray, " words"]) -> Self:
        """The part on its first topics and on these words."""
        return self.replace(num_topics=num_topics)

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns of the metadata that it codes by itself."""
        return ()

    def read_metadata(self, frame: "pd.DataFrame | None") -> Metadata:
        """The part's own columns of the metadata, as it codes them."""
        return Metadata()

    def check_metadata(self, metadata: Metadata) -> None:
        """Refuse metadata that was read for another part."""

    def coded_for(self, frame: "pd.DataFrame | None") -> Self:
        """The part that codes all metadata as it would code this."""
        return self


class Proportions(Part):
    """A prior on the documents' proportions.

    Its ``declare`` ends in a site ``doc_topic`` inside ``entries.documents()``. It returns the
    documents that the plate gave, and that site's value.
    """

    def alpha_for(
        self, frame: "pd.DataFrame | None", num_docs: int
    ) -> Float[np.ndarray, "*D K"] | None:
        """The α of documents that have this metadata. It is one vector if they all share it."""
        return None

    def sites_at(self, entries: Entries, doc_topic: Float[Array, "D K"]) -> dict[str, Array]:
        """The values that give these proportions, of those of its sites that are known."""
        return {"doc_topic": doc_topic}


class Topics(Part):
    """A prior on the topics. Its ``declare`` ends in a site ``topic_word``, and returns that."""

    @property
    def groups(self) -> Grouping | None:
        """The groups or periods that have topics of their own, once it is coded for a corpus."""
        return None

    @property
    def leanings(self) -> Float[np.ndarray, "K V"] | float:
        """Pseudo-counts by which the prior sets topics apart, for a start to follow."""
        return 0.0

    def check_words(self, num_words: int) -> None:
        """Refuse a vocabulary that its settings do not suit."""

    def sites_at(self, entries: Entries, topic_word: Float[Array, "K V"]) -> dict[str, Array]:
        """The values that give these topics, of those of its sites that are known."""
        return {"topic_word": topic_word}


def declares_as(part: Part, kind: type[Part]) -> bool:
    """Whether code that was written for that class is right for this part."""
    return isinstance(part, kind) and type(part).declare is kind.declare


class Parts(NamedTuple):
    """The two halves of a model."""

    proportions: Proportions
    topics: Topics

    @property
    def are_conjugate(self) -> bool:
        return self.proportions.is_conjugate and self.topics.is_conjugate

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.proportions.columns + self.topics.columns))

    @property
    def priors(self) -> dict[str, Prior]:
        return self.proportions.priors | self.topics.priors

    @property
    def learned(self) -> dict[str, Learned]:
        """How each of the priors that are not fixed is learned."""
        return {name: prior.learned for name, prior in self.priors.items() if prior.learned}

    @property
    def chosen(self) -> tuple[str, ...]:
        """The names of the priors that the start chooses."""
        return tuple(name for name, how in self.learned.items() if isinstance(how, Chosen))

    def prior_values(self, num_words: int) -> dict[str, Float[Array, "..."]]:
        """Each prior's fixed value, or the one that learning starts from."""
        self.topics.check_words(num_words)
        sizes = zip(self, (self.topics.num_topics, num_words), strict=True)
        return {name: x.vector(size) for part, size in sizes for name, x in part.priors.items()}

    def concentrations_at(self, values: Mapping[str, Array], num_words: int) -> tuple[Any, Any]:
        """α and β at these values of the program's sites. A half with no Dirichlet gives None."""
        alpha = self.proportions.concentration_at(values, self.topics.num_topics)
        return alpha, self.topics.concentration_at(values, num_words)

    def sites_at(
        self, entries: Entries, doc_topic: Float[Array, "D K"], topic_word: Float[Array, "K V"]
    ) -> dict[str, Array]:
        """The values that give these proportions and topics, of the sites that are known."""
        of_topics = self.topics.sites_at(entries, topic_word)
        return self.proportions.sites_at(entries, doc_topic) | of_topics
