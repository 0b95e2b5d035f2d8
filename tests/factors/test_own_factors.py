"""A new half is one part and one factor, and works with the halves that there are."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import pytest
from jax.scipy.special import logsumexp
from numpy.testing import assert_allclose, assert_array_equal
from numpyro.distributions import Normal

import ppl_topics as pt
from tests.corpora import small


class SoftmaxTopics(pt.parts.Topics):
    def declare(self, entries):
        mean = numpyro.param("mean", 0.0)
        with numpyro.plate("topics", self.num_topics):
            logits = numpyro.sample("b", Normal(mean + jnp.zeros(entries.num_words), 2).to_event(1))
            return numpyro.deterministic("topic_word", jax.nn.softmax(logits))


class GaussianTopics(pt.Factor):
    centre: jax.Array
    variance: jax.Array
    mean: jax.Array

    serves = (SoftmaxTopics,)
    logits = "b"
    prior_variance = 4.0

    @classmethod
    def first(cls, part, data, counts, values):
        centre = jnp.log(counts + 1)
        return cls(centre, 1 / (counts + 1), values.get("mean", centre.mean()))

    def updated(self, part, data, counts):
        def terms(q):
            return (counts * q.expected_log()).sum() - q.divergence(part, data)

        expected = counts.sum(1, keepdims=True) * jax.nn.softmax(self.centre + self.variance / 2)
        best = 1 / (expected + 1 / self.prior_variance)
        slope = counts - expected - (self.centre - self.mean) / self.prior_variance

        def moved(length):
            centre = self.centre + length * best * slope
            centre += self.mean - centre.mean(1, keepdims=True)
            return self.replace(
                centre=centre, variance=self.variance + length * (best - self.variance)
            )

        lengths = jnp.array([1, 1 / 2, 1 / 8, 0])
        return moved(lengths[jax.vmap(lambda x: terms(moved(x)))(lengths).argmax()])

    def expected_log(self):
        return self.centre - logsumexp(self.centre + self.variance / 2, 1, keepdims=True)

    def divergence(self, part, data):
        ratio = self.variance / self.prior_variance
        return (
            ratio - jnp.log(ratio) - 1 + (self.centre - self.mean) ** 2 / self.prior_variance
        ).sum() / 2

    def table(self):
        return jax.nn.softmax(self.centre)

    def guide(self, entries):
        with numpyro.plate("topics", len(self.centre)):
            numpyro.sample("b", Normal(self.centre, jnp.sqrt(self.variance)).to_event(1))


class Shared(pt.Mixture):
    alpha: float | None = None

    def proportions(self):
        return pt.parts.DirichletProportions(self.num_topics, self.alpha)

    def topics(self):
        return SoftmaxTopics(self.num_topics)


class Regressed(pt.DMR):
    def topics(self):
        return SoftmaxTopics(self.num_topics)


class GaussianEM(pt.VariationalEM):
    factors = (GaussianTopics, *pt.VariationalEM.factors)


def corpus():
    return small().with_metadata({"group": list("abc") * 8})


@pytest.mark.parametrize("model", [Shared(3), Regressed(3, "group")], ids=repr)
def test_it_is_fitted_checked_applied_and_saved(model, tmp_path):
    pt.testing.check_claim(GaussianEM(), model, corpus())
    fit = pt.fit(model, corpus(), GaussianEM())
    learned = fit.model.alpha if isinstance(model, Shared) else fit.model.coefficients
    assert np.ptp(learned) > 0.01
    assert_allclose(fit.transform(corpus()), fit.doc_topic, atol=0.1)
    assert pt.effects(fit, "group").to_frame().notna().all(axis=None)

    fit.save(tmp_path / "fit")
    reopened = pt.load(tmp_path / "fit", model=type(model))
    assert_array_equal(reopened.posterior.parameters["variance"], fit.posterior.topics.variance)
    assert_array_equal(reopened.transform(corpus()), fit.transform(corpus()))


def test_a_shared_site_with_a_factor_is_no_prior_to_be_learned():
    class Centred(SoftmaxTopics):
        def declare(self, entries):
            return numpyro.handlers.block(super().declare, hide=["mean"])(entries)

    class Fixed(GaussianTopics):
        serves = (Centred,)

        @classmethod
        def first(cls, part, data, counts, values):
            return super().first(part, data, counts, {"mean": jnp.zeros(())})

    model = type("Model", (Shared,), {"topics": lambda self: Centred(self.num_topics)})(3, 0.3)
    method = type("Method", (GaussianEM,), {"factors": (Fixed, *GaussianEM.factors)})()
    assert "learning of priors" not in pt.testing.check_claim(method, model).parts


def test_a_fault_in_the_factor_fails():
    class Wrong(GaussianTopics):
        prior_variance = 4.1

    class WrongEM(pt.VariationalEM):
        factors = (Wrong, *pt.VariationalEM.factors)

    assert pt.crosscheck(Shared(3), small(), WrongEM(), fit_both_ways=False).verdict == "failed"


def test_lda_made_of_its_parts_is_lda():
    class Plain(Shared):
        beta: float | None = None

        def topics(self):
            return pt.parts.DirichletTopics(self.num_topics, self.beta)

    mine, lda = pt.fit(Plain(3), small(), pt.VariationalEM()), pt.fit(pt.LDA(3), small())
    assert_array_equal(mine.posterior.rho, lda.posterior.rho)
    assert_array_equal(mine.model.alpha, lda.model.alpha)


def test_a_part_that_no_factor_was_derived_for_is_refused_by_name():
    class Wider(pt.parts.DirichletTopics):
        def declare(self, entries):
            return SoftmaxTopics(self.num_topics).declare(entries)

    class Changed(Shared):
        def topics(self):
            return Wider(self.num_topics, 0.1)

    for model, name in (Shared(3), "SoftmaxTopics"), (Changed(3), "Wider"):
        with pytest.raises(pt.InputError, match=f"no factor for {name}"):
            pt.fit(model, small(), pt.VariationalEM())
    for method in pt.Gibbs(), pt.ParallelGibbs():
        with pytest.raises(pt.InputError, match="Regressed"):
            pt.fit(Regressed(3, "group"), corpus(), method)


def test_a_half_that_is_no_such_part_is_refused():
    class Swapped(Shared):
        def proportions(self):
            return self.topics()

    with pytest.raises(pt.InputError, match=r"Swapped\.proportions must give"):
        Swapped(3)


def test_a_prior_that_a_fit_could_not_keep_is_refused():
    class Forgetting(Shared):
        def topics(self):
            return pt.parts.DirichletTopics(self.num_topics)

    with pytest.raises(pt.InputError, match="give Forgetting a field beta"):
        Forgetting(3)
