"""The Python on a page, which repeats its result or says what it lacks."""

from collections.abc import Iterator

from ppl_topics.analysis import Effects
from ppl_topics.corpus.sources import Source, code_of_corpus, code_of_reading
from ppl_topics.experiments import Comparison
from ppl_topics.expressions import Code, call, precision
from ppl_topics.report.script import script
from ppl_topics.results import Fit, Status
from ppl_topics.results.training import holds_all_documents
from ppl_topics.runtime.environment import environment
from ppl_topics.verification.result import CrossCheck

CORPUS = Code("corpus")
WHERE = "Files go by their names alone, so run this in the folder that holds the corpus."


def shown(source: Source | None) -> Source | None:
    """The source that a page names: by the file's name alone, if it is all that was fitted."""
    return source.by_name() if source and source.is_whole else None


def python_for_result(result: Comparison | CrossCheck) -> str:
    """An experiment and a cross-check each record their own call."""
    unknown = Code.gap("the call, which an earlier release did not store; repeat it to add it")
    remarks = [WHERE]
    if isinstance(result, Comparison) and result.setup.get("seconds"):
        remarks.append("A budget of seconds allows other steps each time, so the figures vary.")
    return script((result.code or {"result": unknown}).items(), remarks)


def python_for_fit(fit: Fit, effects: Effects | None = None) -> str:
    record, remarks = fit.record, [WHERE]
    reader = "stream_corpus" if record.stream else "read_corpus"
    size = {"part_size": record.part_size} if record.part_size else {}
    corpus = code_of_reading(fit.training.source, fit.text_settings, reader, **size)
    statements = [*precision(record.dtype).items(), ("corpus", corpus), ("result", _fitting(fit))]
    if names := {k: name for k, name in enumerate(fit.given_names) if name != str(k)}:
        statements.append(("result", call("result.named", names)))
    if record.budget and record.budget.unit == "seconds":
        remarks.append("The fit had a budget of seconds. These are the steps that it allowed.")
    if fit.status is Status.RUNNING:
        remarks.append("The fit was stopped on the way, and this code runs it to its end.")
    if record.environment.get("versions", environment()["versions"]) != environment()["versions"]:
        remarks.append("The fit was made under other versions, whose defaults may differ.")
    if effects and "corpus" not in effects.arguments:
        remarks.append("The effects were found without the corpus, so this code's will differ.")
    return script([*statements, *(_effects(fit, effects) if effects else ())], remarks)


def _fitting(fit: Fit) -> Code:
    record = fit.record
    if fit.status is Status.IMPORTED:
        proportions = Code.gap("their proportions") if record.proportions == "given" else None
        topics, alpha = Code.gap(f"the topics of {record.method}"), fit.doc_prior
        return call("Fit.from_topics", topics, CORPUS, doc_topic=proportions, alpha=alpha)
    if record.updated:
        earlier = Code.gap("the fit that was updated"), CORPUS, Code.gap("the update's method")
        return call("update", *earlier, seed=record.seed)
    arguments = record.code["model"], CORPUS, record.code["method"]
    options = {"start": record.code["start"], "seed": record.seed}
    if record.stream:
        return call("fit_stream", *arguments, **options, passes=record.passes)
    limits = {"max_steps": record.max_steps, "tol": record.tol, "restarts": record.restarts}
    mesh = {} if holds_all_documents(fit) else {"mesh": Code.gap("the other processes' mesh")}
    return call("fit", *arguments, **options, **limits, **mesh)


def _effects(fit: Fit, found: Effects) -> Iterator[tuple[str, Code]]:
    options = {"cluster": found.cluster, "level": found.level, **found.arguments}
    corpus, fitted = options.pop("corpus", None), fit.training.source
    if corpus is not None and not (corpus.source and corpus.source.has_documents_of(fitted)):
        yield "documents", code_of_corpus(corpus)
        options["corpus"] = Code("documents")
    yield "found", call("effects", Code("result"), found.formula, **options)
