"""A fit as a pure function, which ``jit``, ``vmap`` and ``grad`` go through."""

import dataclasses
import json
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from ppl_topics import checks
from ppl_topics.corpus import Corpus, as_corpus
from ppl_topics.errors import InputError
from ppl_topics.identity import settings_of
from ppl_topics.kernels.arrays import Scalar, normalise, to_device
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.methods.base import Method, check_fits
from ppl_topics.methods.catalog import checked_method, method_for
from ppl_topics.models import Model, checked_model
from ppl_topics.models.base import check_laid_out
from ppl_topics.posteriors import Posterior
from ppl_topics.pytree import fields_of, is_traced, static
from ppl_topics.runtime.placement import Placement
from ppl_topics.starts.base import FLOOR, point_at
from ppl_topics.training.loop import firmly_typed


class LaidOutCorpus(DeviceCounts):
    """What :func:`lay_out` returns: counts that a sweep takes, and what a run needs besides.

    Attributes:
        critical_tau: below which tempered EM would merge ``num_topics`` topics of this corpus.
        prepared: the ``data`` of the method that it was laid out for, if any.
        prepared_for: that method's static settings, and its numbers.
    """

    critical_tau: Scalar = dataclasses.field(kw_only=True)
    prepared: Any = dataclasses.field(kw_only=True)
    prepared_for: Any = static(kw_only=True)
    num_topics: int = static(kw_only=True)
    has_whole_counts: bool = static(kw_only=True)


class Run(NamedTuple):
    """What :func:`run` returns: the objective after each step, and the last posterior."""

    objective: Float[Array, " steps"]
    posterior: Posterior


def lay_out(
    corpus: Corpus,
    num_topics: int | None = None,
    *,
    model: Model | None = None,
    method: Method | None = None,
) -> LaidOutCorpus:
    """Put a corpus on the device, as a pytree for :func:`run` and ``sweep``, outside ``jit``.

    Args:
        corpus: the documents; a count matrix also works.
        num_topics: K; by default the model's.
        model: needed if it reads metadata, or to prepare for a method.
        method: needed if it takes the corpus in a form of its own, as ``OnlineVB``, ``Gibbs``,
            ``SVI`` and ``NUTS`` do. By default the model's.
    """
    corpus, prepared = as_corpus(corpus, model), None
    if not corpus.counts.nnz:
        raise InputError("the corpus has no tokens: every document is empty")
    if model is None:
        if method is not None:
            raise InputError("to lay a corpus out for a method, give the model too")
        placement = Placement(corpus.counts, checks.whole_number("num_topics", num_topics))
    else:
        method = checked_method(model, corpus, method)
        if num_topics not in (None, model.num_topics):
            raise InputError(f"num_topics is {num_topics}, and the model has {model.num_topics}")
        placement = Placement(corpus.counts, model.num_topics, model.read_metadata(corpus.metadata))
        if method._traceable_prepare() is None:
            prepared = method.prepare(model, corpus, placement)
    return LaidOutCorpus(
        **fields_of(placement.laid_out),
        critical_tau=to_device(placement.critical_tau),
        prepared=prepared,
        prepared_for=None if prepared is None else _described(method),
        num_topics=placement.num_topics,
        has_whole_counts=corpus.has_whole_counts,
    )


def run(
    model: Model,
    data: LaidOutCorpus,
    key: PRNGKeyArray,
    num_steps: int = 50,
    method: Method | None = None,
) -> Run:
    """Take exactly ``num_steps`` steps from a random start, as a pure function.

    Priors and a method's numbers may be traced. Nothing here can look at a value, so a state
    that turns NaN is returned as it is, where ``fit`` would raise.

    Example:
        >>> data = lay_out(corpus, num_topics=20)
        >>> jax.grad(lambda alpha: run(LDA(20, alpha), data, key).objective[-1])(0.1)
    """
    method = method_for(checked_model(model), method)
    if not isinstance(data, LaidOutCorpus):
        raise InputError(f"run takes what pt.lay_out returns, not a {type(data).__name__}")
    if not hasattr(key, "dtype"):
        raise InputError(f"key must be a JAX key, such as jax.random.key(0), not {key!r:.40}")
    if data.num_topics != model.num_topics:
        raise InputError(
            f"the corpus was laid out for num_topics={data.num_topics}, "
            f"and the model has {model.num_topics}"
        )
    check_laid_out(model, data.metadata)
    check_fits(method, model, whole_counts=data.has_whole_counts)
    if not (method._traceable_prepare() or _was_prepared(data, method)):
        raise InputError(
            f"{method!r} takes the corpus in a form of its own: "
            "lay it out with pt.lay_out(corpus, model=model, method=method)"
        )
    # Whole numbers stay static, since a gradient cannot pass a loop of traced length.
    model, method = jax.tree.map(
        lambda x: np.asarray(x) if isinstance(x, float) else x, (model, method)
    )
    return _run(model, method, data, key, checks.whole_number("num_steps", num_steps))


def _described(method: Any) -> tuple[str, str | None]:
    numbers = None if is_traced(method) else json.dumps(settings_of(method))
    return type(method).__qualname__ + repr(jax.tree.map(lambda _: 0, method)), numbers


def _was_prepared(data: LaidOutCorpus, method: Method) -> bool:
    """Traced numbers cannot be compared, nor could ``prepare`` have read them."""
    (structure, numbers), before = _described(method), data.prepared_for or (None, None)
    return structure == before[0] and numbers in (None, before[1])


@eqx.filter_jit
def _run(
    model: Model, method: Method, data: LaidOutCorpus, key: PRNGKeyArray, num_steps: int
) -> Run:
    prepare = method._traceable_prepare()
    own = prepare(data, data.critical_tau) if prepare else data.prepared
    doc_key, word_key, init_key = jax.random.split(jax.random.fold_in(key, 0), 3)
    doc_topic = jax.random.exponential(doc_key, (data.num_docs, model.num_topics))
    topic_word = jax.random.exponential(word_key, (model.num_topics, data.num_words))
    start = point_at(data, (normalise(doc_topic + FLOOR), normalise(topic_word + FLOOR)))

    @jax.checkpoint  # A gradient then keeps one state a step, and nothing else.
    def take_step(state: Any, step: Array) -> tuple[Any, Scalar]:
        state, objective = method.step(model, own, state, jax.random.fold_in(key, step))
        return firmly_typed(state), jnp.asarray(objective, float)

    first = firmly_typed(method.init(model, own, start, init_key))
    last, objective = jax.lax.scan(take_step, first, jnp.arange(1, num_steps + 1))
    return Run(objective, method.posterior(model, own, last))
