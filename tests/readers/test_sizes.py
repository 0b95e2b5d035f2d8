"""A small file that would unpack to a great deal is refused before it has taken the memory."""

import gzip
import tracemalloc
import zipfile

import openpyxl
import pytest

import ppl_topics as pt

MB = 10**6


def assert_refused(read, path, message):
    tracemalloc.start()
    try:
        with pytest.raises(pt.InputError, match=f"{path.name}.*{message}"):
            read(path)
        assert tracemalloc.get_traced_memory()[1] < 300 * MB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "piece", "read"),
    [
        ("one-line.txt.gz", b"a ", pt.read_corpus),
        ("many-lines.csv.gz", b"a\n", pt.read_corpus),
        ("records.json.gz", b"[ ", pt.read_corpus),
        ("docword.huge.txt.gz", b"11", pt.stream_corpus),
        ("stop.txt.gz", b"a\n", lambda path: pt.read_corpus("sotu", stop_words=path)),
    ],
)
def test_a_gzip_file_of_a_gigabyte(name, piece, read, tmp_path):
    (path := tmp_path / name).write_bytes(gzip.compress(piece * MB) * 500)
    assert_refused(read, path, "limit of 100 MB")


@pytest.mark.parametrize("is_in_folder", [False, True])
def test_a_plain_document_past_the_limit(is_in_folder, tmp_path):
    (tmp_path / "other.txt").write_text("cat dog")
    with (path := tmp_path / "long.txt").open("wb") as file:
        file.write(b"cat dog\n" * 100)
        file.truncate(500 * MB)
    read = (lambda _: pt.read_corpus(tmp_path, format="folder")) if is_in_folder else pt.read_corpus
    assert_refused(read, path, "limit of 100 MB for one document")


def test_a_text_past_the_limit():
    with pytest.raises(pt.InputError, match="document 1 is longer than the limit"):
        pt.Corpus.from_texts(["cat", " " * (100 * MB + 1)])


@pytest.mark.parametrize(
    ("name", "read"),
    [("a.zip", pt.read_corpus), ("a.xlsx", pt.read_corpus), ("model.npz", pt.load)],
)
def test_an_archive_that_unpacks_a_thousandfold(name, read, tmp_path):
    with zipfile.ZipFile(path := tmp_path / name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as to:
        to.writestr("texts.txt", b"a" * 101 * MB)
    assert_refused(read, path, "unpacks to more than the limit")


def test_a_workbook_with_one_cell_far_from_the_others(tmp_path):
    book = openpyxl.Workbook()
    book.active["XFD1"], book.active["A20000"] = "text", "cat"
    book.save(path := tmp_path / "far.xlsx")
    assert_refused(pt.read_corpus, path, "unpacks to more than the limit")


def test_a_parquet_file_that_unpacks_a_thousandfold(tmp_path):
    pyarrow = pytest.importorskip("pyarrow")
    parquet = pytest.importorskip("pyarrow.parquet")
    table = pyarrow.table({"text": ["a" * MB] * 101})
    parquet.write_table(
        table, path := tmp_path / "a.parquet", compression="zstd", use_dictionary=False
    )
    assert_refused(pt.read_corpus, path, "unpacks to more than the limit")
