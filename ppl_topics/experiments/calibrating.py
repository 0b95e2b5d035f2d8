"""``calibrate``: simulate from a model, fit each method, and see where the truth falls."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from ppl_topics import checks, metrics
from ppl_topics.errors import InputError, NonFiniteError
from ppl_topics.experiments.calibration import BINS, Calibration, Trial
from ppl_topics.experiments.candidates import Candidate, as_list, pair_up, short_name
from ppl_topics.expressions import Code
from ppl_topics.kernels.arrays import normalise
from ppl_topics.methods.base import Method, applies_to
from ppl_topics.methods.gibbs import Gibbs
from ppl_topics.methods.nuts import NUTS
from ppl_topics.models import Entries, Model, checked_model
from ppl_topics.models.changes import with_settings
from ppl_topics.models.simulation import Simulation
from ppl_topics.posteriors.base import Sample
from ppl_topics.posteriors.stated import draws_of
from ppl_topics.results import Fit
from ppl_topics.results.diagnosis import unannounced
from ppl_topics.results.scored_run import failure_of
from ppl_topics.starts import GivenStart
from ppl_topics.training.calls import code_of_call
from ppl_topics.training.fitting import fit

USUAL_PRIOR, USUAL_DOCS = 0.3, 40
DRAWS = 199  # The truth then has 200 possible ranks, which the usual levels and the bins divide.
SMALLEST = 1e-30  # Smaller probabilities count as equal, since float32 cannot tell them apart.
POOL, POOL_TOKENS = 20, 10_000_000
EXACT_SIMULATIONS, EXACT_TOKENS = 5, 50_000
EXACT_CHAINS = Gibbs(burn_in=500, thin=10, num_draws=2 * DRAWS), NUTS(warmup=500, draws=500)

Tables = dict[str, Float[np.ndarray, "draws rows columns"]]


def calibrate(
    model: Model,
    methods: Iterable[Any] | Mapping[str, Any] | None = None,
    *,
    num_docs: int | None = None,
    num_words: int = 30,
    doc_length: ArrayLike = 30,
    simulations: int = 20,
    level: float = 0.9,
    seed: int = 0,
    metadata: Any = None,
    progress: bool | None = None,
) -> Calibration:
    """How well each method's own posterior holds the truth, in corpora drawn from the model.

    Args:
        model: what is simulated and fitted. An α or β that is left out is fixed at 0.3.
        methods: as for ``compare``. A pair (model, method) fits its own model to the same corpora.
        num_docs: by default 40, or as many as there are lengths or rows of metadata.
        num_words, doc_length, metadata: as for ``Model.simulate``.
        simulations: how many corpora to draw.
        level: that of the central intervals whose coverage is counted.
        seed: chooses the corpora, the fits and the draws.
        progress: report each corpus on standard error; by default only on a terminal.

    Example:
        >>> calibrate(LDA(3), [Gibbs(), VariationalEM()]).to_frame()

    Reference: Talts, Betancourt, Simpson, Vehtari and Gelman, Validating Bayesian Inference
    Algorithms with Simulation-Based Calibration, 2018.
    """
    model = _with_priors(checked_model(model))
    choices: Any = methods if isinstance(methods, Mapping | None) else as_list(methods)
    candidates = [_under_study(one, model) for one in pair_up(model, choices, True)]
    count, seed = (
        checks.whole_number("simulations", simulations, 2),
        checks.whole_number("seed", seed, 0),
    )
    checks.level(level, usual=0.9)
    if num_docs is None:
        num_docs = _implied_docs(doc_length, metadata)
    sizes: dict[str, Any] = {"num_docs": num_docs, "num_words": num_words, "doc_length": doc_length}
    truths = _simulated(model, count, seed, **sizes, metadata=metadata)
    for one in candidates:
        if one.model.num_topics != model.num_topics:
            raise InputError(
                f"{one.name} must have the simulated model's {model.num_topics} topics"
            )
        one.method.check(one.model, truths[0].corpus)

    chain, trials, noise = _exact_chain(model, truths[0]), list[Trial](), []
    for number, truth in enumerate(truths):
        own_seed, exact = seed * count + number, None
        if chain and number < EXACT_SIMULATIONS:
            exact, again = _exact_draws(model, chain, truth, own_seed)
            noise += [_distance(again[name], exact[name]) for name in exact]
        for one in candidates:
            trials += _trials(one, truth, exact, level, number, own_seed)
        if sys.stderr.isatty() if progress is None else progress:
            print(f"[{number + 1}/{count}] simulated and fitted", file=sys.stderr)
    setup = {"model": repr(model), "num_topics": model.num_topics}
    setup |= {"num_docs": int(num_docs), "num_words": int(num_words)}
    setup |= {
        "doc_length": float(truths[0].corpus.doc_lengths.mean()),
        "simulations": count,
        "level": float(level),
    }
    setup |= {"seed": seed, "exact_chain": short_name(chain) if chain and noise else None}
    setup |= {"noise": float(np.mean(noise)) if noise else None}
    known = None if metadata is None else Code.gap("the metadata")
    given = {"simulations": count, "level": level, "seed": seed, "metadata": known}
    code = code_of_call("calibrate", model, methods=choices, **sizes, **given)
    return Calibration(setup, trials, code)


def _with_priors(model: Model) -> Model:
    """Only a prior that is known can be both drawn from and fitted under."""
    left_out = [name for name, prior in model.parts.priors.items() if prior.given is None]
    return with_settings(model, dict.fromkeys(left_out, USUAL_PRIOR))


def _under_study(candidate: Candidate, model: Model) -> Candidate:
    """Its name mentions its model only if that is not the simulated one."""
    name = candidate.name
    if candidate.model == model:
        name = name.removeprefix(f"{model!r}, ").removeprefix(f"{type(model).__name__}, ")
    return Candidate(name, _with_priors(candidate.model), candidate.method)


def _implied_docs(doc_length: ArrayLike, metadata: Any) -> int:
    import pandas as pd

    if metadata is not None:
        return len(pd.DataFrame(metadata))
    return np.size(doc_length) if np.ndim(doc_length) else USUAL_DOCS


def _simulated(model: Model, count: int, seed: int, **sizes: Any) -> list[Simulation]:
    """Corpora from a larger pool, with its commonest numbers of non-zero counts.

    SVI and NUTS compile anew for each such number. A choice by the data alone leaves an exact
    posterior calibrated, since it conditions on the data anyway.
    """
    seeds = np.random.default_rng(seed).integers(2**31, size=POOL * count).tolist()
    first = model.simulate(**sizes, seed=seeds[0])
    work = first.corpus.num_tokens + first.doc_topic.size + first.topic_word.size
    pool = seeds[: max(count, int(POOL_TOKENS // work))]
    entries = {one: model.simulate(**sizes, seed=one).corpus.counts.nnz for one in pool}
    times = Counter(entries.values())
    chosen = sorted(pool, key=lambda one: (-times[entries[one]], entries[one]))[:count]
    return [model.simulate(**sizes, seed=one) for one in chosen]


def _exact_chain(model: Model, truth: Simulation) -> Method | None:
    """The sampler of the long chain, or None if the corpus is too large for one."""
    with suppress(InputError):
        NUTS().check(model, truth.corpus)
        if truth.corpus.num_tokens <= EXACT_TOKENS:
            return next(chain for chain in EXACT_CHAINS if applies_to(chain, model))
    return None


@unannounced()
def _exact_draws(
    model: Model, chain: Method, truth: Simulation, seed: int
) -> tuple[Tables, Tables]:
    """Two sets of draws. The chain starts at the truth, which is a draw from the posterior."""
    start = GivenStart(truth.topic_word, truth.doc_topic)
    with suppress(NonFiniteError):
        result = fit(model, truth.corpus, chain, seed=seed + 1, start=start, progress=False)
        draws = _matched(result, truth, result.posterior.draw(2 * DRAWS, seed))
        return {x: y[:DRAWS] for x, y in draws.items()}, {x: y[DRAWS:] for x, y in draws.items()}
    return {}, {}


def _trials(
    candidate: Candidate,
    truth: Simulation,
    exact: Tables | None,
    level: float,
    number: int,
    seed: int,
) -> Iterator[Trial]:
    """What one fit shows about the proportions, and about the topics."""
    name, model, method = candidate
    try:
        with unannounced():
            result = fit(model, truth.corpus, method, seed=seed, progress=False)
        metadata = result.model.read_metadata(truth.corpus.metadata)
        entries = Entries.from_counts(truth.corpus.counts, metadata=metadata)
        drawn = draws_of(result.posterior, result.model, entries, DRAWS, seed)
        means = _matched(result, truth, Sample(result.doc_topic[None], result.topic_word[None]))
        draws = means if drawn is None else _matched(result, truth, drawn)
    except Exception as error:  # A user's method can raise anything.
        yield from (Trial(name, x, number, failure=failure_of(error)) for x in Sample._fields)
        return
    for quantity, own in draws.items():
        true = getattr(truth, quantity)
        trial = Trial(name, quantity, number, result.record.start, len(result.history))
        trial = trial._replace(error=float(np.abs(means[quantity][0] - true).sum(1).mean() / 2))
        if exact:
            trial = trial._replace(distance=_distance(own, exact[quantity]))
        if np.ptp(own, axis=0).any():  # A guide may hold one of the two as a point.
            ranks = _ranks(true, own, np.random.default_rng(seed))
            shares = np.bincount((ranks * BINS).astype(int), minlength=BINS) / len(ranks)
            covered = float(np.mean(np.abs(ranks - 0.5) < level / 2))
            trial = trial._replace(coverage=covered, ranks=tuple(shares.tolist()))
        yield trial


def _matched(result: Fit, truth: Simulation, draws: Sample) -> Tables:
    """The draws in float64, with their topics in the order of the true ones."""
    order = metrics.match_topics(truth.topic_word, result.topic_word).order
    theta, phi = (normalise(np.asarray(tables, float)) for tables in draws)
    return {"doc_topic": theta[:, :, order], "topic_word": phi[:, order]}


def _ranks(
    true: Float[np.ndarray, "rows n"],
    draws: Float[np.ndarray, "draws rows n"],
    rng: np.random.Generator,
) -> Float[np.ndarray, " entries"]:
    """Each true value's place among its draws, from 0 to 1. It is uniform if they are exact."""
    true, draws = np.maximum(true, SMALLEST), np.maximum(draws, SMALLEST)
    below, ties = (draws < true).sum(0), (draws == true).sum(0)
    return ((below + rng.random(true.shape) * (ties + 1)) / (len(draws) + 1)).ravel()


def _distance(
    draws: Float[np.ndarray, "#draws rows n"], exact: Float[np.ndarray, "draws rows n"]
) -> float:
    """The entries' mean Wasserstein distance, in units of their mean exact standard deviation."""
    moved = np.abs(np.sort(draws, 0) - np.sort(exact, 0)).mean()
    return float(moved / max(exact.std(0).mean(), SMALLEST))
