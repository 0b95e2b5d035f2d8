"""A fit's arguments, checked and resolved once into a ``Plan``."""

from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import Any

import numpy as np
from jax.sharding import Mesh

from ppl_topics import checks
from ppl_topics.corpus import Corpus, as_corpus
from ppl_topics.errors import InputError
from ppl_topics.identity import digest_of_counts, digest_of_metadata, digest_of_words, settings_of
from ppl_topics.kernels.arrays import float_type
from ppl_topics.methods.base import Method, Traits
from ppl_topics.methods.catalog import METHODS, checked_method
from ppl_topics.models import Model
from ppl_topics.models.changes import bounded_for, with_learning, with_settings
from ppl_topics.models.learned import Chosen
from ppl_topics.pytree import own_code
from ppl_topics.results import Fit
from ppl_topics.results.record import Budget
from ppl_topics.runtime.clock import Clock
from ppl_topics.runtime.memory import Needed, needed_bytes
from ppl_topics.runtime.placement import Placement
from ppl_topics.runtime.processes import Processes
from ppl_topics.runtime.progress import ShowProgress
from ppl_topics.runtime.sharding import Sharded
from ppl_topics.starts import AUTO, Start, StartContext
from ppl_topics.storage.checkpoints import Defaults
from ppl_topics.training import starting
from ppl_topics.training.loop import KeyData, Problem, Stopping


@dataclass(frozen=True, eq=False)
class Plan:
    """All that decides the result of a fit. :func:`resolve` makes one.

    Attributes:
        declared: the model as it was given.
        bounded: that model with its open priors bounded for the corpus. They begin at the values
            of any earlier fit that is the start.
        left_out: the priors that a start may choose, and the method would then hold.
        corpus: the documents. Its ``source`` and ``text_settings`` say how it was read.
        traits: what the method says of itself for this model and corpus.
        start: the start that is built.
        start_argument: the ``start=`` that gives it, where "auto" has become a name.
        budget: the passes or seconds of one restart. ``budgets.fitted_to_budget`` turns it into
            a start, a schedule and a number of steps.
    """

    declared: Model
    bounded: Model
    left_out: tuple[str, ...]
    corpus: Corpus
    method: Method
    traits: Traits
    start: Start
    start_argument: Start | Fit | str
    seed: int
    restarts: int
    stopping: Stopping
    budget: Budget | None
    mesh: Mesh | None

    @cached_property
    def model(self) -> Model:
        """The model that runs, which says which of its priors the start chooses."""
        chosen = starting.chosen_priors(self.start_argument, self.start, self.bounded)
        return with_learning(self.bounded, set(chosen) & set(self.left_out), Chosen)

    @property
    def num_devices(self) -> int:
        """The devices of this process that hold the documents."""
        return len(self.mesh.local_devices) if self.mesh else 1

    def place(self) -> Placement:
        """Lay the corpus out on its device or mesh."""
        metadata = self.model.read_metadata(self.corpus.metadata)
        documents = self.corpus.counts, self.model.num_topics, metadata
        return Placement(*documents) if self.mesh is None else Sharded(*documents, self.mesh)

    def problem(self, placement: Placement) -> Problem:
        data = self.method.prepare(self.model, self.corpus, placement)
        return Problem(self.method, self.model, data)

    def start_context(
        self, placement: Placement, restart: int, clock: Clock, show_progress: ShowProgress
    ) -> tuple[StartContext, KeyData]:
        """What one restart's start may use, and the key of that restart's steps."""
        rng = np.random.default_rng([self.seed, restart])
        key = rng.integers(2**32, size=2, dtype=np.uint32)
        leanings = self.model.parts.topics.leanings
        return StartContext(placement, rng, clock, show_progress, leanings, self.model), key

    def memory(self) -> Needed:
        """The bytes by which the fit will raise the peak of this process's memory."""
        working = max(self.traits.working_floats, self.start.working_floats(self.corpus))
        floats = self.traits.state_floats, working
        groups = self.model.parts.topics.coded_for(self.corpus.metadata).groups
        copies = self.num_devices, len(groups.labels) if groups else 1
        return needed_bytes(self.corpus, self.model.num_topics, *floats, *copies)

    def identity(self) -> dict[str, Any]:
        """The settings that a checkpoint or a stored run must share with this plan, as JSON.

        Errors name a difference by its key. A user's own code has fingerprints besides.
        """
        corpus = self.corpus
        digests = digest_of_counts(corpus.counts), digest_of_words(corpus)
        is_skipped = self.traits.start is None and not self.start.holds_values
        return {
            "corpus": [*corpus.counts.shape, *digests],
            "model": settings_of(self.model),
            "method": settings_of(self.method),
            "start": None if is_skipped else settings_of(self.start),
            "seed": self.seed,
            "tol": self.stopping.tol,
            "number of restarts": self.restarts,
            # A single run may be extended; earlier restarts would not have had the extra steps.
            "max_steps": self.stopping.max_steps if self.restarts > 1 else None,
            "precision": float_type().name,
            "corpus (its metadata differs)": self.digest_of_metadata(corpus),
        }

    def digest_of_metadata(self, corpus: Corpus) -> str | None:
        """None if neither the model nor any code of the user's could read the metadata."""
        may_be_read = self.model.metadata_columns or own_code((self.model, self.method))
        return digest_of_metadata(corpus) if may_be_read else None


def resolve(
    model: Model,
    corpus: Corpus,
    method: Method | None = None,
    *,
    seed: int = 0,
    start: Start | Fit | str = AUTO,
    restarts: int = 1,
    max_steps: int | None = None,
    tol: float | None = None,
    passes: float | None = None,
    seconds: float | None = None,
    mesh: Mesh | None = None,
    defaults: Defaults = Defaults(),  # noqa: B008
) -> Plan:
    """The plan of ``fit`` with these arguments. It checks them, and runs nothing.

    ``defaults`` are those under which a checkpoint's fit began.
    """
    processes = Processes.of(mesh)
    with processes.refusing_together():
        corpus = as_corpus(corpus, model)
        method = checked_method(model, corpus, method)
        left_out = tuple(name for name, prior in model.parts.priors.items() if prior.given is None)
        if defaults.prior is not None:
            model = with_settings(model, dict.fromkeys(left_out, defaults.prior))
        seed = checks.whole_number("seed", seed, minimum=0)
        restarts = checks.whole_number("restarts", restarts)
        max_steps, tol, budget = checked_limits(max_steps, tol, passes, seconds, restarts)
        _check_mesh(mesh, model, corpus, method)
    totals, traits = processes.totals(corpus), agreed_traits(processes, method, model, corpus)
    usual = traits.start and (defaults.start or traits.start)
    with processes.refusing_together():
        argument = starting.chosen(start, totals, usual)
        running, built = starting.resolved(
            bounded_for(model, totals), corpus, argument, method, traits
        )
    if processes.are_several:
        call = {"model": running, "method": method, "seed": seed, "restarts": restarts}
        call |= {"max_steps": max_steps, "passes": passes, "tol": tol}
        # A start that holds values holds those of the process's own documents.
        call |= {"start": type(built) if built.holds_values else built}
        processes.check_alike(settings_of(call) | {"vocabulary": digest_of_words(corpus)})
    # A fit uses all of its budget, unless it was given a tolerance.
    usual_tol = 0 if budget else traits.tol
    stopping = Stopping(
        max_steps or checks.whole_number("max_steps", traits.max_steps),
        checks.number("tol", usual_tol) if tol is None else tol,
        traits.settles_after,
    )
    return Plan(
        declared=model,
        bounded=running,
        left_out=left_out if traits.holds_chosen_priors and defaults.chooses_priors else (),
        corpus=corpus,
        method=method,
        traits=traits,
        start=built,
        start_argument=argument,
        seed=seed,
        restarts=restarts,
        stopping=stopping,
        budget=budget and budget._replace(tol=tol or traits.tol),
        mesh=mesh,
    )


def checked_limits(
    max_steps: Any, tol: Any, passes: Any, seconds: Any, restarts: int = 1
) -> tuple[int | None, float | None, Budget | None]:
    """The steps, the tolerance and the budget of one restart. Each is None if it is not given."""
    limits = {"max_steps": max_steps, "passes": passes, "seconds": seconds}
    given: list[Any] = [name for name, limit in limits.items() if limit is not None]
    if len(given) > 1:
        raise InputError(f"give only one of {' and '.join(given)}: each says when to stop")
    max_steps = None if max_steps is None else checks.whole_number("max_steps", max_steps)
    tol = None if tol is None else checks.number("tol", tol)
    if given in ([], ["max_steps"]):
        return max_steps, tol, None
    amount = checks.number(given[0], limits[given[0]], above=True)
    return None, tol, Budget(given[0], amount / restarts)


def agreed_traits(processes: Processes, method: Method, model: Model, corpus: Corpus) -> Traits:
    """A method sees only this process's documents, so all take the traits of the largest part."""
    own = method.describe(model, corpus)
    if not processes.are_several:
        return own
    return Traits(*max(processes.each([corpus.counts.nnz, settings_of(own)]), key=itemgetter(0))[1])


def _check_mesh(mesh: Mesh | None, model: Model, corpus: Corpus, method: Method) -> None:
    if mesh is None:
        return
    if not isinstance(mesh, Mesh):
        raise InputError(f"mesh must be a jax.sharding.Mesh, not {mesh!r:.60}")
    if not method.shardable:
        able = ", ".join(kind.__name__ for kind in METHODS.values() if kind.shardable)
        raise InputError(f"{type(method).__name__} cannot run on a mesh; these can: {able}")
    if mesh.is_multi_process and model.coded_for(corpus.metadata) != model:
        raise InputError(
            "each process would code the formula by its own documents: "
            "give every one model.coded_for(metadata), with the same metadata"
        )
