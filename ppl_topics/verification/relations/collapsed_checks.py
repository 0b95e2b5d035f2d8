"""The relations of a method that takes one token's conditional at expected counts, as CVB0 does."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from jaxtyping import Float, Int

from ppl_topics.kernels.arrays import normalise
from ppl_topics.methods.claims import ExpectedConditional
from ppl_topics.verification.relations import mean_field_checks as mean_field
from ppl_topics.verification.relations import prior_checks
from ppl_topics.verification.relations.mean_field_checks import SMALL_COUNT
from ppl_topics.verification.result import LEARNING, UPDATE, Check
from ppl_topics.verification.runs import Stage
from ppl_topics.verification.subject import Subject


class Shares(NamedTuple):
    """The corpus's entries, and the η of each."""

    doc: Int[np.ndarray, " E"]
    word: Int[np.ndarray, " E"]
    tokens: Float[np.ndarray, " E"]
    eta: Float[np.ndarray, "E K"]


def expected_conditional_checks(subject: Subject, claim: ExpectedConditional) -> Iterator[Check]:
    if claim.learns and (others := subject.regressors):
        subject.findings.unchecked[LEARNING] = f"Minka's fixed point is not for {', '.join(others)}"
    first = _shares(claim, subject.first)
    table = sp.csr_matrix((first.tokens, (first.doc, first.word)), subject.corpus.counts.shape)
    title = "The method's entries are those of the corpus"
    yield subject.exact(UPDATE, title, abs(table - subject.corpus.counts).max(), 0, 1)
    yield from prior_checks.begun_as_declared(
        subject, subject.beginning.stage.posterior.site_values()
    )
    for before, after in chain([(subject.beginning.stage, subject.first)], subject.steps()):
        if not (positive := mean_field.is_dirichlet(after)).passed:
            yield positive
            return
        old, new = _shares(claim, before), _shares(claim, after)
        was, now = before.posterior.site_values(), after.posterior.site_values()
        counts = _counts(subject, old if claim.ahead else new)
        for name, found, prior, count in zip(
            ("gamma", "rho"),
            mean_field.concentrations(after),
            subject.declared(now),
            counts,
            strict=False,
        ):
            title = f"A step's {name} = prior + expected counts"
            yield subject.exact(UPDATE, title, found, prior + count, SMALL_COUNT, after)
        yield _conditional(subject, old, new, after if claim.ahead else before, after)
        if claim.learns:
            yield from prior_checks.minka_steps(subject, was, now, counts, after, expected=True)
        else:
            yield from prior_checks.unchanged(subject, {}, now, after)
        yield mean_field.reported_likelihood(subject, after)
        yield from mean_field.posterior_checks(subject, after)


def _shares(claim: ExpectedConditional, stage: Stage) -> Shares:
    doc, word, count, eta = stage.read(claim.shares, with_data=True)
    doc, word, count = np.broadcast_arrays(doc, word, count)
    real = count > 0
    return Shares(doc[real], word[real], count[real].astype(float), eta[real].astype(float))


def _counts(subject: Subject, shares: Shares) -> tuple[np.ndarray, np.ndarray]:
    docs, words = (np.zeros((size, shares.eta.shape[1])) for size in subject.corpus.counts.shape)
    np.add.at(docs, shares.doc, shares.tokens[:, None] * shares.eta)
    np.add.at(words, shares.word, shares.tokens[:, None] * shares.eta)
    return docs, words.T


def _conditional(subject: Subject, old: Shares, new: Shares, priors: Stage, stage: Stage) -> Check:
    """Given the other tokens, a token's topic and word follow the means of the two Dirichlets."""
    alpha, beta, _ = subject.declared(priors.posterior.site_values())
    docs, words = _counts(subject, old)
    gamma, rho = alpha + docs, beta + words
    with_own = gamma[old.doc], rho.T[old.word], rho.sum(1)
    in_doc, of_word, in_all = others = [counts - old.eta for counts in with_own]
    expected = normalise(in_doc * of_word / in_all)
    # Taking a token's own share from a count that holds little else cancels most digits.
    lost = sum(whole / rest for whole, rest in zip(with_own, others, strict=True)) / 100
    floor = expected * (lost + (expected * lost).sum(1, keepdims=True)) + 1e-6
    title = "A step's eta = the program's conditional of one token, given the rest"
    return subject.exact(UPDATE, title, new.eta, expected, floor, stage)
