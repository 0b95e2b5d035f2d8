"""A stored run or a checkpoint is taken up again only by a fit that would give the same result."""

import runpy
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import jax
import numpy as np
import numpyro
import pytest
from numpyro.distributions import Delta
from numpyro.optim import SGD, Adam

import ppl_topics as pt
from ppl_topics.corpus.archive import read_archive, write_archive
from ppl_topics.training.fingerprints import fingerprints_of
from ppl_topics.training.plan import resolve
from tests.corpora import small
from tests.released import cases

SOURCE = """
import types
import jax, jax.numpy as jnp, numpy as np, numpyro, ppl_topics as pt
from numpyro.distributions import Dirichlet
RATE, TABLE, LOG, PRIOR, WEIGHT = 0.5, np.ones(3), [], 0.25, 1.5
cfg = types.SimpleNamespace(SHIFT=4)
def helper(x):
    return RATE * x + TABLE + Helper().offset + getattr(cfg, "SHIFT")
class Helper:
    def __init__(self):
        self.offset = 7
class Estimate(pt.PointEstimate):
    def on_host(self):
        return self.replace(doc_topic=self.doc_topic ** 1)
class Mine(pt.EM):
    power = 2
    def step(self, *arguments):
        LOG.append(1)
        state, objective = super().step(*arguments)
        return state, objective + helper(jnp.exp(self.power)).sum()
    def posterior(self, model, data, state):
        return Estimate(state.estimate.doc_topic, state.estimate.topic_word)
class Flat(pt.Model):
    def program(self, entries):
        with numpyro.plate("topics", self.num_topics):
            phi = numpyro.sample("topic_word", Dirichlet(jnp.full(entries.num_words, PRIOR)))
        with entries.documents() as docs:
            theta = numpyro.sample("doc_topic", Dirichlet(jnp.ones(self.num_topics)))
        pt.observe_words(entries, docs, theta, phi)
class Leaning(pt.Start):
    def build(self, context):
        return context.point(np.ones((24, 3)), np.eye(3, 30) + WEIGHT), 1
"""


def fingerprint(model, method=None, **options):
    return fingerprints_of(resolve(model, small(), method, **options))


def fingerprints_of_script(path):
    names = runpy.run_path(str(path))
    of_method = fingerprint(pt.PLSA(3), names["Mine"](), start=names["Leaning"]())
    return of_method | fingerprint(names["Flat"](3))


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("0.5", "0.6", "method"),
        ("np.ones(3)", "np.zeros(3)", "method"),
        ("* x +", "* x -", "method"),
        ("jnp.exp", "jnp.log", "method"),
        ("SHIFT=4", "SHIFT=5", "method"),
        ("offset = 7", "offset = 8", "method"),
        ("power = 2", "power = 3", "method"),
        ("** 1", "** 2", "method"),
        ("0.25", "0.26", "model"),
        ("1.5", "2.5", "start"),
        ("\n        LOG", "\n        # a remark\n\n        LOG", None),
        (", []", ", [1, 1]", None),
    ],
)
def test_a_fingerprint_follows_what_the_code_reads(old, new, changed, write):
    assert old in SOURCE
    before = fingerprints_of_script(write("before.py", SOURCE))
    after = fingerprints_of_script(write("after.py", SOURCE.replace(old, new)))
    differing = [name.split()[0] for name in before if before[name] != after[name]]
    assert differing == [changed] * bool(changed)


def test_a_fingerprint_is_the_same_in_another_process(write):
    path = write("script.py", SOURCE)
    script = f"""if True:
        from tests.training.test_identity import *
        print(fingerprints_of_script({str(path)!r}), fingerprint(pt.LDA(3), WITH_ADAM))
    """
    root = Path(__file__).parents[2]
    printed = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=root)
    assert printed == f"{fingerprints_of_script(path)} {fingerprint(pt.LDA(3), WITH_ADAM)}\n"


WITH_ADAM = pt.SVI(optimizer=Adam(0.1))


def test_a_fingerprint_follows_imports_within_a_users_package(write, tmp_path, monkeypatch):
    write("own_package/__init__.py", "")
    write("own_package/settings.py", "SHIFT = 1")
    monkeypatch.syspath_prepend(tmp_path)

    class Importing(pt.EM):
        def step(self, *arguments):
            from own_package.settings import SHIFT

            state, objective = super().step(*arguments)
            return state, objective + SHIFT

    before = fingerprint(pt.PLSA(3), Importing())
    sys.modules["own_package.settings"].SHIFT = 2
    assert fingerprint(pt.PLSA(3), Importing()) != before


@pytest.mark.parametrize("wrapped", [lambda function: function, jax.jit], ids=["plain", "jit"])
def test_a_fit_sees_a_value_that_changed_since_its_code_was_compiled(wrapped):
    shift = [0.0]
    shifted = wrapped(lambda objective: objective + shift[0])

    class Shifted(pt.EM):
        def step(self, *arguments):
            state, objective = super().step(*arguments)
            return state, shifted(objective)

    def last():
        return pt.fit(pt.PLSA(3), small(), Shifted(), start="random", max_steps=1).history.objective

    before, shift[0] = last(), 100.0
    assert last() - before == pytest.approx(100, abs=0.01)


def test_guides_and_optimisers_are_told_apart_by_their_state():
    def guide(weight, entries):
        weight = jax.random.uniform(weight) if getattr(weight, "shape", 1) == () else weight
        with numpyro.plate("topics", 3):
            logits = numpyro.param("words", np.eye(3, entries.num_words))
            numpyro.sample("topic_word", Delta(jax.nn.softmax(weight * logits), event_dim=1))
        with entries.documents():
            numpyro.sample("doc_topic", Delta(np.full((24, 3), 1 / 3), event_dim=1))

    def methods():
        optimisers = [Adam(0.1), Adam(0.2), Adam(0.1, b1=0.5), SGD(0.1), Adam(lambda step: 0.3)]
        weights = 1, 2, np.ones(30), jax.random.key(0), jax.random.key(1)
        guides = [*(partial(guide, one) for one in weights), lambda entries: guide(3, entries)]
        return [pt.SVI(optimizer=one) for one in optimisers] + [pt.SVI(one) for one in guides]

    first, again = ([str(fingerprint(pt.LDA(3, 1, 1), one)) for one in methods()] for _ in "12")
    assert first == again
    assert len(set(first)) == len(first)
    assert fingerprint(pt.LDA(3, [1, 2, 3]), pt.SVI(), start=pt.AnnealedStart()) == {}


def test_a_store_fits_again_once_the_optimiser_changes(tmp_path):
    def run(rate):
        methods = [pt.SVI(optimizer=Adam(rate))]
        return pt.compare(pt.PLSA(3), small(), methods, 1, max_steps=5, store=tmp_path).runs[0]

    first, other, again = run(0.01), run(0.5), run(0.01)
    assert other.measures["perplexity"] != first.measures["perplexity"]
    assert again.measures == first.measures  # Its seconds agree too, so it was read back.


def test_a_store_fits_again_under_other_library_versions(tmp_path, monkeypatch):
    def versions():
        result = pt.compare(pt.PLSA(3), small(), ["em"], 1, max_steps=2, store=tmp_path)
        return result.runs[0].settings["versions"]

    assert "numpyro" in versions()
    monkeypatch.setattr("ppl_topics.runtime.environment._versions", lambda: {"jax": "99"})
    assert versions() == {"jax": "99"}


def test_a_store_with_the_keys_of_an_earlier_release_keeps_its_runs(tmp_path):
    def compare(**limits):
        methods = ["em", cases.DampedEM()]
        result = pt.compare(pt.PLSA(3), small(), methods, 1, store=tmp_path, **limits)
        return [run.measures for run in result.runs]

    def make_old():
        _, index, arrays = read_archive(tmp_path / "experiment.npz", "experiment", 2)
        for row in index["plan"]:
            (tmp_path / f"run-{row[1]}.npz").rename(tmp_path / f"run-old{row[1]}.npz")
            row[1] = f"old{row[1]}"
        del index["code"]
        write_archive(tmp_path / "experiment.npz", "experiment", 1, index, arrays)

    before = compare(passes=20)
    make_old()
    with pytest.warns(UserWarning, match="stored DampedEM, so its code cannot be compared"):
        assert compare(passes=20) == before
    make_old()
    assert all(measures["passes"] > 20 for measures in compare())


def test_a_checkpoint_is_refused_for_another_optimiser(tmp_path):
    options = {"max_steps": 2, "checkpoint": tmp_path / "checkpoint", "resume": True}
    pt.fit(pt.PLSA(3), small(), pt.SVI(optimizer=Adam(0.01)), **options)
    with pytest.raises(pt.InputError, match=r"another method \(its code, guide or optimiser"):
        pt.fit(pt.PLSA(3), small(), pt.SVI(optimizer=Adam(0.5)), **options)


def test_a_streams_checkpoint_is_refused_for_other_code(tmp_path):
    shift = [0.0]

    class Shifted(pt.OnlineVB):
        def step(self, *arguments):
            state, objective = super().step(*arguments)
            return state, objective + shift[0]

    options = {"checkpoint": tmp_path / "checkpoint", "resume": True, "start": "random"}
    for _ in range(2):
        pt.fit_stream(pt.LDA(3), [small()], Shifted(), **options)
    shift[0] = 1.0
    with pytest.raises(pt.InputError, match=r"another method \(its code"):
        pt.fit_stream(pt.LDA(3), [small()], Shifted(), **options)


@pytest.mark.parametrize("version", [1, 3, 4])
def test_a_checkpoint_whose_code_cannot_be_compared_resumes_with_a_warning(version, tmp_path):
    path = tmp_path / "checkpoint"
    if version == 1:
        shutil.copy(Path(cases.__file__).parent / "version-1" / "checkpoint-own-method.npz", path)
    else:
        cases.fit("own-method", 3, checkpoint=path)
        _, header, arrays = read_archive(path, "model", 5)
        stored = header["checkpoint"]
        stored["traced_under"]["versions"] = {"jax": "0.1"}
        if version == 3:
            stored["identity"]["method (its code, guide or optimiser differs)"] = "0123456789abcdef"
            del stored["fingerprints"], stored["traced_under"], stored["defaults"]
        write_archive(path, "model", version, header, arrays)
    with pytest.raises(pt.InputError, match="another seed"):
        cases.fit("own-method", 5, checkpoint=path, resume=True, seed=1)
    steps = []
    with pytest.warns(UserWarning, match="your own code cannot be compared"):
        cases.fit("own-method", 5, checkpoint=path, resume=True, callback=steps.append)
    assert [len(fit.history) for fit in steps] == [4, 5]
