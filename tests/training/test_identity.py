"""A stored run or a checkpoint is taken up again only by a fit that would give the same result."""

import subprocess
import sys
from functools import partial

import jax
import numpy as np
import pytest
from numpyro.optim import SGD, Adam

import ppl_topics as pt
from ppl_topics.fingerprints import fingerprint
from tests.corpora import small

SOURCE = """
import jax.numpy as jnp, numpy as np, ppl_topics as pt
RATE, TABLE, LOG = 0.5, np.ones(3), []
def helper(x):
    global SHIFT
    SHIFT = SHIFT or 1
    return RATE * x + TABLE + Helper().offset + SHIFT
SHIFT = 4
class Helper:
    def __init__(self):
        self.offset = 7
class Mine(pt.EM):
    power = 2
    def step(self, *arguments):
        LOG.append(1)
        return helper(jnp.exp(self.power)), {"a", "b", "c"}
"""


def fingerprint_of(source):
    names = {"__name__": "script"}
    exec(source, names)
    return fingerprint(names["Mine"]())


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("0.5", "0.6", False),
        ("np.ones(3)", "np.zeros(3)", False),
        ("* x +", "* x -", False),
        ("jnp.exp", "jnp.log", False),
        ("SHIFT = 4", "SHIFT = 5", False),
        ("offset = 7", "offset = 8", False),
        ("power = 2", "power = 3", False),
        ("\nclass", "\n\n# a remark\nclass", True),
        (", []", ", [1, 1]", True),
    ],
)
def test_a_fingerprint_follows_what_the_code_reads(old, new, same):
    assert old in SOURCE
    assert (fingerprint_of(SOURCE.replace(old, new)) == fingerprint_of(SOURCE)) == same


def test_a_fingerprint_follows_imports_within_a_users_package(tmp_path, monkeypatch):
    (tmp_path / "own_package").mkdir()
    (tmp_path / "own_package" / "__init__.py").touch()
    (tmp_path / "own_package" / "settings.py").write_text("PRIOR = 1")
    monkeypatch.syspath_prepend(tmp_path)
    import own_package.settings

    def importing():
        from own_package.settings import PRIOR

        return PRIOR

    readers = importing, lambda: own_package.settings.PRIOR
    before = list(map(fingerprint, readers))
    own_package.settings.PRIOR = 2
    assert not set(before) & set(map(fingerprint, readers))


def test_a_fit_sees_a_value_that_changed_since_its_code_was_compiled(monkeypatch):
    shift = [0.0]

    class Shifted(pt.EM):
        def step(self, *arguments):
            state, objective = super().step(*arguments)
            return state, objective + shift[0]

    def last():
        return pt.fit(pt.PLSA(3), small(), Shifted(), start="random", max_steps=1).history.objective

    before, shift[0] = last(), 100.0
    assert last() - before == pytest.approx(100, abs=0.01)


def test_guides_and_optimisers_are_told_apart_by_their_state():
    def guide_at(scale):
        return lambda entries: scale

    def methods():
        optimisers = [Adam(0.1), Adam(0.2), Adam(0.1, b1=0.5), SGD(0.1), Adam(lambda step: 0.1)]
        guides = [guide_at(1), guide_at(2), partial(guide_at, 1), partial(guide_at, 2)]
        guides += [guide_at(np.ones(2)), guide_at(jax.random.key(0)), guide_at(jax.random.key(1))]
        return [pt.SVI(optimizer=one) for one in optimisers] + [pt.SVI(one) for one in guides]

    first, again = (list(map(fingerprint, methods())) for _ in range(2))
    assert first == again
    assert len(set(first)) == len(first)
    assert fingerprint((pt.LDA(3, [1, 2, 3]), pt.SVI(), pt.AnnealedStart())) is None


def test_a_fingerprint_is_the_same_in_another_process():
    script = f"""if True:
        from numpyro.optim import Adam
        from ppl_topics.fingerprints import fingerprint
        names = {{"__name__": "script"}}
        exec({SOURCE!r}, names)
        print(fingerprint(names["Mine"]()), fingerprint(Adam(0.1)))
    """
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.split() == [fingerprint_of(SOURCE), fingerprint(Adam(0.1))]


def test_a_store_fits_again_once_the_optimiser_changes(tmp_path):
    def run(rate):
        methods = [pt.SVI(optimizer=Adam(rate))]
        return pt.compare(pt.PLSA(3), small(), methods, 1, max_steps=5, store=tmp_path).runs[0]

    first, other, again = run(0.01), run(0.5), run(0.01)
    assert other.measures["perplexity"] != first.measures["perplexity"]
    assert again.measures == first.measures  # its seconds too, so it was read back


def test_a_store_fits_again_under_other_library_versions(tmp_path, monkeypatch):
    def versions():
        result = pt.compare(pt.PLSA(3), small(), ["em"], 1, max_steps=2, store=tmp_path)
        return result.runs[0].settings["versions"]

    assert "numpyro" in versions()
    monkeypatch.setattr("ppl_topics.runtime.environment._versions", lambda: {"jax": "99"})
    assert versions() == {"jax": "99"}


def test_a_checkpoint_is_refused_for_another_optimiser(tmp_path):
    options = {"max_steps": 2, "checkpoint": tmp_path / "checkpoint", "resume": True}
    pt.fit(pt.PLSA(3), small(), pt.SVI(optimizer=Adam(0.01)), **options)
    with pytest.raises(pt.InputError, match=r"another method \(its code, guide or optimiser"):
        pt.fit(pt.PLSA(3), small(), pt.SVI(optimizer=Adam(0.5)), **options)
