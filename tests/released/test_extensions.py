"""A user's own classes, written as the examples and the tables of the release's manual show."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import ppl_topics as pt
from tests.released import cases
from tests.released.examples import correlated_topics, new_method, prodlda


class PlainEM(pt.Method):
    """This method has every member that the manual lists, except a claim."""

    models = (pt.LDA,)
    shardable = True

    floor: float = 1e-9

    def init(self, model, data, start, key):
        return pt.PointEstimate(start.doc_topic, start.topic_word), start.expected

    def step(self, model, data, state, key):
        alpha, beta = model.priors(data.num_words)
        docs, words = state[1].docs + alpha + self.floor, state[1].words.T + beta
        theta, phi = docs / docs.sum(1, keepdims=True), words / words.sum(1, keepdims=True)
        expected = pt.sweep(data, theta, phi.T)
        prior = data.sum_over_docs(jnp.log(theta) @ alpha) + (beta * jnp.log(phi)).sum()
        return (pt.PointEstimate(theta, phi), expected), expected.log_likelihood + prior

    def posterior(self, model, data, state):
        return state[0]

    def describe(self, model, corpus):
        return pt.Traits(objective="log posterior", max_steps=9, tol=0, monotone=True)

    def prepare(self, model, corpus, placement):
        return placement.laid_out


def test_a_method_fits_conforms_and_compares():
    model, corpus = pt.LDA(3, 0.5, 0.1), cases.corpus()
    fit = pt.testing.check_method(PlainEM(), model, corpus, steps=9)
    same = pt.fit(model, corpus, pt.TemperedEM(tau=1), max_steps=9, tol=0)
    assert_allclose(fit.history.objective, same.history.objective, rtol=1e-5)
    assert fit.history.objective_name == "log posterior"
    result = pt.compare(model, corpus, [PlainEM(floor=1e-8)], seeds=1)
    assert "PlainEM" in result.best and not result.failures


@pytest.mark.filterwarnings("error")
def test_a_model_simulates_fits_and_reopens(tmp_path):
    model = cases.LogisticTopics(3, scale=1.5)
    assert model.simulate(24, 30, 10).doc_topic.shape == (24, 3)
    fit = pt.fit(model, cases.corpus(), max_steps=100)
    assert "SVI" in fit.settings["method"]
    assert fit.posterior.parameters["logits"].shape == (24, 3)
    assert pt.metrics.perplexity(fit, cases.corpus()) < 25  # 30 if it had learned nothing
    fit.save(tmp_path / "model.npz")
    new = cases.new_documents()
    with pytest.raises(pt.InputError, match="model=LogisticTopics"):  # the changelog's step
        pt.load(tmp_path / "model.npz").transform(new)
    loaded = pt.load(tmp_path / "model.npz", model=cases.LogisticTopics)
    np.testing.assert_array_equal(loaded.transform(new), fit.transform(new))


def test_the_methods_of_the_example_pass_their_claims():
    model, corpus = pt.LDA(3, 0.1, 0.01), cases.corpus()
    pt.testing.check_method(new_method.SparseEM(), model)
    result = pt.testing.check_claim(new_method.SparseEM(), model, corpus)
    assert result.passed and not result.failures and not result.unchecked
    assert result.arithmetic and result.posterior_distance is None
    assert pt.testing.check_claim(new_method.MapEM(), model.replace(alpha=1.1, beta=1.01), corpus)


def test_the_correlated_topics_of_the_example_are_fitted_with_their_correlation():
    fit = pt.fit(correlated_topics.CorrelatedTopics(3), cases.corpus(), pt.SVI(), max_steps=100)
    assert sorted(fit.topic_word.reshape(3, 3, 10).sum(2).argmax(1)) == [
        0,
        1,
        2,
    ]  # its three blocks
    assert_allclose(np.diag(fit.posterior.parameters["correlation"]), 1, atol=1e-4)


def test_the_prodlda_of_the_example_reopens_and_encodes(tmp_path):
    model, corpus = prodlda.ProdLDA(3, hidden=20), cases.corpus()
    fit = pt.fit(model, corpus)
    fit.save(tmp_path / "prodlda.npz")
    loaded = pt.load(tmp_path / "prodlda.npz", model=prodlda.ProdLDA)
    assert loaded.model == model
    assert loaded.posterior.parameters["first_layer"].shape == (30, 20)
    assert_allclose(loaded.transform(corpus), fit.doc_topic, atol=0.05)
    assert pt.metrics.perplexity(loaded, corpus) < 25


class Declared(pt.Model):
    """This model has every member that the manual lists, except a guide."""

    scale: float = 2.0

    metadata_columns = ()
    methods = ("svi",)

    def program(self, entries):
        assert entries.are_new in (True, False)
        cases.LogisticTopics.program(self, entries)

    def word_probabilities(self, entries, values):
        return values["doc_topic"] @ values["topic_word"]

    def settings(self):
        return {"num_topics": self.num_topics, "scale": self.scale}


def test_a_model_gives_its_own_likelihood_and_settings(tmp_path):
    fit = pt.fit(Declared(3, scale=1.5), cases.corpus(), max_steps=3)
    fit.save(tmp_path / "model.npz")
    assert pt.load(tmp_path / "model.npz", model=Declared).model == Declared(3, scale=1.5)
    assert_allclose(fit.word_probabilities(cases.new_documents()).sum(1), 1, atol=1e-5)


def test_a_hand_written_method_refuses_a_subclass_with_another_program():
    class Reprogrammed(pt.LDA):
        scale = 2.0
        program = cases.LogisticTopics.program

    with pytest.raises(pt.InputError, match="Reprogrammed"):
        pt.fit(Reprogrammed(3), cases.corpus(), pt.VariationalEM())


class Finished(pt.Posterior):
    """This posterior has a field of its own, and every method that the manual lists."""

    doc_topic: jax.Array
    topic_word: jax.Array
    times_finished: jax.Array

    def on_host(self):
        return self.replace(times_finished=self.times_finished + 1)

    def fold_in(self, counts, alpha):
        return super().fold_in(counts, alpha)[:, ::-1]

    def draw(self, count, seed=0):
        return count, seed


class Finishing(PlainEM):
    def posterior(self, model, data, state):
        return Finished(state[0].doc_topic, state[0].topic_word, jnp.zeros(()))


def test_a_posterior_finishes_folds_in_and_is_saved_whole(tmp_path):
    model, corpus, new = pt.LDA(3, 0.5, 0.1), cases.corpus(), cases.new_documents()
    pt.fit(model, corpus, Finishing()).save(tmp_path / "model.npz")
    loaded = pt.load(tmp_path / "model.npz", posterior=Finished)
    assert (loaded.posterior.times_finished, loaded.posterior.draw(2)) == (1, (2, 0))
    plain = pt.fit(model, corpus, PlainEM())
    assert_allclose(loaded.transform(new), plain.transform(new)[:, ::-1], atol=1e-5)
    with pytest.raises(pt.InputError, match="no draws"):
        plain.posterior.draw(2)


def test_draws_give_intervals_and_diagnostics():
    rng = np.random.default_rng(0)
    topics = [rng.dirichlet(1 + 50 * row, (2, 100)) for row in np.eye(3, 30)]
    draws = pt.Draws(rng.dirichlet(np.ones(3), (2, 100, 24)), np.stack(topics, 2))
    assert_allclose(draws.r_hat.doc_topic, 1, atol=0.1)
    assert draws.effective_sample_size.topic_word.shape == (3, 30)
    low, high = draws.intervals(0.9).topic_word
    assert (low < draws.topic_word).all() and (draws.topic_word < high).all()


def test_a_start_is_given_a_placement_a_generator_and_a_clock():
    class Inspecting(pt.Start):
        def build(self, context):
            placement, rows = context.placement, context.rng.random((24, 3))
            assert isinstance(context, pt.StartContext) and isinstance(placement, pt.Placement)
            assert context.clock is not None and placement.minibatches(7) is not None
            assert_allclose(placement.get_docs(placement.put_docs(rows)), rows, rtol=1e-6)
            topics = placement.put_everywhere(context.rng.random((3, 30)))
            point = context.point(rows, topics)
            assert isinstance(point, pt.InitialPoint)
            logs = jnp.log(point.doc_topic), jnp.log(point.topic_word.T)
            expected = pt.sweep_from_logs(placement.laid_out, *logs)
            assert_allclose(expected.docs, point.expected.docs, rtol=1e-4)
            return point, 40

    fit = pt.fit(pt.LDA(3, 0.5, 0.1), cases.corpus(), PlainEM(), start=Inspecting())
    assert fit.history.passes[0] == 41
    with pt.testing.count_compilations() as compilations:
        pt.fit(pt.LDA(3, 0.4, 0.2), cases.corpus(), PlainEM(), start=Inspecting())
    assert not compilations
