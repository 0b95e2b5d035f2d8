"""The Python on a page, which repeats its result or says what it lacks."""

import ast
import builtins
from collections.abc import Iterable, Iterator
from textwrap import indent, wrap
from typing import Any

import ppl_topics as pt
from ppl_topics.analysis import Effects
from ppl_topics.corpus.sources import Source, code_of_corpus, code_of_reading
from ppl_topics.experiments import Comparison
from ppl_topics.expressions import Code, call, precision
from ppl_topics.results import Fit, Status
from ppl_topics.results.training import holds_all_documents
from ppl_topics.runtime.environment import environment

WIDTH = 88
LIBRARIES = {"jax": "import jax", "np": "import numpy as np", "sparse": "from scipy import sparse"}
CORPUS = Code("corpus")
WHERE = "Files go by their names alone, so run this in the folder that holds the corpus."


def shown(source: Source | None) -> Source | None:
    """The source that a page names: by the file's name alone, if it is all that was fitted."""
    return source.by_name() if source and source.is_whole else None


def python_for_result(result: Any) -> str:
    """An experiment and a cross-check each record their own call."""
    unknown = Code.gap("the call, which an earlier release did not store; repeat it to add it")
    remarks = [WHERE]
    if isinstance(result, Comparison) and result.setup.get("seconds"):
        remarks.append("A budget of seconds allows other steps each time, so the figures vary.")
    return _script((result.code or {"result": unknown}).items(), remarks)


def python_for_fit(fit: Fit, effects: Effects | None = None) -> str:
    record, remarks = fit.record, [WHERE]
    reader = "stream_corpus" if record.stream else "read_corpus"
    size = {"part_size": record.part_size} if record.part_size else {}
    corpus = code_of_reading(fit.training.source, fit.text_settings, reader, **size)
    statements = [*precision(record.dtype).items(), ("corpus", corpus), ("result", _fitting(fit))]
    if names := {k: name for k, name in enumerate(record.given_names) if name != str(k)}:
        statements.append(("result", call("result.named", names)))
    if record.budget and record.budget.unit == "seconds":
        remarks.append("The fit had a budget of seconds. These are the steps that it allowed.")
    if fit.status is Status.RUNNING:
        remarks.append("The fit was stopped on the way, and this code runs it to its end.")
    if record.environment.get("versions", environment()["versions"]) != environment()["versions"]:
        remarks.append("The fit was made under other versions, whose defaults may differ.")
    if effects and "corpus" not in effects.arguments:
        remarks.append("The effects were found without the corpus, so this code's will differ.")
    return _script([*statements, *(_effects(fit, effects) if effects else ())], remarks)


def _fitting(fit: Fit) -> Code:
    record = fit.record
    if fit.status is Status.IMPORTED:
        proportions = Code.gap("their proportions") if record.proportions == "given" else None
        topics, alpha = Code.gap(f"the topics of {record.method}"), fit.doc_prior
        part: Any = fit.model.parts.proportions
        own = {"formula": part.formula} if part.columns else {"alpha": alpha}
        return call("Fit.from_topics", topics, CORPUS, doc_topic=proportions, **own)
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


def _script(statements: Iterable[tuple[str, Code]], remarks: Iterable[str] = ()) -> str:
    """Each statement assigns its code to a name, unless that name is empty."""
    lines, used, assigned = [], set[str](), set(dir(builtins))
    for name, (text, missing) in statements:
        try:
            tree = ast.parse(text, mode="eval")
        except (SyntaxError, ValueError):  # The file that held this code was damaged.
            text, missing, tree = "...", (f"{text!r:.80}",), ast.parse("...", mode="eval")
        names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        unknown = names - assigned - used - {*dir(pt), *LIBRARIES}
        missing += tuple(f"the definition or import of {one}" for one in sorted(unknown))
        lines += _comments(f"Missing here: {what}." for what in dict.fromkeys(missing))
        lines.append(f"{name} = " * bool(name) + _broken(text, tree.body))
        used, assigned = used | names - assigned, assigned | {name}
    imports = [line for name, line in LIBRARIES.items() if name in used]
    if ours := sorted(used & set(dir(pt))):
        imports.append(f"from ppl_topics import {', '.join(ours)}")
    return "\n".join([*_comments(remarks), *imports, "", *lines])


def _comments(sentences: Iterable[str]) -> list[str]:
    return [f"# {line}" for sentence in sentences for line in wrap(sentence, WIDTH)]


def _broken(text: str, node: ast.expr) -> str:
    """A long call or dictionary, with each of its arguments or entries on a line of its own."""

    def written(part: ast.AST) -> str:
        return str(ast.get_source_segment(text, part))

    if len(written(node)) <= WIDTH or not isinstance(node, ast.Call | ast.Dict):
        return written(node)
    if isinstance(node, ast.Call):
        ends = f"{written(node.func)}(", ")"
        parts = [_broken(text, one) for one in node.args] + list(map(written, node.keywords))
    else:
        ends = "{", "}"
        entries = zip(node.keys, node.values, strict=True)
        parts = [f"{written(key)}: {written(value)}" for key, value in entries if key]
    return "\n".join([ends[0], *(indent(f"{part},", "    ") for part in parts), ends[1]])
