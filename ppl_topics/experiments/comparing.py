"""``compare``: the same start, work and score for every method, with seeds until it is clear."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from ppl_topics.corpus import Corpus, as_corpus
from ppl_topics.errors import InputError
from ppl_topics.experiments import curves
from ppl_topics.experiments.candidates import Rows, as_list, as_written, rows_of
from ppl_topics.experiments.cases import Cases, by_corpus, by_size, list_corpora, store_of
from ppl_topics.experiments.comparison import Comparison
from ppl_topics.experiments.differences import LEVEL, LOOKS
from ppl_topics.experiments.experiment import Experiment
from ppl_topics.experiments.options import Options, checked_seeds
from ppl_topics.files import PathLike
from ppl_topics.methods.base import Method
from ppl_topics.models import Model
from ppl_topics.results import Fit
from ppl_topics.starts import Start
from ppl_topics.storage.stores import Store
from ppl_topics.training.calls import code_of_call

USUAL_PASSES = 500.0  # This is about what a default Gibbs sampler takes.
Choice: TypeAlias = Method | str | tuple[Model, Method | str] | Fit | Sequence[Fit]


def compare(
    model: Model | Sequence[Model | Fit],
    corpus: Corpus | Mapping[str, Corpus],
    methods: Iterable[Choice] | Mapping[str, Choice] | None = None,
    seeds: int | Iterable[int] | None = None,
    *,
    test: Corpus | Mapping[str, Corpus] | None = None,
    test_share: float = 0.1,
    split_seed: int = 0,
    split_by: Any = None,
    start: Start | str = "annealed",
    max_steps: int | None = None,
    passes: float | None = None,
    seconds: float | None = None,
    tol: float | None = None,
    fold_in: str | None = None,
    store: PathLike | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Fit with each method and seed, and score all on the same held-out documents.

    A run that fails is recorded, and the others go on.

    Args:
        model: a model, or several. With several K, the methods are compared within each.
        corpus: the documents, or several corpora by name.
        methods: methods, names such as "tempered-em:tau=0.85", or (model, method) pairs; a
            mapping gives the rows names of your own. A method runs on each model that it
            fits, or else on PLSA or LDA with the same K. By default, the hand-written ones.
            A fit of the training documents, or a list with one for each seed, is only scored.
        seeds: how many, or which. By default 3, then 5 and then 10, until there is a winner.
        test: held-out documents of your own, for each corpus; all of it is then trained on.
        test_share: otherwise, the share of a corpus to hold out.
        split_seed: chooses the test documents and their halves, and is the first default seed.
        split_by: the groups that stay on one side of the split, as for ``metrics.split``.
            With ``test``, the groups of its documents, which are not independent evidence.
        start: as for ``fit``. Runs with the same seed and K begin at one point, except that
            "auto" gives each method its own default start.
        passes, seconds: the budget of every run, as for ``fit``. By default 500 passes.
            With ``passes=math.inf``, each method stops by its own rule.
        max_steps: a limit in place of a budget. Steps of two methods are not the same work.
        tol: stop a run early, as for ``fit``.
        fold_in: as for ``metrics.perplexity``. The default favours no method.
        store: a folder that keeps each run as it ends. Runs that it holds are not repeated.
        progress: report each run on standard error; by default only on a terminal.

    Example:
        >>> compare(LDA(20), corpus, methods=[VariationalEM(), CVB0()]).to_frame()
    """
    options = Options.among(locals())
    options = options._replace(seeds=None if seeds is None else checked_seeds(seeds))
    models: Any = model if isinstance(model, Model | Mapping) else as_list(model)
    choices: Any = methods if isinstance(methods, Mapping | None) else as_list(methods)
    are_named, corpora = isinstance(corpus, Mapping), _by_name(corpus)
    tests = _tests_of(corpora, test) if are_named else {"": test}
    outer = Store(store) if are_named and store is not None else None
    if outer:
        outer.open_for(None)
    studies = {}
    for name, documents in corpora.items():
        own = options._replace(
            test=tests[name], store=store_of(outer, name).folder if outer else store
        )
        try:
            studies[name] = _Study(
                rows_of(models, choices, documents.has_whole_counts), documents, own
            )
        except InputError as error:
            raise InputError(f"{name}: {error}") if name else error from None
    keywords = next(iter(studies.values())).experiment.keywords
    keywords |= {"fold_in": fold_in} if are_named else {}
    given = {"methods": as_written(choices), "seeds": options.seeds, "test": _shown(tests, test)}
    documents = corpora if are_named else corpora[""]  # type: ignore[assignment]
    code = code_of_call("compare", as_written(models), documents, **given, **keywords)
    if outer:
        list_corpora(outer, list(corpora), code)
    num_cases = sum(study.num_cases for study in studies.values())
    for study in studies.values():
        study.experiment.code, study.experiment.setup["cases"] = code, num_cases
    results = {name: study.run() for name, study in studies.items()}
    return (
        Cases.of(by_corpus({x: y.cases for x, y in results.items()}), code)
        if are_named
        else results[""]
    )


class _Study:
    """The candidates on one corpus, checked and ready to run."""

    def __init__(self, rows: Rows, corpus: Corpus, options: Options) -> None:
        self.rows, (candidates, given, is_by_size) = rows, rows
        models = [one.model for one in candidates] + [fits[0].model for fits in given.values()]
        self.experiment = Experiment(
            Comparison.kind, corpus, models, options, curves.STEPS, USUAL_PASSES
        )
        self.experiment.stored_as = (Cases if is_by_size else Comparison).kind
        self.num_cases = len({one.model.num_topics for one in candidates}) if is_by_size else 1
        first, most_given = options.split_seed, max(map(len, given.values()), default=1)
        if options.seeds is not None:
            self.looks = [(as_list(options.seeds), 1 - LEVEL)]
        elif most_given > 1:  # No seed can be added to fits that are given.
            self.looks = [(list(range(first, first + most_given)), 1 - LEVEL)]
        else:
            self.looks = [(list(range(first, first + n)), rate) for n, rate in LOOKS.items()]
        count = len(self.looks[0][0])
        for name, fits in given.items():
            if len(fits) not in (1, count):
                raise InputError(
                    f"{name} has {len(fits)} fits, and the others {count} seeds: "
                    f"give seeds={len(fits)}"
                )
        self.experiment.check(candidates, given)

    def run(self) -> Comparison:
        experiment, (candidates, given, is_by_size) = self.experiment, self.rows
        for seeds, error_rate in self.looks:
            experiment.setup["error_rate"] = round(error_rate, 6)
            runs = experiment.run(candidates, given, seeds)
            tokens, code = experiment.held_out.tokens, experiment.code
            result = Comparison(dict(experiment.setup), runs, tokens=tokens, code=code)
            result = Cases.of(by_size(result), code) if is_by_size else result
            if not result.wants_seeds:
                break
        return result


def _by_name(corpus: Any) -> dict[str, Corpus]:
    """The corpora. A single one has the empty name."""
    if isinstance(corpus, list | tuple) and any(isinstance(one, Corpus) for one in corpus):
        raise InputError("give several corpora by name, such as {'news': news, 'blogs': blogs}")
    if not isinstance(corpus, Mapping):
        return {"": as_corpus(corpus)}
    if not corpus or not all(isinstance(name, str) and name for name in corpus):
        raise InputError("give at least one corpus, with a text for the name of each")
    return {name: as_corpus(one) for name, one in corpus.items()}


def _tests_of(corpora: Mapping[str, Corpus], test: Any) -> dict[str, Any]:
    if test is None:
        return dict.fromkeys(corpora)
    if not isinstance(test, Mapping) or test.keys() != corpora.keys():
        raise InputError(f"test must hold documents for each of the names {list(corpora)}")
    return dict(test)


def _shown(tests: Mapping[str, Any], test: Any) -> Any:
    """The test documents as corpora, whose code never lists their counts."""
    if test is None:
        return None
    corpora = {name: as_corpus(one) for name, one in tests.items()}
    return corpora.get("", corpora)
