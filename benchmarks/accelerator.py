"""Check every hand-written method against the CPU, then time a default fit of 100 million tokens.

python benchmarks/accelerator.py

It needs no data, and writes each result to a file as soon as it has it. With no GPU or TPU it
takes a smaller corpus. Add --as-accelerator there, or the CPU is compared with itself.
"""

import argparse
import math
import os
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import jax
import numpy as np
from common import machine, simulate

import ppl_topics as pt
from ppl_topics.runtime.clock import Clock

DOCS, WORDS, MEAN_LENGTH, TOPICS = 300_000, 100_000, 333, 100
CHECKED = (300, 500, 60)  # the documents, words and mean length of the corpus of the checks
CHECKED_TOPICS, TIMED_STEPS = 8, 4
CHECKED_BLOCK = 2**16  # With blocks of so few floats, that small corpus has several too.
FOLDED_IN = 0.01  # the share of further documents that the sampled fold-in gets
BANDWIDTH_FLOATS = 2**28
CPU_SHRINKS = 900  # A CPU gets so many times fewer documents, and the root of that fewer words.

# Rounding moves a step by about 1e-6, and the same draws come apart only where a sum is rounded.
# Draws from other random numbers differ by over 0.1, and their scores by about 0.003.
SAME_STEPS, SAME_DRAWS, SAME_SCORES = 1e-3, 0.01, 0.01

Place = Callable[[], AbstractContextManager[Any]]
Say = Callable[[str], None]


def unequal_corpus(num_docs: int, num_words: int, mean_length: int, seed: int = 0) -> pt.Corpus:
    """Lengths are log-normal, so the longest of many is about a hundred times the median."""
    rng = np.random.default_rng(seed)
    lengths = np.ceil(mean_length * rng.lognormal(-0.5, 1, num_docs)).astype(int)
    known = {"x": rng.normal(size=num_docs), "group": rng.integers(2, size=num_docs)}
    return pt.Corpus.from_counts(simulate(num_docs, num_words, lengths, seed), metadata=known)


def structured(size: int) -> list[pt.Model]:
    return [pt.CTM(size), pt.STM(size, "x", content="group"), pt.DTM(size, "x")]


@contextmanager
def as_accelerator() -> Iterator[None]:
    """Give a CPU the accelerator's layout and the JAX kernels."""
    layout = patch("ppl_topics.kernels.layouts.device_counts.platform", lambda: "gpu")
    with layout, patch.dict(os.environ, PPL_TOPICS_KERNELS="jax"):
        yield


# The checks. Each gives a function that computes something, a distance and its limit.


def apart(found: pt.Fit, wanted: pt.Fit) -> float:
    """The mean total variation of the proportions, or that of the topics if it is larger."""
    gaps = found.doc_topic - wanted.doc_topic, found.topic_word - wanted.topic_word
    return max(float(np.abs(gap).sum(1).mean() / 2) for gap in gaps)


def relative(found: float, wanted: float) -> float:
    return abs(found / wanted - 1)


def scores_apart(found: pt.Fit, wanted: pt.Fit) -> float:
    return relative(found.history.objective[-1], wanted.history.objective[-1])


def steps_apart(found: pt.Fit, wanted: pt.Fit) -> float:
    return max(apart(found, wanted), scores_apart(found, wanted))


def checks() -> Iterator[tuple[str, Callable[[], Any], Callable[[Any, Any], float], float]]:
    corpus, size = unequal_corpus(*CHECKED), CHECKED_TOPICS
    plsa, lda, dmr = pt.PLSA(size), pt.LDA(size), pt.DMR(size, "~ x")

    def fitting(model: Any, method: Any, steps: int, start: Any = "random") -> Callable[[], pt.Fit]:
        return lambda: pt.fit(model, corpus, method, start=start, max_steps=steps, tol=0)

    for name, model, method in [
        ("EM, PLSA", plsa, pt.EM()),
        ("EM, co-occurrence PLSA", pt.PLSA(size, "cooccurrence"), pt.EM(accelerate=True)),
        ("TemperedEM, LDA", lda, pt.TemperedEM()),
        ("VariationalEM, LDA", lda, pt.VariationalEM()),
        ("VariationalEM, DMR", dmr, pt.VariationalEM()),
        *((f"VariationalEM, {type(x).__name__}", x, pt.VariationalEM()) for x in structured(size)),
        ("OnlineVB, LDA", lda, pt.OnlineVB(batch_size=64, local_steps=3)),
        ("CVB0, LDA", lda, pt.CVB0()),
    ]:
        yield f"{name}: five steps", fitting(model, method, 5), steps_apart, SAME_STEPS
    yield "The annealed start", fitting(plsa, None, 1, pt.AnnealedStart(10)), apart, SAME_STEPS

    # Gibbs draws one token at a time, which is slow on an accelerator.
    for kind, passes in (pt.ParallelGibbs, 50), (pt.Gibbs, 5):
        for model in lda, dmr:
            name = f"{kind.__name__}, {type(model).__name__}"
            first, chain = kind(burn_in=0, thin=1), kind(burn_in=passes - 1, thin=1)
            yield f"{name}: first draws", fitting(model, first, 1), apart, SAME_DRAWS
            yield f"{name}: score", fitting(model, chain, passes), scores_apart, SAME_SCORES
    yield "The default fit: score", fitting(lda, None, 5, "auto"), scores_apart, SAME_SCORES

    topics = np.random.default_rng(0).dirichlet(np.ones(corpus.num_words), size)
    yield "The sampled fold-in", lambda: folded_in(topics, corpus), relative, SAME_STEPS


def folded_in(topics: Any, documents: pt.Corpus) -> float:
    return pt.metrics.perplexity(topics, documents, alpha=0.1, fold_in="sampled")


def check_all(on_device: Place, only: str, deadline: float, say: Say) -> bool:
    say("| Check | Distance from the CPU | Limit | Verdict |\n|---|---|---|---|")
    verdicts = []
    for name, compute, distance, limit in checks():
        if only not in name:
            continue
        gap, verdict = np.nan, "NOT RUN, for lack of time"
        if time.perf_counter() < deadline:
            try:
                with jax.default_device(jax.devices("cpu")[0]):
                    wanted = compute()
                blocks = patch("ppl_topics.kernels.layouts.blocked.BLOCK_FLOATS", CHECKED_BLOCK)
                with on_device(), blocks:
                    gap = distance(compute(), wanted)
                verdict = "passed" if gap <= limit else "FAILED"
            except Exception as error:  # The other checks are still worth the card's time.
                verdict = f"FAILED with {error!r:.200}"
        say(f"| {name} | {gap:.1e} | {limit:g} | {verdict} |")
        verdicts.append(verdict)
    return all(verdict == "passed" for verdict in verdicts)


# The timings.


class OutOfTime(Exception):
    pass


class Phases(Clock):
    """A fit's clock and progress bar, which sort its seconds by what the bar shows next."""

    def __init__(self, deadline: float, say: Say) -> None:
        super().__init__()
        self.deadline, self.say, self.began = deadline, say, time.perf_counter()
        self.on_device: dict[str, float] = defaultdict(float)
        self.phase, self.steps, self.unsorted, self.last_call = "", 0, 0.0, self.began

    def compile(self, *arguments: Any, timed: bool = True) -> Callable[..., Any]:
        compiled = super().compile(*arguments, timed=timed)

        def call(*given: Any) -> Any:
            began = time.perf_counter()
            result = compiled(*given)
            self.last_call = time.perf_counter()
            self.unsorted += self.last_call - began
            return result

        return call if timed else compiled

    def show(self, description: str, done: int, total: int) -> None:
        # The method's own steps show their objective, whose value ends the description.
        phase = "variational EM" if description[-1].isdigit() else description
        if phase != self.phase:
            self.report_phase()
        self.on_device[phase] += self.unsorted
        self.phase, self.steps, self.unsorted = phase, done, 0.0
        self.compiled_before = self.compile_seconds
        if time.perf_counter() > self.deadline:
            raise OutOfTime

    def report_phase(self) -> None:
        if self.phase:
            seconds = self.on_device[self.phase]
            each = f"{self.steps} | {1000 * seconds / self.steps:.1f}"
            self.say(f"| {self.phase} | {seconds:.2f} | {each} |")

    def report_rest(self) -> None:
        self.report_phase()
        now = time.perf_counter()
        results = now - self.last_call - (self.compile_seconds - self.compiled_before)
        layout = now - self.began - self.compile_seconds - results - sum(self.on_device.values())
        self.say(f"| layout, and all else on the host before the results | {layout:.2f} | | |")
        self.say(f"| compilation | {self.compile_seconds:.2f} | | |")
        self.say(f"| results | {results:.2f} | | |")
        self.say(f"| the whole fit | {now - self.began:.2f} | | |")


def timed_fit(corpus: pt.Corpus, deadline: float, say: Say) -> pt.Fit | None:
    say(
        f"| Phase of a default fit, K = {TOPICS} | Seconds | Steps | ms a step |\n|---|---|---|---|"
    )
    phases, fit, module = Phases(deadline, say), None, "ppl_topics.training.fitting"
    bar = patch(f"{module}.progress_bar", lambda _: nullcontext(phases.show))
    with bar, patch(f"{module}.Clock", lambda: phases), suppress(OutOfTime):
        fit = pt.fit(pt.LDA(TOPICS), corpus)
    phases.report_rest()
    return fit


def seconds(function: Callable[..., Any], *arguments: Any) -> float:
    began = time.perf_counter()
    jax.block_until_ready(function(*arguments))
    return time.perf_counter() - began


def bandwidth(num_floats: int) -> float:
    """The bytes a second that the device reads and writes while it adds one to an array."""
    block, add_one = jax.device_put(np.zeros(num_floats, np.float32)), jax.jit(lambda x: x + 1)
    return 2 * block.nbytes / median([seconds(add_one, block) for _ in range(8)][1:])


def time_all(shrink: int, deadline: float, say: Say) -> bool:
    began, words = time.perf_counter(), WORDS // math.isqrt(shrink)
    corpus = unequal_corpus(DOCS // shrink, words, MEAN_LENGTH)
    say(
        f"\n{corpus!r}, with {corpus.counts.nnz:,} non-zeros and a longest document of "
        f"{corpus.doc_lengths.max():,} tokens, was made in {time.perf_counter() - began:.1f} s."
    )
    rate = bandwidth(BANDWIDTH_FLOATS // min(shrink, 8))
    say(
        f"The measured bandwidth is {rate / 1e9:,.0f} GB/s. At that rate, a row of K floats for "
        f"each token takes {4e3 * TOPICS * corpus.num_tokens / rate:.1f} ms to read, and a sweep's "
        f"two rows for each non-zero take {8e3 * TOPICS * corpus.counts.nnz / rate:.1f} ms.\n"
    )
    if (fit := timed_fit(corpus, deadline, say)) is None:
        say("\nThe time ran out, so the fit was stopped after those steps.")
        return False
    new = unequal_corpus(max(int(FOLDED_IN * len(corpus)), 10), words, MEAN_LENGTH, seed=1)
    say(f"\nThe sampled fold-in scores {len(new):,} documents of {new.num_tokens:,} tokens:")
    for call in "with its compilation", "again":
        say(f"- {call}, in {seconds(folded_in, fit.topic_word, new):.2f} s")
    return time_structured(corpus, fit, deadline, say)


def time_structured(corpus: pt.Corpus, lda: pt.Fit, deadline: float, say: Say) -> bool:
    say("\nFrom those topics, a step of variational EM takes:")
    start = pt.GivenStart(lda.topic_word, lda.doc_topic)
    for model in structured(TOPICS):
        if time.perf_counter() > deadline:
            say("- an unknown time for the other models, since the time ran out")
            return False
        history = pt.fit(model, corpus, start=start, max_steps=TIMED_STEPS, tol=0).history
        say(f"- {1000 * np.diff(history.seconds).mean():.1f} ms for {model!r}")
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--output", type=Path, default=Path("accelerator.md"))
    parser.add_argument("--as-accelerator", action="store_true", help=as_accelerator.__doc__)
    parser.add_argument("--only", default="", help="Run just the checks whose names hold this.")
    parser.add_argument("--minutes", type=float, default=8, help="Stop before so many have passed.")
    options, began, device = parser.parse_args(), time.perf_counter(), jax.devices()[0]
    on_device = as_accelerator if options.as_accelerator else nullcontext
    shrink = CPU_SHRINKS if device.platform == "cpu" else 1
    # The checks get half of the time, and the last tenth is kept for the fold-in.
    checks_end, fit_ends = (began + 60 * options.minutes * share for share in (0.5, 0.9))

    with options.output.open("w", encoding="utf-8") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", pt.FitWarning)

        def say(text: str) -> None:
            print(text, flush=True)
            print(text, file=file, flush=True)

        say(f"{device.device_kind}{' as an accelerator' * options.as_accelerator}; {machine()}\n")
        agrees = check_all(on_device, options.only, checks_end, say)
        with on_device():
            is_finished = time_all(shrink, fit_ends, say)
        say(f"\nAll of this took {time.perf_counter() - began:.0f} s.")
    if not (agrees and is_finished):
        raise SystemExit("a check did not pass, or the time ran out")


if __name__ == "__main__":
    main()
