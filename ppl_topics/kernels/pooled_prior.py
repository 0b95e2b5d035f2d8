"""The regressed prior of a chain on one device, computed once for each distinct row of x.

Categories and years have few distinct rows. The steps are those of ``RegressedPrior``, with each
term of Minka's bound summed over the documents that share a row.
"""

from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from ppl_topics.kernels import regression
from ppl_topics.kernels.arrays import to_device
from ppl_topics.kernels.dirichlet import expected_log
from ppl_topics.kernels.doc_priors import RegressedPrior, Regression
from ppl_topics.kernels.sparse_counts import Counts, SparseCounts
from ppl_topics.kernels.special import digamma
from ppl_topics.kernels.tokens import Tokens


class PooledPrior(RegressedPrior):
    """Document d has the covariates ``distinct[row[d]]``."""

    distinct: Float[Array, "G P"]
    row: Int[Array, " D"]

    @classmethod
    def of(cls, prior: RegressedPrior) -> Self:
        distinct, row = np.unique(np.asarray(prior.x), axis=0, return_inverse=True)
        pooling = to_device(distinct), jax.device_put(row.ravel().astype(np.int32))
        return cls(prior.alpha, prior.x, prior.coefficients, prior.sigma, *pooling)

    def _moved(self, coefficients: Float[Array, "K P"]) -> Self:
        alpha = regression.concentration(self.distinct, coefficients)
        return self.replace(alpha=alpha[self.row], coefficients=coefficients)

    def _regression(self, tokens: Tokens, counts: Counts) -> Regression:
        """Each distinct row stands as one document."""
        data, size = tokens.documents, len(self.distinct)
        alpha = regression.concentration(self.distinct, self.coefficients)
        b = regression.gain_of_length(data, alpha.sum(1)[self.row])[:, None]
        if isinstance(counts, SparseCounts):
            at = self.row[counts.row], counts.topic
            own = alpha[at]
            gains = (
                jnp.zeros_like(alpha)
                .at[at]
                .add(jnp.where(counts.count > 0, digamma(counts.count + own) - digamma(own), 0))
            )
        else:
            before = expected_log(alpha)[self.row] - b
            of_docs = regression.gains_of_counts(jnp.asarray(counts), self.alpha, before)
            gains = jax.ops.segment_sum(of_docs, self.row, size)
        terms = regression.Terms(alpha * gains, alpha * jax.ops.segment_sum(b, self.row, size))
        rows = data.replace(is_document=jnp.ones(size, bool))
        return rows, self.distinct, self.coefficients, terms, self.sigma
