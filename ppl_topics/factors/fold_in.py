"""New documents under a fitted prior: the factor's own updates, with the topics held fixed."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jaxtyping import Array, Float

from ppl_topics.factors.base import Factor
from ppl_topics.kernels.arrays import blocks_of, round_up_to_bucket
from ppl_topics.kernels.compiling import TunedJit
from ppl_topics.kernels.layouts import DeviceCounts, lay_out
from ppl_topics.kernels.metadata import Metadata
from ppl_topics.kernels.sweep import sweep_from_logs
from ppl_topics.models.parts import Proportions

MOST_STEPS, TOL = 200, 1e-5
CALM_STEPS = 4  # A factor may refuse a step, so one small change does not show that it has settled.


def fold_in(
    kind: type[Factor],
    part: Proportions,
    word_logs: Float[Array, "K V"],
    counts: sp.csr_matrix,
    metadata: Metadata,
) -> Float[np.ndarray, "D K"]:
    """The proportions that a factor of this kind finds. The part must leave nothing to learn."""
    size, found = part.num_topics, np.empty((counts.shape[0], part.num_topics))
    for docs in blocks_of(np.full(len(found), size)):
        # Padding to a few sizes lets calls share their compiled programs.
        rows, entries = max(docs.stop - docs.start, 8), max(counts[docs].nnz, 4096)
        room = {"rows": round_up_to_bucket(rows), "capacity": round_up_to_bucket(entries)}
        data = lay_out(counts[docs], size, docs_only=True, metadata=metadata.take(docs), **room)
        settled = TunedJit(_settled, "kind")(part, data.grouped(), word_logs, kind=kind)
        found[docs] = np.asarray(settled)[: docs.stop - docs.start]
    return found


def _settled(
    part: Proportions, data: DeviceCounts, word_logs: Float[Array, "K V"], *, kind: type[Factor]
) -> Any:
    def update(carry: tuple[Factor, Array, Array]) -> tuple[Factor, Array, Array]:
        q, steps, calm = carry
        after = q.updated(part, data, sweep_from_logs(data, q.expected_log(), word_logs.T).docs)
        change = data.max_over_docs(jnp.abs(after.table() - q.table())).max()
        return after, steps + 1, jnp.where(change < TOL, calm + 1, 0)

    even = jnp.zeros((data.num_docs, part.num_topics))
    first = kind.first(part, data, sweep_from_logs(data, even, word_logs.T).docs, {})
    return jax.lax.while_loop(
        lambda carry: (carry[1] < MOST_STEPS) & (carry[2] < CALM_STEPS),
        update,
        (first, jnp.int32(0), jnp.int32(0)),
    )[0].table()
