"""From a restart to a ``Fit``: what was found, and a true record of how."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np

from ppl_topics.corpus import Corpus
from ppl_topics.methods.base import Method, Traits
from ppl_topics.models import Learned, Model
from ppl_topics.posteriors import Posterior
from ppl_topics.results import Fit, History
from ppl_topics.results.prediction import Prediction
from ppl_topics.results.training import fields_of_corpus
from ppl_topics.training.loop import Restart

UNMOVED = 1e-6  # a relative change in a prior that is only rounding


@dataclass(frozen=True)
class Setup:
    """What a fit is of.

    Attributes:
        declared: the model as it was given.
        model: the same, with its learned priors bounded, and starting from any earlier fit's.
    """

    declared: Model
    model: Model
    corpus: Corpus
    method: Method
    traits: Traits
    settings: dict[str, Any]
    prediction: Prediction

    def result(self, run: Restart, finished: list[float]) -> Fit:
        """The fit so far. ``finished`` has the last objective of each restart that has ended."""
        posterior, corpus, tuned = run.posterior(), self.corpus, run.tuned()
        initial = jax.device_get(self.model.prior_values(corpus.num_words))
        found = posterior.site_values() if initial else {}
        found = {name: found[name] for name in found.keys() - set(self.prediction.own_sites)}
        priors = {name: found.get(name, value) for name, value in initial.items()}
        learned = {
            name: "symmetric" if how.symmetric else "vector"
            for name, how in self.model.learned_priors.items()
            if not np.allclose(priors[name], initial[name], rtol=UNMOVED, atol=0)
        }
        bounds = {
            name: [bound if np.isfinite(bound) else None for bound in how.bounds]
            for name, how in self.model.learned_priors.items()
            if name in learned
        }
        settings = self.settings | {"settles_after": self.traits.settles_after}
        if np.isfinite(run.stopping.seconds):  # so that the settings repeat the fit
            settings["max_steps"] = run.steps
        before_steps = run.start_passes + tuned.pop("extra_passes", 0)
        history = History(
            objective_name=self.traits.objective,
            objective=np.array(run.objective),
            seconds=np.array(run.seconds),
            passes=before_steps + self.traits.passes_per_step * np.arange(1.0, run.steps + 1),
            compile_seconds=run.clock.compile_seconds,
            total_seconds=run.clock.seconds,
            restart_objectives=np.array(finished or run.objective[-1:]),
        )
        model = self.declared.with_prior_values(priors, fixed=True)
        return Fit(
            model=model.as_fitted(posterior.other_values(), corpus.metadata),
            posterior=posterior,
            history=history,
            status=run.status,
            settings=settings | ({"learned": learned, "bounds": bounds} if initial else {}),
            doc_smoothing=self.traits.doc_smoothing,
            tuned=tuned,
            **fields_of_corpus(corpus, word_totals=run.placement.word_totals),
            prediction=replace(self.prediction, fold_in_name=_own_fold_in(posterior)),
        )


def warn_of_unlearned_priors(declared: Model, fit: Fit) -> None:
    """A prior that is merely left out may keep its default. ``Learned()`` asks for more."""
    for name in declared.prior_names:
        asked = isinstance(getattr(declared, name), Learned) and declared.num_topics > 1
        if asked and name not in fit.settings["learned"]:
            warnings.warn(
                f"{name} is declared as Learned, but {fit.settings['method']} left it at its "
                "initial value; VariationalEM, CVB0 and the samplers learn priors",
                stacklevel=3,
            )


def _own_fold_in(posterior: Posterior) -> str | None:
    is_ours = type(posterior).fold_in.__module__.startswith("ppl_topics.")
    return None if is_ours else type(posterior).__name__
