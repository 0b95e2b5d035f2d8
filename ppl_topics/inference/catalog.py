"""The built-in methods by name, for the command line and for defaults."""

import dataclasses
import json

from ppl_topics.errors import InputError
from ppl_topics.inference.method import Method
from ppl_topics.inference.methods.cvb0 import CVB0
from ppl_topics.inference.methods.em import EM
from ppl_topics.inference.methods.gibbs import Gibbs
from ppl_topics.inference.methods.nuts import NUTS
from ppl_topics.inference.methods.online_vb import OnlineVB
from ppl_topics.inference.methods.svi import SVI
from ppl_topics.inference.methods.tempered_em import TemperedEM
from ppl_topics.inference.methods.variational_em import VariationalEM
from ppl_topics.models import LDA, PLSA, Model

METHODS: dict[str, type[Method]] = {
    "em": EM,
    "variational-em": VariationalEM,
    "tempered-em": TemperedEM,
    "online-vb": OnlineVB,
    "cvb0": CVB0,
    "gibbs": Gibbs,
    "svi": SVI,
    "nuts": NUTS,
}


def default_method(model: Model) -> Method:
    if isinstance(model, PLSA):
        return EM()
    return VariationalEM() if isinstance(model, LDA) else SVI()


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
        field = field.strip().replace("-", "_")
        if field not in fields:
            raise InputError(
                f"{name} has no setting {field!r}; it has {', '.join(fields) or 'none'}"
            )
        try:
            values[field] = json.loads(value.lower())
        except ValueError:
            values[field] = value.strip()
    return method(**values)


def _squeezed(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))
