"""Streams and updates: every document counts once, in any order, and a stream can be resumed."""

import tracemalloc
from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp

import ppl_topics as pt
from ppl_topics.corpus.shuffling import Spool
from ppl_topics.training.updates import after_a_pass
from tests.corpora import small


@pytest.mark.parametrize("name", ["counts.uci", "counts.ldac", "counts.uci.gz"])
@pytest.mark.parametrize("part_size", [1, 4, 100])
def test_parts_add_up_to_the_corpus(name, part_size, tmp_path):
    counts = np.random.default_rng(0).poisson(0.7, (11, 6))
    counts[4:8], counts[-1] = 0, 0
    pt.Corpus.from_counts(counts, list("abcdef")).write(tmp_path / name)
    stream, whole = (
        pt.stream_corpus(tmp_path / name, part_size=part_size),
        pt.read_corpus(tmp_path / name),
    )
    parts = list(stream)
    assert (stream.num_docs, max(map(len, parts))) == (11, min(part_size, 11))
    assert (sp.vstack([part.counts for part in parts]).toarray() == counts).all()
    assert [name for part in parts for name in part.ids] == whole.ids
    assert parts[0].vocabulary == whole.vocabulary


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ("1 1 1\n4 1 1\n2 1 1\n", "not in order"),
        ("1 1 1\n3 1 1\n4 9 1\n", "line 6: word id 9"),
        ("1 1 1\n3 1 1\n5 1 1\n", "line 6: document id"),
        ("1 1 1\n3 1 1\n", "promises 3"),
        ("1 1 1\n3 1 1\n4 1 x\n", "line 6"),
    ],
)
def test_a_faulty_uci_file_is_refused_on_the_way(entries, cause, tmp_path):
    (tmp_path / "counts.uci").write_text("4\n2\n3\n" + entries)
    with pytest.raises(ValueError, match=cause):
        list(pt.stream_corpus(tmp_path / "counts.uci", part_size=2))


@pytest.mark.parametrize(("entries", "cause"), [(1, "limit"), (10**15, "promises")])
def test_a_header_that_claims_endless_documents_is_refused_at_once(entries, cause, tmp_path):
    (tmp_path / "counts.uci").write_text(f"{10**15}\n2\n{entries}\n1 1 1\n")
    with pytest.raises(ValueError, match=cause):
        next(iter(pt.stream_corpus(tmp_path / "counts.uci")))


def interrupt_after(count, monkeypatch):
    left = iter(range(count))

    def until_ctrl_c(*arguments):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return after_a_pass(*arguments)

    monkeypatch.setattr("ppl_topics.training.streams.after_a_pass", until_ctrl_c)


def test_a_stream_resumes_from_any_part_to_the_same_fit(tmp_path, monkeypatch):
    monkeypatch.setattr("ppl_topics.training.mixing.PART_SIZE", 1)
    parts = [small(), small().counts * 0, small().subset(slice(None, None, -1))]
    model, options = pt.LDA(3), {"passes": 2, "seed": 4}
    unbroken = pt.fit_stream(model, parts, **options)
    for count in 0, 2, 4:
        options["checkpoint"] = tmp_path / f"{count}.npz"
        with monkeypatch.context() as patch, pytest.raises(pt.Interrupted) as stop:
            interrupt_after(count, patch)
            pt.fit_stream(model, parts, **options)
        assert stop.value.fit.posterior == pt.load(options["checkpoint"]).posterior
        resumed = pt.fit_stream(model, parts, resume=True, **options)
        for name in "posterior", "model", "tuned", "settings", "status":
            assert getattr(resumed, name) == getattr(unbroken, name)
        assert (resumed.word_totals == unbroken.word_totals).all()
        assert (
            resumed.history_frame()
            .drop(columns="seconds")
            .equals(unbroken.history_frame().drop(columns="seconds"))
        )

    for others in parts[::-1], parts[:1]:
        with pytest.raises(pt.InputError, match="another corpus"):
            pt.fit_stream(model, others, resume=True, **options)
    with pytest.raises(pt.InputError, match="another seed"):
        pt.fit_stream(model, parts, resume=True, **options | {"seed": 5})
    with pytest.raises(pt.InputError, match="cannot resume"):
        pt.fit(model, small(), checkpoint=options["checkpoint"], resume=True)


@cache
def by_subject(per_subject=300, subjects=6):
    """Documents in order of their main topic, and a shuffled test set."""
    rng, size = np.random.default_rng(0), per_subject * subjects
    topics = rng.dirichlet(np.full(300, 0.03), subjects)
    main = np.eye(subjects)[
        np.append(np.arange(size) // per_subject, rng.integers(subjects, size=200))
    ]
    weights = rng.gamma(0.05 + 3 * main) @ topics
    corpus = pt.Corpus.from_counts(rng.multinomial(40, weights / weights.sum(1, keepdims=True)))
    return corpus.subset(slice(size)), corpus.subset(slice(size, None))


def shuffled(corpus):
    return corpus.subset(np.random.default_rng(1).permutation(len(corpus)))


def test_the_order_of_a_stream_does_not_matter(tmp_path):
    (train, test), fits = by_subject(), []
    for name, corpus in ("shuffled", shuffled(train)), ("sorted", train):
        corpus.write(tmp_path / f"{name}.ldac")
        stream = pt.stream_corpus(tmp_path / f"{name}.ldac", part_size=300)
        fits.append(pt.fit_stream(pt.LDA(6), stream))
    fits.append(pt.fit_stream(pt.LDA(6), iter(stream)))
    for fit in fits:
        ratio = pt.metrics.perplexity(fit, test) / pt.metrics.perplexity(fits[0], test)
        assert ratio == pytest.approx(1, abs=0.05)
        np.testing.assert_allclose(fit.topic_shares, 1 / 6, atol=0.02)
    last = train.subset(slice(-300, None))
    assert fits[1].doc_ids == [str(line) for line in range(1501, 1801)]
    np.testing.assert_allclose(fits[1].doc_topic, fits[1].transform(last), atol=1e-5)
    assert len(fits[1].documents_frame()) == len(train)


def test_an_endless_iterator_is_fitted_a_buffer_at_a_time(monkeypatch):
    def endless():
        yield from [small()] * 5
        raise KeyboardInterrupt

    monkeypatch.setattr("ppl_topics.training.mixing.MIXED_AT_ONCE", 48)
    with pytest.raises(pt.Interrupted) as stop:
        pt.fit_stream(pt.LDA(3, 0.3, 0.1), endless())
    q = stop.value.fit.posterior
    assert (q.rho - q.beta).sum() == pytest.approx(4 * small().num_tokens, rel=1e-4)


@pytest.mark.parametrize("num_docs", [1, 2, 7, 24, 100])
def test_mixing_gives_every_document_once(num_docs):
    counts = sp.random(num_docs, 9, 0.4, "csr", rng=0)
    with Spool() as spool:
        for first in range(0, num_docs, 5):
            spool.add(counts[first : first + 5])
        parts = list(spool.mixed(6, np.random.default_rng(0)))
        order = np.concatenate(parts)
        assert sorted(order) == list(range(num_docs))
        assert max(map(len, parts)) <= min(6, min(map(len, parts)) + 1)
        assert (spool.rows(order) != counts[order]).nnz == 0


def test_mixing_takes_no_memory_for_each_document():
    def peak(num_parts):
        tracemalloc.start()
        with Spool() as spool:
            for _ in range(num_parts):
                spool.add(by_subject()[0].counts)
            spool.rows(next(spool.mixed(1000, np.random.default_rng(0))))
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    by_subject()
    assert peak(100) < 1.1 * peak(2)


def test_new_documents_weigh_what_their_number_deserves():
    train, test = by_subject()
    first = updated = pt.fit(pt.LDA(6), shuffled(train))
    for start in range(0, 30, 3):
        updated = pt.update(updated, train.subset(slice(start, start + 3)))
    ratio = pt.metrics.perplexity(updated, test) / pt.metrics.perplexity(first, test)
    assert ratio == pytest.approx(1, abs=0.01)
    assert updated.model.alpha.sum() == pytest.approx(first.model.alpha.sum(), rel=0.03)
    np.testing.assert_allclose(updated.topic_shares, first.topic_shares, atol=0.015)

    more = train.subset(slice(300))  # all of one subject, and a seventh of the whole
    shares = (6 * first.topic_shares + first.transform(more).mean(0)) / 7
    np.testing.assert_allclose(pt.update(first, more).topic_shares, shares, atol=0.01)


@pytest.mark.parametrize("method", [pt.CVB0(), pt.OnlineVB()], ids=repr)
def test_an_update_moves_the_priors_of_any_method_little(method):
    first = pt.fit(pt.LDA(6), by_subject()[0], method)
    updated = pt.update(first, by_subject()[0].subset(slice(3)))
    for name in "alpha", "beta":
        np.testing.assert_allclose(getattr(updated.model, name), getattr(first.model, name), 0.02)


def test_an_update_after_several_passes_has_its_full_weight():
    fit = pt.fit_stream(pt.LDA(3, 0.3, 0.1), [small()], passes=4)
    gain = pt.update(fit, small()).posterior.rho - fit.posterior.rho
    assert gain.min() > -1e-3 and gain.sum() == pytest.approx(small().num_tokens, rel=1e-4)


@pytest.mark.parametrize("every", [0, 60])
def test_a_slow_feed_loses_nothing_to_ctrl_c(every, tmp_path):
    def feed():
        yield from [small()] * 2
        raise KeyboardInterrupt

    model, options = (
        pt.LDA(3, 0.3, 0.1),
        {"checkpoint": tmp_path / "a.npz", "checkpoint_every": every},
    )
    with pytest.raises(pt.Interrupted) as stop:
        pt.fit_stream(model, feed(), **options)
    assert stop.value.fit.tuned["documents"] == 48
    resumed = pt.fit_stream(model, iter([small()] * 4), resume=True, **options)
    q = resumed.posterior
    assert (q.rho - q.beta).sum() == pytest.approx(4 * small().num_tokens, rel=1e-4)


def test_a_stream_warns_once_and_only_of_its_last_fit():
    with pytest.warns(pt.FitWarning) as raised:
        fit = pt.fit_stream(pt.LDA(3, 50, 50), [np.ones((20, 6), int)], passes=2)
    assert [str(warning.message) for warning in raised] == fit.warnings
