"""``select``: the number of topics and the priors, by held-out perplexity."""

from collections.abc import Iterable
from dataclasses import MISSING, Field, dataclass, fields, replace
from itertools import product
from operator import attrgetter
from typing import Any, ClassVar

import numpy as np

from ppl_topics import checks
from ppl_topics.corpus import Corpus, as_corpus
from ppl_topics.errors import InputError
from ppl_topics.experiments.candidates import Candidate, as_list
from ppl_topics.experiments.comparison import Comparison
from ppl_topics.experiments.curves import NEGLIGIBLE, STEPS
from ppl_topics.experiments.experiment import Experiment
from ppl_topics.experiments.options import Options, checked_seeds
from ppl_topics.experiments.summary import listed
from ppl_topics.files import PathLike
from ppl_topics.methods.base import Method
from ppl_topics.methods.catalog import as_method, checked_method
from ppl_topics.models import Model, checked_model
from ppl_topics.results.scored_run import ScoredRun
from ppl_topics.starts import AUTO, Start
from ppl_topics.training.calls import code_of_call

SURELY_SEARCHED = 16  # Below this K, noise can hide the gain of a doubling.
LARGEST_SEARCHED = 128
PERPLEXITY = attrgetter("perplexity")
RESOLUTION = 1.1  # The search stops when its neighbours are within this ratio, or adjacent.


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Comparison):
    """What :func:`select` returns: a comparison, and a recommendation.

    Attributes:
        model: the recommended model, ready to fit to the whole corpus. A selection that
            :meth:`load` reopens has only its description, in ``recommended``.
    """

    kind: ClassVar[str] = "selection"
    leader: ClassVar[str] = "recommended"

    model: Model | None = None

    @property
    def num_topics(self) -> int:
        """The recommended K."""
        return self.recommended.num_topics

    @property
    def recommended(self) -> ScoredRun:
        """The best run of the smallest K that predicts as well as any.

        Perplexity is nearly flat past the true K, so its minimum is mostly noise. A K is as
        good as the best if its perplexity is within 0.5% of it, or within one standard error
        of their difference over the test documents. Each K is judged by its best run, since a
        seed that is stuck in a poor optimum says nothing about K.
        """
        leaders = self._leaders()
        lowest = min(leaders, key=PERPLEXITY)
        tokens = self.setup["split"]["scored_tokens"]
        return next(run for run in leaders if _is_as_good(run, lowest, tokens))

    @property
    def reference(self) -> str | None:
        return self.best and self.recommended.name

    def conclusion(self) -> str:
        if self.best is None:
            return super().conclusion()
        chosen, leaders = self.recommended, self._leaders()
        lowest = min(leaders, key=PERPLEXITY)
        text = f"Recommended: {chosen.name}. Each K is judged by its best run, and this one's has "
        if chosen is lowest:
            text += f"the lowest perplexity, {chosen.perplexity:,.1f}."
        else:
            text += (
                f"perplexity {chosen.perplexity:,.1f}, within {NEGLIGIBLE:.1%} or one standard "
                f"error of the lowest ({lowest.perplexity:,.1f} at {lowest.name})."
            )
        text += self._against_neighbours(chosen, leaders)
        if len(leaders) > 1 and chosen is leaders[-1]:
            text += " It is the largest K tried, so a larger one may predict better."
        elif len(leaders) > 1 and chosen is leaders[0] and chosen.num_topics > 1:
            text += " It is the smallest K tried, so a smaller one may predict as well."
        return text

    def to_dict(self) -> dict[str, Any]:
        chosen = self.best and self.recommended.identity | {"reason": self.conclusion()}
        return super().to_dict() | {"recommended": chosen}

    def by_priors(self) -> dict[str, list[ScoredRun]]:
        """For each choice of priors, the best run of each K, from the smallest."""
        groups: dict[str, list[ScoredRun]] = {}
        for row in sorted(self.summary, key=lambda row: row["num_topics"]):
            if runs := self.finished(row["name"]):
                priors = row["name"].partition(", ")[2]
                groups.setdefault(priors, []).append(min(runs, key=PERPLEXITY))
        return groups

    def _per_rival(self, error_rate: float) -> float:
        """A conclusion is drawn from the two neighbours alone."""
        return error_rate / min(max(len(self._gaps), 1), 2)

    def _against_neighbours(self, chosen: ScoredRun, leaders: list[ScoredRun]) -> str:
        place = leaders.index(chosen)
        beside = {run.name for run in leaders[max(place - 1, 0) : place + 2]}
        # With one K, the neighbours are the other priors.
        neighbours = [one for one in self.rivals if one.name in beside] or self.rivals
        if not neighbours:
            return ""
        clauses = [
            f"{one} is clearly {one.verdict}"
            if one.low > 0 or one.high < 0
            else f"there is no clear difference from {one}"
            for one in neighbours
        ]
        unknown = [f" {self._what_would_settle(one)}" for one in neighbours if not one.is_bounded]
        return f" In the mean over all runs, {listed(clauses)}.{''.join(unknown[:1])}"

    def _leaders(self) -> list[ScoredRun]:
        """The best run of each K, from the smallest."""
        finished = [run for run in self.runs if run.error is None]
        if not finished:
            first = f"; the first: {self.runs[0]}" if self.runs else ""
            raise InputError(f"no run finished, so there is nothing to recommend{first}")
        worst_first = sorted(finished, key=PERPLEXITY, reverse=True)
        leaders = {run.num_topics: run for run in worst_first}
        return [leaders[size] for size in sorted(leaders)]


def select(
    model: Model | type[Model],
    corpus: Corpus,
    num_topics: Iterable[int] | None = None,
    *,
    alpha: Iterable[Any] | None = None,
    beta: Iterable[Any] | None = None,
    method: Method | str | None = None,
    seeds: int | Iterable[int] = 3,
    test: Corpus | None = None,
    test_share: float = 0.2,
    split_seed: int = 0,
    split_by: Any = None,
    start: Start | str = AUTO,
    max_steps: int | None = None,
    passes: float | None = None,
    seconds: float | None = None,
    tol: float | None = None,
    fold_in: str | None = None,
    store: PathLike | None = None,
    progress: bool | None = None,
) -> Selection:
    """Recommend the smallest K whose held-out perplexity is as good as any.

    Args:
        model: ``LDA`` or ``PLSA``, or a model whose other settings are kept.
        corpus: the documents.
        num_topics: the values of K to try. By default K doubles from 2 to 16, and on to
            128 while that gains; the gaps beside the choice are then halved.
        alpha, beta: LDA's priors to try with each K: numbers, ``Learned(...)``, or None for
            the default. By default the model's own.
        method: by default the model's, as in ``fit``.

    The other arguments are those of ``compare``. By default each run starts and stops as ``fit``
    would, since that is how the recommended model will be fitted.

    Example:
        >>> fit(select(LDA, corpus, [10, 20, 40]).model, corpus)
    """
    # Spare topics would otherwise earn their place by soaking up a text that is repeated.
    options = Options.among(locals())._replace(drops_copies=True)
    is_class = isinstance(model, type) and issubclass(model, Model)
    if is_class and (needed := [x.name for x in fields(model)[1:] if _is_needed(x)]):
        example = f"{model.__name__}(2, {needed[0]}=...)"  # type: ignore[union-attr]
        raise InputError(f"give select a model with its {needed[0]}, such as {example}")
    template = checked_model(model(2) if is_class else model)  # type: ignore[operator]
    corpus = as_corpus(corpus, template)
    priors = {"alpha": alpha, "beta": beta}
    grids = {name: as_list(grid) for name, grid in priors.items() if grid is not None}
    variants = _variants(template, grids)
    checked = checked_method(template, corpus, None if method is None else as_method(method))
    asked = None if num_topics is None else _checked_sizes(num_topics)
    sizes = list(asked or [2])

    def candidates() -> list[Candidate]:
        return [
            Candidate(f"K = {size}{priors}", variant.replace(num_topics=size), checked)
            for size in sorted(sizes)
            for priors, variant in variants.items()
        ]

    chosen_seeds, models = checked_seeds(seeds), list(variants.values())
    experiment = Experiment(Selection.kind, corpus, models, options, STEPS[::3])
    experiment.check(candidates(), given={})
    written = grids | {"method": checked, "seeds": chosen_seeds} | experiment.keywords
    written |= {"test": None if test is None else as_corpus(test)}
    experiment.code = code_of_call("select", template, corpus, asked, **written)

    def so_far() -> Selection:
        runs, tokens = experiment.run(candidates(), {}, chosen_seeds), experiment.held_out.tokens
        return Selection(experiment.setup, runs, tokens=tokens, code=experiment.code)

    largest, result = min(LARGEST_SEARCHED, *experiment.held_out.train.counts.shape), so_far()
    while num_topics is None and result.best:
        size = next_size(sizes, result.num_topics, largest)
        if size is None:
            break
        sizes.append(size)
        result = so_far()
    if result.best is None:
        return result
    by_name = {candidate.name: candidate.model for candidate in candidates()}
    return replace(result, model=by_name[result.recommended.name])


def _is_needed(setting: Field) -> bool:
    return setting.default is MISSING and setting.default_factory is MISSING


def next_size(tried: list[int], chosen: int, largest: int) -> int | None:
    """The next K of the search, given the choice so far; None once it is over."""
    if max(tried) < largest and (max(tried) < SURELY_SEARCHED or chosen == max(tried)):
        return min(2 * max(tried), largest)
    below = max((size for size in tried if size < chosen), default=0)
    above = min((size for size in tried if size > chosen), default=chosen)
    gaps = [(low, high) for low, high in ((below, chosen), (chosen, above)) if high > low + 1]
    low, high = min(gaps, key=lambda gap: gap[0] / gap[1], default=(chosen, chosen))
    return (low + high) // 2 if high > low * RESOLUTION else None


def _is_as_good(run: ScoredRun, best: ScoredRun, num_tokens: float) -> bool:
    losses = best.log_likelihood - run.log_likelihood
    standard_error = np.sqrt(len(losses)) * losses.std()
    return bool(losses.sum() <= max(standard_error, np.log1p(NEGLIGIBLE) * num_tokens))


def _checked_sizes(num_topics: Iterable[int]) -> list[int]:
    sizes = {checks.whole_number("num_topics", size) for size in as_list(num_topics)}
    if not sizes:
        raise InputError("num_topics is empty; leave it out to search")
    return sorted(sizes)


def _variants(model: Model, grids: dict[str, list[Any]]) -> dict[str, Model]:
    """The model under each combination of priors, by the end of its name."""
    for name, grid in grids.items():
        if name not in model.parts.priors:
            raise InputError(f"{name} is no prior of {type(model).__name__}")
        if not grid:
            raise InputError(f"{name} is empty; leave it out to keep the model's own")
    variants = {}
    for choice in product(*(enumerate(grid, 1) for grid in grids.values())):
        chosen = dict(zip(grids, choice, strict=True))
        variant = model.replace(**{name: prior for name, (_, prior) in chosen.items()})
        label = (f", {name} {_describe(variant, name, at)}" for name, (at, _) in chosen.items())
        variants["".join(label)] = variant
    return variants


def _describe(model: Any, name: str, position: int) -> str:
    prior, learned = getattr(model, name), model.parts.learned.get(name)
    if learned is None:
        return f"= {prior!r}" if np.ndim(prior) == 0 else f"= vector {position}"
    start = "" if learned.initial is None else f" from start {position}"
    return "learned" + " symmetric" * learned.symmetric + start
