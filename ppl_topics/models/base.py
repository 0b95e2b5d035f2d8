"""A model: one NumPyro program, and whatever the rest of the package needs to know of it."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import jax
import numpy as np
from jaxtyping import Array, Float
from numpy.typing import ArrayLike
from numpyro import handlers

from ppl_topics import checks
from ppl_topics.corpus import Corpus, as_corpus
from ppl_topics.corpus.metadata import Levels, checked_metadata, complete_column, encode
from ppl_topics.errors import InputError
from ppl_topics.host_memory import check_room
from ppl_topics.kernels.metadata import Metadata
from ppl_topics.models import simulation
from ppl_topics.models.parts import Parts, Proportions, Topics
from ppl_topics.models.simulation import Simulation
from ppl_topics.ppl import guides, likelihood
from ppl_topics.ppl.entries import Entries
from ppl_topics.pytree import Value, fields_of, static

if TYPE_CHECKING:
    import pandas as pd

SIMULATION_COPIES = 4  # of each token and parameter, on the device and on the host


class Model(Value):
    """An immutable declaration of a topic model. A subclass writes :meth:`program`.

    Attributes:
        methods: those that apply, as names or values. The first is the default of ``fit``,
            and ``compare`` runs them all.
        metadata_columns: the columns of ``corpus.metadata`` that the program reads.
    """

    num_topics: int = static()

    methods: ClassVar[Sequence[Any]] = ("svi",)
    _declared_by: ClassVar[frozenset[str]] = frozenset({"program"})
    if TYPE_CHECKING:
        metadata_columns: Sequence[str] = static(default=(), kw_only=True)
    else:
        metadata_columns = ()  # not a field, though a subclass may make it one

    def __init_subclass__(cls, **options: Any) -> None:
        """A class that writes another program has neither its parent's parts nor our methods."""
        super().__init_subclass__(**options)
        author = next(kind for kind in cls.__mro__ if "program" in vars(kind))
        later = cls.__mro__[cls.__mro__.index(author) + 1 :]
        for name in "parts", "methods":
            owner = next(kind for kind in cls.__mro__ if name in vars(kind))
            if owner in later and (name == "parts" or owner.__module__.startswith("ppl_topics.")):
                setattr(cls, name, vars(Model)[name])

    def __post_init__(self) -> None:
        self.num_topics = checks.whole_number("num_topics", self.num_topics)

    # What a model of your own writes.

    @abstractmethod
    def program(self, entries: Entries) -> None:
        """The NumPyro program, with sites named ``doc_topic`` and ``topic_word``."""

    def guide(self, entries: Entries) -> None:
        """The guide that ``SVI`` fits; by default, an independent factor for each site."""
        with handlers.block():
            derived = guides.mean_field_guide(self, entries)
        derived(entries)

    def word_probabilities(
        self, entries: Entries, values: Mapping[str, Array]
    ) -> Float[Array, "D V"]:
        """P(word | document), given the value of every site: the likelihood of held-out words.

        By default it is read from the site at which the program observes its words.
        """
        return likelihood.word_probabilities(self, entries, values)

    def settings(self) -> dict[str, Any]:
        """What is saved with a fit: the keywords from which the class makes this model again."""
        return fields_of(self)

    # What every model can do with its program.

    def simulate(
        self,
        num_docs: int,
        num_words: int,
        doc_length: ArrayLike = 100,
        *,
        seed: int = 0,
        metadata: Any = None,
        **given: ArrayLike,
    ) -> Simulation:
        """Run the program forwards.

        Args:
            num_docs: how many documents to draw.
            num_words: the size of the vocabulary.
            doc_length: the tokens in each document; one number, or one for each.
            seed: the same seed gives the same corpus.
            metadata: what is known about the documents. The corpus keeps it.
            **given: values for sites that should not be drawn, such as ``topic_word``.
        """
        num_docs = checks.whole_number("num_docs", num_docs)
        num_words = checks.whole_number("num_words", num_words)
        lengths = np.asarray(doc_length)
        if lengths.shape not in ((), (num_docs,)) or lengths.dtype.kind not in "iu":
            raise InputError(f"doc_length must be one whole number, or {num_docs} of them")
        if lengths.min() < 0 or not lengths.any():
            raise InputError("doc_length must not be negative, and must give at least one token")
        tokens = lengths.mean() * num_docs
        numbers = SIMULATION_COPIES * (tokens + self.num_topics * (num_docs + num_words))
        check_room("this simulation", 8 * numbers, "ask for fewer documents, words or topics")
        known = checked_metadata(metadata, num_docs)
        for name in self.parts.columns:
            complete_column(known, name, "model")
        entries = Entries.unobserved(
            np.broadcast_to(lengths, num_docs), num_words, self.read_metadata(known)
        )
        drawn = simulation.simulate(self, entries, given, checks.whole_number("seed", seed, 0))
        return drawn._replace(corpus=drawn.corpus.with_metadata(known))

    def log_density(self, corpus: Corpus, **parameters: ArrayLike) -> float:
        """The log joint density of the token sequence and a value for every latent site."""
        metadata = self.read_metadata(as_corpus(corpus, self).metadata)
        entries = Entries.from_counts(corpus.counts, metadata=metadata)
        return simulation.score(self, entries, parameters)

    def read_metadata(self, frame: "pd.DataFrame | None", levels: Levels | None = None) -> Metadata:
        """The columns that the program reads, as numbers. ``levels`` are those of training."""
        return Metadata.of(encode(frame, columns_of(self), levels), for_training=levels is None)

    def coded_for(self, frame: "pd.DataFrame | None") -> Self:
        """The model that codes all metadata as it would code this, whatever it is fitted to."""
        return self

    @property
    def parts(self) -> Parts:
        """Its prior on proportions and its prior on topics. By default only the program knows."""
        return Parts(Proportions(self.num_topics), Topics(self.num_topics))

    def _check_program_is_at_hand(self) -> None:
        """Only the stand-in for a saved model lacks its program."""


def columns_of(model: Model) -> Sequence[str]:
    if isinstance(names := model.metadata_columns, str):
        raise InputError(f"metadata_columns must be a tuple of names, such as ({names!r},)")
    return names


def check_laid_out(model: Model, metadata: Metadata) -> None:
    """Refuse metadata that was read for another model."""
    for part in model.parts:
        part.check_metadata(metadata)
    for name in set(columns_of(model)) - set(model.parts.columns):
        metadata[name]


def has_program_of(model: Model, kind: type[Model]) -> bool:
    """Whether code that was written for that class is right for this model."""
    return isinstance(model, kind) and all(
        getattr(type(model), name) is getattr(kind, name)
        for name in kind._declared_by - kind.__abstractmethods__
    )


def has_own_guide(model: Model) -> bool:
    return type(model).guide is not Model.guide


def checked_model(model: Any) -> Model:
    if not isinstance(model, Model):
        raise InputError(f"expected a model such as LDA(num_topics=20), not {model!r:.60}")
    model._check_program_is_at_hand()
    check_traceable(model)
    return model


def check_traceable(value: Value) -> None:
    """Refuse by name a field that would fail deep inside the compiler."""
    for path, leaf in jax.tree.leaves_with_path(value):
        if not isinstance(leaf, int | float | complex) and not hasattr(leaf, "dtype"):
            name = f"{type(value).__name__}{jax.tree_util.keystr(path)}"
            raise InputError(f"{name} is no number or array, so declare it with pt.static()")
