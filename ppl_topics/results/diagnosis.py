"""What went wrong in a fit, as far as the fit itself shows. Each message says what to try."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import numpy as np
from jaxtyping import Bool

from ppl_topics.errors import FitWarning, InputError
from ppl_topics.kernels.arrays import CACHED_NUMBERS, blocks_of
from ppl_topics.results.record import Status
from ppl_topics.results.training import holds_all_documents

if TYPE_CHECKING:
    from ppl_topics.results.fit import Fit

CLOSEST = 0.2  # Two topics within this Hellinger distance are nearly equal.
UNUSED_SHARE = 0.01  # A topic is unused below this fraction of an equal share of the tokens.
AT_BOUND = 1.001
LAST_STEPS = 5
DRIFT = 0.02  # A chain is still burning in if its kept steps gain this many nats a token.
LISTED = 8


def diagnose(fit: "Fit") -> list[str]:
    # After a stream or an update, the proportions are those of the last documents alone.
    unused = _unused(fit) & holds_all_documents(fit)
    return [
        *_equal_topics(fit, np.flatnonzero(~unused)),
        *_unused_topics(np.flatnonzero(unused), len(unused)),
        *_unlearned_priors(fit),
        *_priors_at_bounds(fit),
        *(_unfinished(fit) if fit.history else ()),
        *fit.posterior.warnings(),
    ]


def announce(fit: "Fit", stacklevel: int = 2) -> None:
    for message in fit.warnings:
        warnings.warn(message, FitWarning, stacklevel=stacklevel + 1)


@contextmanager
def unannounced() -> Iterator[None]:
    """Silence the fits that are only a part of the work, so that their caller can warn once."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FitWarning)
        yield


def _unused(fit: "Fit") -> Bool[np.ndarray, " K"]:
    """Which topics have almost no tokens, once the prior's pseudo-counts are taken away."""
    lengths, alpha = np.asarray(fit.doc_lengths, float), None
    with suppress(InputError):  # a posterior of the user's may lack what the program's α needs
        alpha = fit.predictor.alpha_for(fit.doc_metadata, len(lengths))
    alpha = np.zeros(fit.model.num_topics) if alpha is None else alpha
    totals, rows = (lengths + alpha.sum(-1))[:, None], np.broadcast_to(alpha, fit.doc_topic.shape)
    tokens = np.zeros(fit.model.num_topics)
    for docs in blocks_of(np.full(len(rows), len(tokens)), CACHED_NUMBERS):
        tokens += np.maximum(fit.doc_topic[docs] * totals[docs] - rows[docs], 0).sum(0)
    return tokens < UNUSED_SHARE * tokens.mean()


def _equal_topics(fit: "Fit", used: np.ndarray) -> Iterator[str]:
    roots = np.sqrt(fit.topic_word[used], dtype=np.float32)
    distances = np.sqrt(np.clip(1 - roots @ roots.T, 0, None)) + np.tri(len(used))
    if pairs := int((distances <= CLOSEST).sum()):
        first, second = used[list(np.unravel_index(distances.argmin(), distances.shape))]
        others = f", as are {pairs - 1:,} other pair{'s' * (pairs > 2)}" * (pairs > 1)
        yield (
            f"topics {first} and {second} are nearly equal (Hellinger distance "
            f"{distances.min():.3f}){others}; try fewer topics, smaller priors or smoothing, "
            "or the default priors and start"
        )


def _unused_topics(unused: np.ndarray, num_topics: int) -> Iterator[str]:
    if len(unused):
        listed = ", ".join(map(str, unused[:LISTED])) + ", ..." * (len(unused) > LISTED)
        yield (
            f"{len(unused)} of {num_topics} topics {'are' if len(unused) > 1 else 'is'} unused "
            f"({listed}), with almost no tokens; try fewer topics"
        )


def _unlearned_priors(fit: "Fit") -> Iterator[str]:
    record = fit.record
    if not record.unlearned:
        return
    names, several = " and ".join(record.unlearned), len(record.unlearned) > 1
    cause = "" if record.method_learns_priors else "learns no priors, so it "
    yield (
        f"{record.method} {cause}left {names} at {'their' if several else 'its'} first "
        f"value{'s' * several}, though the model leaves {'them' if several else 'it'} to be "
        f"learned; try a fixed {names}, or a method that learns priors"
    )


def _priors_at_bounds(fit: "Fit") -> Iterator[str]:
    """The median is judged, since one entry may rightly be at a bound, as an unseen word's β is."""
    values = fit.posterior.site_values()
    for name, (low, high) in (fit.record.bounds or {}).items():
        typical = float(np.median(np.asarray(values[name])))
        if typical <= low * AT_BOUND or (high is not None and typical >= high / AT_BOUND):
            side, bound = ("lower", low) if typical <= low * AT_BOUND else ("upper", high)
            yield (
                f"the learned prior {name} is at its {side} bound of {bound:g}, so the corpus does "
                f"not settle it; try a fixed {name}, another number of topics, or more text"
            )


def _unfinished(fit: "Fit") -> Iterator[str]:
    if fit.status is Status.RUNNING:
        yield f"the fit is unfinished, at step {len(fit.history):,}; try resuming it (--resume)"
    elif fit.posterior.num_kept is not None:
        yield from _burning_in(fit, fit.record.budget.unit if fit.record.budget else "max_steps")
    elif advice := unconverged(fit):
        yield advice


def unconverged(fit: "Fit") -> str | None:
    """The warning for a fit whose objective was still moving when it reached its limit."""
    budget, last = fit.record.budget, fit.history.objective[-LAST_STEPS - 1 :]
    limit, tol = (budget.unit, budget.tol) if budget else ("max_steps", fit.record.tol)
    if fit.status is not Status.MAX_STEPS or not tol:
        return None
    if len(last) > 1 and abs(last[-1] - last[0]) <= tol * abs(last[-1]) * (len(last) - 1):
        return None
    return (
        f"the fit used up its {limit} at step {len(fit.history):,}, before it converged; "
        f"try raising {limit}"
    )


def _burning_in(fit: "Fit", limit: str) -> Iterator[str]:
    if not fit.posterior.num_kept:
        yield (
            "the sampler ended in its burn-in and kept no sample, so the result is its last state; "
            f"try raising {limit}, or a lower burn_in"
        )
        return
    kept = fit.history.objective[fit.record.settles_after :]
    first, second = np.array_split(kept, 2)
    if len(second) < 2:
        return
    # The spread of the objective's steps tells a real rise from the noise of a small corpus.
    rise, noise = second.mean() - first.mean(), np.diff(second).std() * np.sqrt(len(second) / 4)
    if rise > max(DRIFT * fit.word_totals.sum(), 2 * noise):
        yield (
            "the sampler was still burning in while it kept samples: its log joint probability "
            f"rose by {rise / fit.word_totals.sum():.3f} a token; try a higher burn_in"
        )
