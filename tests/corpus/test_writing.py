import csv
import io
import tempfile
from pathlib import Path

import numpy as np
import pytest
from gensim import corpora
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from ppl_topics.corpus import Corpus
from ppl_topics.corpus.archive import read_archive, write_archive
from ppl_topics.corpus.exports import write_table
from ppl_topics.errors import InputError
from ppl_topics.readers.reading import read_corpus

few_examples = settings(derandomize=True, max_examples=15, deadline=None, database=None)
WORDS = st.text("ab#%:=\"'é今😀", min_size=1, max_size=4)

pytestmark = pytest.mark.filterwarnings("ignore:duplicate ids")


@st.composite
def small_corpora(draw):
    whole = st.just(0) | st.integers(0, 10**12)
    elements = draw(st.sampled_from([whole, whole | st.floats(0, 1e6)]))
    counts = draw(
        arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=4), elements=elements)
    )
    num_docs, num_words = counts.shape
    names = st.lists(WORDS, min_size=num_docs, max_size=num_docs)
    vocabulary = draw(st.lists(WORDS, min_size=num_words, max_size=num_words, unique=True))
    return Corpus.from_counts(counts, vocabulary, ids=draw(names), labels=draw(st.none() | names))


@pytest.mark.parametrize("name", ["docword.a.txt.gz", "a.ldac", "a.mtx", "saved"])
@few_examples
@given(corpus=small_corpora())
def test_every_writer_round_trips(name, corpus):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        (corpus.save if name == "saved" else corpus.write)(path)
        again = read_corpus(path)
    np.testing.assert_array_equal(again.counts.toarray(), corpus.counts.toarray(), strict=True)
    assert again.vocabulary == corpus.vocabulary
    if name == "saved":
        assert (again.ids, again.labels) == (corpus.ids, corpus.labels)


@pytest.mark.parametrize(
    ("format", "reader"),
    [("uci", corpora.UciCorpus), ("LDA-C", corpora.BleiCorpus), ("mm", corpora.MmCorpus)],
)
def test_gensim_reads_what_is_written(tmp_path, format, reader):
    Corpus.from_counts([[2, 1], [0, 0], [0, 3]], ["x", "y"]).write(tmp_path / "a", format=format)
    assert list(reader(str(tmp_path / "a"))) == [[(0, 2), (1, 1)], [], [(1, 3)]]


def test_a_refused_write_leaves_the_earlier_files_whole(tmp_path):
    path = tmp_path / "a.uci"
    Corpus.from_counts([[1]], ["x"]).write(path)
    with pytest.raises(InputError, match="cannot be a line"):
        Corpus.from_counts([[2]], ["x\ny"]).write(path)
    with pytest.raises(InputError, match="would be read as its words"):
        Corpus.from_counts([[3]]).write(path)
    with pytest.raises(InputError, match="format="):
        Corpus.from_counts([[4]]).write(tmp_path / "a.csv")
    assert (read_corpus(path).num_tokens, read_corpus(path).vocabulary) == (1, ["x"])
    assert len(list(tmp_path.iterdir())) == 2


def test_a_version_1_corpus_still_opens(bags):
    corpus = read_corpus(Path(__file__).with_name("corpus-version-1.npz"))
    assert bags(corpus) == [{"café": 2}, {}, {"owl": 1}]
    assert (corpus.ids, corpus.labels) == (["a", "b", "c"], ["x", "y", "x"])
    assert corpus.text_settings.stop_words == ("the",)


def test_an_archive_is_written_to_its_exact_path(tmp_path):
    write_archive(tmp_path / "a.bin", "model", 1, {"k": "今"}, {"file": np.float32([1.5])})
    version, header, stored = read_archive(tmp_path / "a.bin", "model", 2)
    assert (version, header, list(stored)) == (1, {"k": "今"}, ["file"])
    np.testing.assert_array_equal(stored["file"], np.float32([1.5]), strict=True)


def test_unusable_archives_say_why(tmp_path, write):
    write_archive(tmp_path / "model", "model", 2, {}, {})
    write_archive(tmp_path / "corpus", "corpus", 1, {}, {})
    np.savez(tmp_path / "foreign.npz", x=[1])
    np.savez(tmp_path / "pickled.npz", ppl_topics_header=np.array([{}]))
    write("truncated", (tmp_path / "model").read_bytes()[:-30])
    for name, message in {
        "absent": "cannot read",
        "model": "newer format version 2",
        "corpus": "a saved corpus, not a saved model",
        "foreign.npz": "not a model saved by",
        "pickled.npz": "not a saved model",
        "truncated": "truncated",
    }.items():
        with pytest.raises(InputError, match=message):
            read_archive(tmp_path / name, "model", 1)
    with pytest.raises(InputError, match="damaged saved corpus"):
        read_corpus(tmp_path / "corpus")


def test_exported_text_is_never_a_formula(tmp_path):
    rows = [["=1+1", -1.5], ["<script>", "a\r@b"], [" -x", "今,天"]]
    expected = [["'@word", "n"], ["'=1+1", "-1.5"], ["<script>", "a\n@b"], ["' -x", "今,天"]]
    stream = io.StringIO()
    write_table(stream, ["@word", "n"], rows)
    assert list(csv.reader(io.StringIO(stream.getvalue()))) == expected
    write_table(tmp_path / "a.tsv", ["@word", "n"], rows)
    with (tmp_path / "a.tsv").open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file, delimiter="\t")) == expected
