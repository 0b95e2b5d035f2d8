import numpy as np
import pytest
import scipy.io
from gensim import corpora
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from ppl_topics.errors import InputError
from ppl_topics.readers.reading import read_corpus

COUNTS = [[2, 1, 0], [0, 0, 0], [0, 3, 4]]
WORDS = ["café", "null", "今天"]
BANNER = "%%MatrixMarket matrix coordinate integer general\n"


def dense(path, **options):
    return read_corpus(path, **options).counts.toarray().tolist()


@pytest.mark.parametrize("kind", ["UciCorpus", "BleiCorpus", "MmCorpus", "SvmLightCorpus"])
def test_files_that_gensim_writes_read_as_gensim_reads_them(tmp_path, kind):
    path, reader = str(tmp_path / "no-suffix"), getattr(corpora, kind)
    documents = [[(word, count) for word, count in enumerate(row) if count] for row in COUNTS]
    reader.serialize(path, documents, id2word=dict(enumerate(WORDS)))
    corpus = read_corpus(path)
    ours = [list(zip(row.indices, row.data, strict=True)) for row in corpus.counts]
    assert ours == list(reader(path)) == documents
    assert corpus.vocabulary == (WORDS if kind in ("UciCorpus", "BleiCorpus") else None)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("docword.a.txt", "3   \n 3 \n4  \n1 1 2.0\n1 2 1\n3 2 3\n3 3 4"),
        ("a.txt.gz", "\ufeff3\r\n3\r\n4\r\n\r\n1\t1\t2\r\n1 2 1\r\n3 2 3\r\n3 3 4\r\n\r\n"),
        ("a.MTX", BANNER + "% note\n\n 3 3 4   \n3 3 4\n1 2 1\n% note\n3 2 3\n1 1 2\n"),
        ("a.dat", "2 1:1 0:2.0\n0\n2 1:3 2:4\n"),
        ("a.txt", "# note\n+1 qid:7 2:1 1:2 # note\n-1\n-1 2:3 3:4\n"),
    ],
)
def test_untidy_files_are_read(write, name, content):
    assert dense(write(name, content)) == COUNTS


@pytest.mark.parametrize("form", [np.array, sparse.coo_matrix])
@pytest.mark.parametrize("counts", [[[1, 0, 2.5], [0, 3, 0]], [[1, 2, 0], [2, 0, 5], [0, 5, 3]]])
def test_matrix_market_as_scipy_writes_it(tmp_path, form, counts):
    scipy.io.mmwrite(tmp_path / "a.mtx", form(counts))
    assert dense(tmp_path / "a.mtx") == counts


def test_a_matrix_market_pattern_counts_one(write):
    assert dense(write("a.mm", BANNER.replace("integer", "pattern") + "1 2 1\n1 2\n")) == [[0, 1]]


def test_svmlight_as_scikit_learn_writes_it(tmp_path, write):
    dump_svmlight_file(np.array(COUNTS), [5, 5, 7], str(tmp_path / "a.svm"))
    assert dense(tmp_path / "a.svm") == COUNTS
    assert read_corpus(tmp_path / "a.svm").labels == ["5", "5", "7"]
    assert dense(write("b.svm", "0 1:4\n"), first_word_id=0) == [[0, 4]]


def test_scipy_npz_with_words_in_rows(tmp_path, write):
    sparse.save_npz(tmp_path / "a.npz", sparse.csc_matrix([[1, 0], [0, 2], [3, 0]]))
    write("a.vocab", "\n".join(WORDS))
    with pytest.raises(InputError, match="words_in"):
        read_corpus(tmp_path / "a.npz")
    assert dense(tmp_path / "a.npz", words_in="rows") == [[1, 0, 3], [0, 2, 0]]


def test_a_fault_far_into_a_file_has_its_line(write):
    with pytest.raises(InputError, match="line 30004: expected 3 numbers"):
        read_corpus(write("a.uci", "1\n1\n30002\n" + "1 1 1\n" * 30_000 + "1 1\n1 1 1\n"))


def test_ldac_keeps_empty_documents_and_exact_counts(write):
    assert dense(write("a.dat", "0\n1 0:1234567\n0\n")) == [[0], [1234567], [0]]


@pytest.mark.parametrize(
    ("name", "vocabulary"),
    [("docword.a.txt.gz", "vocab.a.txt"), ("a.uci", "a.uci.vocab"), ("a.uci", "Vocab.TXT")],
)
def test_the_vocabulary_is_found_beside_the_file(write, name, vocabulary):
    write(vocabulary, "\r\n".join(WORDS) + "\r\n\r\n")
    path = write(name, "1\n3\n1\n1 1 1\n")
    assert read_corpus(path).vocabulary == read_corpus(path.parent).vocabulary == WORDS
    assert read_corpus(path, vocabulary=write("other", "x\ny\nz")).vocabulary == ["x", "y", "z"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "1 1 2\n1 2 1\n2 1 1\n", "line 1: a UCI header"),
        ("a.uci", "1\n2\n2\n1 1 1\n", "line 3: the header promises 2 entries"),
        ("a.uci", "1\n2\n2\n1 1 1\n\n1 0 1\n", "line 6: word id 0"),
        ("a.uci", "1\n2\n1\n2 1 1\n", "line 4: document id 2"),
        ("a.uci", "1\n2\n1\n1 1.5 1\n", "line 4: ids must be whole"),
        ("a.uci", "1\n2\n2\n1 1 1\n1 2\n", "line 5: expected 3 numbers"),
        ("a.uci", "1\n2\n1\n1 1 -3\n", "line 4: the count -3 is negative"),
        ("a.uci", "999999999999\n2\n1\n1 1 1\n", "documents is more than the limit"),
        ("a.mm", BANNER + "2 2 99999999999\n", "line 2: .* more than the limit"),
        ("a.mm", BANNER.replace("integer", "complex") + "1 1 0\n", "line 1: expected a banner"),
        ("a.mm", BANNER + "1 2 2\n1 1 1\n1 2 2,5\n", "line 4: expected 3 numbers"),
        ("a.ldac", "1 0:1\n\n2 0:1 1:x\n1 0:1\n", "line 3: '1:x'"),
        ("a.ldac", "1 0:1\n1 0.5:1\n", "line 2: ids must be whole"),
        ("a.dat", "1 0:1\n1 0:1\n3 0:1\n", "line 3: an LDA-C line"),
        ("a.ldac", "1 0:1\n1 -1:1\n", "line 2: word id -1"),
        ("a.ldac", "1 0:nan\n", "line 1: .*NaN"),
        ("a.ldac", "1 0;1\n", "line 1: '0;1'"),
        ("a.ldac", "1 2000000000:1\n", "words is more than the limit"),
    ],
)
def test_faults_name_the_file_and_line(write, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_corpus(write(name, content))


@pytest.mark.parametrize(
    ("words", "message"),
    [("a\n\nb\n", "line 2: a blank line"), ("a\nb\na", "also on line 1"), ("a\nb", "word id 2")],
)
def test_a_vocabulary_that_would_shift_words_is_refused(write, words, message):
    write("vocab.txt", words)
    with pytest.raises(InputError, match=message):
        read_corpus(write("a.dat", "1 2:1\n"))


@pytest.mark.parametrize("option", [{"stem": True}, {"text_column": "text"}, {"skip_rows": [1]}])
def test_options_that_would_do_nothing_are_refused(write, option):
    with pytest.raises(InputError, match=next(iter(option))):
        read_corpus(write("a.dat", "1 2:1\n"), **option)
