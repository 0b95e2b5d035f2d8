"""What a user's method, posterior or start declares takes effect, or is refused by name."""

import ast
import pickle
import re
from pathlib import Path

import jax
import jax.numpy as jnp
import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from numpyro.optim import Adam

import ppl_topics as pt
from ppl_topics.methods.catalog import parse_method
from tests import own
from tests.corpora import planted, small

UNEVEN = planted(25, 30, 3, 40).corpus  # on four devices, each has room for seven


@pytest.fixture(scope="module")
def mesh():
    return jax.make_mesh((4,), ("documents",), devices=jax.devices("cpu"))


class WithExtras(own.Reporting):
    def extras(self, data):
        return {
            "lengths": data.doc_lengths,
            "across": jnp.outer(jnp.arange(7.0), data.doc_lengths),
            "seven": jnp.arange(7.0),
        }

    def tuned(self, state):
        return {"tokens": state.expected.docs.sum()}


def test_a_mesh_gathers_every_result_that_is_by_document(mesh):
    fit = pt.fit(pt.LDA(3), UNEVEN, WithExtras(), max_steps=2, mesh=mesh)
    found = fit.posterior.parameters
    assert_array_equal(found["lengths"], UNEVEN.doc_lengths)
    assert_array_equal(found["across"], np.outer(np.arange(7), UNEVEN.doc_lengths))
    assert_array_equal(found["seven"], np.arange(7))
    assert fit.tuned["tokens"] == pytest.approx(UNEVEN.num_tokens)


@pytest.mark.parametrize(
    "extra", [lambda lengths: lengths.sum(), lambda lengths: jnp.outer(lengths, lengths)]
)
def test_a_mesh_refuses_a_result_that_it_cannot_gather(extra, mesh):
    class Partial(own.Reporting):
        def extras(self, data):
            return {"odd": extra(data.doc_lengths)}

    with pytest.raises(pt.InputError, match=r"parameters\['odd'\] differs between devices"):
        pt.fit(pt.LDA(3), UNEVEN, Partial(), max_steps=1, mesh=mesh)


class Hard(pt.Posterior):
    """Gives each new document its one best topic."""

    weights: jax.Array
    topic_word: jax.Array
    rule: str = pt.static(default="best")

    @property
    def doc_topic(self):
        return self.weights / self.weights.sum(1, keepdims=True)

    def fold_in(self, counts, alpha):
        return np.eye(3)[super().fold_in(counts, alpha).argmax(1)]


class Hardening(pt.VariationalEM):
    def posterior(self, model, data, state):
        return Hard(state.proportions.gamma, state.topics.table())


def test_a_posterior_of_ones_own_folds_in_and_is_saved_whole(tmp_path):
    fit = pt.fit(pt.LDA(3), small(), Hardening(), max_steps=3)
    assert set(fit.transform(small()).ravel()) == {0, 1}
    fit.save(tmp_path / "fit")
    loaded = pt.load(tmp_path / "fit", posterior=Hard)
    assert loaded.posterior == fit.posterior
    assert_array_equal(loaded.transform(small()), fit.transform(small()))
    bare = pt.load(tmp_path / "fit")
    assert_array_equal(bare.posterior.parameters["weights"], fit.posterior.weights)
    with pytest.warns(UserWarning, match="posterior=Hard"):
        bare.transform(small())


@pytest.mark.parametrize("method", [pt.VariationalEM(), pt.Gibbs(burn_in=5, thin=2)], ids=repr)
def test_a_posterior_draws_around_its_means(method):
    fit = pt.fit(pt.LDA(3), small(), method)
    drawn = fit.posterior.draw(2000, seed=1)
    assert_allclose(drawn.doc_topic.mean(0), fit.doc_topic, atol=0.01)
    assert_allclose(drawn.topic_word.mean(0), fit.topic_word, atol=0.005)
    low, high = fit.posterior.intervals(0.8).doc_topic
    assert ((low <= drawn.doc_topic) & (drawn.doc_topic <= high)).mean() == pytest.approx(
        0.8, abs=0.05
    )
    stored = pt.Draws(drawn.doc_topic[None, :5], drawn.topic_word[None, :5]).draw(5)
    assert_array_equal(np.sort(stored.doc_topic, 0), np.sort(drawn.doc_topic[:5], 0))
    with pytest.raises(pt.InputError, match="point estimate has no draws"):
        pt.PointEstimate(fit.doc_topic, fit.topic_word).draw(1)


def test_a_start_of_ones_own():
    class FirstDocuments(pt.Start):
        def build(self, bench):
            counts = bench.placement.counts
            return bench.point(np.ones((24, 3)), 1 + counts[:3].toarray()), 1

    given = pt.GivenStart(1 + small().counts[:3].toarray(), np.ones((24, 3)))
    fits = [pt.fit(pt.PLSA(3), small(), start=s, max_steps=2) for s in (FirstDocuments(), given)]
    assert fits[0].posterior == fits[1].posterior


@pytest.mark.parametrize(
    ("method", "learned"),
    [
        (pt.VariationalEM(), {"alpha": "vector", "beta": "symmetric"}),
        (pt.TemperedEM(), {}),
        (pt.Gibbs(burn_in=0), {}),
        (own.Reporting(), {}),
    ],
    ids=repr,
)
def test_priors_are_recorded_as_learned_only_if_they_were(method, learned):
    fit = pt.fit(pt.LDA(3), small(), method, max_steps=3)
    assert fit.settings["learned"] == learned
    assert np.allclose(fit.model.alpha, 0.1) == (not learned)


@pytest.mark.parametrize(
    ("model", "method", "said"),
    [
        (pt.LDA(3), own.Reporting(), r"Reporting\(\) left alpha and beta at their first values"),
        (pt.LDA(3), pt.TemperedEM(), r"TemperedEM\(\) learns no priors, so it left alpha and beta"),
        (pt.LDA(3, 0.1, pt.Learned()), pt.TemperedEM(), "left beta at its first value"),
    ],
)
def test_an_open_prior_that_was_not_learned_is_named(model, method, said, tmp_path):
    with pytest.warns(pt.FitWarning, match=said):
        fit = pt.fit(model, small(), method, max_steps=1, tol=0)
    fit.save(tmp_path / "model.npz")
    assert pt.load(tmp_path / "model.npz").warnings == fit.warnings
    assert fit.settings["learned"] == {}
    assert re.search(said, repr(pt.compare(model, small(), [method], 1, max_steps=1)))


@pytest.mark.parametrize("word", ["no", "No", "off", "false", "False", "0"])
def test_no_means_no(word):
    assert parse_method(f"em:accelerate={word}") == pt.EM()
    assert parse_method("em:accelerate=yes") == pt.EM(accelerate=True)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: parse_method("em:accelerate"), "accelerate must be True or False"),
        (lambda: parse_method("em:accelerate=never"), "accelerate must be True or False"),
        (lambda: parse_method("gibbs:thin=2,thin=3"), "thin of gibbs is given twice"),
        (lambda: pt.EM(accelerate="no"), "accelerate"),
        (lambda: pt.Learned(symmetric="no"), "symmetric"),
        (lambda: pt.LDA(3, topic_names="war"), "topic_names"),
        (lambda: pt.SVI(optimizer=Adam(0.1), learning_rate=0.5), "not both"),
        (lambda: pt.fit(pt.LDA(3), small(), callback_at=[1]), "callback_at"),
        (lambda: pt.fit(pt.LDA(3), small(), checkpoint_every=5), "checkpoint_every"),
        (lambda: pt.fit(pt.LDA(3), small(), resume="no"), "resume must be"),
        (lambda: pt.fit(pt.LDA(3), small(), progress="no"), "progress must be"),
    ],
)
def test_a_setting_that_would_not_take_effect_is_refused(call, cause):
    with pytest.raises(pt.InputError, match=cause):
        call()


def test_an_interruption_crosses_a_joblib_worker():
    fit = pt.fit(pt.LDA(3), small(), max_steps=2)

    def work():
        raise pt.Interrupted(fit)

    with pytest.raises(pt.Interrupted, match="after 2 steps") as caught:
        joblib.Parallel(n_jobs=2)([joblib.delayed(work)()])
    assert caught.value.fit.posterior == fit.posterior


def test_a_value_stays_immutable_through_pickle():
    copy = pickle.loads(pickle.dumps(pt.LDA(3, [1, 2, 3])))
    assert copy == pt.LDA(3, [1, 2, 3])
    with pytest.raises(AttributeError):
        copy.num_topics = 4


def test_generic_code_asks_no_model_or_posterior_for_its_type():
    def descendants(kind):
        return {found for child in kind.__subclasses__() for found in (child, *descendants(child))}

    package = Path(pt.__file__).parent
    ours = [
        k for k in descendants(pt.Model) | descendants(pt.Posterior) if "ppl_topics" in k.__module__
    ]
    names, asking = {kind.__name__ for kind in ours}, set()
    for path in package.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            is_test = isinstance(node, ast.Compare | ast.MatchClass) or (
                isinstance(node, ast.Call)
                and ast.unparse(node.func) in ("isinstance", "issubclass")
            )
            named = (
                {getattr(part, "id", getattr(part, "attr", None)) for part in ast.walk(node)}
                if is_test
                else set()
            )
            if named & names:
                asking.add(path.relative_to(package).as_posix())
    assert {"LDA", "PLSA", "MeanField", "Draws"} <= names
    assert asking == {"methods/tempered_em.py"}  # which is written for both PLSA and LDA
