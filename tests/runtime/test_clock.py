import jax
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from ppl_topics.runtime.clock import Clock, chunk_seconds


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.mark.parametrize(("megabytes", "seconds"), [(1, 1), (120, 4), (4000, 10)])
def test_a_larger_state_runs_in_longer_chunks_up_to_a_limit(megabytes, seconds):
    half = jax.ShapeDtypeStruct((megabytes, 125_000), np.float32)
    assert chunk_seconds({"docs": half, "words": half}) == pytest.approx(seconds)


def test_the_users_blas_threads_come_back_after_the_algebra_of_a_start():
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        with pytest.raises(KeyboardInterrupt), Clock().running_algebra():
            assert blas_threads() <= {1}
            raise KeyboardInterrupt
        assert blas_threads() == before
