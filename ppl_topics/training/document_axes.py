"""Which arrays of a method have a row for each document, so that a mesh can gather them."""

from typing import Any

import jax

from ppl_topics.corpus import Corpus
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.runtime.placement import SHARED, UNKNOWN, Placement
from ppl_topics.training.loop import DocumentAxes, Problem, example_state


def find_document_axes(problem: Problem, corpus: Corpus, placement: Placement) -> DocumentAxes:
    """The axes of documents are those that grow when each device gets room for one more.

    A size alone would not tell, since there may be as many documents as topics or words.
    """
    if (roomier := placement.with_spare_row()) is None:
        return DocumentAxes(None, None)
    grown = problem._replace(data=problem.method.prepare(problem.model, corpus, roomier))
    now = jax.eval_shape(placement.program(_leaves).function, problem, placement.laid_out)
    then = jax.eval_shape(roomier.program(_leaves).function, grown, roomier.laid_out)
    state, posterior = (
        list(map(_axis, jax.tree.leaves(before), jax.tree.leaves(after)))
        for before, after in zip(now, then, strict=True)
    )
    return DocumentAxes(state, posterior)


def _leaves(problem: Problem, data: DeviceCounts) -> tuple[Any, Any]:
    state = example_state(problem, data)
    return state, problem.method.posterior(problem.model, problem.data, state)


def _axis(now: Any, grown: Any) -> int:
    """The first axis of both arrays is that of the devices, and is not counted."""
    growth = [after - before for before, after in zip(now.shape, grown.shape, strict=True)][1:]
    if not any(growth):
        return SHARED
    return growth.index(1) if sum(map(abs, growth)) == 1 else UNKNOWN
