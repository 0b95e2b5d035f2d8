"""A model that is made of two parts, so that a new half works with every other."""

import dataclasses
from abc import abstractmethod
from typing import TYPE_CHECKING, Any, Self

from ppl_topics.corpus.metadata import Levels, encode
from ppl_topics.errors import InputError
from ppl_topics.kernels.metadata import Metadata
from ppl_topics.models.base import Model, columns_of
from ppl_topics.models.changes import with_parts
from ppl_topics.models.learned import checked_prior
from ppl_topics.models.parts import Parts, Proportions, Topics
from ppl_topics.ppl.entries import Entries
from ppl_topics.ppl.likelihood import observe_words
from ppl_topics.pytree import fields_of, traceable_number

if TYPE_CHECKING:
    import pandas as pd


class Mixture(Model):
    """A subclass writes :meth:`proportions` and :meth:`topics`, and its program follows.

    A setting that a part learns, such as ``beta``, is a field of the model under the same name, so
    that ``fit.model`` holds its value.
    """

    _declared_by = frozenset({"program", "proportions", "topics"})

    def __check_init__(self) -> None:
        for part, kind in (self.proportions(), Proportions), (self.topics(), Topics):
            if not isinstance(part, kind) or part.num_topics != self.num_topics:
                raise InputError(
                    f"{type(self).__name__}.{kind.__name__.lower()} must give a "
                    f"pt.parts.{kind.__name__} with the model's num_topics, not {part!r:.60}"
                )
            for name, prior in part.priors.items():
                checked_prior(name, prior.given, most_axes=2)
            for name in part.learned_settings:
                if fields_of(self).get(name, self) is not getattr(part, name):
                    raise InputError(
                        f"a fit keeps the {name} that it learns in its model, so give "
                        f"{type(self).__name__} a field {name}, and hand that to its part"
                    )

    @abstractmethod
    def proportions(self) -> Proportions:
        """The prior on the documents' proportions."""

    @abstractmethod
    def topics(self) -> Topics:
        """The prior on the topics."""

    def program(self, entries: Entries) -> None:
        topic_word = self.topics().declare(entries)
        docs, doc_topic = self.proportions().declare(entries)
        observe_words(entries, docs, doc_topic, topic_word)

    @property
    def parts(self) -> Parts:
        return Parts(self.proportions(), self.topics())

    @property  # type: ignore[misc]
    def metadata_columns(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.parts.columns

    def read_metadata(self, frame: "pd.DataFrame | None", levels: Levels | None = None) -> Metadata:
        others = [name for name in columns_of(self) if name not in self.parts.columns]
        plain = Metadata.of(encode(frame, others, levels), for_training=levels is None)
        return plain.joined(*(part.read_metadata(frame) for part in self.parts))

    def coded_for(self, frame: "pd.DataFrame | None") -> Self:
        return with_parts(self, [(part, part.coded_for(frame)) for part in self.parts])


def coded() -> Any:
    """A field for the JSON in which a part keeps how it reads the metadata. It is not printed."""
    return dataclasses.field(default=None, repr=False, metadata={"static": True})


def checked_variance(name: str, value: Any) -> Any:
    return None if value is None else traceable_number(name, value, above=True)


def check_column(name: str, value: Any) -> None:
    if not isinstance(value, str):
        raise InputError(f"{name} must be the name of a column of the metadata, not {value!r:.40}")


def refuse_unused(when: str, **settings: Any) -> None:
    for name, value in settings.items():
        if value is not None:
            raise InputError(f"{name} does not apply {when}")
