"""What a comparison compares: models paired with methods, and fits that are given."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from itertools import count
from typing import Any, NamedTuple

from ppl_topics.errors import InputError
from ppl_topics.expressions import Code
from ppl_topics.methods.base import Method, applies_to, refusal
from ppl_topics.methods.catalog import as_method, methods_of
from ppl_topics.models import LDA, PLSA, Model, checked_model
from ppl_topics.models.base import has_program_of
from ppl_topics.results import Fit


class Candidate(NamedTuple):
    """One row of the table."""

    name: str
    model: Model
    method: Method


# Fits that are only scored, by the name of their row: a single fit, or one for each seed.
Given = Mapping[str, list[Fit]]


class Rows(NamedTuple):
    """What is fitted, what is only scored, and whether each K is a comparison of its own."""

    candidates: list[Candidate]
    given: Given
    is_by_size: bool


def rows_of(models: Any, methods: Any, whole_counts: bool) -> Rows:
    """Fits may stand among the models or the methods."""
    (models, of_models), (methods, of_methods) = _set_apart(models), _set_apart(methods)
    if of_methods and not methods:  # The models would otherwise go unused.
        methods = None
    has_only_fits = (of_models or of_methods) and not (models or methods)
    paired = [] if has_only_fits else _unnamed_pairs(models, methods, whole_counts)
    sizes = sorted({one.model.num_topics for one in paired})
    groups = [_with_unique_names([x for x in paired if x.model.num_topics == k]) for k in sizes]
    # Only if every K has rivals is there a comparison to make within each.
    is_by_size = len(groups) > 1 and min(map(len, groups)) > 1
    is_by_size &= all(fits[0].model.num_topics in sizes for _, fits in of_models + of_methods)
    candidates = _with_unique_names(paired)
    if is_by_size:
        candidates = [x._replace(name=_without_size(x.name)) for group in groups for x in group]
    given: dict[str, list[Fit]] = {}
    for name, fits in of_models + of_methods:
        given[_unused(name, [*given, *(one.name for one in candidates)])] = fits
    return Rows(candidates, given, is_by_size)


def as_written(choices: Any, name: str | None = None) -> Any:
    """The models or methods for the code on a page, which has a gap in the place of a fit."""
    if isinstance(choices, Mapping):
        return {key: as_written(item, str(key)) for key, item in choices.items()}
    if isinstance(choices, list | tuple):
        return (tuple if isinstance(choices, tuple) else list)(as_written(x, name) for x in choices)
    is_fit = isinstance(choices, Fit)
    return Code.gap(f"the fitted model of {name or choices.record.method!r}") if is_fit else choices


def pair_up(models: Any, methods: Any, whole_counts: bool) -> list[Candidate]:
    """Each method with every model that it fits, in the order of the methods."""
    return _with_unique_names(_unnamed_pairs(models, methods, whole_counts))


def _unnamed_pairs(models: Any, methods: Any, whole_counts: bool) -> list[Candidate]:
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
    return candidates


def _with_unique_names(candidates: list[Candidate]) -> list[Candidate]:
    """Name each after its method, and say no more of its model than tells it from the others."""
    kinds = {type(candidate.model) for candidate in candidates}
    num_models = len({candidate.model for candidate in candidates})
    given = Counter(candidate.name for candidate in candidates)
    result: list[Candidate] = []
    for name, model, method in candidates:
        if num_models > 1 and not (name and given[name] == 1):
            described = type(model).__name__ if len(kinds) == num_models else repr(model)
            name = f"{described}, {name or short_name(method)}"
        name = _unused(name or short_name(method), [one.name for one in result])
        result.append(Candidate(name, model, method))
    return result


def _without_size(name: str) -> str:
    return re.sub(r"(?<=\()num_topics=\d+(, )?", "", name, count=1)


def _unused(name: str, taken: Container[str]) -> str:
    numbered = (name + f" #{number}" * (number > 1) for number in count(1))
    return next(one for one in numbered if one not in taken)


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


def _set_apart(choices: Any) -> tuple[Any, list[tuple[str, list[Fit]]]]:
    """The models or methods without any fits among them, and those fits with their names."""
    if isinstance(choices, Mapping):
        fits = [(str(name), as_list(item)) for name, item in choices.items() if _are_fits(item)]
        return {name: item for name, item in choices.items() if not _are_fits(item)}, fits
    if choices is None:
        return None, []
    items = as_list(choices)
    groups = [as_list(item) for item in items if _are_fits(item)]
    fits = [(group[0].record.method.removesuffix("()"), group) for group in groups]
    return [item for item in items if not _are_fits(item)], fits


def _are_fits(item: Any) -> bool:
    items = item if isinstance(item, list | tuple) else [item]
    return bool(items) and all(isinstance(one, Fit) for one in items)
