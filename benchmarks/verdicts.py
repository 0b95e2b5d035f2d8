"""How often the cross-check is wrong: the figures of docs/crosscheck.md.

Usage: python benchmarks/verdicts.py STUDY [--cases NAME ...] [--count N] [--seed N]

    mutants   alter one setting, prior or term at a time; each that changes a fit must fail
    seeds     alter nothing; every seed must pass
    smallest  the errors in a sampler's priors that are caught
"""

import argparse
import runpy
import sys
import warnings
from functools import cache
from pathlib import Path
from unittest.mock import patch

import jax
import numpy as np
from mutants import Mutant

import ppl_topics as pt
from ppl_topics.kernels.draws import resample_topics
from ppl_topics.methods.parts import sampling
from ppl_topics.training import fingerprints

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "new_method.py"))
NEW_MODEL = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "new_model.py"))
ALPHA, SHORT = np.array([0.2, 0.5, 0.9]), {"burn_in": 20, "thin": 2, "num_draws": 5}
BOUNDED = pt.Learned(initial=0.1, bounds=(0.03, 0.5))
DMR = pt.DMR(3, "group + year")
STM, DTM = pt.STM(3, "group + year"), pt.DTM(3, "year", periods=4)
CONTENT = pt.STM(3, "year", content="group")
DEFAULTS = {
    "EM": (pt.PLSA(3), pt.EM()),
    "TemperedEM": (pt.LDA(3), pt.TemperedEM()),
    "VariationalEM": (pt.LDA(3), pt.VariationalEM()),
    "OnlineVB": (pt.LDA(3), pt.OnlineVB()),
    "CVB0": (pt.LDA(3), pt.CVB0()),
    "Gibbs": (pt.LDA(3), pt.Gibbs()),
    "ParallelGibbs": (pt.LDA(3), pt.ParallelGibbs()),
    "DMR-VariationalEM": (DMR, pt.VariationalEM()),
    "DMR-Gibbs": (DMR, pt.Gibbs()),
    "DMR-ParallelGibbs": (DMR, pt.ParallelGibbs()),
    "CTM": (pt.CTM(3), pt.VariationalEM()),
    "STM": (STM, pt.VariationalEM()),
    "STM-content": (CONTENT, pt.VariationalEM()),
    "DTM": (DTM, pt.VariationalEM()),
    "MapEM": (pt.LDA(3, 1.2, 1.05), EXAMPLE["MapEM"]()),
    "SparseEM": (pt.LDA(3, 0.1, 0.01), EXAMPLE["SparseEM"]()),
    "CorrelatedEM": (NEW_MODEL["CTM"](3), NEW_MODEL["CorrelatedEM"]()),
}
# Every setting has an effect here, and there are fixed, learned and bounded priors.
MUTATED = {
    "EM": (pt.PLSA(3), pt.EM(0.2, 0.05)),
    "accelerated-EM": (pt.PLSA(3, "cooccurrence"), pt.EM(0.2, 0.05, accelerate=True)),
    "TemperedEM": (pt.LDA(3, ALPHA, 0.1), pt.TemperedEM([0.8, 0.85, 0.9])),
    "VariationalEM": (pt.LDA(3, beta=BOUNDED), pt.VariationalEM()),
    "OnlineVB": (pt.LDA(3, beta=0.1), pt.OnlineVB(7, local_steps=2, total_docs=100)),
    "CVB0": (pt.LDA(3, ALPHA, BOUNDED), pt.CVB0()),
    "Gibbs": (pt.LDA(3, beta=0.1), pt.Gibbs(**SHORT)),
    "ParallelGibbs": (pt.LDA(3, ALPHA), pt.ParallelGibbs(**SHORT)),
    "DMR-VariationalEM": (DMR.replace(beta=0.1), pt.VariationalEM()),
    "DMR-Gibbs": (DMR, pt.Gibbs(**SHORT)),
    "CTM": (pt.CTM(3, 0.1, covariance=np.eye(3) + 0.5), pt.VariationalEM()),
    "STM": (STM.replace(beta=0.1), pt.VariationalEM()),
    "STM-content": (CONTENT.replace(spread=4.0), pt.VariationalEM()),
    "DTM": (DTM.replace(alpha=ALPHA), pt.VariationalEM()),
}
STEPS, SETTLING_STEPS, LEAST_CHANGE = 30, 1000, 1e-4
ERRORS = (1.01, 1.02, 1.03, 1.05)


@cache
def simulated() -> pt.Corpus:
    known = {"group": ["a", "b", "c"] * 8, "year": np.arange(2000, 2024)}
    return pt.LDA(3, 0.3, 0.1).simulate(24, 30, 40, metadata=known).corpus


def verdict(model: pt.Model, method: pt.Method, seed: int) -> str:
    return pt.crosscheck(model, simulated(), method, seed=seed, fit_both_ways=False).verdict


def result_of(model: pt.Model, method: pt.Method, seed: int) -> np.ndarray:
    """A fit's objectives, estimates and priors, in float64."""
    # Newton's steps may be of any length that raises the bound, so only their end is claimed.
    # From a random start, another length can end at another maximum.
    start, steps = ("random", STEPS) if model.parts.are_conjugate else ("sampled", SETTLING_STEPS)
    with jax.enable_x64(True), warnings.catch_warnings(action="ignore"):
        fit = pt.fit(model, simulated(), method, seed=seed, start=start, max_steps=steps, tol=0)
    parts = fit.history.objective, *fit.posterior.site_values().values()
    if not model.parts.are_conjugate:
        parts = (
            fit.history.objective[-1],
            *jax.tree.leaves(fit.model),
            fit.doc_topic,
            fit.topic_word,
        )
    return np.concatenate([np.ravel(part) for part in parts])


def changes_the_result(model: pt.Model, mutant: Mutant, right: np.ndarray, seed: int) -> bool:
    try:
        found = result_of(model, mutant, seed)
    except (pt.NonFiniteError, pt.InputError):
        return True
    return found.shape != right.shape or not np.allclose(
        found, right, rtol=LEAST_CHANGE, atol=LEAST_CHANGE / 100
    )


def mutants(name: str, count: int, seed: int) -> bool:
    model, method = MUTATED[name]
    unaltered = Mutant(method)
    settings, terms = unaltered.faults(model, simulated())
    chosen = settings + [
        terms[i] for i in np.random.default_rng(seed).permutation(len(terms))[:count]
    ]
    right = result_of(model, unaltered, seed)
    harmful = [f for f in chosen if changes_the_result(model, unaltered.having(f), right, seed)]
    missed = [f for f in harmful if verdict(model, unaltered.having(f), seed) != "failed"]
    control = verdict(model, unaltered, seed)
    print(
        f"{name}: {len(chosen)} mutants of {len(settings + terms)}, {len(harmful)} change the "
        f"result, {len(harmful) - len(missed)} caught; unaltered: {control}"
    )
    for fault in missed:
        print(f"    missed: {fault.place}, times {fault.factor:g}")
    return control == "passed" and not missed


def seeds(name: str, count: int, seed: int) -> bool:
    passed = sum(verdict(*DEFAULTS[name], each) == "passed" for each in range(seed, seed + count))
    print(f"{name}: {passed} of {count} pass")
    return passed == count


def smallest(name: str, count: int, seed: int) -> bool:
    """The priors are wrong in the draws alone, so no exact relation gives the fault away."""
    for prior in ("alpha", "beta"):
        for error in ERRORS:
            method = WrongInDraws(**SHORT, **{f"{prior}_error": error})
            found = [verdict(pt.LDA(3, 0.1, 0.01), method, seed + each) for each in range(count)]
            print(
                f"{name}, {prior} x {error}: {found.count('failed')} of {count} caught", flush=True
            )
    return True


class WrongInDraws(pt.Gibbs):
    alpha_error: float = 1.0
    beta_error: float = 1.0

    def step(self, model, data, state, key):
        def wrongly(tokens, drawn, alpha, beta, *rest, **options):
            priors = alpha * self.alpha_error, beta * self.beta_error
            return resample_topics(tokens, drawn, *priors, *rest, **options)

        with patch.object(sampling, "resample_topics", wrongly):
            return super().step(model, data, state, key)


STUDIES = {
    "mutants": (mutants, MUTATED, 40),
    "seeds": (seeds, DEFAULTS, 20),
    "smallest": (smallest, ["Gibbs"], 5),
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--cases", nargs="+")
    parser.add_argument("--count", type=int, help="of mutated terms or of seeds, for each case")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    study, cases, count = STUDIES[given.study]
    if unknown := set(given.cases or ()) - set(cases):
        parser.error(f"{', '.join(unknown)} is none of {', '.join(cases)}")
    # No code changes here, and tracing a mutant to find that out would take most of the time.
    with patch.object(fingerprints, "own_code", lambda _: []):
        held = [study(name, given.count or count, given.seed) for name in given.cases or cases]
    sys.exit(not all(held))


if __name__ == "__main__":
    main()
