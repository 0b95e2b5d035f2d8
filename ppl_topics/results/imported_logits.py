"""Another library's logistic-normal prior, as the CTM or STM that has it."""

import re
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from scipy.special import softmax

from ppl_topics.corpus import Corpus
from ppl_topics.corpus.design import Design
from ppl_topics.corpus.metadata import with_labels
from ppl_topics.errors import InputError
from ppl_topics.models import CTM, STM
from ppl_topics.models.priors import INITIAL_PRIOR
from ppl_topics.results.libraries import Logits

LEAST_AGREEMENT = 0.5  # a correlation
BETA = INITIAL_PRIOR["beta"]  # It is fixed only so that the model leaves nothing to learn.


def model_of_logits(
    logits: Logits, num_topics: int, corpus: Corpus, formula: str | None, origin: str
) -> CTM | STM:
    """Each library codes covariates in its own way, so Γ is found again from the logits."""
    means, covariance = np.asarray(logits.means, float), np.asarray(logits.covariance, float)
    covariance = (covariance + covariance.T) / 2
    if not logits.terms:
        if formula is not None:
            raise InputError(f"formula= does not apply: {origin} has no covariates")
        return CTM(num_topics, BETA, means.mean(0), covariance)
    if len(means) != len(corpus):
        raise InputError(
            f"{origin} was fitted to {len(means):,} documents, and the corpus has {len(corpus):,}: "
            "its prior follows their covariates, so give the same documents in the same order"
        )
    frame = with_labels(corpus.metadata, corpus.labels)
    try:
        design = Design.learn(
            formula or _formula(logits.terms), frame, len(corpus), standardise=True
        )
    except InputError as error:
        if formula is not None:
            raise
        raise InputError(
            f"the prior of {origin} follows {', '.join(logits.terms):.100}, which the metadata "
            f"does not give ({error}): name its covariates with formula="
        ) from None
    if len(design.names) != 1 + len(logits.terms):
        raise InputError(
            f"{origin} has {len(logits.terms)} covariates beside its intercept, and "
            f"{design.formula!r} gives {len(design.names) - 1}: name the same ones with formula="
        )
    coefficients = np.linalg.lstsq(design.matrix(frame, len(corpus)), means)[0].T
    prior = {"coefficients": coefficients, "covariance": covariance, "coding": design.to_json()}
    return STM(num_topics, design.formula, beta=BETA, **prior)


def check_order(logits: Logits, doc_topic: Float[np.ndarray, "D K"], origin: str) -> None:
    """Refuse documents whose words do not give roughly the proportions that the library found."""
    means = np.asarray(logits.means, float)
    theirs = softmax(np.pad(means, ((0, 0), (0, doc_topic.shape[1] - means.shape[1]))), 1)
    first, second = (rows - rows.mean(0) for rows in (theirs, doc_topic))
    if (first * second).sum() < LEAST_AGREEMENT * np.linalg.norm(first) * np.linalg.norm(second):
        raise InputError(
            f"the corpus's documents do not have the proportions that {origin} found for them: "
            "give the same documents in the same order, since its prior follows their covariates"
        )


def _formula(terms: Sequence[str]) -> str:
    """The formula whose columns have these names, such as "party[T.Whig]" and "s(year)[0]"."""
    factors = (re.sub(r"\[.*?\](?=:|$)", "", term) for term in terms)
    return " + ".join(dict.fromkeys(factors))
