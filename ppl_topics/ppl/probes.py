"""What a user's program does, found by running it. Nothing here trusts a name or a class."""

import zlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jaxtyping import Array, Float
from numpyro import handlers
from numpyro.distributions import Delta, constraints

from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import Scalar
from ppl_topics.kernels.metadata import Metadata
from ppl_topics.ppl import sites
from ppl_topics.ppl.distributions import WordGivenDocument
from ppl_topics.ppl.entries import Entries
from ppl_topics.ppl.sites import Declared, Program, Site

PROBE_DOCS, PROBE_TOKENS = 3, 4
AGREEMENT = 1e-3  # relative to the largest entry; far above float32's rounding

Trace = dict[str, Site]
# From a model, its entries and its sites, the log-likelihood of those entries.
Likelihood = Callable[[Any, Entries, Trace], Scalar]


def probe_entries(num_docs: int, num_words: int, metadata: Metadata) -> Entries:
    """Made-up documents of a few tokens. What a program is does not depend on its words."""
    words = np.random.default_rng(0).integers(num_words, size=(num_docs, PROBE_TOKENS))
    docs = np.repeat(np.arange(num_docs), PROBE_TOKENS)
    counts = sp.csr_matrix((np.ones(len(docs)), (docs, words.ravel())), (num_docs, num_words))
    return Entries.from_counts(counts, metadata=metadata)


def few_documents(num_docs: int, num_words: int, metadata: Metadata) -> Entries:
    """A few new documents, with the metadata of the first, the middle and the last real one."""
    rows = np.linspace(0, num_docs - 1, PROBE_DOCS).astype(int)
    return probe_entries(PROBE_DOCS, num_words, metadata.take(rows)).replace(are_new=True)


@sites.unvalidated()
def is_mixture(model: Declared, entries: Entries) -> bool:
    """Whether the program draws words from ``doc_topic @ topic_word``."""
    plainly = []

    def inspect(entries: Entries) -> None:
        trace = sites.trace_program(model, entries)
        theta, phi = (trace[name]["value"] for name in sites.RESULT_SITES)
        for site in sites.observed(trace):
            given = vars(site["fn"])
            plainly.append(given.get("doc_topic") is theta and given.get("topic_word") is phi)

    jax.eval_shape(inspect, entries)
    return any(plainly) or has_likelihood(model, entries, _mixture)


@sites.unvalidated()
def has_likelihood(model: Declared, entries: Entries, likelihood: Likelihood) -> bool:
    """Whether some observed site has this log-likelihood, up to a constant.

    Their gradients are compared at a random point, so a multinomial's coefficient is no matter.
    """

    claimed, *declared = np.asarray(_slopes(model, entries, likelihood))
    return any(_agree(claimed, slope) for slope in declared)


@sites.unvalidated()
def documents_are_independent(program: Program, entries: Entries) -> bool:
    """Whether a model or a guide treats each document the same alone as among the others.

    It does not if it uses a statistic of its batch, or indexes an array of its own by document.
    """

    counts = sp.csr_matrix(
        (entries.count, entries.word, entries.first_of_doc), (entries.num_docs, entries.num_words)
    )
    apart = Entries.one_by_one(counts, entries.metadata, PROBE_TOKENS)
    return _agree(*map(np.asarray, _together_and_apart(program, entries, apart)))


@sites.unvalidated()
def is_amortised(guide: Program, entries: Entries, fewer: Entries) -> bool:
    """Whether the guide has factors for each document, and yet no parameters for any."""

    def shapes(entries: Entries) -> Any:
        trace = handlers.trace(handlers.seed(guide, 0)).get_trace(entries)
        own = [site for site in trace.values() if sites.is_latent(site)]
        plates = [frame for site in own for frame in site["cond_indep_stack"]]
        if any((plate.name, plate.size) == ("documents", entries.num_docs) for plate in plates):
            return [site["value"] for site in trace.values() if site["type"] == "param"]
        return None

    of_all = jax.eval_shape(shapes, entries.whole())
    rows = {entries.num_docs} - {entries.num_words}
    try:
        if of_all is None or jax.eval_shape(shapes, fewer) != of_all:
            return False
        may_index = any(rows.intersection(leaf.shape) for leaf in jax.tree.leaves(of_all))
        return not may_index or documents_are_independent(guide, fewer)
    except (AssertionError, IndexError, TypeError, ValueError):  # it holds the training documents
        return False


@sites.unvalidated()
def holds_array_of(program: Program, entries: Entries, length: int) -> bool:
    """Whether a model or a guide reads an array of its own that has an axis of this length."""
    run = jax.make_jaxpr(lambda entries: sites.trace_with(program, entries) and None)(entries)
    return any(length in np.shape(held) for held in run.consts)


@sites.unvalidated()
def undeclared_sites(model: Declared, entries: Entries) -> set[str]:
    """The names of all sites but the priors that ``LDA`` declares to be learned."""
    names = set[str]()

    def inspect(entries: Entries) -> None:
        trace = sites.trace_program(model, entries)
        names.update(n for n, site in trace.items() if "is_prior" not in site.get("kwargs", {}))

    jax.eval_shape(inspect, entries)
    return names


@sites.unvalidated()
def tells_documents_by_place(
    model: Declared, num_docs: int, num_words: int, metadata: Metadata
) -> bool:
    """Whether the program treats copies of one document differently, as it must if it holds an
    array of covariates and indexes that by document.
    """
    first = np.zeros(num_docs, int)
    counts = sp.csr_matrix(
        (np.ones(num_docs), first, np.arange(num_docs + 1)), (num_docs, num_words)
    )
    copies = Entries.from_counts(counts, metadata=metadata.take(first))
    pulls = np.asarray(_pull_on_each(model.program, copies))
    return bool(np.isfinite(pulls).all()) and not _agree(pulls, pulls[:1])


@sites.unvalidated()
def topic_axes(model: Declared, entries: Entries) -> dict[str, tuple[int, ...] | None]:
    """For each site, the axes that run over topics; None if renumbering topics does not just
    reorder it, as with a Cholesky factor or the K − 1 pieces of a stick.

    They are the axes that grow when the model is given one more topic.
    """

    def shapes(model: Declared) -> dict[str, tuple[int, ...]]:
        def values(entries: Entries) -> dict[str, Array]:
            trace = sites.trace_program(model, entries)
            tangled.update(name for name, site in trace.items() if _has_ordered_support(site))
            return sites.reported_values(trace)

        return {name: value.shape for name, value in jax.eval_shape(values, entries).items()}

    size, tangled = model.num_topics, set[str]()
    now = shapes(model)
    try:
        grown = shapes(model.replace(num_topics=size + 1))
    except (TypeError, ValueError):  # a setting has K entries
        grown = now
    if grown == now:  # only the sizes are left to go by
        if size in (entries.num_docs, entries.num_words):
            tangled.update(now)
        grown = {name: tuple(n + (n == size) for n in shape) for name, shape in now.items()}
        tangled.update(name for name, shape in now.items() if size - 1 in shape)
    found: dict[str, tuple[int, ...] | None] = {}
    for name, shape in now.items():
        axes = tuple(i for i, length in enumerate(shape) if length != grown.get(name, shape)[i])
        by_topic = bool(axes) or (name in tangled and size - 1 in shape)
        unmatched = by_topic and (name in tangled or any(shape[axis] != size for axis in axes))
        found[name] = None if unmatched else axes
    return found


def _has_ordered_support(site: Site) -> bool:
    ordered = (
        constraints.corr_cholesky,
        constraints.lower_cholesky,
        constraints.ordered_vector,
        constraints.positive_ordered_vector,
    )
    return sites.is_latent(site) and isinstance(site["fn"].support, tuple(map(type, ordered)))


def _mixture(model: Declared, entries: Entries, trace: Trace) -> Scalar:
    theta, phi = (trace[name]["value"] for name in sites.RESULT_SITES)
    words = WordGivenDocument(theta, phi, entries.doc, entries.count)
    return words.log_prob(jnp.asarray(entries.word))


@eqx.filter_jit
def _slopes(model: Declared, entries: Entries, likelihood: Likelihood) -> Float[Array, "sites n"]:
    """The gradient of the likelihood, and then that of each observed site."""

    def densities(free: dict[str, Any]) -> Float[Array, " sites"]:
        trace = _trace_at(model.program, entries, free)
        declared = [sites.log_density(site) for site in sites.observed(trace)]
        return jnp.stack([likelihood(model, entries, trace), *declared])

    gradients = jax.jacrev(densities)(_random_point(model.program, entries))
    return jnp.hstack([leaf.reshape(len(leaf), -1) for leaf in jax.tree.leaves(gradients)])


@eqx.filter_jit
def _together_and_apart(program: Program, together: Entries, apart: Entries) -> tuple[Array, Array]:
    pull = partial(_pull_on_each, program)
    return pull(together), jax.vmap(pull)(apart)[:, 0]


@eqx.filter_jit
def _pull_on_each(program: Program, entries: Entries) -> Float[Array, "D n"]:
    """The density's gradient in each document's own sites, at one point; and its proportions."""

    def density(free: dict[str, Any]) -> tuple[Scalar, Trace]:
        trace = _trace_at(program, entries, free)
        terms = [_log_density(site) for site in trace.values() if site["type"] == "sample"]
        return jnp.asarray(sum(terms)), trace

    point = _random_point(program, entries)
    trace, gradients = density(point)[1], jax.grad(lambda free: density(free)[0])(point)
    rows = [
        jnp.moveaxis(gradients[name], axis, 0).reshape(entries.num_docs, -1)
        for name, site in trace.items()
        if sites.is_latent(site) and (axis := sites.plate_axis(site, "documents")) is not None
    ]
    return jnp.hstack([*rows, *([trace["doc_topic"]["value"]] if "doc_topic" in trace else [])])


def _random_point(program: Program, entries: Entries) -> dict[str, Any]:
    """An unconstrained value for each latent site and parameter, the same for every document."""
    point = {}
    for name, site in _trace_at(program, entries, {}).items():
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        if sites.is_latent(site):
            shape, axis = sites.free_shape(site), sites.plate_axis(site, "documents")
            if axis is None and entries.num_docs > PROBE_DOCS and entries.num_docs in shape:
                axis = shape.index(entries.num_docs)  # as in P(d | z), which is in no plate
            drawn = rng.normal(size=[1 if i == axis else n for i, n in enumerate(shape)])
            point[name] = jnp.broadcast_to(drawn, shape)
        elif site["type"] == "param" and site["value"] is not None:
            # A network often starts at zero, where it ignores its input.
            point[name] = jax.tree.map(
                lambda free, rng=rng: free + 0.1 * rng.normal(size=jnp.shape(free)),
                sites.parameter_constraint(site).inv(site["value"]),
            )
    return point


def _trace_at(program: Program, entries: Entries, free: Mapping[str, Any]) -> Trace:
    def value_of(site: Site) -> Any:
        if site["name"] not in free:
            return None
        given = free[site["name"]]
        is_latent = sites.is_latent(site)
        return (
            sites.constrain(site, given) if is_latent else sites.parameter_constraint(site)(given)
        )

    return sites.trace_with(program, entries, value_of)


def _log_density(site: Site) -> Scalar:
    bare = sites.bare_distribution(site)
    if isinstance(bare, Delta):  # its own density has no gradient
        return -((site["value"] - bare.v) ** 2).sum()
    return sites.log_density(site)


def _agree(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(np.abs(first - second).max() <= AGREEMENT * np.abs(first).max())


@sites.unvalidated()
def check_program(model: Declared, entries: Entries) -> None:
    """Refuse a user's program whose fit would fail obscurely, or be silently wrong."""
    name, num_topics = type(model).__name__, model.num_topics
    shapes = (entries.num_docs, num_topics), (num_topics, entries.num_words)

    def inspect(entries: Entries) -> None:
        trace = sites.trace_program(model, entries)
        for result, shape in zip(sites.RESULT_SITES, shapes, strict=True):
            if result not in trace or jnp.shape(trace[result]["value"]) != shape:
                raise InputError(f"{name}.program needs a site {result!r} of shape {shape}")
        if not sites.observed(trace):
            raise InputError(f"{name}.program observes nothing: end it with observe_words")
        if (
            "word" in trace
            and trace["word"]["cond_indep_stack"]
            and sites.is_over_entries(trace["word"])
        ):
            raise InputError(f"{name}.program must call observe_words outside every plate")
        if entries.batch_size and "documents" not in trace:
            raise InputError(
                f"batch_size would do nothing: {name}.program must declare its documents "
                "inside `with entries.documents() as docs`"
            )

    jax.eval_shape(inspect, entries)
