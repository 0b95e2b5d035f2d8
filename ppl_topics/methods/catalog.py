"""The built-in methods by name, and the choice of a method for a model."""

import dataclasses
import json
from typing import Any

from ppl_topics.corpus import Corpus
from ppl_topics.errors import InputError
from ppl_topics.methods.base import Method
from ppl_topics.methods.cvb0 import CVB0
from ppl_topics.methods.em import EM
from ppl_topics.methods.gibbs import Gibbs
from ppl_topics.methods.nuts import NUTS
from ppl_topics.methods.online_vb import OnlineVB
from ppl_topics.methods.parallel_gibbs import ParallelGibbs
from ppl_topics.methods.svi import SVI
from ppl_topics.methods.tempered_em import TemperedEM
from ppl_topics.methods.variational_em import VariationalEM
from ppl_topics.models import Model, checked_model
from ppl_topics.models.base import check_traceable

METHODS: dict[str, type[Method]] = {
    "em": EM,
    "variational-em": VariationalEM,
    "tempered-em": TemperedEM,
    "online-vb": OnlineVB,
    "cvb0": CVB0,
    "gibbs": Gibbs,
    "parallel-gibbs": ParallelGibbs,
    "svi": SVI,
    "nuts": NUTS,
}
WORDS = {"yes": True, "on": True, "no": False, "off": False, "none": None}


def methods_of(model: Model) -> list[Method]:
    """The methods that the model names for itself, with its default first."""
    named = [model.methods] if isinstance(model.methods, str | Method) else model.methods
    return [as_method(method) for method in named]


def method_for(model: Model, method: Method | None) -> Method:
    """The method, or the model's default."""
    method = methods_of(model)[0] if method is None else method
    if not isinstance(method, Method):
        raise InputError(f"expected a method such as EM() or VariationalEM(), not {method!r:.60}")
    check_traceable(method)
    return method


def checked_method(model: Model, corpus: Corpus, method: Method | None) -> Method:
    """The method or the model's default, once it is known that the three go together."""
    method = method_for(checked_model(model), method)
    if corpus.counts.nnz == 0:
        raise InputError("the corpus has no tokens: every document is empty")
    model.read_metadata(corpus.metadata)
    model.parts.topics.check_words(corpus.num_words)
    method.check(model, corpus)
    return method


def as_method(method: Any) -> Method:
    method = parse_method(method) if isinstance(method, str) else method
    if not isinstance(method, Method):
        raise InputError(f"expected a method such as CVB0() or 'cvb0', not {method!r:.60}")
    return method


def parse_method(text: str) -> Method:
    """A method from its name and any settings, such as ``em:doc_smoothing=0.1``."""
    name, _, settings = text.partition(":")
    known = {_squeezed(name): method for name, method in METHODS.items()}
    if _squeezed(name) not in known:
        raise InputError(f"unknown method {name!r}; choose from {', '.join(METHODS)}")
    method = known[_squeezed(name)]
    fields = [field.name for field in dataclasses.fields(method)]
    values = {}
    for setting in filter(None, settings.split(",")):
        field, _, value = setting.partition("=")
        field = field.strip().lower().replace("-", "_")
        if field not in fields:
            raise InputError(
                f"{name} has no setting {field!r}; it has {', '.join(fields) or 'none'}"
            )
        if field in values:
            raise InputError(f"the setting {field} of {name} is given twice")
        values[field] = _parse_value(value.strip().lower())
    return method(**values)


def _parse_value(text: str) -> Any:
    """What is no number and no known word stays text, for the method to take or refuse."""
    try:
        return WORDS[text] if text in WORDS else json.loads(text)
    except ValueError:
        return text


def _squeezed(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))
