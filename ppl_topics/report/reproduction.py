"""The settings of a result, as Python that repeats it."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from pprint import pformat
from typing import Any

import numpy as np

import ppl_topics as pt
from ppl_topics.corpus import TextSettings
from ppl_topics.corpus.sources import Source
from ppl_topics.experiments import Comparison, Selection
from ppl_topics.report.script import Script, arguments_of, keywords
from ppl_topics.results import Fit, Status
from ppl_topics.verification.result import CrossCheck

LONGEST_LISTED = 500  # numbers of a prior that are written out


def shown(source: Source | None) -> Source | None:
    """The source that a page names: by the file's name alone, if it is all that was fitted."""
    return source.by_name() if source and source.is_whole else None


def python_for_fit(fit: Fit) -> str:
    settings, script = fit.settings, Script(fit.settings.get("dtype"))
    function = pt.fit_stream if settings.get("stream") else pt.fit
    reader = "stream_corpus" if settings.get("stream") else "read_corpus"
    _read(script, shown(fit.training.source), fit.text_settings, reader)
    if fit.status is Status.IMPORTED:
        given = [f"<the topics of {settings['method']}>", "corpus"]
        given += ["doc_topic=<their proportions>"] * (settings["proportions"] == "given")
        given += keywords({} if fit.doc_prior is None else {"alpha": fit.doc_prior.tolist()})
        return script.ending_in("Fit.from_topics", given) + _naming(fit)
    if settings.get("budget", {}).get("unit") == "seconds":
        script.comment("The fit had a budget of seconds. These are the steps that it allowed.")
        settings = settings | {"max_steps": len(fit.history)}
    given = [_model(fit), "corpus", settings["method"], f"start={settings['start']}"]
    code = script.ending_in(function.__name__, [*given, *_others(function, settings)])
    return code + _naming(fit)


def python_for_experiment(
    result: Comparison, source: Source | None, text: TextSettings | None
) -> str:
    setup, split = result.setup, result.setup["split"]
    script = Script(next((run.settings.get("dtype") for run in result.runs), None))
    _read(script, source, text)
    runs = list({run.name: run for run in result.runs}.values())
    methods = [run.method + "()" * run.method.isidentifier() for run in runs]
    function: Callable[..., Any] = pt.compare
    if isinstance(result, Selection) and runs:
        function, sizes = pt.select, sorted({run.num_topics for run in runs})
        given = [runs[0].model, "corpus", repr(sizes), f"method={methods[0]}"]
        for name in "alpha", "beta":
            if any(f", {name} " in run.name for run in runs):
                grid = dict.fromkeys(arguments_of(run.model).get(name, "None") for run in runs)
                given.append(f"{name}=[{', '.join(grid)}]")
    else:
        models = ", ".join(dict.fromkeys(run.model for run in runs if not run.was_given))
        rows = [
            f"{run.name!r}: " + ("<the fitted model>" if run.was_given else f"({run.model}, {how})")
            for run, how in zip(runs, methods, strict=True)
        ]
        given = [f"[{models}]", "corpus", "{\n" + "".join(f"    {row},\n" for row in rows) + "}"]
    # A store of an earlier release has only the sizes.
    share = split["test_documents"] / (split["test_documents"] + split["train_documents"])
    others = {"test_share": round(share, 6)} | setup | {"split_seed": split["seed"]}
    if others["test_share"] is None:
        given.append("test=<your own test documents>")
    given += [f"start={setup['start']}", *_others(function, others)]
    return script.ending_in(function.__name__, given)


def python_for_crosscheck(
    result: CrossCheck, source: Source | None, text: TextSettings | None
) -> str:
    script = Script(None)
    _read(script, source, text)
    others = keywords({"seed": result.seed, "fit_both_ways": bool(result.fits)})
    return script.ending_in("crosscheck", [result.model, "corpus", result.method, *others])


def _naming(fit: Fit) -> str:
    names = {topic: name for topic, name in enumerate(fit.given_names) if name != str(topic)}
    return f"\nresult = result.named({pformat(names, width=60)})" * bool(names)


def _read(
    script: Script, source: Source | None, text: TextSettings | None, reader: str = "read_corpus"
) -> None:
    options = _text_options(text)
    if source:
        if source.path.endswith(".npz"):  # a saved corpus is already counted
            options = {}
        script.comment("Run this in the corpus's folder, or add that folder to its name.")
        given = [repr(source.path), *keywords({**source.options, **options})]
    else:
        script.comment("The corpus was given in Python: put its path for the dots.")
        given = ["...", *keywords(options)]
    if text and text.needs_tokenizer:
        script.comment("Give read_corpus your own tokenizer again.")
    script.assign("corpus", reader, given)


def _text_options(settings: TextSettings | None) -> dict[str, Any]:
    return {
        field.name: getattr(settings, field.name)
        for field in (fields(settings) if settings else ())
        if field.repr
        and "tokenizer" not in field.name
        and getattr(settings, field.name) != field.default
    }


def _others(function: Callable[..., Any], settings: Mapping[str, Any]) -> Iterable[str]:
    """The plain settings that a function takes."""
    names = inspect.signature(function).parameters.keys() - {"model", "method", "start"}
    return keywords({n: v for n, v in settings.items() if n in names and v is not None})


def _model(fit: Fit) -> str:
    """The model as it was declared, with the fixed arrays that its description leaves out."""
    model = fit.settings["model"]
    for name, described in arguments_of(model).items():
        values: Any = getattr(fit.model, name, None)
        if described.startswith("<array") and np.size(values) <= LONGEST_LISTED and np.ndim(values):
            model = model.replace(f"{name}={described}", f"{name}={np.asarray(values).tolist()}")
    if not (re.match(r"LDA\(", model) and (seeded := _seeds(fit))):
        return model
    alpha = arguments_of(model).get("alpha", "None")
    return f"LDA.seeded({fit.model.num_topics}, corpus, {seeded}, alpha={alpha})"


def _seeds(fit: Fit) -> str | None:
    """The arguments from which ``LDA.seeded`` makes this fit's β, if there are any."""
    beta, names = getattr(fit.model, "beta", None), getattr(fit.model, "topic_names", ())
    if beta is None or np.ndim(beta) != 2 or not (names and fit.vocabulary):
        return None
    boosts = (beta - beta.min()) / np.maximum(fit.word_totals, 1)
    strength = float(f"{boosts.max():.10g}")
    if not strength or boosts[len(names) :].any() or not np.allclose(boosts[boosts > 0], strength):
        return None
    words = np.array(fit.vocabulary, object)
    seed_words = {name: words[row > 0].tolist() for name, row in zip(names, boosts, strict=False)}
    return f"{seed_words!r}, beta={float(beta.min())!r}, strength={strength!r}"
