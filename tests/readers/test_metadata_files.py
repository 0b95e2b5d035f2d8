"""Metadata arrives with the corpus: from its own table, a second one, or pandas."""

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

from ppl_topics.corpus import Corpus, as_corpus
from ppl_topics.errors import InputError, InputWarning
from ppl_topics.readers.reading import read_corpus

pytestmark = pytest.mark.filterwarnings("error::ppl_topics.errors.InputWarning")

LDAC = "1 0:1\n1 0:2\n1 0:3\n"
DAYS = ["2024-01-02", "2024-01-31", None]


def survey():
    return pd.DataFrame(
        {
            "id": ["a", "b", "c"],
            "answer": ["cats and more cats", "dogs and more dogs", None],
            "party": ["left", "right", None],
            "year": [1990, 2000, 2010],
            "score": [0.5, None, 2],
            "day": pd.to_datetime(DAYS),
            "voted": [True, False, True],
        }
    )


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet", "frame"])
def test_the_other_columns_keep_their_types_also_through_a_save(tmp_path, kind):
    table, source = survey(), tmp_path / f"survey.{kind}"
    if kind == "jsonl":
        table.to_json(source, orient="records", lines=True, date_format="iso")
    elif kind != "frame":
        getattr(table, f"to_{kind}")(source)
    corpus = read_corpus(table if kind == "frame" else source, text_column="answer")
    corpus.save(tmp_path / "saved.npz")
    for found in corpus, read_corpus(tmp_path / "saved.npz"):
        assert (found.ids, found.doc_lengths.tolist()) == (["a", "b", "c"], [2, 2, 0])
        assert_frame_equal(found.metadata, table.drop(columns=["id", "answer"]))


def column_of(write, cells, separator="\t"):
    rows = "".join(f"cat{row}{separator}{cell}\n" for row, cell in enumerate(cells))
    return read_corpus(write("a.csv", f"text{separator}x\n{rows}")).metadata["x"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "2", "n/a"], [1.5, 2, None]),
        (["1,234.5", "-2e3", "NA"], [1234.5, -2000, None]),
        (["1.234,5", "1 000", ""], [1234.5, 1000, None]),
        (["1.234", "2"], [1.234, 2]),
        (["01234", "10115"], pd.Categorical(["01234", "10115"])),
        (["9007199254740993", ""], pd.array([9007199254740993, None])),
        (["TRUE", "false", "NA"], pd.array([True, False, None])),
        (["02/01/2024", "31/01/2024", ""], pd.to_datetime(DAYS)),
        (["02.01.2024", "31.01.2024", "-"], pd.to_datetime(DAYS)),
        (["Jan 2, 2024", "31 January 2024", ""], pd.to_datetime(DAYS)),
        (["2024-01-02T01:00+01:00", "2024-01-31T00:00Z", ""], pd.to_datetime(DAYS, utc=True)),
        (["None", "Some", "NA", '"NA"'], ["None", "Some", None, "NA"]),
        (["2019-20", "1.2.3", "May"], ["2019-20", "1.2.3", "May"]),
    ],
)
def test_numbers_and_dates_as_people_write_them(write, cells, expected):
    assert_series_equal(column_of(write, cells), pd.Series(expected, name="x"))


@pytest.mark.parametrize(
    ("cells", "separator", "doubt"),
    [
        (["1,234", "5"], "\t", "may be 1234 or 1.234"),
        (["1.234", "5"], ";", "may be 1.234 or 1234"),
        (["01/02/2024", "03/04/2024"], ",", "the day or the month"),
        (["EU", "NA"], ",", "NA is read as a code"),
        (["Left", "left"], ",", "differ only in case"),
    ],
)
def test_a_doubtful_column_stays_as_it_is_with_a_warning(write, cells, separator, doubt):
    with pytest.warns(InputWarning, match=doubt) as caught:
        assert column_of(write, cells, separator).tolist() == cells
    assert caught[0].filename == __file__


def test_a_spreadsheets_numbers_of_days_are_noticed(write):
    with pytest.warns(InputWarning, match="45306 looks like a spreadsheet's number of a day"):
        read_corpus(write("a.csv", "text,Date\ncat,45306\ndog,45342\n"))


def test_unnamed_repeated_and_nested_columns(write):
    assert list(read_corpus(write("a.csv", "text,x,,x\ncat,1,2,3\n")).metadata) == [
        "x",
        "column3",
        "x_4",
    ]
    assert read_corpus(write("a.csv", ",id,text\n0,a,cat\n")).metadata is None
    nested = read_corpus(write("a.jsonl", '{"text": "cat", "tags": ["a"]}'))
    assert nested.metadata["tags"].tolist() == ['["a"]']


def test_chosen_columns_alone_are_kept_or_set_aside_from_counts(write):
    chosen = read_corpus(survey(), text_column=2, metadata_columns=["Year"])
    assert list(chosen.metadata) == ["year"]
    path = write("a.csv", "id,year,cat,note\na,1990,1,x\nb,2000,2,y\n")
    counts = read_corpus(path, metadata_columns=["year", "note"])
    assert counts.vocabulary == ["cat"]
    assert counts.metadata.to_dict("list") == {"year": [1990, 2000], "note": ["x", "y"]}


def test_a_folders_tables_share_their_columns_types(tmp_path, write):
    write("a.csv", "text,day\ncat,02/01/2024\n")
    write("b.csv", "text,day\ndog,31/01/2024\n")
    write("c.csv", "text\nowl\n")
    assert_series_equal(read_corpus(tmp_path).metadata["day"], survey()["day"])


@pytest.mark.parametrize(
    "table",
    [
        "year\n10\n20\n30\n",
        "Blogs\n\nname;year\nx;10\ny;20\nz;30\n",
        "id,year\nx,10\ny,20\nz,30\n",
        "id,year\n3,30\n1,10\n2,20\n",
        "id,year\n3.0,30\n1.0,10\n2.0,20\n",
        "year,Doc ID\n30,2\n10,0\n20,1\n",
    ],
)
def test_a_count_file_takes_a_second_table(write, table):
    corpus = read_corpus(write("a.ldac", LDAC), metadata=write("about.csv", table))
    assert corpus.metadata["year"].tolist() == [10, 20, 30]


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_a_second_table_is_utf8_or_in_the_encoding_of_the_corpus(write, encoding):
    path, table = write("a.txt", "café", "latin-1"), write("about.csv", "season\nété\n", encoding)
    corpus = read_corpus(path, encoding="latin-1", metadata=table)
    assert corpus.metadata["season"].tolist() == ["été"]


def test_a_second_table_is_matched_by_the_documents_own_ids(tmp_path, write):
    counts = write("a.csv", "doc,cat\na,1\nb,2\n")
    about = pd.DataFrame({"side": ["y", "x"]}, index=["b", "a"])
    corpus = read_corpus(counts, metadata=about, label_column="side")
    assert corpus.labels == corpus.metadata["side"].tolist() == ["x", "y"]
    write("texts/a.txt", "cat")
    write("texts/b.txt", "dog")
    inside = write("texts/about.csv", "speech,side\nb,y\na,x\n")
    assert_frame_equal(read_corpus(tmp_path / "texts", metadata=inside).metadata, corpus.metadata)


@pytest.mark.parametrize(
    ("name", "content", "table", "message"),
    [
        ("a.ldac", LDAC, "year\n1\n2\n", "2 rows for 3 documents"),
        ("a.ldac", LDAC, "id,year\n1,1\n2,2\n9,3\n", "no row, such as '3'.*no document.*'9'"),
        ("a.ldac", LDAC, "id,year\n1,1\n2,2\n2,3\n", "'2' is on 2 rows"),
        ("a.csv", "id,text\na,cat\n", "id,year\nb,1\n", "no row, such as 'a'"),
        ("a.csv", "id,text\na,cat\n", "id,year\na,1\nb,2\n", "no document, such as 'b'"),
        ("a.csv", "year,text\n1,cat\n", "year\n1\n", "already have a column 'year'"),
    ],
)
def test_a_second_table_that_does_not_match_is_refused(write, name, content, table, message):
    with pytest.raises(InputError, match=f"about.csv.*{message}"):
        read_corpus(write(name, content), metadata=write("about.csv", table))


def test_pandas_keeps_its_index():
    table = survey().set_index("id").rename_axis(None).astype({"party": "category"})
    series = Corpus.from_texts(table["answer"])
    assert (series.ids, series.metadata, series.doc_lengths[2]) == (["a", "b", "c"], None, 0)
    for corpus in Corpus.from_texts(table, text_column="answer"), as_corpus(table[:2]):
        assert corpus.ids == series.ids[: len(corpus)]
        assert corpus.metadata["party"].dtype == "category"
    counts = read_corpus(pd.DataFrame({"cat": [1, 2], "dog": [0, 1]}, index=["x", "y"]))
    assert (counts.ids, counts.vocabulary) == (["x", "y"], ["cat", "dog"])


def test_duplicate_ids_warn(write):
    with pytest.warns(InputWarning, match="duplicate ids.*'a' occurs 2 times"):
        assert read_corpus(write("a.csv", "id,text\na,cat\na,dog\n")).ids == ["a", "a"]
