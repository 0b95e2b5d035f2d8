"""A streamed file gives the rows of the whole file, and its fit can be resumed."""

import numpy as np
import pytest
import scipy.sparse as sp

import ppl_topics as pt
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


class Breaking(list):
    """Parts among which Ctrl-C comes, once so many have been read."""

    left = None

    def __iter__(self):
        for part in super().__iter__():
            if self.left == 0:
                raise KeyboardInterrupt
            self.left = self.left and self.left - 1
            yield part


def test_a_stream_resumes_from_any_part_to_the_same_fit(tmp_path):
    parts = Breaking([small(), small().counts * 0, small().subset(slice(None, None, -1))])
    model, options = pt.LDA(3), {"passes": 2, "seed": 4}
    unbroken = pt.fit_stream(model, parts, **options)
    for parts.left in range(1, 6):
        options["checkpoint"] = tmp_path / f"{parts.left}.npz"
        with pytest.raises(pt.Interrupted) as stop:
            pt.fit_stream(model, parts, **options)
        assert stop.value.fit.posterior == pt.load(options["checkpoint"]).posterior
        parts.left = None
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
