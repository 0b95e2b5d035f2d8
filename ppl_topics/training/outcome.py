"""From a restart to a ``Fit``: what was found, and a true record of how."""

from dataclasses import replace
from typing import Any

import jax
import numpy as np

from ppl_topics.expressions import Code, code_of, is_ours
from ppl_topics.models.changes import as_fitted, with_priors
from ppl_topics.results import Fit, History
from ppl_topics.results.prediction import Prediction
from ppl_topics.results.record import Record
from ppl_topics.results.training import fields_of_corpus
from ppl_topics.runtime.environment import environment
from ppl_topics.training.loop import Restart
from ppl_topics.training.plan import Plan

UNMOVED = 1e-6  # A smaller relative change in a prior is only rounding.


def fit_of(plan: Plan, run: Restart, finished: list[float], prediction: Prediction) -> Fit:
    """The fit so far. ``finished`` has the last objective of each restart that has ended."""
    posterior, corpus, tuned = run.posterior(), plan.corpus, run.tuned()
    initial = jax.device_get(plan.model.parts.prior_values(corpus.num_words))
    found = posterior.site_values() if initial else {}
    priors = {name: found.get(name, value) for name, value in initial.items()}
    # A prior that an earlier fit's start chose was learned there, though it stays as it is here.
    held = found.keys() & plan.model.parts.chosen if isinstance(plan.start_argument, Fit) else ()
    moved = {
        name: name in held or not np.allclose(priors[name], initial[name], rtol=UNMOVED, atol=0)
        for name in plan.model.parts.learned
    }
    before_steps = run.start_passes + tuned.pop("extra_passes", 0)
    history = History(
        objective_name=plan.traits.objective,
        objective=np.array(run.objective),
        seconds=np.array(run.seconds),
        passes=before_steps + plan.traits.passes_per_step * np.arange(1.0, run.steps + 1),
        compile_seconds=run.clock.compile_seconds,
        total_seconds=run.clock.seconds,
        restart_objectives=np.array(finished or run.objective[-1:]),
    )
    own_fold_in = None if is_ours(type(posterior).fold_in) else type(posterior).__name__
    model = with_priors(plan.declared, priors, fixed=True)
    return Fit(
        model=as_fitted(model, posterior.other_values(), corpus.metadata),
        posterior=posterior,
        history=history,
        status=run.status,
        record=_record(plan, run, moved),
        tuned=tuned,
        **fields_of_corpus(corpus, word_totals=run.placement.word_totals),
        prediction=replace(prediction, fold_in_name=own_fold_in),
    )


def _record(plan: Plan, run: Restart, moved: dict[str, bool]) -> Record:
    learned = {name: plan.model.parts.learned[name] for name in moved if moved[name]}
    kinds: dict[str, Any] = {
        name: "symmetric" if how.symmetric else "vector" for name, how in learned.items()
    }
    others = (part for part in plan.declared.parts if not part.is_conjugate)
    kinds |= {name: "point" for part in others for name in part.open_sites}
    start = plan.start_argument
    start_code = Code.gap(f"the earlier {start!r}") if isinstance(start, Fit) else code_of(start)
    machine, stopping = environment(), plan.stopping
    return Record(
        model=repr(plan.declared),
        method=repr(plan.method),
        start=repr(start),
        code={"model": code_of(plan.declared), "method": code_of(plan.method), "start": start_code},
        seed=plan.seed,
        restarts=plan.restarts,
        # A fit that the clock ended is repeated by its number of steps.
        max_steps=run.steps if np.isfinite(stopping.seconds) else stopping.max_steps,
        tol=stopping.tol,
        settles_after=plan.traits.settles_after,
        budget=plan.budget,
        dtype=machine.pop("dtype"),
        environment=machine,
        learned=kinds,
        bounds={
            name: [bound if np.isfinite(bound) else None for bound in how.bounds]
            for name, how in learned.items()
        },
        chosen=[name for name in plan.model.parts.chosen if name in learned] or None,
        # With one topic, the corpus says nothing of a prior.
        unlearned=tuple(name for name in moved if not moved[name] and plan.model.num_topics > 1),
        method_learns_priors=plan.method.learns_priors,
        doc_smoothing=plan.traits.doc_smoothing,
    )
