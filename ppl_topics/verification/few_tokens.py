"""Five tokens, on which a sampler's whole posterior can be listed, under several priors."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from ppl_topics.corpus import Corpus
from ppl_topics.models import Model
from ppl_topics.models.changes import as_fitted, cut_down, with_priors, with_settings
from ppl_topics.verification import samples
from ppl_topics.verification.subject import Subject

FEW_TOKENS = ((2, 1, 0), (1, 0, 1))
FEW_LENGTHS = tuple(map(sum, FEW_TOKENS))
# A sampler's faults show best under small, unequal priors.
UNEQUAL_PRIORS = {
    "moderate": {"alpha": (0.3, 0.5, 0.9), "beta": (0.25, 0.7, 0.4)},
    "small": {"alpha": (0.05, 0.01, 0.2), "beta": (0.1, 0.004, 0.02)},
}


def few_tokens(given: Subject, learned: Mapping[str, Any]) -> tuple[dict[str, Model], Corpus]:
    """The models have fixed priors and one shape. The user's own has the ``learned`` values."""
    whole, metadata = given.corpus, given.corpus.metadata
    corpus = samples.part_of(whole, np.array([0, whole.num_docs - 1]), np.array(FEW_TOKENS))
    words = np.resize(np.arange(whole.num_words), corpus.num_words)
    num_topics, values = min(given.model.num_topics, samples.TINY_TOPICS), given.parameters(learned)
    fitted = as_fitted(with_priors(given.model, values, fixed=True), values, metadata)
    model = cut_down(fitted, num_topics, words)
    own = {
        name: np.asarray(prior, float)
        for name, prior in model.parts.prior_values(len(words)).items()
    }
    models = {"your own": with_settings(model, own)}
    unfitted = replace(given, model=cut_down(given.model, num_topics, words), corpus=corpus)
    for kind, priors in UNEQUAL_PRIORS.items():
        unequal = {name: _rows(priors[name], prior.shape) for name, prior in own.items()}
        regressors = {x: _nearest(unfitted, x, priors["alpha"]) for x in given.regressors}
        models[kind] = as_fitted(with_settings(model, unequal), regressors, metadata)
    return models, corpus


def _rows(prior: tuple[float, ...], shape: tuple[int, ...]) -> np.ndarray:
    """A prior that has several rows gets rows that differ."""
    return np.resize([*prior, prior[1] / 2], shape)


def _nearest(subject: Subject, name: str, alpha: tuple[float, ...]) -> np.ndarray:
    """The parameter at which the program's α is as near to that as the covariates allow."""
    first = subject.initial[name]

    def misses(flat: np.ndarray) -> np.ndarray:
        found = subject.declared({name: flat.reshape(first.shape)}).alpha
        return np.append(np.log(found / _rows(alpha, found.shape)), 0.01 * flat)

    return least_squares(misses, 0 * first.ravel(), method="lm").x.reshape(first.shape)
