from types import SimpleNamespace

import jax
import numpy as np
import pytest

from ppl_topics.runtime.clock import Clock, chunk_seconds


@pytest.mark.parametrize(("megabytes", "seconds"), [(1, 1), (120, 4), (4000, 10)])
def test_a_larger_state_runs_in_longer_chunks_up_to_a_limit(megabytes, seconds):
    half = jax.ShapeDtypeStruct((megabytes, 125_000), np.float32)
    assert chunk_seconds({"docs": half, "words": half}) == pytest.approx(seconds)


def test_work_is_counted_once_and_its_compiling_is_not(monkeypatch):
    now, clock = [0.0], Clock()
    monkeypatch.setattr(
        "ppl_topics.runtime.clock.time", SimpleNamespace(perf_counter=lambda: now[0])
    )

    def wait(seconds, result=None):
        now[0] += seconds
        return result

    lowered = SimpleNamespace(compile=lambda: wait(100, lambda: wait(10)))
    with clock.running():
        wait(1)
        clock.call(SimpleNamespace(lower=lambda: lowered))
    assert (clock.seconds, clock.compile_seconds) == (11, 100)
