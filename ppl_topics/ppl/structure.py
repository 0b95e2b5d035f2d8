"""How a program's statements depend on its data, read from the program without running it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.extend.core import ClosedJaxpr, jaxpr_as_fun
from numpyro import handlers
from numpyro.distributions import Dirichlet, Unit
from numpyro.ops.provenance import eval_provenance

from ppl_topics.errors import InputError
from ppl_topics.kernels.metadata import GROUP_TOPICS
from ppl_topics.ppl import sites
from ppl_topics.ppl.distributions import WordGivenDocument
from ppl_topics.ppl.entries import Entries
from ppl_topics.ppl.parameters import parameters_of
from ppl_topics.ppl.sites import Declared, Program, Site

WORDS = " words"  # stands beside the names of columns


class Structure(NamedTuple):
    """What a program says of its documents.

    Attributes:
        is_mixture: whether it ends in ``observe_words`` of its ``doc_topic`` and ``topic_word``.
        has_one_dirichlet: whether one Dirichlet is all that bears on a new document's proportions.
        reads_words: whether any observed site takes its words from the entries.
        responses: the columns that it only observes, which new documents need not have.
        hidden: the observed sites that are not the words, which new documents must not see.
    """

    is_mixture: bool
    has_one_dirichlet: bool
    reads_words: bool
    responses: frozenset[str]
    hidden: tuple[str, ...]


@sites.unvalidated()
def structure_of(model: Declared, entries: Entries) -> Structure:
    trace: dict[str, Site] = {}

    def outputs(entries: Entries) -> dict[str, Any]:
        trace.update(sites.trace_program(model, entries))
        _check(model, entries, trace)
        drawn = {name: site for name, site in trace.items() if site["type"] == "sample"}
        return {
            "density": {name: sites.log_density(site) for name, site in drawn.items()},
            "value": {name: trace[name]["value"] for name in (*drawn, *sites.RESULT_SITES)},
        }

    sources = _sources(outputs, entries)
    density, value = sources["density"], sources["value"]
    seen = {site["name"] for site in sites.observed(trace)}
    of_words = {name for name in seen if WORDS in density[name] and value[name] <= {WORDS}}
    penalties = {name for name in seen if _is_factor(trace[name]) and not density[name]}
    hidden = seen - of_words - penalties
    own = {name for name, site in trace.items() if sites.is_of_a_document(site)}
    read = [density[name] for name in own | of_words] + [value[x] for x in sites.RESULT_SITES]
    covariates = frozenset().union(*read) - {WORDS}
    responses = frozenset().union(*(density[name] for name in hidden)) - covariates - {WORDS}

    words, prior = word_site(trace), trace["doc_topic"]
    topics = trace.get(GROUP_TOPICS, trace["topic_word"])
    is_mixture = words is not None and (
        words["fn"].doc_topic is prior["value"] and words["fn"].topic_word is topics["value"]
    )
    is_alone = len(of_words) == 1 and not (penalties or covariates)
    is_dirichlet = prior["type"] == "sample" and _is_one_dirichlet(prior)
    return Structure(
        is_mixture, is_alone and is_dirichlet, bool(of_words), responses, tuple(sorted(hidden))
    )


@sites.unvalidated()
def check_program(model: Declared, entries: Entries) -> None:
    """Refuse a program whose fit would fail obscurely, or be silently wrong."""
    jax.eval_shape(lambda x: _check(model, x, sites.trace_program(model, x)), entries)


@sites.unvalidated()
def read_by(guide: Program, entries: Entries) -> frozenset[str]:
    """The columns that a guide's factors for single documents read, and ``WORDS`` if those."""

    def outputs(entries: Entries) -> list[Any]:
        trace = handlers.trace(handlers.seed(guide, 0)).get_trace(entries)
        return [site["value"] for site in trace.values() if sites.is_of_a_document(site)]

    return frozenset().union(*_sources(outputs, entries))


@sites.unvalidated()
def is_amortised(guide: Program, entries: Entries, fewer: Entries) -> bool:
    """Whether the guide finds each document's factors from its words, with no parameters for it."""

    def parameters(entries: Entries) -> dict[str, Any]:
        return parameters_of(handlers.trace(handlers.seed(guide, 0)).get_trace(entries))

    is_alike = jax.eval_shape(parameters, entries) == jax.eval_shape(parameters, fewer)
    return is_alike and WORDS in read_by(guide, entries)


def holds_array_of(program: Program, entries: Entries, length: int) -> bool:
    """Whether a model or a guide reads an array of its own that has an axis of this length."""

    def outputs(entries: Entries) -> list[Any]:
        drawn = [x for x in sites.trace_with(program, entries).values() if x["type"] == "sample"]
        return [sites.log_density(site) for site in drawn]

    return depends_on_array_of(length, outputs, entries)


@sites.unvalidated()
def depends_on_array_of(length: int, function: Callable[..., Any], *arguments: Any) -> bool:
    """Whether its result depends on an array, beside its arguments, with an axis of this length."""
    run, leaves = jax.make_jaxpr(function)(*arguments), jax.tree.leaves(arguments)

    def of_constants(**held: Any) -> Any:
        return jaxpr_as_fun(ClosedJaxpr(run.jaxpr, [held[name] for name in constants]))(*leaves)

    constants = {str(number): held for number, held in enumerate(run.consts)}
    used = frozenset().union(*eval_provenance(of_constants, **constants))
    return any(length in np.shape(constants[name]) for name in used)


def word_site(trace: dict[str, Site]) -> Site | None:
    """The site of ``observe_words``, if the program has one."""
    observed = sites.observed(trace)
    return next((site for site in observed if isinstance(site["fn"], WordGivenDocument)), None)


def _sources(outputs: Any, entries: Entries) -> Any:
    """For each output, the names of the columns that it depends on, and ``WORDS`` if on those."""

    def of_data(**data: Any) -> Any:
        columns = {name: data[f"column {name}"] for name in entries.metadata.columns}
        metadata = entries.metadata.replace(columns=columns)
        return outputs(entries.replace(word=data[WORDS], metadata=metadata))

    columns = {f"column {name}": column for name, column in entries.metadata.columns.items()}
    found = eval_provenance(of_data, **{WORDS: entries.word}, **columns)
    return jax.tree.map(lambda names: frozenset(x.removeprefix("column ") for x in names), found)


def _is_factor(site: Site) -> bool:
    return isinstance(sites.bare_distribution(site), Unit)


def _is_one_dirichlet(site: Site) -> bool:
    prior = sites.bare_distribution(site)
    is_shared = isinstance(prior, Dirichlet) and prior.concentration.ndim == 1
    return is_shared and site["scale"] is None and not sites.has_no_prior(site)


def _check(model: Declared, entries: Entries, trace: dict[str, Site]) -> None:
    name, num_topics = type(model).__name__, model.num_topics
    shapes = (entries.num_docs, num_topics), (num_topics, entries.num_words)
    for result, shape in zip(sites.RESULT_SITES, shapes, strict=True):
        if result not in trace or trace[result]["value"].shape != shape:
            raise InputError(f"{name}.program needs a site {result!r} of shape {shape}")
    if not (observed := sites.observed(trace)):
        raise InputError(f"{name}.program observes nothing: end it with observe_words")
    if any(
        x["name"] == "word" and x["cond_indep_stack"] and sites.is_over_entries(x) for x in observed
    ):
        raise InputError(f"{name}.program must call observe_words outside every plate")
    if entries.batch_size and "documents" not in trace:
        raise InputError(
            f"batch_size would do nothing: {name}.program must declare its documents "
            "inside `with entries.documents() as docs`"
        )
