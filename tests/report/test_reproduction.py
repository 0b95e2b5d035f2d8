"""The code on a page runs, or says what it lacks."""

import numpy as np

import ppl_topics as pt
from ppl_topics.report.reproduction import python_for_fit
from tests.corpora import small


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
