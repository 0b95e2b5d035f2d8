"""What a comparison compares: models paired with the methods that fit them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from ppl_topics.errors import InputError
from ppl_topics.inference.catalog import default_method, parse_method
from ppl_topics.inference.method import Method
from ppl_topics.models import LDA, PLSA, Model

DEFAULT_METHODS: dict[type[Model], tuple[str, ...]] = {
    PLSA: ("em", "tempered-em"),
    LDA: ("variational-em", "online-vb", "tempered-em", "cvb0", "gibbs"),
}


class Candidate(NamedTuple):
    """One row of the table."""

    name: str
    model: Model
    method: Method


def pair_up(models: Any, methods: Any, whole_counts: bool) -> list[Candidate]:
    """Each method with every model that it fits, in the order of the methods."""
    models = [checked_model(model) for model in as_list(models)]
    if not models:
        raise InputError("give at least one model to compare")
    if methods is None:
        methods = [
            (model, method)
            for model in models
            for method in _default_methods(model)
            if whole_counts or not method.needs_whole_counts
        ]
    if isinstance(methods, Mapping):
        named = [(str(name), item) for name, item in methods.items()]
    else:
        named = [("", item) for item in as_list([methods] if _is_pair(methods) else methods)]
    if not named:
        raise InputError("give at least one method, or leave methods out for the defaults")
    return _with_unique_names(
        [Candidate(name, *pair) for name, item in named for pair in _pairs(models, item)]
    )


def _with_unique_names(candidates: list[Candidate]) -> list[Candidate]:
    """Name each after its method, and say no more of its model than tells it from the others."""
    kinds = {type(candidate.model) for candidate in candidates}
    num_models = len({candidate.model for candidate in candidates})
    given = Counter(candidate.name for candidate in candidates)
    seen: Counter[str] = Counter()
    result = []
    for name, model, method in candidates:
        if num_models > 1 and not (name and given[name] == 1):
            described = type(model).__name__ if len(kinds) == num_models else repr(model)
            name = f"{described}, {name or short_name(method)}"
        name = name or short_name(method)
        seen[name] += 1
        result.append(Candidate(name + f" #{seen[name]}" * (seen[name] > 1), model, method))
    return result


def short_name(method: Method) -> str:
    return repr(method).removesuffix("()")


def checked_model(model: Any) -> Model:
    if not isinstance(model, Model):
        raise InputError(f"expected a model such as LDA(num_topics=20), not {model!r:.60}")
    return model


def as_method(method: Any) -> Method:
    method = parse_method(method) if isinstance(method, str) else method
    if not isinstance(method, Method):
        raise InputError(f"expected a method such as CVB0() or 'cvb0', not {method!r:.60}")
    return method


def as_list(values: Any) -> list[Any]:
    many = isinstance(values, Iterable) and not isinstance(values, str)
    return list(values) if many else [values]


def _default_methods(model: Model) -> list[Method]:
    names = DEFAULT_METHODS.get(type(model))
    return [parse_method(name) for name in names] if names else [default_method(model)]


def _is_pair(item: Any) -> bool:
    return isinstance(item, tuple | list) and len(item) == 2 and isinstance(item[0], Model)


def _pairs(models: list[Model], item: Any) -> list[tuple[Model, Method]]:
    method = as_method(item[1] if _is_pair(item) else item)
    if _is_pair(item):
        choices = [[item[0]]]
    else:
        # So that EM can stand beside LDA's methods, and they beside PLSA's.
        sizes = dict.fromkeys(model.num_topics for model in models)
        choices = [models, [kind(size) for kind in (PLSA, LDA) for size in sizes]]
    for choice in choices:
        if fitted := [model for model in choice if isinstance(model, method.models)]:
            return [(model, method) for model in fitted]
    kinds = " and ".join(kind.__name__ for kind in method.models)
    raise InputError(f"{type(method).__name__} fits {kinds}, not {type(choices[0][0]).__name__}")
