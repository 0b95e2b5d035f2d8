"""Another library's logistic-normal prior, as the CTM or STM that has it."""

import re
from collections.abc import Sequence

import numpy as np

from ppl_topics.corpus import Corpus
from ppl_topics.corpus.design import Design
from ppl_topics.corpus.metadata import with_labels
from ppl_topics.errors import InputError
from ppl_topics.models import CTM, STM
from ppl_topics.models.priors import INITIAL_PRIOR
from ppl_topics.results.libraries import Logits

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


def _formula(terms: Sequence[str]) -> str:
    """The formula whose columns have these names, such as "party[T.Whig]" and "s(year)[0]"."""
    factors = (re.sub(r"\[.*?\](?=:|$)", "", term) for term in terms)
    return " + ".join(dict.fromkeys(factors))
