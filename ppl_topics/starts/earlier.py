"""Starts that go on from an earlier fit."""

import jax
import jax.numpy as jnp

from ppl_topics.kernels.dirichlet import expected_log
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.kernels.sweep import sweep_from_logs
from ppl_topics.posteriors import MeanField
from ppl_topics.starts.base import Earlier, InitialPoint, Start, StartContext, as_floats


class MeanFieldStart(Start):
    """The γ and ρ of an earlier fit, so that variational updates go on exactly from there."""

    q: MeanField

    def build(self, context: StartContext) -> tuple[InitialPoint, int]:
        q = jax.tree.map(as_floats, MeanField(self.q.gamma, self.q.rho, self.q.alpha, self.q.beta))
        return context.call(_point, q.replace(gamma=context.placement.put_docs(q.gamma))), 1


class ContinuedStart(Start):
    """A start at an earlier fit's proportions and topics, with what else that fit found."""

    start: Start
    earlier: Earlier

    def build(self, context: StartContext) -> tuple[InitialPoint, int]:
        point, passes = self.start.build(context)
        return point._replace(earlier=self.earlier), passes


def _point(data: DeviceCounts, q: MeanField) -> InitialPoint:
    expected = sweep_from_logs(data, expected_log(q.gamma), expected_log(q.rho).T)
    return InitialPoint(jnp.asarray(q.doc_topic), jnp.asarray(q.topic_word), expected, q)
