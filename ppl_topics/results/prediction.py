"""What a fit records of the code that new documents need, since that code is never saved."""

import pickle
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ppl_topics.kernels.metadata import Metadata
from ppl_topics.models import Entries, Model
from ppl_topics.models.base import has_own_guide
from ppl_topics.ppl.sites import Program
from ppl_topics.ppl.structure import is_amortised, structure_of

if TYPE_CHECKING:
    import pandas as pd

SAVED = ("is_mixture", "needs_program", "encoder_name", "fold_in_name", "levels")
FEW_DOCS = 3
# A program or a guide that holds arrays for the training documents fails on others in these ways.
MISMATCHES = (AssertionError, IndexError, NotImplementedError, TypeError, ValueError)


@dataclass(frozen=True)
class Prediction:
    """What a fit's model, guide and posterior declare about new documents.

    Attributes:
        is_mixture: whether P(w | d) is ``doc_topic`` times the topics, or those of its group.
        needs_program: False if the topics and a Dirichlet prior, or none, say all about them.
        encoder_name: that of the guide, if it is amortised.
        fold_in_name: the posterior's class, if it is a user's own and folds in by its own code.
        levels: the categories of each metadata column that the model reads.
        encoder: the amortised guide, unless it is the model's own. It is not saved.
    """

    is_mixture: bool = True
    needs_program: bool = False
    encoder_name: str | None = None
    fold_in_name: str | None = None
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    encoder: Program | None = None

    @classmethod
    def of(
        cls,
        model: Model,
        shape: tuple[int, int],
        frame: "pd.DataFrame | None",
        guide: Program | None = None,
    ) -> Self:
        """``shape`` and ``frame`` are the training corpus's, and ``guide`` is a user's own."""
        metadata = model.read_metadata(frame)
        found: dict[str, Any] = {"levels": dict(metadata.categories)}
        if not model.parts.are_conjugate:
            found |= {"is_mixture": False, "needs_program": True}
            with suppress(*MISMATCHES):
                structure = structure_of(model, few_documents(shape, metadata))
                is_mixture = structure.is_mixture and not has_own_likelihood(model)
                is_dirichlet = structure.has_one_dirichlet or model.parts.proportions.is_conjugate
                is_plain = is_mixture and is_dirichlet
                found |= {"is_mixture": is_mixture, "needs_program": not is_plain}
        with suppress(*MISMATCHES):
            sizes = (few_documents(shape, metadata, size) for size in (FEW_DOCS, FEW_DOCS - 1))
            if guide and is_amortised(guide, *(x.replace(are_new=True) for x in sizes)):
                is_own = has_own_guide(model) and guide == model.guide
                name = name_of_own_guide(model) if is_own else getattr(guide, "__name__", "guide")
                found |= {"encoder_name": name, "encoder": None if is_own else guide}
        return cls(**found)

    def __getstate__(self) -> dict[str, Any]:
        """An encoder that cannot be pickled is left out, as it is from a saved file."""
        try:
            pickle.dumps(self.encoder)
        except (AttributeError, pickle.PicklingError):
            return vars(self) | {"encoder": None}
        return vars(self)


def few_documents(shape: tuple[int, int], metadata: Metadata, count: int = FEW_DOCS) -> Entries:
    """Made-up documents, with the metadata of real ones from the first to the last."""
    rows = np.linspace(0, shape[0] - 1, count).astype(int)
    return Entries.made_up(count, shape[1], metadata.take(rows))


def has_own_likelihood(model: Model) -> bool:
    return type(model).word_probabilities is not Model.word_probabilities


def name_of_own_guide(model: Model) -> str:
    return f"{type(model).__name__}.guide"
