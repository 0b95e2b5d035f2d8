"""The code on a page runs, or says what it lacks."""

import ast
from dataclasses import replace

import numpy as np
import pytest

import ppl_topics as pt
from ppl_topics.report.reproduction import python_for_fit
from tests.corpora import small
from tests.report.fits import pets_and_sky


def repeated(fit):
    names = {}
    exec(python_for_fit(fit), names)
    return names["result"]


def test_a_stream_and_a_vector_prior_are_repeated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small().write("counts.uci")
    model = pt.LDA(3, np.array([0.1, 0.2, 1 / 3]), 0.1)
    fit = pt.fit_stream(model, pt.stream_corpus("counts.uci"), passes=2, seed=3, start="random")
    assert repeated(fit).posterior == fit.posterior


@pytest.mark.parametrize(
    ("setting", "description", "comment"),
    [
        ("start", "GivenStart(topic_word=<array 2x9>)", "give this again: <array 2x9>"),
        ("start", "Fit(PLSA(num_topics=2), 4 documents, 9 words)", "give this again: Fit(PLSA"),
        ("method", "SVI(guide=<lambda>)", "give this again: <lambda>"),
        ("model", "Mine(num_topics=2, name='<é>')", "import your own Mine"),
    ],
)
def test_what_cannot_be_written_is_named_and_the_rest_parses(setting, description, comment):
    fit, _ = pets_and_sky()
    code = python_for_fit(replace(fit, settings=fit.settings | {setting: description}))
    ast.parse(code)
    assert comment in code
    assert ("'<é>'" in code) == (setting == "model")
