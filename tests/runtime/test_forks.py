"""A worker that was forked after JAX had started is told to use spawn, and does not hang."""

import subprocess
import sys

import pytest

PROGRAM = """
import multiprocessing
import jax.numpy as jnp
{first}

def work():
    import ppl_topics as pt
    try:
        return pt.fit(pt.PLSA(2), [[1, 2], [3, 0]], max_steps=1, start="random").status
    except pt.InputError as error:
        return str(error)

def in_a_fork():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print(pool.apply_async(work).get(60))

{then}
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork")
@pytest.mark.parametrize(
    ("first", "then", "expected"),
    [
        ("import ppl_topics", "in_a_fork(); jnp.ones(2); in_a_fork()", ["max_steps", "spawn"]),
        ("", "jnp.ones(2); in_a_fork(); print(work())", ["spawn", "max_steps"]),
    ],
    ids=["imported before the fork", "imported after the fork"],
)
def test_only_a_fork_that_would_hang_is_refused(first, then, expected):
    program = PROGRAM.format(first=first, then=then)
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    lines = run.stdout.splitlines()
    assert len(lines) == 2, run.stderr
    assert all(word in line for word, line in zip(expected, lines, strict=True))
