"""The loop, fold-in and the saved format."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ppl_topics as pt
from ppl_topics.corpus.archive import read_archive, write_archive
from ppl_topics.results.given_documents import known_counts
from ppl_topics.testing import count_compilations
from tests import reference
from tests.corpora import small

FORMATS = Path(__file__).parent / "formats"
TEXTS = ["The cat sat with a dog.", "Dogs and cats; a dog!", "Tax and bank rates", "bank TAX"]


def test_the_loop_stops_at_convergence_or_at_the_limit():
    converged = pt.fit(pt.PLSA(3), small(), start="random", tol=1e-4)
    objective = converged.history.objective
    small_changes = np.abs(np.diff(objective)) <= 1e-4 * np.abs(objective[1:])
    assert converged.status == "converged"
    assert small_changes[-5:].all() and not small_changes[-6]

    exact = pt.fit(pt.PLSA(3), small(), start="random", max_steps=600, tol=0)
    assert (exact.status, len(exact.history)) == ("max_steps", 600)
    assert_array_equal(exact.history.objective[: len(objective)], objective)
    assert (np.diff(exact.history.seconds) > 0).all()
    assert exact.history.seconds[-1] == pytest.approx(exact.history.total_seconds)


def test_a_callback_sees_the_chosen_steps():
    seen = []
    pt.fit(pt.PLSA(3), small(), max_steps=9, tol=0, callback=seen.append, callback_at=[7, 2])
    assert [(len(fit.history), fit.status) for fit in seen] == [(2, "running"), (7, "running")]


def test_a_grid_over_priors_compiles_once():
    pt.fit(pt.LDA(3, 0.1, 0.01), small(), max_steps=2)
    with count_compilations() as compilations:
        other = pt.fit(pt.LDA(3, 2, 0.5), small(), max_steps=2)
    assert not compilations
    assert other.posterior.gamma.sum() == pytest.approx(small().num_tokens + 24 * 3 * 2)


def test_progress_goes_to_standard_error(capsys, monkeypatch):
    pt.fit(pt.PLSA(3), small())
    assert capsys.readouterr() == ("", "")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    pt.fit(pt.PLSA(3), small(), progress=True)
    out, error = capsys.readouterr()
    assert out == "" and "log-likelihood" in error


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"method": pt.EM()}, "EM fits PLSA, not LDA"),
        ({"method": "cvb0"}, "expected a method"),
        ({"max_steps": 0}, "max_steps"),
        ({"tol": -1}, "tol"),
        ({"restarts": 0}, "restarts"),
        ({"seed": -1}, "seed"),
        ({"start": "best"}, "start must be"),
        ({"start": pt.GivenStart(np.ones((30, 3)))}, r"shape \(3, 30\)"),
        ({"start": pt.GivenStart(-np.ones((3, 30)))}, "negative"),
        ({"resume": True}, "checkpoint"),
        ({"corpus": [[0, 0]]}, "no tokens"),
        ({"corpus": "sotu"}, "read_corpus"),
        ({"model": pt.LDA(10**9)}, r"needs about [\d,.]+ GiB"),
    ],
)
def test_bad_arguments_name_the_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        pt.fit(**{"model": pt.LDA(3), "corpus": small()} | arguments)


def test_lda_folds_in_to_the_fixed_point_of_gamma(each_platform):
    fit = pt.fit(pt.LDA(3), small())
    rho = fit.posterior.rho.copy()
    new = np.random.default_rng(0).poisson(0.5, (5, 30))
    gamma = np.ones((5, 3))
    for _ in range(300):
        gamma = fit.model.alpha + (new[:, :, None] * reference.eta(gamma, rho.astype(float))).sum(1)
    assert_allclose(fit.transform(new), reference.normalise(gamma), atol=2e-4)
    assert_array_equal(fit.posterior.rho, rho)


def test_plsa_folds_in_with_its_smoothing_and_ignores_impossible_words():
    counts = small().counts.toarray()
    counts[:, 0] = 0
    fit = pt.fit(pt.PLSA(3), counts, pt.EM(doc_smoothing=0.5))
    new = np.random.default_rng(0).poisson(1, (5, 30)) * counts.any(0)
    theta = np.ones((5, 3))
    for _ in range(300):
        theta, _ = reference.em_step(new, theta, fit.topic_word, a=0.5, b=1)
    new[:, 0] = 4
    assert_allclose(fit.transform(new), theta, atol=1e-4)
    assert known_counts(fit, new).sum() == new.sum() - 20


def test_single_documents_share_a_program_and_equal_the_batch():
    fit = pt.fit(pt.LDA(3), small())
    new = np.random.default_rng(0).multinomial(np.arange(1, 201), np.ones(30) / 30)
    with count_compilations() as compilations:
        one_by_one = [fit.transform(row[None])[0] for row in new]
    assert len(compilations) <= 1
    assert_allclose(one_by_one, fit.transform(new), atol=1e-6)


def test_a_loaded_model_transforms_raw_text(tmp_path):
    corpus = pt.Corpus.from_texts(TEXTS, labels=["pets", "pets", "money", "money"])
    fit = pt.fit(pt.PLSA(2), corpus)
    fit.save(tmp_path / "model.npz")
    loaded = pt.load(tmp_path / "model.npz")
    assert (loaded.top_words(3), loaded.doc_labels) == (fit.top_words(3), corpus.labels)
    assert_array_equal(loaded.history.objective, fit.history.objective)
    pets = fit.doc_topic[0].argmax()
    assert loaded.transform(["A DOG, unheard-of", "the Bank"])[:, pets].round().tolist() == [1, 0]
    assert_allclose(loaded.transform(["zebra"]), 0.5)


def test_a_users_tokenizer_must_be_given_again(tmp_path):
    corpus = pt.Corpus.from_texts(TEXTS)
    spelled = pt.Corpus.from_texts(["|".join(corpus.vocabulary)] * 4, tokenizer=split_at_bars)
    pt.fit(pt.PLSA(2), spelled).save(tmp_path / "model.npz")
    with pytest.raises(ValueError, match="tokenizer"):
        pt.load(tmp_path / "model.npz").transform(["cat|dog"])
    loaded = pt.load(tmp_path / "model.npz", tokenizer=split_at_bars)
    assert known_counts(loaded, ["cat|dog"]).sum() == 2


def split_at_bars(text):
    return text.split("|")


def test_format_1_opens_whole():
    fit = pt.load(FORMATS / "model-1.npz")
    assert fit.model.topic_names == ("pets",)
    assert fit.doc_labels == ["pets", "pets", "money", "money"]
    assert fit.top_words(1)[0] == ["dog"]
    counts = pt.Corpus.from_texts(TEXTS).counts.toarray()
    assert fit.history.objective[-1] == pytest.approx(reference.bound(counts, fit.posterior), 1e-5)
    assert fit.transform(["The CAT!"]).argmax() == 0


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-99]), "truncated"),
        (lambda path: path.write_text("topics"), "not a saved model"),
        (lambda path: small().save(path), "saved corpus"),
        (lambda path: path.unlink(), "cannot read"),
        (lambda path: write_archive(path, "model", 99, {}, {}), "newer"),
        (
            lambda path: write_archive(path, "model", 1, read_archive(path, "model", 1)[1], {}),
            "damaged",
        ),
    ],
)
def test_an_unusable_file_gets_a_clear_error(damage, cause, tmp_path):
    path = tmp_path / "model.npz"
    path.write_bytes((FORMATS / "model-1.npz").read_bytes())
    damage(path)
    with pytest.raises(ValueError, match=cause):
        pt.load(path)


def test_a_full_disk_leaves_the_earlier_file_whole(tmp_path, monkeypatch):
    def fill_disk(file, *_, **__):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    fit, path = pt.load(FORMATS / "model-1.npz"), tmp_path / "model.npz"
    fit.save(path)
    earlier = path.read_bytes()
    monkeypatch.setattr("numpy.lib.format.write_array", fill_disk)
    with pytest.raises(OSError, match="No space"):
        fit.save(path)
    assert path.read_bytes() == earlier
    assert list(tmp_path.iterdir()) == [path]
