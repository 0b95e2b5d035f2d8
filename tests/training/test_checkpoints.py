"""A resumed fit equals an unbroken one."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ppl_topics as pt
from tests.corpora import small


def press_ctrl_c_after(steps):
    """A callback that interrupts once it has been called so many times."""
    calls = iter(range(steps - 1, -1, -1))

    def callback(_):
        if next(calls) == 0:
            raise KeyboardInterrupt

    return callback


@pytest.mark.parametrize(
    "method", [pt.VariationalEM(), pt.Gibbs(burn_in=5, thin=2), pt.SVI()], ids=repr
)
def test_a_fit_resumes_to_the_same_bits_from_any_restart(method, tmp_path):
    arguments = (pt.LDA(3), small(), method)
    settings = {"max_steps": 10, "tol": 0, "restarts": 3}
    unbroken = pt.fit(*arguments, **settings)
    settings |= {"checkpoint": tmp_path / "checkpoint", "resume": True}
    for steps in 4, 6, 7, 9:
        with pytest.raises(pt.Interrupted) as interruption:
            pt.fit(*arguments, **settings, callback=press_ctrl_c_after(steps))
        kept = pt.load(tmp_path / "checkpoint")
        assert_array_equal(kept.topic_word, interruption.value.fit.topic_word)

    remaining = []
    resumed = pt.fit(*arguments, **settings, callback=remaining.append)
    assert len(remaining) == 4
    assert resumed.posterior == unbroken.posterior
    assert_array_equal(resumed.history.objective, unbroken.history.objective)
    assert_array_equal(resumed.history.restart_objectives, unbroken.history.restart_objectives)


def test_checkpoints_are_written_on_the_way(tmp_path):
    path, steps_on_disk = tmp_path / "checkpoint", []
    pt.fit(
        pt.PLSA(3),
        small(),
        max_steps=3,
        checkpoint=path,
        checkpoint_every=0,
        callback=lambda _: steps_on_disk.append(len(pt.load(path).history)),
    )
    assert steps_on_disk == [1, 2, 3]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"corpus": small().subset(np.arange(24)[::-1])}, "another corpus"),
        ({"model": pt.PLSA(4)}, "another model"),
        ({"method": pt.EM(0.1)}, "another method"),
        ({"start": "random"}, "another start"),
        ({"seed": 1}, "another seed"),
        ({"resume": False}, "unfinished fit"),
    ],
)
def test_a_checkpoint_is_refused_for_another_fit(change, cause, tmp_path):
    settings = {
        "model": pt.PLSA(3),
        "corpus": small(),
        "checkpoint": tmp_path / "c",
        "resume": True,
    }
    with pytest.raises(pt.Interrupted):
        pt.fit(**settings, callback=press_ctrl_c_after(2))
    earlier = (tmp_path / "c").read_bytes()
    with pytest.raises(ValueError, match=cause):
        pt.fit(**settings | change)
    assert (tmp_path / "c").read_bytes() == earlier


def test_a_format_1_checkpoint_goes_on_to_more_steps(tmp_path):
    path = shutil.copy(Path(__file__).parent / "formats" / "checkpoint-1.npz", tmp_path)
    stored = pt.load(path)
    counts = np.arange(24 * 30).reshape(24, 30) ** 2 % 7 // 4
    resumed = pt.fit(pt.LDA(3), counts, max_steps=6, tol=0, checkpoint=path, resume=True)
    as_begun = pt.LDA(3, pt.Learned(), pt.Learned())
    continued = pt.fit(as_begun, counts, max_steps=3, tol=0, start=stored)
    assert_array_equal(resumed.history.objective[:3], stored.history.objective)
    assert_allclose(resumed.history.objective[3:], continued.history.objective, rtol=1e-5)
    # The checkpoint is now of the newer format, and still goes on under the priors it began with.
    again = pt.fit(pt.LDA(3), counts, max_steps=8, tol=0, checkpoint=path, resume=True)
    assert again.settings["learned"] == {"alpha": "vector", "beta": "vector"}
