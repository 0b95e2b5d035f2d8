"""How a fit treats new documents: by its topics alone, or by its model's program."""

import pickle
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import jax.numpy as jnp

from ppl_topics.corpus import Corpus
from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import Scalar
from ppl_topics.kernels.metadata import Metadata
from ppl_topics.models import Entries, Model
from ppl_topics.posteriors import Posterior
from ppl_topics.ppl import parameters, probes, sites
from ppl_topics.ppl.new_documents import FoldedIn
from ppl_topics.ppl.sites import Program

if TYPE_CHECKING:
    import pandas as pd

SAVED = ("is_mixture", "encoder_name", "fold_in_name", "levels")


@dataclass(frozen=True)
class Prediction:
    """What was found out about a fit's model, guide and posterior when it was made.

    Attributes:
        is_mixture: whether P(w | d) is ``doc_topic @ topic_word``; None if a file does not say.
        encoder_name: that of the guide, if it is amortised.
        fold_in_name: the posterior's class, if it is a user's own and folds in by its own code.
        levels: the categories of each metadata column that the model reads.
        encoder: the amortised guide, unless it is the model's own. It is not saved.
        own_sites: the names of a user's own sites, which are not LDA's priors even if so named.
    """

    is_mixture: bool | None = True
    encoder_name: str | None = None
    fold_in_name: str | None = None
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    encoder: Program | None = None
    own_sites: tuple[str, ...] = ()

    @classmethod
    def of(cls, model: Model, corpus: Corpus, guide: Program | None) -> Self:
        """Probe a model and the guide that is about to be fitted, if it is not a derived one."""
        metadata = model.read_metadata(corpus.metadata)
        found = cls(levels=dict(metadata.categories))
        if model.is_textbook and guide is None:
            return found
        # The real documents, since a program may hold arrays that go with them.
        entries = Entries.from_counts(corpus.counts, metadata=metadata)
        if _is_usable(model, entries):
            own = probes.undeclared_sites(model, entries)
            found = replace(found, is_mixture=_is_mixture(model, entries), own_sites=tuple(own))
        few = probes.few_documents(corpus.num_docs, corpus.num_words, metadata)
        if guide is None or not probes.is_amortised(guide, entries, few):
            return found
        if not probes.documents_are_independent(guide, few):
            warnings.warn(
                "the guide's result for a document depends on the others in its batch, on its "
                "place among them, or on noise, so transform cannot use it as an encoder, and "
                "will not; turn dropout and batch statistics off where entries.are_new",
                stacklevel=2,
            )
            return found
        if model.has_own_guide and guide == model.guide:
            return replace(found, encoder_name=_own_guide(model))
        return replace(found, encoder_name=getattr(guide, "__name__", "guide"), encoder=guide)

    def with_code(self, fit: Mapping[str, Any], guide: Program | None) -> Self:
        """The saved record, given the fields of a reopened fit and the guide that came with it."""
        model, found = fit["model"], self
        if guide is not None:
            if self.encoder_name is None:
                raise InputError("the saved fit has no encoder, so it needs no guide=")
            found = replace(found, encoder=guide)
        if model.is_textbook or not model.has_program or self.needs_program(model):
            return found
        entries = probes.probe_entries(len(fit["doc_lengths"]), len(fit["word_totals"]), Metadata())
        is_mixture = not _is_usable(model, entries) or _is_mixture(model, entries)
        if self.is_mixture and not is_mixture:
            _warn(
                f"the saved fit is a mixture of its topics, and is used as one, but "
                f"{type(model).__name__}.program is not: it has changed, or holds its own data"
            )
        return replace(found, is_mixture=self.is_mixture or is_mixture)

    def __getstate__(self) -> dict[str, Any]:
        """An encoder that cannot be pickled is left out, as it is from a saved file."""
        try:
            pickle.dumps(self.encoder)
        except (AttributeError, pickle.PicklingError):
            return vars(self) | {"encoder": None}
        return vars(self)

    def needs_program(self, model: Model) -> bool:
        """Whether the topics alone do not say how likely a new document's words are."""
        return self.is_mixture is False or bool(model.metadata_columns)

    def usable_encoder(self, model: Model) -> Program | None:
        is_own = self.encoder_name == _own_guide(model) and model.has_own_guide
        return self.encoder or (model.guide if is_own else None)

    def check_code(self, model: Any, posterior: Posterior) -> None:
        """Refuse new documents if code that they need is missing, or warn of a substitute."""
        if self.needs_program(model) and not model.has_program:
            raise InputError(
                f"new documents need the program of {model.declared_as}, which is more than a "
                f"mixture of its topics, and code is never saved: {model.remedy}"
            )
        if self.encoder_name and not (model.has_program and self.usable_encoder(model)):
            given = [] if model.has_program else [f"model={model.class_name}"]
            given += [] if self.encoder_name.endswith(".guide") else [f"guide={self.encoder_name}"]
            _warn(
                "the fit's encoder is not used, since code is never saved: "
                f"reopen it with pt.load(path, {', '.join(given)})"
            )
        if self.fold_in_name and self.fold_in_name != type(posterior).__name__:
            _warn(
                f"the fold_in of {self.fold_in_name} is not used, since code is never saved: "
                f"reopen the fit with pt.load(path, posterior={self.fold_in_name})"
            )
        self.check_mixture_is_known(model)

    def check_mixture_is_known(self, model: Any) -> None:
        if self.is_mixture is None:
            _warn(
                f"{model.declared_as} was saved by an earlier release, and is taken for a mixture "
                f"of its topics; to have that checked, reopen it with pt.load(path, model=...)"
            )


class ProgramPredictor:
    """New documents under a fit's program, once that is known to be right for them."""

    def __init__(
        self,
        model: Model,
        posterior: Posterior,
        prediction: Prediction,
        known: "pd.DataFrame | None",
    ) -> None:
        self.model, self.posterior, self.prediction = model, posterior, prediction
        sizes = len(posterior.doc_topic), posterior.topic_word.shape[1]
        self._probe = probes.few_documents(*sizes, model.read_metadata(known, prediction.levels))
        self._words_are_checked = False
        try:
            independent = probes.documents_are_independent(model.program, self._probe)
        except (TypeError, ValueError):  # it holds arrays with a row for each training document
            independent = False
        if not independent:
            raise InputError(
                f"{type(model).__name__}.program treats a document differently alone and among "
                "others, so it cannot be applied to new ones. Put what is known of documents in "
                "corpus.metadata, and centre or scale it there, not by its batch"
            )

    def fold_in(self, documents: Corpus, *, with_words: bool) -> FoldedIn:
        model, prediction = self.model, self.prediction
        if with_words and not self._words_are_checked:
            if not probes.has_likelihood(model, self._probe, _claimed_likelihood):
                raise InputError(
                    f"{type(model).__name__}.word_probabilities disagrees with its program"
                )
            self._words_are_checked = True
        metadata = model.read_metadata(documents.metadata, prediction.levels)
        return self.posterior.fold_in_by_program(
            model,
            documents.counts,
            metadata,
            prediction.usable_encoder(model),
            with_words=with_words,
        )


def _own_guide(model: Model) -> str:
    return f"{type(model).__name__}.guide"


def _is_usable(model: Model, entries: Entries) -> bool:
    """If not, only a hand-written method can fit it, and that returns a mixture's posterior."""
    try:
        probes.check_program(model, entries)
    except (InputError, NotImplementedError, TypeError, ValueError):
        return False
    return True


def _is_mixture(model: Model, entries: Entries) -> bool:
    if model.is_textbook:
        return True
    own_table = type(model).word_probabilities is not Model.word_probabilities
    return probes.is_mixture(model, entries) and (
        not own_table or probes.has_likelihood(model, entries, _claimed_likelihood)
    )


def _claimed_likelihood(model: Model, entries: Entries, trace: probes.Trace) -> Scalar:
    values = sites.reported_values(trace) | parameters.parameters_of(trace)
    table = model.word_probabilities(entries, values)
    return (entries.count * jnp.log(table[entries.doc, entries.word])).sum()


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=4)
