"""What the manual of the release shows only in its tables and prose is still there.

A name or a keyword belongs here only if that manual shows it. The programs have their own tests,
and so do the names that a user's own classes rely on.
"""

import inspect
from functools import cache, reduce

import numpy as np
import pytest
import typer
from numpy.testing import assert_allclose

import ppl_topics as pt
from ppl_topics import estimators
from ppl_topics.cli import app
from tests.released import cases, release, version_2

TEXT_OPTIONS = {
    "language": "english",
    "stop_words": None,
    "extra_stop_words": ["cat"],
    "keep_words": ["the"],
    "stem": True,
    "phrases": True,
    "bigrams": True,
    "min_docs": 1,
    "max_doc_share": 1.0,
    "max_words": 3,
    "lowercase": False,
    "keep_markup": True,
    "tokenizer": str.split,
    "segment_chinese": False,
    "segment": False,
    "rules": 1,
}
TABLE_OPTIONS = (
    "format encoding vocabulary first_word_id text_column id_column label_column header delimiter "
    "skip_rows sheet words_in metadata metadata_columns"
)
EXPERIMENT = "seeds test test_share split_seed start max_steps passes seconds tol fold_in store"
DENSITY = "priors reports tau doc_smoothing word_smoothing"

# The keywords of each function and class, by its path from `ppl_topics`.
KEYWORDS = {
    "read_corpus": f"settings {TABLE_OPTIONS}",
    "stream_corpus": "part_size",
    "PLSA": "num_topics form",
    "LDA": "num_topics alpha beta",
    "LDA.seeded": "num_topics corpus seed_words",
    "DMR": "num_topics formula beta sigma",
    "Learned": "symmetric initial bounds",
    "Model.simulate": "num_docs num_words doc_length metadata seed",
    "fit": "model corpus method seed max_steps passes seconds tol restarts start progress "
    "callback callback_at checkpoint checkpoint_every resume mesh",
    "EM": "doc_smoothing word_smoothing accelerate",
    "TemperedEM": "tau validation_share",
    "OnlineVB": "batch_size local_steps decay delay total_docs",
    "Gibbs": "burn_in thin num_draws chains",
    "ParallelGibbs": "burn_in thin num_draws chains",
    "SVI": "guide batch_size learning_rate optimizer",
    "SampledStart": "passes sweeps",
    "AnnealedStart": "sweeps",
    "RandomStart": "",
    "GivenStart": "topic_word doc_topic",
    "fit_stream": "model parts passes checkpoint resume",
    "update": "fit documents",
    "lay_out": "corpus num_topics model method",
    "run": "model data key num_steps method",
    "Fit.from_topics": "topic_word corpus doc_topic alpha vocabulary",
    "Fit.top_documents": "count corpus by",
    "export_table": "frame path",
    "load": "path tokenizer model guide posterior",
    "crosscheck": "seed fit_both_ways",
    "effects": "cluster draws",
    "compare": f"methods {EXPERIMENT}",
    "select": f"method alpha beta {EXPERIMENT}",
    "Comparison.load": "",
    "Comparison.warnings": "",
    "Comparison.failures": "",
    "Selection": "",
    "Effects": "",
    "CrossCheck": "",
    "TextSettings": "",
    "Draws": "doc_topic_draws topic_word_draws",
    "metrics.split": "corpus test_share seed",
    "metrics.perplexity": "topics documents",
    "metrics.completion": "topics documents",
    "metrics.marginal_likelihood": "topics documents steps chains",
    "metrics.coherence": "topics corpus measure count window",
    "metrics.diversity": "topics count",
    "metrics.match_topics": "first second",
    "metrics.topic_distance": "first second",
    "metrics.stability": "runs",
    "metrics.rank_words": "topics word_totals by weight",
    "report.plot_topic_words": "fit topics relevance",
    "report.plot_topic_shares": "fit ax",
    "report.plot_topic_map": "fit ax",
    "report.plot_label_shares": "fit column weight count ax",
    "report.plot_convergence": "fit ax",
    "report.plot_comparison": "result against ax",
    "report.plot_selection": "result ax",
    "claims.EMStep": f"{DENSITY} doc_counts",
    "claims.CoordinateAscent": "learns",
    "claims.FixedPoint": f"{DENSITY} learns",
    "claims.NaturalGradient": "batch_size rate local_steps",
    "claims.ExpectedConditional": "shares",
    "claims.MarkovKernel": "topics schedule",
    "claims.GibbsSweep": "topics schedule frozen_words",
}
READING = " ".join([TABLE_OPTIONS, *TEXT_OPTIONS, "phrase"]).replace("tokenizer", "")
RESULTS = "store out plot html json"
FLAGS = {
    "fit": f"json {READING}",
    "topics": "out",
    "name": "out",
    "documents": "topic",
    "effects": "",
    "transform": "",
    "evaluate": "reference against marginal",
    "crosscheck": "",
    "compare": f"model {RESULTS}",
    "select": RESULTS,
    "report": "formula label_column",
}


@cache
def fitted(name):
    return cases.fit(name, cases.RESUMED_STEPS)


def missing(holder, names):
    return [name for name in names.split() if not hasattr(holder, name)]


@pytest.mark.parametrize("path", KEYWORDS)
def test_a_function_or_class_takes_its_keywords(path):
    found = reduce(getattr, path.split("."), pt)
    if keywords := set(KEYWORDS[path].split()):
        assert keywords - inspect.signature(found).parameters.keys() == set()


@pytest.mark.parametrize("command", FLAGS)
def test_a_command_takes_its_flags(command):
    options = typer.main.get_command(app).commands[command].params
    spellings = {spelling for one in options for spelling in (*one.opts, *one.secondary_opts)}
    assert {f"--{flag.replace('_', '-')}" for flag in FLAGS[command].split()} - spellings == set()


@pytest.mark.filterwarnings("ignore:.*found no words that keep together")
@pytest.mark.parametrize("option", TEXT_OPTIONS)
def test_a_text_is_read_with_an_option(option, write):
    path = write("texts.txt", "The cat saw dogs\nA dog saw the owl\n")
    assert "saw" in pt.read_corpus(path, **{option: TEXT_OPTIONS[option]}).vocabulary


def test_errors_and_warnings_are_of_their_kinds():
    assert issubclass(pt.InputError, ValueError)
    assert issubclass(pt.InputWarning, Warning) and issubclass(pt.FitWarning, Warning)
    assert issubclass(pt.NonFiniteError, Exception)
    assert issubclass(pt.Interrupted, KeyboardInterrupt)
    for status in "converged", "max_steps", "running", "imported":
        assert pt.Status(status) == status


def test_a_corpus_has_its_members():
    corpus = cases.text_corpus().with_metadata({"year": [1, 2, 3, 4]}).subset(slice(2))
    assert (corpus.ids, corpus.labels) == (["a", "b"], ["pets", "pets"])
    assert corpus.metadata["year"].tolist() == [1, 2]
    assert corpus.excerpts[0] == "The cat sat with a dog."
    assert corpus.align(["dog", "cat"], 2).counts.toarray().tolist() == [[1, 1], [1, 0]]


def test_a_fit_has_its_members():
    fit, corpus = fitted("variational-em"), cases.corpus()
    assert missing(fit, "topic_shares tuned doc_metadata to_arviz") == []
    assert fit.status == "max_steps"
    assert set(fit.settings["learned"]) == {"alpha", "beta"}
    assert "sampled" in fit.settings["start"].lower()
    assert (np.shape(fit.model.alpha), np.min(fit.model.beta) > 0) == ((3,), True)
    new = cases.new_documents()
    assert_allclose(fit.word_probabilities(new), fit.transform(new) @ fit.topic_word, atol=1e-6)
    assert len(fit.top_documents(0, count=2, by="typicality")) == 2

    history = fit.history
    assert len(history.objective) == len(history.seconds) == len(history.passes) == 6
    assert missing(history, "objective_name compile_seconds total_seconds") == []
    assert_allclose(history.restart_objectives, history.objective[-1:])

    assert list(fit.history_frame()) == ["objective", "seconds", "passes"]
    assert list(fit.documents_frame(corpus=corpus))[:4] == ["id", "label", "tokens", "topic_0"]
    columns = ["topic", "name", "share", "rank", "word", "probability"]
    assert list(fit.top_words_frame(count=2)) == columns
    assert_allclose(fit.doc_topic_frame(), fit.doc_topic)
    assert_allclose(fit.to_pyldavis()["topic_term_dists"], fit.topic_word, atol=1e-6)


def test_a_mean_field_has_the_seven_terms_of_its_bound():
    fit, corpus = fitted("variational-em"), cases.corpus()
    q, terms = fit.posterior, fit.posterior.bound_terms(corpus)
    assert isinstance(q, pt.MeanField)
    assert (q.gamma.shape, q.rho.shape) == ((24, 3), (3, 30))
    bound = terms.log_p_theta + terms.log_p_phi + terms.log_p_z + terms.log_p_w
    bound -= terms.log_q_theta + terms.log_q_phi + terms.log_q_z
    assert_allclose([bound, q.bound(corpus)], fit.history.objective[-1], rtol=1e-4)
    assert len(q.responsibilities(corpus, documents=[0, 1])) == 2
    assert q.draw(count=2, seed=1).topic_word.shape == (2, 3, 30)


def test_plsa_has_both_its_forms():
    fit, corpus = fitted("em"), cases.corpus()
    q = fit.posterior
    joint = q.doc_prob[:, None] * (q.doc_topic @ q.topic_word)
    assert_allclose((q.topic_doc.T * q.topic_prob) @ q.topic_word, joint, atol=1e-6)
    assert_allclose(np.linalg.multi_dot(q.factors()), joint.T, atol=1e-6)
    assert_allclose(q.to_cooccurrence().to_generative().doc_topic, q.doc_topic, atol=1e-6)
    conditional = q.conditional_log_likelihood(corpus)
    assert q.joint_log_likelihood(corpus) < conditional
    assert conditional == pytest.approx(fit.history.objective[-1], rel=1e-5)
    assert len(q.responsibilities(corpus, documents=[0])) == 1


def test_dmr_has_a_coefficient_for_each_term():
    model = pt.load(version_2.SAVED / "model-dmr.npz").model
    assert np.shape(model.coefficients) == (3, len(model.terms))


def test_a_model_scores_what_it_simulates():
    model = pt.LDA(3, 0.5, 0.5)
    truth = model.simulate(num_docs=24, num_words=30, doc_length=40)
    right, wrong = (
        model.log_density(truth.corpus, doc_topic=truth.doc_topic, topic_word=topics)
        for topics in (truth.topic_word, truth.topic_word[::-1])
    )
    assert right > wrong


def test_the_metrics_name_their_results():
    fit, corpus = fitted("variational-em"), cases.corpus()
    scored = pt.metrics.completion(fit, corpus)
    assert (len(scored.log_likelihood), len(scored.tokens), scored.unknown_tokens) == (24, 24, 0)
    options = {"seed": 0, "steps": 100, "alpha": 0.1, "fold_in": "em", "train": corpus}
    seen = pt.metrics.perplexity(fit.topic_word, corpus, observed=corpus, **options)
    assert seen < pt.metrics.perplexity(fit.topic_word, corpus, **options)
    whole = pt.metrics.marginal_likelihood(fit, corpus)
    assert missing(whole, "log_likelihood standard_error perplexity") == []
    matched = pt.metrics.match_topics(fit.topic_word, fit.topic_word[::-1])
    assert matched.order.tolist() == [2, 1, 0]
    assert_allclose(matched.distance, 0, atol=1e-3)


def test_the_tables_of_an_experiment_have_their_columns():
    result = pt.Comparison.load(release.SAVED / "comparison")
    columns = (
        "name model method num_topics runs failed error perplexity perplexity_sd lowest_perplexity "
        "fold_in coherence diversity stability passes seconds compile_seconds"
    )
    assert set(columns.split()) - set(result.to_frame()) == set()
    assert len(result.to_frame("runs")) == 4
    assert "perplexity" in result.to_frame("curves")


def test_the_estimators_have_the_names_of_scikit_learn():
    counts = cases.corpus().counts
    shared = {"n_components": 3, "max_iter": 6, "tol": 0, "n_init": 1, "init": "auto"}
    assert estimators.PLSAEstimator(form="cooccurrence", **shared).form == "cooccurrence"
    priors = {"doc_topic_prior": None, "topic_word_prior": None}
    lda = estimators.LDAEstimator(
        method="variational-em", random_state=0, total_samples=None, **shared, **priors
    ).fit(counts)
    assert_allclose(lda.components_, lda.result_.topic_word)
    assert lda.n_iter_ == 6
    assert lda.perplexity(counts) == pytest.approx(np.exp(-lda.score(counts)))
    assert missing(lda, "doc_topic_prior_ topic_word_prior_ transform partial_fit") == []
