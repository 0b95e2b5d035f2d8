import pytest

from ppl_topics.corpus import TextSettings
from ppl_topics.corpus.archive import write_archive
from ppl_topics.errors import InputError
from ppl_topics.readers.reading import read_corpus


@pytest.mark.parametrize("name", ["a.txt", "a.txt.gz"])
def test_one_document_a_line(write, bags, name):
    corpus = read_corpus(write(name, "\ufeffcat\u2028cat\r\n\r\nthe\r\ndog\r\n"))
    assert bags(corpus) == [{"cat": 2}, {}, {"dog": 1}]
    assert corpus.ids == ["1", "3", "4"]


@pytest.mark.parametrize(
    ("word", "encoding"), [("阴天", "gb18030"), ("café", "latin-1"), ("cat", "utf-16")]
)
@pytest.mark.parametrize(("name", "header"), [("a.txt", ""), ("a.csv", "text\n")])
def test_other_encodings_must_be_named(write, word, encoding, name, header):
    path = write(name, f"{header}{word}\n", encoding)
    with pytest.raises(InputError, match=f"{name}.*--encoding"):
        read_corpus(path)
    assert read_corpus(path, encoding=encoding).vocabulary == [word]


def test_lines_may_be_indented_by_tabs(write, bags):
    assert bags(read_corpus(write("a.txt", "\tcat\n\tdog\n"))) == [{"cat": 1}, {"dog": 1}]


def test_sub_folders_become_labels(tmp_path, write, bags):
    write("train/pets/1.txt", "cat\ndog")
    write("train/wild/2.txt.gz", "owl")
    write("train/wild/3.txt", "")
    for hidden in (".git/config", "train/.DS_Store", "train/Thumbs.db"):
        write(hidden, b"\xff\0")
    corpus = read_corpus(tmp_path)
    assert bags(corpus) == [{"cat": 1, "dog": 1}, {"owl": 1}, {}]
    assert corpus.ids == ["train/pets/1.txt", "train/wild/2.txt.gz", "train/wild/3.txt"]
    assert corpus.labels == ["pets", "wild", "wild"]
    assert read_corpus(tmp_path / "train/pets").labels is None


def test_a_folder_of_tables_is_read_row_by_row(tmp_path, write):
    write("a.csv", "text,label\ncat,x\ndog,y\n")
    write("b.jsonl", '{"text": "owl", "label": "z"}\n')
    write("README.md", "About these files")
    corpus = read_corpus(tmp_path)
    assert (corpus.ids, corpus.labels) == (["a.csv:2", "a.csv:3", "b.jsonl:1"], ["x", "y", "z"])


@pytest.mark.parametrize(
    ("other", "message"), [("1 0:2\n", "several data files"), ("cat", "texts and data files")]
)
def test_a_mixed_folder_is_refused(tmp_path, write, other, message):
    write("a.dat", "1 0:1\n")
    write("b.txt", other)
    with pytest.raises(InputError, match=message):
        read_corpus(tmp_path)


@pytest.mark.parametrize(
    "files", [{"a.txt": "cat dog", "b.txt": "owl"}, {"a.csv": "text\ncat dog\nowl\n"}]
)
def test_a_model_that_is_saved_in_the_folder_is_no_document(tmp_path, write, bags, files):
    for name, content in files.items():
        write(name, content)
    write_archive(tmp_path / "model.npz", "model", 2, {}, {})
    assert bags(read_corpus(tmp_path)) == [{"cat": 1, "dog": 1}, {"owl": 1}]
    write("damaged.npz", "PK")
    with pytest.raises(InputError, match=r"damaged\.npz"):
        read_corpus(tmp_path)


def test_a_folder_can_be_forced_to_be_texts(tmp_path, write):
    write("a.csv", "cat,dog")
    write("b.txt", "owl")
    assert read_corpus(tmp_path, format="folder").ids == ["a.csv", "b.txt"]


def test_stop_words_from_a_file_or_by_name(write):
    path = write("a.txt", "the cat dog")
    assert read_corpus(path, stop_words=write("stop.txt", "Cat\r\ndog\n")).vocabulary == ["the"]
    assert read_corpus(path, stop_words="none").num_words == 3


def test_a_models_settings_suit_texts_and_counts(write):
    settings = TextSettings(min_docs=5).for_new_text()
    assert read_corpus(write("a.txt", "the"), settings=settings).num_tokens == 0
    assert read_corpus(write("a.dat", "1 0:2"), settings=settings).num_tokens == 2


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.txt", " \n", {}, "a.txt is empty"),
        ("a.txt", "the", {}, "a.txt: no words are left"),
        ("a.txt", "x\tcat\ny\tdog\n", {}, "looks like a table"),
        ("a.txt", "id,text\n1,dog\n", {}, "looks like a table"),
        ("a.txt", "Pets\n\nid,text\n1,dog\n", {}, "looks like a table"),
        ("a.txt", "cat\tcomment\ndog\t\nowl\thoots\n", {}, "looks like a table"),
        ("a.txt", "Here it is:\n```\ncat\n```\n", {}, "line 2: .*Markdown.*format="),
        ("a.xls", "PK", {}, "save the sheet as xlsx or CSV"),
        ("a.xlsx", "PK", {}, "not an xlsx workbook"),
        ("a.zip", "PK", {}, "cannot unpack"),
        ("a.txt", "cat", {"format": "word"}, "unknown format"),
        ("a.txt", "cat", {"encoding": "klingon"}, "unknown encoding"),
        ("a.txt", "cat", {"stop_words": "klingon"}, "not a file"),
    ],
)
def test_unusable_files_name_the_cause(write, name, content, options, message):
    with pytest.raises(InputError, match=message):
        read_corpus(write(name, content), **options)


def test_a_missing_file_and_an_empty_folder_are_named(tmp_path):
    with pytest.raises(InputError, match=r"no file or folder .*absent"):
        read_corpus(tmp_path / "absent")
    with pytest.raises(InputError, match="holds no files"):
        read_corpus(tmp_path)
