"""Two things that NumPyro does not promise. Run these before raising its version bound."""

import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
import pytest
from numpy.testing import assert_allclose
from numpyro.infer.hmc import hmc

from ppl_topics.ppl.sites import has_no_prior


@pytest.mark.parametrize(("mask", "masked"), [(False, True), (True, False), ([True, False], False)])
def test_a_mask_can_be_read_back_from_beneath_a_plate(mask, masked):
    def program():
        given = mask if isinstance(mask, bool) else jnp.array(mask)
        with numpyro.plate("rows", 2):
            numpyro.sample("x", dist.Dirichlet(jnp.ones(3)).mask(given))

    site = numpyro.handlers.trace(numpyro.handlers.seed(program, 0)).get_trace()["x"]
    assert has_no_prior(site) is masked


def test_an_hmc_kernel_that_is_set_up_anew_goes_on_as_the_first_would():
    """NUTS makes its kernel again in each step, and relies on all progress being in the state."""

    def set_up(position):
        begin, transition = hmc(lambda z: (z**2).sum(), algo="NUTS")
        state = begin(position, 10, step_size=0.1, rng_key=jax.random.key(0), max_tree_depth=3)
        return state, jax.jit(transition)

    state, transition = set_up(jnp.ones(2))
    for _ in range(3):
        state = transition(state)
    wanted, found = transition(state), set_up(jnp.zeros(2))[1](state)
    assert wanted.adapt_state.step_size != state.adapt_state.step_size  # it is still adapting
    assert_allclose(found.z, wanted.z)
    assert_allclose(found.adapt_state.step_size, wanted.adapt_state.step_size)
