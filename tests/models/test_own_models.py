"""What a user's model declares takes effect, or is refused by name."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from numpyro.distributions import Dirichlet, LKJCholesky, Normal
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

import ppl_topics as pt
from ppl_topics.methods.parts.chains import RecordedChains
from ppl_topics.metrics.splitting import halve
from ppl_topics.ppl.topic_axes import topic_axes
from tests import own
from tests.corpora import small

NEW = small().counts.toarray()[:5]
ENCODED = pt.SVI(own.encoder, learning_rate=0.05)


@pytest.fixture(scope="module")
def product():
    return pt.fit(own.Product(3), small(), max_steps=300)


@pytest.fixture(scope="module")
def encoded():
    return pt.fit(own.Product(3), small(), ENCODED, max_steps=300)


@pytest.mark.parametrize(
    "method", [pt.VariationalEM(), pt.TemperedEM(), pt.OnlineVB(), pt.CVB0(), pt.Gibbs()], ids=repr
)
def test_a_hand_written_method_refuses_a_subclass_with_its_own_program(method):
    for call in pt.fit, pt.crosscheck:
        with pytest.raises(pt.InputError, match=r"would ignore EvenLDA\.program"):
            call(own.EvenLDA(3), small(), method)
    with pytest.raises(pt.InputError, match="none of the methods fits EvenLDA"):
        pt.compare(own.EvenLDA(3), small(), [method])


def test_such_a_subclass_is_fitted_folded_in_and_reopened_as_itself(tmp_path):
    fit = pt.fit(own.EvenLDA(3, evenness=400.0), small(), max_steps=300)
    assert (fit.settings["method"], fit.settings["learned"]) == ("SVI()", {})
    assert_allclose(fit.doc_topic, 1 / 3, atol=0.05)
    assert_allclose(fit.transform(NEW), 1 / 3, atol=0.03)

    fit.save(tmp_path / "fit")
    bare = pt.load(tmp_path / "fit")
    assert "EvenLDA" in repr(bare.model) and bare.model.evenness == 400
    assert_array_equal(bare.transform(NEW), fit.transform(NEW))
    with pytest.raises(pt.InputError, match="model=EvenLDA"):
        pt.fit(bare.model, small())
    for given in own.EvenLDA, own.EvenLDA(3, evenness=400.0):
        assert pt.load(tmp_path / "fit", model=given).model == fit.model
    for wrong, cause in (own.EvenLDA(3), "another evenness"), (pt.LDA, "not a LDA"):
        with pytest.raises(pt.InputError, match=cause):
            pt.load(tmp_path / "fit", model=wrong)


def test_a_subclass_that_keeps_the_program_keeps_the_methods(tmp_path):
    class Described(pt.LDA):
        def describe(self):
            return f"{self.num_topics} topics"

    with pytest.raises(pt.InputError, match="would not reach LDA's program"):
        type("Doubled", (pt.LDA,), {"priors": lambda self, num_words: None})

    plain = pt.fit(pt.LDA(3, 0.4, 0.1), small())
    values = {"doc_topic": plain.doc_topic, "topic_word": plain.topic_word}
    model = Described(3, 0.4, 0.1)
    pt.fit(model, small()).save(tmp_path / "fit")
    assert_allclose(pt.load(tmp_path / "fit").transform(NEW), plain.transform(NEW), atol=1e-5)
    assert model.log_density(small(), **values) == plain.model.log_density(small(), **values)


def most_probable_proportions(counts, experts):
    def loss(logits):
        return logits @ logits / 2 - counts @ log_softmax(softmax(logits) @ experts)

    return softmax(minimize(loss, np.zeros(len(experts))).x)


def test_a_product_of_experts_is_folded_in_and_scored_by_its_own_likelihood(product):
    experts = np.asarray(product.posterior.parameters["experts"], float)
    wanted = [most_probable_proportions(row, experts) for row in NEW]
    assert_allclose(product.transform(NEW), wanted, atol=2e-3)

    observed, scored = (half.toarray() for half in halve(small().counts[:5], 0))
    seen = small().word_totals > 0
    theta = np.array([most_probable_proportions(row, experts) for row in observed])
    likelihood = (scored[:, seen] * log_softmax((theta @ experts)[:, seen], 1)).sum()
    found = pt.metrics.perplexity(product, scored, observed=observed, fold_in="em")
    assert found == pytest.approx(np.exp(-likelihood / scored.sum()), rel=2e-3)
    as_mixture = pt.metrics.perplexity(product.topic_word, scored, observed=observed)
    assert abs(as_mixture / found - 1) > 0.02


def test_what_holds_only_of_a_mixture_is_refused(product, tmp_path):
    with pytest.raises(pt.InputError, match="no mixture"):
        pt.metrics.marginal_likelihood(product, NEW)
    with pytest.raises(pt.InputError, match="alpha does not apply"):
        pt.metrics.perplexity(product, NEW, alpha=0.5)
    product.save(tmp_path / "fit")
    for use in pt.Fit.transform, pt.metrics.perplexity:
        with pytest.raises(pt.InputError, match=r"pt\.load\(path, model=Product\)"):
            use(pt.load(tmp_path / "fit"), NEW)


class Hidden(own.Product):
    def observe(self, counts, logits):
        numpyro.factor("counts", (counts * jax.nn.log_softmax(logits)).sum(1))


class Shown(Hidden):
    sharpness: float = 1.0

    def word_probabilities(self, entries, values):
        return jax.nn.softmax(self.sharpness * values["doc_topic"] @ values["experts"])


def test_a_likelihood_that_the_program_hides_must_be_supplied_and_right(product):
    def score(model):
        return pt.metrics.perplexity(replace(product, model=model), NEW)

    with pytest.raises(pt.InputError, match="write word_probabilities"):
        score(Hidden(3))
    with pytest.raises(pt.InputError, match="disagrees with its program"):
        score(Shown(3, sharpness=1.1))
    assert score(Shown(3)) == pytest.approx(pt.metrics.perplexity(product, NEW), rel=1e-4)


class Spelled(pt.Model):
    """A mixture that is written out by hand, with a share of uniform noise."""

    noise: float = 0.0

    def program(self, entries):
        topic_word = own.topics(self, entries)
        with entries.documents() as docs:
            words = (1 - self.noise) * own.logistic_proportions(self) @ topic_word + self.noise / 30
            numpyro.factor("words", (entries.dense(docs) * jnp.log(words)).sum(1))


def test_a_mixture_that_is_written_out_gives_what_observe_words_gives():
    class Declared(pt.Model):
        def program(self, entries):
            topic_word = own.topics(self, entries)
            with entries.documents() as docs:
                doc_topic = own.logistic_proportions(self)
            pt.observe_words(entries, docs, doc_topic, topic_word)

    fit = pt.fit(Declared(3), small(), max_steps=50)
    assert_allclose(replace(fit, model=Spelled(3)).transform(NEW), fit.transform(NEW), atol=1e-3)


def test_an_encoder_is_kept_and_encodes_each_new_document_by_itself(encoded, tmp_path):
    kept = encoded.posterior.parameters
    mean = 5 * NEW / (1 + NEW.sum(1, keepdims=True)) @ kept["network/weights"]
    noise = np.random.default_rng(0).normal(size=(4000, 1, 3)) * np.exp(kept["network/log_scale"])
    found = encoded.transform(NEW)
    assert found.max() > 0.7
    assert_allclose(found, softmax(mean + noise, -1).mean(0), atol=0.03)
    assert_allclose(encoded.transform(NEW[3:4]), found[3:4], atol=1e-6)

    encoded.save(tmp_path / "fit")
    loaded = pt.load(tmp_path / "fit", model=own.Product, guide=own.encoder)
    assert_array_equal(loaded.transform(NEW), found)
    with pytest.warns(UserWarning, match="guide=encoder"):
        pt.load(tmp_path / "fit", model=own.Product).transform(NEW)


def test_an_encoder_that_uses_its_batch_is_not_used_in_silence():
    def centred(entries):
        weights = numpyro.param("weights", jnp.zeros((entries.num_words, 3)))
        with entries.documents() as docs:
            counts = entries.dense(docs)
            numpyro.sample("logits", Normal((counts - counts.mean(0)) @ weights, 1).to_event(1))

    fit = pt.fit(own.Product(3), small(), pt.SVI(centred), max_steps=20)
    experts = np.asarray(fit.posterior.parameters["experts"], float)
    with pytest.warns(UserWarning, match="depends on the others"):
        found = fit.transform(NEW)
    assert_allclose(found[0], most_probable_proportions(NEW[0], experts), atol=2e-3)


@pytest.mark.parametrize("name", ["product", "encoded"])
def test_svi_goes_on_from_the_parameters_of_an_earlier_fit(name, request, tmp_path):
    earlier = request.getfixturevalue(name)
    earlier.save(tmp_path / "fit")
    method = (ENCODED if name == "encoded" else pt.SVI()).replace(learning_rate=1e-7)
    later = pt.fit(own.Product(3), small(), method, start=pt.load(tmp_path / "fit"), max_steps=20)
    for site, value in earlier.posterior.parameters.items():
        assert_allclose(later.posterior.parameters[site], value, atol=1e-3)
    assert later.tuned["optimiser_steps"] == 320
    before, after = earlier.history.objective[-20:].mean(), later.history.objective.mean()
    assert after == pytest.approx(before, rel=0.03)


def test_a_start_that_a_guide_would_ignore_is_refused_or_skipped(encoded):
    assert (encoded.settings["start"], encoded.history.passes[0]) == ("'random'", 2)
    for start in pt.GivenStart(np.ones((3, 30))), pt.fit(pt.LDA(3), small()):
        with pytest.raises(pt.InputError, match="start would do nothing"):
            pt.fit(own.Product(3), small(), ENCODED, start=start)


def test_only_ldas_own_matrix_beta_steers_the_start():
    class Regression(PerTopic):
        beta: object = None

    seen = []

    class Watching(pt.RandomStart):
        def build(self, bench):
            seen.append(bench.topic_leanings)
            raise KeyboardInterrupt

    matrix = 0.1 + np.eye(3, 30)
    for model in Regression(3, matrix), pt.LDA(3, beta=matrix):
        with pytest.raises(KeyboardInterrupt):
            pt.fit(model, small(), start=Watching())
    assert seen[0] == 0
    assert_allclose(seen[1], np.eye(3, 30))


class PerTopic(pt.Model):
    """Sites with every kind of dependence on the topics' numbers."""

    def program(self, entries):
        size = self.num_topics
        numpyro.sample("level", Normal(jnp.zeros(3), 1).to_event(1))
        numpyro.sample("stick", Normal(jnp.zeros(size - 1), 1).to_event(1))
        root = numpyro.sample("root", LKJCholesky(size))
        numpyro.deterministic("correlation", root @ root.T)
        topic_word = own.topics(self, entries)
        with entries.documents() as docs:
            doc_topic = own.logistic_proportions(self)
        pt.observe_words(entries, docs, doc_topic, topic_word)


def test_the_axes_of_topics_are_found_even_where_sizes_coincide():
    axes = topic_axes(PerTopic(3), pt.Entries.from_counts(small().counts[:3]))
    wanted = {"level": (), "stick": None, "root": None, "correlation": (0, 1), "logits": (1,)}
    assert {name: axes[name] for name in wanted} == wanted


def test_a_site_that_cannot_follow_switched_topics_is_left_out_with_a_warning():
    orders = np.array([[[0, 1, 2], [1, 2, 0]]])
    theta, phi, pairs = (
        np.array([[0.7, 0.2, 0.1]]),
        softmax(9 * np.eye(3), 1),
        np.arange(9.0).reshape(3, 3),
    )
    both = pairs[orders[..., None], orders[..., None, :]]
    draws = pt.Draws(np.moveaxis(theta[:, orders], 0, 2), phi[orders])
    axes, calm = (("pairs", (0, 1)), ("root", None)), np.zeros((1, 2), bool)
    chains = RecordedChains(draws, (None, None), {"pairs": both, "root": both}, calm, 2, 0, axes)
    with pytest.warns(UserWarning, match="root cannot be renumbered"):
        means = chains.on_host().parameters
    assert means.keys() == {"pairs"}
    assert_allclose(means["pairs"], pairs)


def test_nuts_matches_a_users_sites_with_the_topics_that_switch():
    class Echo(pt.Model):
        def program(self, entries):
            topic_word = own.topics(self, entries, beta=1.0)
            with entries.documents() as docs:
                doc_topic = numpyro.sample("doc_topic", Dirichlet(jnp.ones(self.num_topics)))
            numpyro.deterministic("first_word", topic_word[:, 0])
            numpyro.deterministic("shares", doc_topic)
            pt.observe_words(entries, docs, doc_topic, topic_word)

    fit = pt.fit(Echo(2), [[3, 0], [0, 3]], pt.NUTS(warmup=50, draws=100, chains=2), start="random")
    assert np.ptp(fit.topic_word[:, 0]) > 0.3
    assert_allclose(fit.posterior.parameters["first_word"], fit.topic_word[:, 0], atol=1e-5)
    assert_allclose(fit.posterior.parameters["shares"], fit.doc_topic, atol=1e-5)


def test_a_field_that_is_no_number_must_be_static():
    class Named(own.Product):
        link: str = "logit"

    with pytest.raises(pt.InputError, match=r"Named\.link .* pt\.static"):
        pt.fit(Named(3), small())
