"""Runs with chosen scores, which cost no fit."""

import numpy as np
import pytest

import ppl_topics as pt
from ppl_topics.experiments.experiment import Experiment
from ppl_topics.results.scored_run import MEASURES, ScoredRun


@pytest.fixture
def scripted(monkeypatch):
    """``compare`` as it is, but for the fits: the method numbered n loses ``gaps[n]`` a token."""

    def compare(gaps, corpus, *, trial=0, of_seeds=0.01, of_docs=0.0, model=None, **options):
        def attempt(experiment, candidate, seed):
            name, model, method = candidate
            tokens, number = experiment.held_out.tokens, method.burn_in
            liking = np.random.default_rng([trial, number]).normal(0, of_docs, len(tokens))
            rng = np.random.default_rng([trial, number, seed, model.num_topics])
            losses = tokens * (7 + gaps[number] + liking + rng.normal(0, of_seeds))
            score = float(np.exp(losses.sum() / tokens.sum()))
            return ScoredRun(
                *(name, repr(model), "Gibbs", model.num_topics, seed),
                {"fitted_start": "AnnealedStart()"},
                measures=dict.fromkeys(MEASURES, 1.0) | {"perplexity": score},
                curve=[
                    {"steps": n, "passes": n, "seconds": n / 9, "perplexity": score * 2 / n}
                    for n in (1, 2)
                ],
                log_likelihood=-losses,
                topic_word=np.eye(2),
            )

        monkeypatch.setattr(Experiment, "_attempt", attempt)
        names = options.pop("names", "abcdef")
        methods = {names[number]: pt.Gibbs(number) for number in range(len(gaps))}
        return pt.compare(model or pt.LDA(3), corpus, methods, **options)

    return compare
