"""Fitting and scoring candidates on one split, from shared starts."""

import json
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from ppl_topics import checks, metrics
from ppl_topics.corpus import Corpus, as_corpus
from ppl_topics.corpus.recounting import counted_for
from ppl_topics.errors import InputError
from ppl_topics.experiments.candidates import Candidate, Given, short_name
from ppl_topics.expressions import Code
from ppl_topics.files import PathLike
from ppl_topics.identity import digest, digest_of_counts, settings_of
from ppl_topics.methods.base import Method
from ppl_topics.metrics.held_out import ALPHA, Completion, checked_fold_in
from ppl_topics.metrics.sampling import can_be_sampled, check_tokens
from ppl_topics.models import Entries, Model
from ppl_topics.models.parts import FormulaProportions
from ppl_topics.ppl.sites import Program
from ppl_topics.ppl.structure import holds_array_of
from ppl_topics.pytree import own_code
from ppl_topics.results import Fit, History
from ppl_topics.results.diagnosis import unannounced
from ppl_topics.results.prediction import Prediction
from ppl_topics.results.scored_run import ScoredRun
from ppl_topics.runtime.environment import environment
from ppl_topics.starts import AUTO, NAMED_STARTS, Start
from ppl_topics.starts.shared import sharing_starts
from ppl_topics.storage.stores import Index, Store
from ppl_topics.training.fingerprints import fingerprints_of
from ppl_topics.training.fitting import fit
from ppl_topics.training.plan import checked_limits, resolve
from ppl_topics.training.starting import checked_start

CURVE_STEPS = [digit * 10**power for power in range(7) for digit in (1, 2, 5)]


class Options(NamedTuple):
    """The arguments that ``compare`` and ``select`` share. The first describes them."""

    seeds: int | Iterable[int]
    test: Any
    test_share: float
    split_seed: int
    start: Start | str
    max_steps: int | None
    passes: float | None
    seconds: float | None
    tol: float | None
    fold_in: str | None
    store: PathLike | None
    progress: bool | None

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        return cls._make(arguments[name] for name in cls._fields)


class Experiment:
    """Runs candidates with each seed, and keeps every run as it ends.

    Given the options, ``code_of`` writes the call as statements.
    """

    def __init__(
        self,
        kind: str,
        corpus: Corpus,
        models: Sequence[Model],
        options: Options,
        code_of: Callable[..., dict[str, Code]],
    ) -> None:
        self.kind, self.seeds = kind, _checked_seeds(options.seeds)
        self.start = checked_start(options.start, " or a start")
        max_steps, tol, budget = checked_limits(
            options.max_steps, options.tol, options.passes, options.seconds
        )
        self.limits: dict[str, Any] = {"max_steps": max_steps, "tol": tol}
        if budget:
            self.limits[budget.unit] = budget.amount
        self.progress = sys.stderr.isatty() if options.progress is None else options.progress
        corpus, test, split_seed = as_corpus(corpus, *models), options.test, options.split_seed
        self._is_split, self._metadata = test is None, corpus.metadata
        if test is None:
            self.train, self.test = metrics.split(corpus, options.test_share, seed=split_seed)
        else:
            test = as_corpus(test, *models)
            rules = corpus.text_settings, corpus.vocabulary, corpus.word_totals
            self.train, self.test = corpus, counted_for(test, *rules)
        aligned = self.test.align(self.train.vocabulary, self.train.num_words)
        scored = aligned.counts[:, self.train.word_totals > 0]
        self.tokens = np.ravel(scored.sum(1)).astype(float)
        self.fold_in = (
            _fair_fold_in(models, corpus, scored)
            if options.fold_in is None
            else checked_fold_in(options.fold_in)
        )
        if self.fold_in == "sampled":
            check_tokens(scored, "fold_in='sampled'")
        self.setup: dict[str, Any] = {
            "split": self._describe_split(aligned, split_seed),
            "test_share": float(options.test_share) if test is None else None,
            "fold_in": self.fold_in,
            "seeds": self.seeds,
            "start": repr(self.start),
            **self.limits,
        }
        shared = {name: self.setup[name] for name in ("seeds", "test_share", "fold_in")}
        shared |= {"test": test, "split_seed": split_seed, "start": self.start}
        self.code = code_of(**shared, **self.limits)
        self.store = None if options.store is None else Store(options.store)
        self._earlier = self.store and self.store.open_for(self.setup["split"])
        self._identities: dict[tuple[Model, Method], Any] = {}
        self._ended: dict[str, ScoredRun] = {}

    @sharing_starts()
    def run(self, candidates: list[Candidate], given: Given) -> list[ScoredRun]:
        """A run for each candidate and seed. Only those not yet finished are fitted."""
        for _, model, method in candidates:
            self._check_covariates(model, method.own_guide(model))
            # A fault in the metadata is then one error, and comes first.
            if model.parts.columns:
                model.coded_for(self._metadata).read_metadata(self.test.metadata)
        keys = {(one.name, seed): self._key(one, seed) for one in candidates for seed in self.seeds}
        for name, fits in given.items():
            _check_given(name, fits, self.train, len(self.seeds))
            for seed, result in zip(self.seeds, fits, strict=False):
                keys[name, seed] = digest(json.dumps([name, seed]).encode())
                described = result.record.model, result.record.method, result.model.num_topics
                run = self._scored(ScoredRun(name, *described, seed, {}), result, given=True)
                self._keep(keys[name, seed], run)
        if self.store:
            plan = [(name, key) for (name, _), key in keys.items()]
            self._adopt_earlier_runs(self.store, candidates, keys)
            self.store.write_index(Index(self.kind, self.setup, plan, self.code, self.tokens))
        # The runs go seed by seed, so that an interrupted experiment has every candidate.
        for seed in self.seeds:
            for candidate in sorted(candidates, key=lambda one: one.model.num_topics):
                key = keys[candidate.name, seed]
                if key in self._ended:
                    continue
                if stored := self._stored(candidate, key):
                    self._ended[key] = stored
                else:
                    self._keep(key, self._attempt(candidate, seed))
                if self.progress:
                    done = f"[{len(self._ended)}/{len(set(keys.values()))}]"
                    print(f"{done} {self._ended[key]}{' (stored)' * bool(stored)}", file=sys.stderr)
        return [replace(self._ended[key], name=name) for (name, _), key in keys.items()]

    def _keep(self, key: str, run: ScoredRun) -> None:
        self._ended[key] = run
        if self.store:
            self.store.write_run(key, run)

    def _check_covariates(self, model: Model, guide: Program | None) -> None:
        if not self._is_split or (model.parts.are_conjugate and guide is None):
            return
        counts, metadata = self.train.counts, model.read_metadata(self.train.metadata)
        entries = Entries.from_counts(counts, metadata=metadata)
        whole = len(self.train) + len(self.test)
        holds_rows = False
        with suppress(Exception):  # A program that cannot run fails in its own run, on record.
            holds_rows = any(holds_array_of(x, entries, whole) for x in (model.program, guide) if x)
        if holds_rows and whole not in (counts.shape[1], model.num_topics):
            raise InputError(
                f"the program or guide of {type(model).__name__} holds an array with a row for "
                "each document, and a split would pair those with the wrong documents: put them "
                "in corpus.metadata and name them in metadata_columns"
            )

    def _stored(self, candidate: Candidate, key: str) -> ScoredRun | None:
        """A run that failed, is damaged, or is of other library versions is tried again."""
        with suppress(InputError):
            run = self.store and self.store.read_run(key, name=candidate.name)
            if run and run.error is None and run.settings["versions"] == environment()["versions"]:
                if run.settings.get("kernels") != environment()["kernels"]:
                    warnings.warn(
                        "the store has runs that were timed with other kernels, so their seconds "
                        "do not compare with new ones; use a new folder to compare times",
                        stacklevel=2,
                    )
                return run
        return None

    def _adopt_earlier_runs(
        self, store: Store, candidates: list[Candidate], keys: dict[tuple[str, int], str]
    ) -> None:
        """Runs with outdated keys are known by their settings, which do not show any metadata."""
        if not (self._earlier and self._earlier.kind == self.kind):
            return
        for one in candidates:
            settings = self._settings(one) | environment() | {"fold_in": self.fold_in}
            wanted = {keys[one.name, seed]: settings | {"seed": seed} for seed in self.seeds}
            taken = not one.model.metadata_columns and store.take_over(self._earlier, wanted)
            if taken and own_code((one.model, one.method, self.start)):
                warnings.warn(
                    f"an earlier release stored {one.name}, so its code cannot be compared with "
                    "yours; if you have changed that, use a new folder",
                    stacklevel=4,
                )

    def _attempt(self, candidate: Candidate, seed: int) -> ScoredRun:
        name, model, method = candidate
        settings = self._settings(candidate) | environment()
        run = ScoredRun(name, repr(model), short_name(method), model.num_topics, seed, settings)
        try:
            return self._fitted(run, candidate)
        except Exception as error:  # A user's method can raise anything.
            cause = str(error).strip().partition("\n")[0]
            return replace(run, error=f"{type(error).__name__}: {cause}")

    @unannounced()
    def _fitted(self, run: ScoredRun, candidate: Candidate) -> ScoredRun:
        curve: dict[int, dict[str, float]] = {}

        def add_point(history: History, perplexity: float) -> None:
            curve[len(history)] = {
                "steps": len(history),
                "passes": float(history.passes[-1]),
                "seconds": float(history.seconds[-1]),
                "perplexity": perplexity,
            }

        def score_if_possible(so_far: Fit) -> None:
            with suppress(InputError):  # An early state may not yet cover every word.
                add_point(so_far.history, self._completion(so_far).perplexity)

        result = fit(
            candidate.model.coded_for(self._metadata),  # The split must lose no category.
            self.train,
            candidate.method,
            seed=run.seed,
            start=self.start,
            progress=self.progress and sys.stderr.isatty(),
            callback=score_if_possible,
            callback_at=CURVE_STEPS if self.kind == "comparison" else (),
            **self.limits,
        )
        record, history = result.record, result.history
        run = self._scored(run, result, fitted_start=record.start, fitted_method=record.method)
        add_point(history, run.perplexity)
        costs = curve[len(history)] | {"compile_seconds": history.compile_seconds}
        return replace(run, measures=run.measures | costs, curve=list(curve.values()))

    def _completion(self, result: Fit) -> Completion:
        options = {"seed": self.setup["split"]["seed"], "fold_in": self.fold_in}
        return metrics.completion(result, self.test, **options, **self._assumed(result))

    def _scored(self, run: ScoredRun, result: Fit, **settings: Any) -> ScoredRun:
        scored = self._completion(result)
        measures = {
            "perplexity": scored.perplexity,
            "coherence": float(metrics.coherence(result, self.train).mean()),
            "diversity": metrics.diversity(result),
        }
        scored_by = "program" if has_own_fold_in(result) and self.fold_in == "em" else "topics"
        assumed = {f"assumed_{name}": value for name, value in self._assumed(result).items()}
        return replace(
            run,
            settings=run.settings | {"scored_by": scored_by} | assumed | settings,
            warnings=result.warnings,
            status=str(result.status),
            measures=measures,
            topic_word=result.topic_word.astype(np.float32),
            log_likelihood=scored.log_likelihood,
        )

    def _assumed(self, fit: Fit) -> dict[str, Any]:
        """So that PLSA can stand beside LDA, a fit with no α is sampled under the usual one."""
        has_none = self.fold_in == "sampled" and fit.doc_prior is None and not has_own_fold_in(fit)
        return {"alpha": float(ALPHA)} if has_none else {}

    def _settings(self, candidate: Candidate) -> dict[str, Any]:
        start = NAMED_STARTS.get(self.start, AUTO) if isinstance(self.start, str) else self.start
        chosen = {"model": candidate.model, "method": candidate.method, "start": start}
        return settings_of(chosen | self.limits)

    def _key(self, candidate: Candidate, seed: int) -> str:
        """A digest of all that decides a run. Only a store needs it to hold in other processes."""
        pair, known = (candidate.model, candidate.method), self._identities
        if pair not in known:
            known[pair] = (self.store and self._identity(candidate)) or len(known)
        return digest(json.dumps([known[pair], seed], sort_keys=True).encode())

    def _identity(self, candidate: Candidate) -> list[Any] | None:
        """What the candidate's plans share, whatever their seed; None if it has no plan."""
        try:
            with warnings.catch_warnings(action="ignore"):  # The fit itself gives any warning.
                model, method = candidate.model.coded_for(self._metadata), candidate.method
                plan = resolve(model, self.train, method, start=self.start, **self.limits)
                fingerprints = fingerprints_of(plan)
        except Exception:  # Its runs will fail too, and record why.
            return None
        scoring = self.kind, self.setup["split"], self.fold_in, plan.digest_of_metadata(self.test)
        # Times from two devices must not share a table.
        device = environment()["device"]
        return [plan.identity(), self._settings(candidate), fingerprints, scoring, device]

    def _describe_split(self, test: Corpus, seed: int) -> dict[str, Any]:
        train = self.train
        scored = test.word_totals[train.word_totals > 0].sum().item()
        if scored == 0:
            raise InputError("there is nothing to score: no test token is a word that training saw")
        return {
            "train_documents": train.num_docs,
            "test_documents": test.num_docs,
            "words": train.num_words,
            "scored_tokens": scored,
            "unknown_tokens": round(self.test.num_tokens - scored, 6),
            "seed": checks.whole_number("split_seed", seed, minimum=0),
            "digest": digest_of_counts(train.counts) + digest_of_counts(test.counts),
        }


def has_own_fold_in(fit: Fit) -> bool:
    """Whether the score by "em" follows the fit's model, and not only its topics."""
    return fit.prediction.needs_program or bool(fit.model.parts.columns)


def _check_given(name: str, fits: list[Fit], train: Corpus, num_seeds: int) -> None:
    """Refuse a fit that may have seen the test documents, or would be scored on other words."""
    if len(fits) not in (1, num_seeds):
        raise InputError(
            f"{name} has {len(fits)} fits, and the others {num_seeds} seeds: give seeds={len(fits)}"
        )
    for one in fits:
        known = train.align(one.vocabulary, len(one.word_totals))
        if not np.allclose(known.word_totals, one.word_totals):
            raise InputError(
                f"{name} is not of the training documents, so it may have seen the test: "
                "make train, test = metrics.split(corpus), fit it to train, and compare on "
                "train with test=test"
            )
        if not np.isclose(known.num_tokens, train.num_tokens, rtol=1e-12):
            raise InputError(
                f"{name} lacks some of the training words, so it would be scored on other "
                "tokens: compare on train.align(fit.vocabulary, len(fit.vocabulary))"
            )


def _fair_fold_in(models: Sequence[Model], corpus: Corpus, scored: sp.csr_matrix) -> str:
    """EM ignores a shared α, so it would credit any other prior with a gain that α could make."""
    found = [Prediction.of(model, corpus.counts.shape, corpus.metadata) for model in models]
    priors = [model.parts.proportions for model in models]
    alphas = [settings_of(part.priors["alpha"].given) for part in priors if part.priors]
    alphas_differ = any(alpha != alphas[0] for alpha in alphas)
    is_unlike = len({one.needs_program for one in found}) > 1
    is_own = any(isinstance(part, FormulaProportions) for part in priors)
    wanted = alphas_differ or is_unlike or is_own or any(model.parts.columns for model in models)
    can_be = all(one.is_mixture for one in found) and can_be_sampled(scored)
    return "sampled" if wanted and can_be else "em"


def _checked_seeds(seeds: int | Iterable[int]) -> list[int]:
    if isinstance(seeds, str) or not isinstance(seeds, Iterable):
        return list(range(checks.whole_number("seeds", seeds)))
    chosen = [checks.whole_number("a seed", seed, minimum=0) for seed in seeds]
    if not chosen or len(set(chosen)) < len(chosen):
        raise InputError(f"seeds must be a count, or a list of different seeds, not {chosen}")
    return chosen
