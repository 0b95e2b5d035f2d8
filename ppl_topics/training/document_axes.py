"""Which arrays of a method have a row for each document, so that a mesh can gather them."""

from typing import Any

import jax
import jax.numpy as jnp

from ppl_topics.corpus import Corpus
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.runtime.placement import SHARED, UNKNOWN, Placement
from ppl_topics.starts.base import point_at
from ppl_topics.training.loop import DocumentAxes, Problem


def find_document_axes(problem: Problem, corpus: Corpus, placement: Placement) -> DocumentAxes:
    """They are the axes that grow when each device gets room for one more document."""
    if (roomier := placement.with_spare_row()) is None:
        return DocumentAxes(None, None)
    grown = problem._replace(data=problem.method.prepare(problem.model, corpus, roomier))
    now, then = (
        jax.tree.leaves(
            jax.eval_shape(where.program(_first).function, what, where.laid_out), is_leaf=_is_part
        )
        for what, where in ((problem, placement), (grown, roomier))
    )
    return DocumentAxes(
        *(
            [_axis(*pair) for pair in zip(*map(jax.tree.leaves, parts), strict=True)]
            for parts in zip(now, then, strict=True)
        )
    )


def _is_part(node: Any) -> bool:
    return isinstance(node, dict) and node.keys() == {"part"}


def _first(problem: Problem, data: DeviceCounts) -> list[dict[str, Any]]:
    method, model, own = problem
    shapes = (data.num_docs, model.num_topics), (model.num_topics, data.num_words)
    point = point_at(data, (jnp.ones(shapes[0]), jnp.ones(shapes[1])))
    state = jax.tree.map(jnp.asarray, method.init(model, own, point, jax.random.key(0)))
    return [{"part": state}, {"part": method.posterior(model, own, state)}]


def _axis(now: Any, grown: Any) -> int:
    """Both have a first axis of devices."""
    growth = [after - before for before, after in zip(now.shape, grown.shape, strict=True)][1:]
    if not any(growth):
        return SHARED
    return growth.index(1) if sum(map(abs, growth)) == 1 else UNKNOWN
