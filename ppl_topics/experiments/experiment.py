"""Running candidates with each seed, from shared starts, and keeping every run as it ends."""

import json
import math
import sys
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ppl_topics.corpus import Corpus
from ppl_topics.errors import InputError
from ppl_topics.experiments.candidates import Candidate, Given, short_name
from ppl_topics.experiments.curves import Curve
from ppl_topics.experiments.held_out import HeldOut
from ppl_topics.experiments.options import Options
from ppl_topics.expressions import Code
from ppl_topics.identity import digest, settings_of
from ppl_topics.methods.base import Method
from ppl_topics.models import Model
from ppl_topics.pytree import own_code
from ppl_topics.results import Fit
from ppl_topics.results.diagnosis import unannounced
from ppl_topics.results.scored_run import ScoredRun, failure_of
from ppl_topics.runtime.environment import environment
from ppl_topics.starts import AUTO, NAMED_STARTS
from ppl_topics.starts.shared import sharing_starts
from ppl_topics.storage.stores import Index, Store
from ppl_topics.training.fingerprints import fingerprints_of
from ppl_topics.training.fitting import fit
from ppl_topics.training.plan import checked_limits, resolve
from ppl_topics.training.starting import checked_start


class Experiment:
    """Candidates on one split. A run that has ended is never repeated.

    Args:
        kind: "comparison" or "selection", whose runs are scored at other steps.
        curve_steps: the steps after which a run is scored on its way.
        usual_passes: the budget, if the options set no limit.

    Attributes:
        setup: the split, the score, the start and the limits, and the latest seeds.
        code: the statements that repeat the call, which the store keeps.
        stored_as: the kind of result that the store reopens as.
    """

    def __init__(
        self,
        kind: str,
        corpus: Corpus,
        models: Sequence[Model],
        options: Options,
        curve_steps: Sequence[int],
        usual_passes: float | None = None,
    ) -> None:
        self.kind, self.stored_as, self._curve_steps = kind, kind, curve_steps
        self.start = checked_start(options.start, " or a start")
        is_unlimited = options.passes == math.inf
        max_steps, tol, budget = checked_limits(
            options.max_steps,
            options.tol,
            None if is_unlimited else options.passes,
            options.seconds,
        )
        self._limits: dict[str, Any] = {"max_steps": max_steps, "tol": tol}
        self._limits |= {budget.unit: budget.amount} if budget else {}
        has_limit = budget or max_steps or is_unlimited
        self._usual = {"passes": usual_passes} if usual_passes and not has_limit else {}
        self.progress = sys.stderr.isatty() if options.progress is None else options.progress
        self.held_out = held_out = HeldOut(corpus, models, options)
        self.setup: dict[str, Any] = {
            "split": held_out.description,
            "test_share": float(options.test_share) if held_out.is_own_split else None,
            "fold_in": held_out.fold_in,
            "start": repr(self.start),
            **self._limits,
            **self._usual,
        }
        by = options.split_by
        if by is not None:
            self.setup["split_by"] = by if isinstance(by, str) else "the given groups"
        # The groups may be people's names, and a page is published.
        by = by if isinstance(by, str | None) else Code.gap("the group of each document")
        self.keywords = {name: self.setup[name] for name in ("test_share", "fold_in")}
        self.keywords |= {"split_seed": held_out.seed, "split_by": by, "start": self.start}
        self.keywords |= {"passes": options.passes} | self._limits
        self.code: Mapping[str, Code] = {}
        self.store = None if options.store is None else Store(options.store)
        self._earlier = self.store and self.store.open_for(held_out.description)
        self._identities: dict[tuple[Model, Method], Any] = {}
        self._ended: dict[str, ScoredRun] = {}

    def check(self, candidates: list[Candidate], given: Given) -> None:
        """Refuse, before any fit, what would fail in every run or be scored unfairly."""
        for _, model, method in candidates:
            self.held_out.check_model(model, method.own_guide(model))
        for name, fits in given.items():
            for one in fits:
                self.held_out.check_given(name, one)

    @sharing_starts()
    def run(self, candidates: list[Candidate], given: Given, seeds: list[int]) -> list[ScoredRun]:
        """A run for each candidate and seed."""
        self.setup["seeds"] = seeds
        keys = [{seed: self._key(one, seed) for seed in seeds} for one in candidates]
        rows = list(zip(candidates, keys, strict=True))
        plan = [(one.name, key) for one, by_seed in rows for key in by_seed.values()]
        for name, fits in given.items():
            for seed, result in zip(seeds, fits, strict=False):
                plan.append((name, key := digest(json.dumps([name, seed]).encode())))
                if key not in self._ended:
                    described = result.record.model, result.record.method, result.model.num_topics
                    run = ScoredRun(name, *described, seed, {})
                    self._keep(key, self.held_out.scored(run, result, given=True))
        if self.store:
            for candidate, by_seed in rows:
                self._adopt_earlier_runs(self.store, candidate, by_seed)
            tokens = self.held_out.tokens
            self.store.write_index(Index(self.stored_as, self.setup, plan, dict(self.code), tokens))
        # The runs go seed by seed, so that an interrupted experiment has every candidate.
        for seed in seeds:
            for candidate, by_seed in sorted(rows, key=lambda row: row[0].model.num_topics):
                if (key := by_seed[seed]) in self._ended:
                    continue
                if stored := self._stored(candidate, key):
                    self._ended[key] = stored
                else:
                    self._keep(key, self._attempt(candidate, seed))
                if self.progress:
                    done = f"[{len(self._ended)}/{len({key for _, key in plan})}]"
                    print(f"{done} {self._ended[key]}{' (stored)' * bool(stored)}", file=sys.stderr)
        return [replace(self._ended[key], name=name) for name, key in plan]

    def _keep(self, key: str, run: ScoredRun) -> None:
        self._ended[key] = run
        if self.store:
            self.store.write_run(key, run)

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

    def _adopt_earlier_runs(self, store: Store, one: Candidate, keys: dict[int, str]) -> None:
        """Runs with outdated keys are known by their settings, which do not show any metadata."""
        if not (self._earlier and self._earlier.kind == self.kind) or one.model.metadata_columns:
            return
        settings = self._settings(one) | environment() | {"fold_in": self.held_out.fold_in}
        wanted = {key: settings | {"seed": seed} for seed, key in keys.items()}
        if store.take_over(self._earlier, wanted) and own_code((one.model, one.method, self.start)):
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
            return replace(run, error=failure_of(error))

    @unannounced()
    def _fitted(self, run: ScoredRun, candidate: Candidate) -> ScoredRun:
        held_out, curve = self.held_out, Curve()

        def score_if_possible(so_far: Fit) -> None:
            with suppress(InputError):  # An early state may not yet cover every word.
                curve.add(so_far.history, held_out.completion(so_far).perplexity)

        result = fit(
            candidate.model.coded_for(held_out.metadata),
            held_out.train,
            candidate.method,
            seed=run.seed,
            start=self.start,
            progress=self.progress and sys.stderr.isatty(),
            callback=score_if_possible,
            callback_at=self._curve_steps,
            **self._limits_of(candidate),
        )
        record, history = result.record, result.history
        run = held_out.scored(run, result, fitted_start=record.start, fitted_method=record.method)
        curve.add(history, run.perplexity)
        costs = curve.points[-1] | {"compile_seconds": history.compile_seconds}
        return replace(
            run, measures=run.measures | costs, curve=curve.points, warnings=curve.warnings(result)
        )

    def _limits_of(self, candidate: Candidate) -> dict[str, Any]:
        """A method that cannot keep to the usual budget, as NUTS cannot, keeps its own schedule."""
        with suppress(Exception):  # A method that fails here fails in its runs too, on record.
            if candidate.method.describe(candidate.model, self.held_out.train).passes_vary:
                return self._limits
        return self._limits | self._usual

    def _settings(self, candidate: Candidate) -> dict[str, Any]:
        start = NAMED_STARTS.get(self.start, AUTO) if isinstance(self.start, str) else self.start
        chosen = {"model": candidate.model, "method": candidate.method, "start": start}
        return settings_of(chosen | self._limits_of(candidate))

    def _key(self, candidate: Candidate, seed: int) -> str:
        """A digest of all that decides a run. Only a store needs it to hold in other processes."""
        pair, known = (candidate.model, candidate.method), self._identities
        if pair not in known:
            known[pair] = (self.store and self._identity(candidate)) or len(known)
        return digest(json.dumps([known[pair], seed], sort_keys=True).encode())

    def _identity(self, candidate: Candidate) -> list[Any] | None:
        """What the candidate's plans share, whatever their seed; None if it has no plan."""
        held_out, limits = self.held_out, self._limits_of(candidate)
        try:
            with warnings.catch_warnings(action="ignore"):  # The fit itself gives any warning.
                model = candidate.model.coded_for(held_out.metadata)
                plan = resolve(model, held_out.train, candidate.method, start=self.start, **limits)
                fingerprints = fingerprints_of(plan)
        except Exception:  # Its runs will fail too, and record why.
            return None
        of_test = plan.digest_of_metadata(held_out.test)
        scoring = self.kind, held_out.description, held_out.fold_in, of_test
        # Times from two devices must not share a table.
        device = environment()["device"]
        return [plan.identity(), self._settings(candidate), fingerprints, scoring, device]
