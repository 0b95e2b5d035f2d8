"""What a comparison compares: models paired with the methods that fit them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from ppl_topics.errors import InputError
from ppl_topics.methods.base import Method, applies_to, refusal
from ppl_topics.methods.catalog import as_method, methods_of
from ppl_topics.models import LDA, PLSA, Model, checked_model
from ppl_topics.models.base import has_program_of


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
            for method in methods_of(model)
            if whole_counts or not method.needs_whole_counts
        ]
    if isinstance(methods, Mapping):
        named = [(str(name), item) for name, item in methods.items()]
    else:
        named = [("", item) for item in as_list([methods] if _is_pair(methods) else methods)]
    if not named:
        raise InputError("give at least one method, or leave methods out for the defaults")
    candidates = [Candidate(name, *pair) for name, item in named for pair in _pairs(models, item)]
    for model in models:
        # PLSA and LDA may stand in for each other, but neither for any other model.
        has_no_stand_in = not (has_program_of(model, PLSA) or has_program_of(model, LDA))
        if has_no_stand_in and all(one.model != model for one in candidates):
            raise InputError(
                f"none of the methods fits {type(model).__name__}: they would ignore its program; "
                "add SVI, or leave methods out"
            )
    return _with_unique_names(candidates)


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


def as_list(values: Any) -> list[Any]:
    many = isinstance(values, Iterable) and not isinstance(values, str)
    return list(values) if many else [values]


def _is_pair(item: Any) -> bool:
    return isinstance(item, tuple | list) and len(item) == 2 and isinstance(item[0], Model)


def _pairs(models: list[Model], item: Any) -> list[tuple[Model, Method]]:
    method = as_method(item[1] if _is_pair(item) else item)
    if _is_pair(item):
        choices = [[checked_model(item[0])]]
    else:
        # With these stand-ins, EM can be compared with LDA's methods, and they with PLSA's.
        sizes = dict.fromkeys(model.num_topics for model in models)
        choices = [models, [kind(size) for kind in (PLSA, LDA) for size in sizes]]
    for choice in choices:
        if fitted := [model for model in choice if applies_to(method, model)]:
            return [(model, method) for model in fitted]
    raise refusal(method, choices[0][0])
