"""New documents under a fit: by its topics and its Dirichlet prior, or else by its program."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
import scipy.sparse as sp
from jaxtyping import Float

from ppl_topics.errors import InputError, NonFiniteError
from ppl_topics.expressions import is_ours
from ppl_topics.kernels.arrays import normalise
from ppl_topics.kernels.metadata import GROUP_TOPICS, Metadata
from ppl_topics.kernels.sampled_fold_in import Sampling
from ppl_topics.models import Entries, Model, checked_model
from ppl_topics.models.base import has_own_guide
from ppl_topics.models.saved import is_stand_in, stand_in
from ppl_topics.posteriors import Posterior
from ppl_topics.ppl import guards, guides, new_documents, sites
from ppl_topics.ppl.applied import Applied, shared_alpha
from ppl_topics.ppl.new_documents import FoldedIn
from ppl_topics.ppl.sites import Program
from ppl_topics.ppl.structure import Structure, read_by, structure_of
from ppl_topics.pytree import fields_of
from ppl_topics.results.prediction import (
    MISMATCHES,
    Prediction,
    few_documents,
    has_own_likelihood,
    name_of_own_guide,
)

if TYPE_CHECKING:
    import pandas as pd

STATED = "sites/"  # among the parameters of a saved posterior, marks what its guide stated


@dataclass(frozen=True, eq=False)
class Predictor:
    """What ``transform`` and the held-out scores ask of a fit. ``frame`` is always metadata.

    Attributes:
        known: the metadata of the training documents.
        smoothing: the pseudo-count of fold-in, for a model that has no prior on proportions.
    """

    model: Model
    posterior: Posterior
    prediction: Prediction
    known: "pd.DataFrame | None"
    smoothing: float

    @property
    def is_mixture(self) -> bool:
        return self.prediction.is_mixture

    @property
    def needs_program(self) -> bool:
        return self.prediction.needs_program

    def alpha_for(
        self, frame: "pd.DataFrame | None", num_docs: int
    ) -> Float[np.ndarray, "*D K"] | None:
        """The Dirichlet prior of these documents, as one vector if they share it; or None."""
        if self.needs_program:
            return None
        if (part := self.model.parts.proportions).is_conjugate:
            return part.alpha_for(frame, num_docs)
        return np.asarray(shared_alpha(self._fitted, self._few), float)

    def fold_in(
        self, counts: sp.csr_matrix, frame: "pd.DataFrame | None", *, with_words: bool = False
    ) -> FoldedIn:
        """As ``transform`` does. The words have no columns where the topics give them."""
        self._warn_of_missing_fold_in()
        found, num_docs = None, counts.shape[0]
        is_of_parts = is_ours(self.model.program) and not is_stand_in(self.model)
        if is_of_parts and self.is_mixture and not self._encoder:
            part, metadata = self.model.parts.proportions, self.metadata_of(frame)
            found = self.posterior.fold_in_under(part, counts, metadata)
        if found is None:
            is_own = not (is_ours(type(self.posterior).fold_in) or self.model.metadata_columns)
            by_program = self.needs_program or self.group_topics is not None
            if self._encoder or (by_program and not (is_own and self.is_mixture)):
                return self.by_program(counts, frame, with_words=with_words and not self.is_mixture)
            self._warn_of_missing_encoder()
            alpha = self.alpha_for(frame, num_docs)
            found = self.posterior.fold_in(
                counts, np.asarray(self.smoothing if alpha is None else alpha)
            )
        return FoldedIn(_finite(found), np.empty((num_docs, 0)))

    def metadata_of(self, frame: "pd.DataFrame | None") -> Metadata:
        """The columns that the model reads, coded as they were in training."""
        return self.model.read_metadata(frame, self.prediction.levels)

    def by_group(
        self, counts: sp.csr_matrix, frame: "pd.DataFrame | None"
    ) -> tuple[sp.csr_matrix, Float[np.ndarray, "K columns"]]:
        """The counts and the topics as a plain mixture, with a column for each word of a group."""
        if self.group_topics is None:
            return counts, normalise(np.asarray(self.posterior.topic_word, float))
        return self.metadata_of(frame).by_group(counts), np.hstack(list(self.group_topics))

    @cached_property
    def group_topics(self) -> Float[np.ndarray, "G K V"] | None:
        """The topics of each period or group in float64, if the model gives them their own."""
        if self.model.parts.topics.groups is None:
            return None
        return normalise(np.moveaxis(np.asarray(self.posterior.group_topics(), float), 2, 0))

    def by_program(
        self,
        counts: sp.csr_matrix,
        frame: "pd.DataFrame | None",
        sampling: Sampling | None = None,
        *,
        with_words: bool,
    ) -> FoldedIn:
        """Under the model's own prior and likelihood, and without sight of any response."""
        checked_model(self.model)
        applied = self._checked.replace(encoder=None if sampling else self._usable_encoder)
        metadata = self._metadata(frame, counts.shape[0])
        found = new_documents.fold_in(applied, counts, metadata, sampling, with_words=with_words)
        return FoldedIn(*(normalise(_finite(rows)) for rows in found))

    def saved(self) -> tuple[Model, Posterior, Prediction]:
        """What a file holds in the place of a user's model and posterior, which are code."""
        posterior, alpha, needs_program = self.posterior.saved(), None, True
        with suppress(*MISMATCHES):  # Code that fails here must not keep a fit from being saved.
            if not self.model.parts.are_conjugate and "parameters" in fields_of(posterior):
                stated = {STATED + name: value for name, value in self._stated.items()}
                held = dict(fields_of(posterior)["parameters"] or {})
                posterior = posterior.replace(parameters=(held | stated) or None)
            alpha = self.alpha_for(self.known, self._shape[0])
            needs_program = self.needs_program
        is_shared = alpha is None or alpha.ndim == 1
        model = stand_in(self.model, alpha if is_shared else None)
        if not is_stand_in(model):
            return model, posterior, self.prediction
        # Only the model's code can tell the group of a document.
        is_mixture = self.is_mixture and self.group_topics is None
        needs_program = needs_program or not (is_shared and is_mixture)
        known = replace(self.prediction, is_mixture=is_mixture, needs_program=needs_program)
        return model, posterior, known

    def __reduce__(self) -> tuple[Any, ...]:
        """What it has found out may hold code that cannot be pickled, and can be found again."""
        return type(self), tuple(fields_of(self).values())

    def _metadata(self, frame: "pd.DataFrame | None", num_docs: int) -> Metadata:
        """Every document gets the same response, which no site that is left can read."""
        if (
            responses := sorted(self._structure.responses & {*self.model.metadata_columns})
        ) and self.known is not None:
            same = self.known[responses].iloc[[0] * num_docs].reset_index(drop=True)
            frame = same if frame is None else frame.assign(**same.set_axis(frame.index))
        return self.metadata_of(frame)

    @cached_property
    def _shape(self) -> tuple[int, int]:
        return len(self.posterior.doc_topic), self.posterior.topic_word.shape[1]

    @cached_property
    def _few(self) -> Entries:
        return few_documents(self._shape, self.metadata_of(self.known)).replace(are_new=True)

    @cached_property
    def _structure(self) -> Structure:
        checked_model(self.model)
        try:
            # As in training, so that a response is observed even if new documents leave it out.
            structure = structure_of(self.model, self._few.replace(are_new=False))
        except InputError:
            raise
        except MISMATCHES as error:
            raise self._holds_its_documents() from error
        if not structure.reads_words:
            raise self._holds_its_documents()
        return structure

    @cached_property
    def _stated(self) -> dict[str, np.ndarray]:
        """The values that the posterior's guide gives the shared sites. A saved one holds them."""
        held = {x: y for x, y in self.posterior.other_values().items() if x.startswith(STATED)}
        if held or type(self.posterior).guide is Posterior.guide:
            return {name.removeprefix(STATED): np.asarray(value) for name, value in held.items()}
        entries = Entries.made_up(*self._shape, self.metadata_of(self.known))
        return jax.device_get(_shared_values(self.posterior, entries))

    @cached_property
    def _fitted(self) -> Applied:
        values = self.posterior.site_values() | self._stated
        if (tables := self.posterior.group_topics()) is not None:
            values[GROUP_TOPICS] = tables
        return Applied(self.model, values, self._structure.hidden)

    @cached_property
    def _checked(self) -> Applied:
        holds_rows = guards.holds_rows(self._fitted, self._few, self._shape[0])
        if holds_rows or not guards.treats_documents_alone(self._fitted, self._few):
            raise self._holds_its_documents()
        is_stated = has_own_likelihood(self.model)
        if is_stated and not guards.states_its_own_likelihood(self._fitted, self._few):
            name = type(self.model).__name__
            raise InputError(f"{name}.word_probabilities disagrees with its program")
        return self._fitted

    @property
    def _encoder(self) -> Program | None:
        model, prediction = self.model, self.prediction
        is_own = prediction.encoder_name == name_of_own_guide(model) and has_own_guide(model)
        return prediction.encoder or (model.guide if is_own else None)

    @cached_property
    def _usable_encoder(self) -> Program | None:
        if (encoder := self._encoder) is None:
            self._warn_of_missing_encoder()
            return None
        if seen := sorted(read_by(encoder, self._few) & self._structure.responses):
            why, remedy = f"reads the response {seen[0]!r}", "leave that out"
        elif not guards.treats_documents_alone(self._fitted.replace(encoder=encoder), self._few):
            why = (
                "depends on the others in a document's batch, on its place among them, or on noise"
            )
            remedy = "turn dropout and batch statistics off"
        else:
            return encoder
        _warn(f"the guide {why}, so it is not used as an encoder; {remedy} where entries.are_new")
        return None

    def _holds_its_documents(self) -> InputError:
        return InputError(
            f"{type(self.model).__name__}.program treats a document differently alone and among "
            "others, so it cannot be applied to new ones. Take the words from the entries, put "
            "what is known of documents in corpus.metadata, and centre or scale it there"
        )

    def _warn_of_missing_encoder(self) -> None:
        if name := self.prediction.encoder_name:
            given = "model=..." if name.endswith(".guide") else f"model=..., guide={name}"
            _warn(
                "the fit's encoder is not used, since code is never saved: "
                f"reopen it with pt.load(path, {given})"
            )

    def _warn_of_missing_fold_in(self) -> None:
        if (name := self.prediction.fold_in_name) and name != type(self.posterior).__name__:
            _warn(
                f"the fold_in of {name} is not used, since code is never saved: "
                f"reopen the fit with pt.load(path, posterior={name})"
            )


@jax.jit
@sites.unvalidated()
def _shared_values(posterior: Posterior, entries: Entries) -> dict[str, jax.Array]:
    return guides.shared_values(posterior.guide, entries)


def _finite(rows: Float[np.ndarray, "docs n"]) -> Float[np.ndarray, "docs n"]:
    if not (usable := np.isfinite(rows).all(1)).all():
        raise NonFiniteError(
            f"folding in gave NaN or infinity for {(~usable).sum():,} documents, first for number "
            f"{usable.argmin()}; an encoder must also take a document, or a half, with no tokens"
        )
    return rows


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=5)
