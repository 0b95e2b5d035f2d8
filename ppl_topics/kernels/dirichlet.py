"""Expectations under Dirichlet distributions, one to a row."""

from jaxtyping import Array, Float

from ppl_topics.kernels.arrays import AnyArray, Scalar
from ppl_topics.kernels.special import digamma, log_gamma


def expected_log(concentration: Float[AnyArray, "rows n"]) -> Float[Array, "rows n"]:
    """E log x = ψ(a) − ψ(Σa)."""
    return digamma(concentration) - digamma(concentration.sum(-1, keepdims=True))


def expected_log_density(
    concentration: Float[AnyArray, "#rows n"], mean_log: Float[Array, "rows n"]
) -> Scalar:
    """Σ_rows E log Dirichlet(x | a) = Σ_rows [C(a) + Σ (a − 1) E log x]."""
    log_normaliser = log_gamma(concentration.sum(-1)) - log_gamma(concentration).sum(-1)
    return (log_normaliser + (mean_log * (concentration - 1)).sum(-1)).sum()


def divergence(
    posterior: Float[AnyArray, "rows n"],
    prior: Float[AnyArray, "#rows n"],
    mean_log: Float[Array, "rows n"],
) -> Float[Array, " rows"]:
    """KL(Dirichlet(posterior) ‖ Dirichlet(prior)) of each row, given the posterior's E log x.

    Terms are paired before they are summed: most entries of a posterior are close to the
    prior, and float32 would lose their difference between two large totals.
    """
    entries = log_gamma(prior) - log_gamma(posterior) + mean_log * (posterior - prior)
    return log_gamma(posterior.sum(-1)) - log_gamma(prior.sum(-1)) + entries.sum(-1)


def log_evidence(counts: Float[Array, "rows n"], prior: Float[Array, "#rows n"]) -> Scalar:
    """Σ_rows log P(a sequence with these counts), with its Dirichlet integrated out."""
    entries = log_gamma(counts + prior) - log_gamma(prior)
    totals = log_gamma(prior.sum(-1)) - log_gamma((counts + prior).sum(-1))
    return (totals + entries.sum(-1)).sum()
