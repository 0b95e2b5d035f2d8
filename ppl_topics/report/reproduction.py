"""The settings of a fit, as Python that repeats it."""

import re
from dataclasses import fields
from typing import Any

import ppl_topics as pt
from ppl_topics.data import TextSettings
from ppl_topics.results import Fit

NUMBERS = ("seed", "max_steps", "tol", "restarts")


def python_for(fit: Fit) -> str:
    settings = fit.settings
    values = [settings["model"], "corpus", settings["method"], f"start={settings['start']}"]
    called = set(re.findall(r"(\w+)\(", " ".join(values))) & set(dir(pt))
    lines = [f"from ppl_topics import {', '.join(sorted(called | {'fit', 'read_corpus'}))}", ""]
    if settings.get("dtype") == "float64":
        lines = ["import jax", *lines, 'jax.config.update("jax_enable_x64", True)']

    options = _text_options(fit.text_settings)
    if source := settings.get("source"):
        if source["path"].endswith(".npz"):  # a saved corpus is already counted
            options = {}
        given = [repr(source["path"]), *_keywords(source["options"] | options)]
        lines.append(_call("corpus = read_corpus", given))
    else:
        lines.append("# The corpus was given in Python: put its path for the dots.")
        lines.append(_call("corpus = read_corpus", ["...", *_keywords(options)]))
    if fit.text_settings and fit.text_settings.needs_tokenizer:
        lines.append("# Give read_corpus your own tokenizer again.")
    if "<array" in " ".join(values) or settings["start"].startswith("Fit("):
        lines.append("# Arrays and earlier fits are only described here: give them again.")
    numbers = _keywords({name: settings[name] for name in NUMBERS})
    return "\n".join([*lines, _call("result = fit", values + numbers)])


def _text_options(settings: TextSettings | None) -> dict[str, Any]:
    return {
        field.name: getattr(settings, field.name)
        for field in (fields(settings) if settings else ())
        if field.repr
        and "tokenizer" not in field.name
        and getattr(settings, field.name) != field.default
    }


def _keywords(options: dict[str, Any]) -> list[str]:
    return [f"{name}={value!r}" for name, value in options.items()]


def _call(function: str, arguments: list[str]) -> str:
    return "\n".join([f"{function}(", *(f"    {argument}," for argument in arguments), ")"])
