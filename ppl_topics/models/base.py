"""A model: one NumPyro program, and whatever the rest of the package needs to know of it."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import jax
import numpy as np
from jaxtyping import Array, Float, Int
from numpy.typing import ArrayLike
from numpyro import handlers

from ppl_topics import checks
from ppl_topics.corpus import Corpus, as_corpus
from ppl_topics.corpus.counts import Totals
from ppl_topics.corpus.metadata import Levels, checked_metadata, encode
from ppl_topics.errors import InputError
from ppl_topics.host_memory import check_room
from ppl_topics.kernels.arrays import AnyArray
from ppl_topics.kernels.metadata import Metadata
from ppl_topics.models import simulation
from ppl_topics.models.learned import Learned
from ppl_topics.models.simulation import Simulation
from ppl_topics.ppl import guides, likelihood
from ppl_topics.ppl.entries import Entries
from ppl_topics.pytree import Value, fields_of, static

if TYPE_CHECKING:
    import pandas as pd

SIMULATION_COPIES = 4  # of each token and parameter, on the device and on the host
# These hold of one program. A subclass that writes another program does not inherit them.
FACTS_OF_A_PROGRAM = (
    "methods",
    "is_textbook",
    "has_priors",
    "sites_at",
    "priors_at",
    "doc_prior",
    "alpha_varies",
)


class Model(Value):
    """An immutable declaration of a topic model. A subclass writes :meth:`program`.

    Attributes:
        methods: those that apply, as names or values. The first is the default of ``fit``,
            and ``compare`` runs them all.
        metadata_columns: the columns of ``corpus.metadata`` that the program reads.
    """

    num_topics: int = static()

    methods: ClassVar[Sequence[Any]] = ("svi",)
    is_textbook: ClassVar[bool] = False  # a mixture that the hand-written methods were derived for
    has_priors: ClassVar[bool] = True
    has_program: ClassVar[bool] = True
    alpha_varies: ClassVar[bool] = False  # each document has a Dirichlet prior of its own
    prior_names: ClassVar[tuple[str, ...]] = ()  # the fields that may be ``Learned``
    default_learning: ClassVar[Mapping[str, Learned]] = {}  # of those that are left out
    if TYPE_CHECKING:
        metadata_columns: Sequence[str] = static(default=(), kw_only=True)
    else:
        metadata_columns = ()  # not a field, though a subclass may make it one

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        author = next(kind for kind in cls.__mro__ if "program" in vars(kind))
        later = cls.__mro__[cls.__mro__.index(author) + 1 :]
        for name in FACTS_OF_A_PROGRAM:
            owner = next(kind for kind in cls.__mro__ if name in vars(kind))
            if owner in later and vars(owner).get("is_textbook"):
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
        known = None if metadata is None else checked_metadata(metadata, num_docs, None)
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

    def latent_shapes(self, entries: Entries) -> dict[str, tuple[int, ...]]:
        """The name and shape of each continuous latent site."""
        return simulation.latent_shapes(self, entries)

    def read_metadata(self, frame: "pd.DataFrame | None", levels: Levels | None = None) -> Metadata:
        """The columns that the program reads, as numbers."""
        if isinstance(names := self.metadata_columns, str):
            raise InputError(f"metadata_columns must be a tuple of names, such as ({names!r},)")
        return Metadata.of(encode(frame, names, levels), for_training=levels is None)

    def check_metadata(self, metadata: Metadata) -> None:
        """Refuse metadata that was read for another model."""
        for name in self.metadata_columns:
            metadata[name]

    def coded_for(self, frame: "pd.DataFrame | None") -> Self:
        """The model that codes all metadata as it would code this, whatever it is fitted to."""
        return self

    def has_program_of(self, kind: type["Model"]) -> bool:
        """Whether code that was written for that class is right for this model."""
        is_abstract = "program" in kind.__abstractmethods__
        return isinstance(self, kind) and (is_abstract or type(self).program is kind.program)

    @property
    def has_own_guide(self) -> bool:
        return type(self).guide is not Model.guide

    def restored(self, given: "Model | type[Model]") -> "Model":
        """The model of a reopened fit, given its code."""
        raise InputError(f"the saved model is {self!r}, which needs no model=")

    # What a model with priors to learn, or with hand-written methods, adds.

    def learning(self, name: str) -> Learned | None:
        """How one of ``prior_names`` is learned; None if it is fixed."""
        prior = getattr(self, name)
        prior = self.default_learning.get(name, Learned()) if prior is None else prior
        return prior if isinstance(prior, Learned) else None

    @property
    def learned_priors(self) -> dict[str, Learned]:
        return {name: how for name in self.prior_names if (how := self.learning(name))}

    @property
    def prior_limits(self) -> dict[str, dict[str, Any]]:
        return {name: how.limits for name, how in self.learned_priors.items()}

    def bounded_for(self, corpus: Totals) -> Self:
        """The model whose priors, where they are left out, have bounds that suit this corpus."""
        return self

    def prior_values(self, num_words: int) -> dict[str, Float[Array, "..."]]:
        """Each of ``prior_names``: its fixed value, or the one that learning starts from."""
        return {}

    def with_prior_values(self, values: Mapping[str, Any], *, fixed: bool) -> Self:
        """The model whose learned priors are fixed at these values, or else start from them."""
        return self

    def priors_at(self, num_words: int, values: Mapping[str, Array]) -> tuple[Array, ...]:
        """α and β, given the values of the sites, if they are all of the model's priors."""
        return ()

    def doc_prior(self, num_words: int) -> Float[AnyArray, " K"] | None:
        """α, if the model's settings give every document one Dirichlet prior."""
        return None

    def doc_priors(self, frame: "pd.DataFrame | None", num_docs: int) -> Float[np.ndarray, "D K"]:
        """Where ``alpha_varies``, the α of documents that have this metadata."""
        raise InputError(f"{type(self).__name__} gives no document a Dirichlet prior of its own")

    def as_fitted(self, values: Mapping[str, Any], frame: "pd.DataFrame | None") -> Self:
        """With what it keeps, beside its priors, of a fit's site values and training metadata."""
        return self

    def topic_leanings(self) -> Float[np.ndarray, "K V"] | float:
        """Pseudo-counts by which the prior sets topics apart, for a start to follow."""
        return 0.0

    def sites_at(
        self, entries: Entries, doc_topic: Float[Array, "D K"], topic_word: Float[Array, "K V"]
    ) -> dict[str, Array]:
        """The values that give these proportions and topics, of the sites that are known."""
        return {"doc_topic": doc_topic, "topic_word": topic_word}

    def check_corpus(self, corpus: Corpus) -> None:
        """Refuse, before any work, a corpus that the model does not suit."""
        self.read_metadata(corpus.metadata)

    def cut_down(self, num_topics: int, words: Int[np.ndarray, " words"]) -> Self:
        """The model on its first topics and on these words."""
        return self.replace(num_topics=num_topics)


def checked_model(model: Any) -> Model:
    if not isinstance(model, Model):
        raise InputError(f"expected a model such as LDA(num_topics=20), not {model!r:.60}")
    if not model.has_program:
        model.program(None)  # type: ignore[arg-type]
    check_traceable(model)
    return model


def check_traceable(value: Value) -> None:
    """Refuse by name a field that would fail deep inside the compiler."""
    for path, leaf in jax.tree.leaves_with_path(value):
        if not isinstance(leaf, int | float | complex) and not hasattr(leaf, "dtype"):
            name = f"{type(value).__name__}{jax.tree_util.keystr(path)}"
            raise InputError(f"{name} is no number or array, so declare it with pt.static()")
