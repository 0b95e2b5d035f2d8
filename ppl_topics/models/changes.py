"""A model with other settings, which its parts choose."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from jaxtyping import Int

from ppl_topics.corpus.counts import Totals
from ppl_topics.models.base import Model
from ppl_topics.models.learned import Learned
from ppl_topics.models.parts import Part
from ppl_topics.pytree import fields_of

if TYPE_CHECKING:
    import pandas as pd

SameModel = TypeVar("SameModel", bound=Model)


def bounded_for(model: SameModel, corpus: Totals) -> SameModel:
    """The model whose priors, where they are left out, have bounds that suit this corpus."""
    return _with_each(model, lambda part: part.bounded_for(corpus))


def with_priors(model: SameModel, values: Mapping[str, Any], *, fixed: bool) -> SameModel:
    """The model whose learned priors are fixed at these values, or else start from them."""
    priors = {name: prior for name, prior in model.parts.priors.items() if name in values}
    return with_settings(
        model, {x: prior.set_to(values[x], fixed=fixed) for x, prior in priors.items()}
    )


def with_learning(model: SameModel, names: Iterable[str], kind: type[Learned]) -> SameModel:
    """The model in which these open priors are of this kind, with their limits and first values."""
    return with_settings(model, {x: kind(**fields_of(model.parts.learned[x])) for x in names})


def with_settings(model: SameModel, settings: Mapping[str, Any]) -> SameModel:
    """The model whose parts have these settings, where they have one of that name."""

    def changed(part: Part) -> Part:
        return part.replace(**{x: value for x, value in settings.items() if x in fields_of(part)})

    return _with_each(model, changed)


def as_fitted(
    model: SameModel, values: Mapping[str, Any], frame: "pd.DataFrame | None"
) -> SameModel:
    """The model that keeps, beside its priors, what it needs of a fit's sites and metadata."""
    return _with_each(model, lambda part: part.fitted(values, frame))


def cut_down(model: SameModel, num_topics: int, words: Int[np.ndarray, " words"]) -> SameModel:
    """The model on its first topics and on these words. Its topics lose their names."""
    unnamed = model.replace(topic_names=()) if "topic_names" in fields_of(model) else model
    return _with_each(unnamed, lambda part: part.cut_down(num_topics, words))


def with_parts(model: SameModel, changes: Iterable[tuple[Part, Part]]) -> SameModel:
    """Each pair is a part before and after. The model takes the settings that it gave that part."""
    own = fields_of(model)
    settings = {
        name: getattr(after, name)
        for before, after in changes
        for name, value in fields_of(before).items()
        if name in own and own[name] is value and getattr(after, name) is not value
    }
    return model.replace(**settings) if settings else model


def _with_each(model: SameModel, change: Callable[[Any], Part]) -> SameModel:
    return with_parts(model, [(part, change(part)) for part in model.parts])
