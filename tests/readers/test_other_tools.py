"""Files as R, gensim, MALLET, Spark, survey tools and spreadsheets write them."""

import datetime
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from gensim import corpora

from ppl_topics.corpus import Corpus
from ppl_topics.errors import InputError, InputWarning
from ppl_topics.readers.reading import read_corpus
from ppl_topics.readers.streams import stream_corpus

pytestmark = [
    pytest.mark.usefixtures("inputs"),
    pytest.mark.filterwarnings("error::ppl_topics.errors.InputWarning"),
]

HARVEST = {"wheat": 2, "rain": 1, "cargo": 3}
BAGS = [{"cat": 1, "dog": 1}, {"owl": 1}]


@pytest.mark.parametrize(
    ("name", "options", "ids", "expected"),
    [
        ("v.ldac", {"vocabulary": "vocab-header.csv"}, "12", HARVEST),
        (
            "g.lda-c",
            {"vocabulary": "gensim-dict.txt"},
            "123",
            {"rain": 2, "wheat": 2, "cargo": 1, "ship": 1, "apple": 1, "barley": 1},
        ),
        ("zero-based.svmlight", {}, "23", {"rain": 2, "cargo": 4}),
        ("r-tdm.csv", {"words_in": "rows"}, "123", {"wheat": 3, "rain": 4, "cargo": 4, "ship": 4}),
        ("r-writetable.tsv", {}, "123", {"wheat": 2, "rain": 2, "cargo": 7}),
        ("tidy-counts.csv", {}, "123", {"wheat": 3, "rain": 1, "cargo": 3, "ship": 1}),
        (
            "counts-remarks.csv",
            {"metadata_columns": "Remarks"},
            ["a1", "a2"],
            {"wheat": 5, "rain": 2},
        ),
    ],
)
def test_counts_keep_their_words(totals, name, options, ids, expected):
    corpus = read_corpus(name, **options)
    assert (corpus.ids, totals(corpus)) == (list(ids), expected)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("v.csv", '"","x"\n"1","wheat"\n"2","rain"\n"3","cargo"\n'),
        ("v.csv", '"x"\n"wheat"\n"rain"\n"cargo"\n'),
        ("v.csv", ",0\n0,wheat\n1,rain\n2,cargo\n"),
        ("v.csv", "Term;Count\nwheat;2\nrain;1\ncargo;3\n"),
        ("v.csv", "sep=,\nMy words\n\nword\nwheat\nrain\ncargo\n"),
        ("v.tsv", "token\tid\ncargo\t2\nwheat\t0\nrain\t1\n"),
        ("v.csv", "id,word\n2.0,cargo\n0.0,wheat\n1.0,rain\n"),
        ("v.txt", "wheat 20\nrain 10\ncargo 30\n"),
        ("v.txt", "2 cargo\n0 wheat\n1 rain\n"),
        ("v.txt", "cargo:2\nwheat:0\nrain:1\n"),
        ("v.txt", "3\nwheat\nrain\ncargo\n"),
        ("v.txt", "# made by hand\nwheat\nrain\ncargo\n"),
        ("v.csv", "Values,\nid,word\n0,wheat\n\n1,rain\n,\n2,cargo\n"),
        ("v.csv", "feature,frequency,group\nwheat,9,all\nrain,5,all\ncargo,3,all\n"),
        ("v.json", '{"cargo": 2, "rain": 1, "wheat": 0}'),
        ("v.json", '["wheat", "rain", "cargo"]'),
    ],
)
def test_vocabularies_with_headers_ids_or_counts(write, totals, name, content):
    path = write(name, content)
    assert totals(read_corpus("v.ldac", vocabulary=path)) == HARVEST
    assert stream_corpus("v.ldac", vocabulary=path).vocabulary == list(HARVEST)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.txt", "word\nwheat\nrain\ncargo\n", "'word' may be a header"),
        ("v.csv", "Begriff\nwheat\nrain\ncargo\n", "'Begriff' may be a header"),
        ("v.csv", "My words\nBegriff\nwheat\nrain\ncargo\n", "'My words' may be a header"),
        ("v.txt", "```\nwheat\nrain\ncargo\n```\n", "Markdown"),
        ("v.csv", 'id,word\n0,"wh\neat"\n1,rain\n2,cargo\n', "several lines"),
        ("v.csv", "id,word\n-,unit\n0,wheat\n1,rain\n2,cargo\n", "'-' is no id"),
        ("v.csv", 'word\n"wh\neat"\nrain\ncargo\n', "several lines"),
        ("v.txt", "wheat 2\nrain 1\ncargo 3\n", "ids or counts"),
        ("v.txt", "0 wheat\n1 rain\n3 cargo\n", "no gap"),
    ],
)
def test_a_vocabulary_that_may_shift_the_words_is_refused(write, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_corpus("v.ldac", vocabulary=write(name, content))


@pytest.mark.parametrize(
    ("name", "content"),
    [("v.txt", "feature\nwheat\nrain\ncargo\nship\n"), ("v.vocab", "word\nwheat\nrain\ncargo\n")],
)
def test_a_first_word_that_could_be_a_header_is_named(write, name, content):
    with pytest.warns(InputWarning, match="line 1: .* may be a header"):
        read_corpus("v.ldac", vocabulary=write(name, content))


def test_a_first_word_may_look_like_a_header(write):
    assert read_corpus("v.ldac", vocabulary=write("v.csv", "word\na\nb")).vocabulary[0] == "word"


def test_svmlight_that_may_count_from_either_says_so(write):
    with pytest.warns(InputWarning, match="first_word_id"):
        read_corpus(write("a.svm", "0 1:2 2:1\n"), vocabulary="zero-based.vocab")


def test_gensim_leaves_an_unused_last_word_out_of_its_header(tmp_path, bags):
    documents, words = (
        [[(0, 1), (1, 1)], [(2, 1)]],
        corpora.Dictionary([["cat", "dog", "owl", "yak"]]),
    )
    corpora.UciCorpus.serialize(str(tmp_path / "a.uci"), documents, id2word=words)
    for corpus in (
        read_corpus(tmp_path / "a.uci"),
        *stream_corpus(tmp_path / "a.uci"),
        Corpus.from_counts(documents, words),
        Corpus.from_counts(corpora.UciCorpus(str(tmp_path / "a.uci")), words),
    ):
        assert (bags(corpus), corpus.num_words) == (BAGS, 4)
    assert Corpus.from_counts([[], [(1, 2)]]).counts.toarray().tolist() == [[0, 0], [0, 2]]
    with pytest.raises(InputError, match="document 1: word id 2"):
        Corpus.from_counts(documents, ["cat", "dog"])


def test_r_marks_missing_values_with_a_bare_na():
    corpus = read_corpus("r-texts.csv")
    assert (corpus.ids, corpus.doc_lengths.tolist()) == (list("abcd"), [3, 0, 3, 0])
    assert corpus.labels == ["farm", "port", "", "port"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", '"cat" "dog" "owl"\n"1" 1 1 0\n"2" 0 0 1\n'),
        ("a.tsv", "cat\tdog\towl\n1\t1\t1\t0\n2\t0\t0\t1\n"),
        ("a.tsv", '"text"\n"1"\t"cat dog"\n"2"\t"owl"\n'),
        ("a.csv", '"","book","word","n"\n"1","x","cat",1\n"2","x","dog",1\n"3","y","owl",1\n'),
        ("a.csv", "book,word,n,tf_idf\nx,cat,1,0.2\nx,dog,1,0.1\ny,owl,1,0.5\n"),
        ("a.csv", "line,word\n1,cat\n1,dog\n2,owl\n"),
        ("a.csv", ",id,cat,dog,owl\n0,11,1,1,0\n1,12,0,0,1\n"),
        ("a.csv", "word;doc_id\ncat;x\ndog;x\nowl;y\n"),
        ("a.csv", "| id | text |\n|---|---|\n| a | cat dog |\n| b | owl |\n"),
        ("a.mallet", "a x cat dog\nb y owl\n"),
        ("a.low", "2\ncat dog\nowl\n"),
    ],
)
def test_other_layouts(write, bags, name, content):
    assert bags(read_corpus(write(name, content))) == BAGS


@pytest.mark.parametrize(
    "content",
    [
        "Dokument,Begriff,Anzahl\n1,cat,1\n1,dog,1\n2,owl,1\n",
        "1,cat,1\n1,dog,1\n2,owl,1\n",
        "mot,texte,effectif\ncat,x,1\ncat,y,1\nowl,y,1\n",
        "Buch,Wort,n\nDer Zauberberg,Tod,1\nDer Zauberberg,Ehe,1\nDie Blechtrommel,Aal,1\n",
    ],
)
def test_long_counts_of_unknown_names_are_told_the_usual_ones(write, content):
    with pytest.raises(InputError, match="long form, head them document, term and count"):
        read_corpus(write("a.csv", content))


def test_the_triplets_of_a_sparse_matrix_in_r(write, bags):
    path = write("a.csv", "i,j,v\n1,1,2\n1,2,1\n2,2,4\n")
    assert bags(read_corpus(path))[1] == {"2": 4}
    assert bags(read_corpus(path, id_column="j"))[1] == {"1": 1, "2": 4}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "cat dog\nd1 1 0\nd2 0 2\n", "looks like a table of counts"),
        ("a.md", "| id | answer |\n|---|---|\n| a | cat |\n", "looks like a table"),
        (
            "a.csv",
            "doc,cat,dog\nd1,1,NA\nd2,NA,2\nd3,NA,NA\n",
            "row 3, column 'cat': NA is a missing",
        ),
        ("a.csv", "doc;term;n\nx;cat;1.200\nx;dog;2\n", "row 2: '1.200' is ambiguous"),
    ],
)
def test_a_table_is_not_misread(write, name, content, message):
    with pytest.raises(InputError, match=message):
        read_corpus(write(name, content))


def test_long_counts_keep_what_describes_a_document(write):
    rows = "doc,term,n,tf_idf,year\nx,cat,1,.1,1990\nx,dog,1,.2,1990\ny,cat,2,.3,2000\n"
    assert read_corpus(write("a.csv", rows)).metadata.to_dict("list") == {"year": [1990, 2000]}


def test_mallets_names_and_labels(write):
    path = write("a.txt", "d1 pets cat dog\nd2 pets cat\nd3 wild owl\n")
    with pytest.warns(InputWarning, match="MALLET.*format"):
        read_corpus(path)
    corpus = read_corpus(path, format="mallet")
    assert (corpus.ids, corpus.labels) == (["d1", "d2", "d3"], ["pets", "pets", "wild"])


def test_more_header_rows_are_noticed_and_can_be_skipped():
    with pytest.warns(InputWarning, match=r"row 3 holds JSON.*skip_rows=\[2, 3\]"):
        read_corpus("qualtrics.csv", text_column="Q1")
    for rows in [2, 3], "2,3", ["2", "3"]:
        corpus = read_corpus("qualtrics.csv", text_column="Q1", skip_rows=rows)
        assert corpus.doc_lengths.tolist() == [5, 5, 0]
        assert corpus.metadata["StartDate"].dt.hour.tolist() == [10, 11, 12]


@pytest.mark.parametrize(
    "rows",
    [
        "age,day,text\nYour age,Today's date,Why?\n20,2024-01-01,cat\n30,2024-01-02,dog\n",
        "id,day,text\n,,Open-Ended Response\n1,2024-01-01,cat\n2,2024-01-02,dog\n",
        "Person,Answers,\nName,Age,Reason\nAl,20,cats and more cats\nBo,30,dogs and more dogs\n",
        "ResponseId,text\nResponse ID,Why?\nR_1,cat\nR_2,dog\n",
        'text\n"{""ImportId"":""QID1""}"\ncat\ndog\n',
    ],
)
def test_a_second_row_of_the_header_is_noticed(write, rows):
    with pytest.warns(InputWarning, match=r"row 2 .*part of the header.*skip_rows=\[2\]"):
        read_corpus(write("a.csv", rows))


@pytest.mark.parametrize("rows", [2, [0], [99], "two", "2-3"])
def test_rows_that_cannot_be_skipped_are_refused(rows):
    with pytest.raises(InputError, match="skip_rows"):
        read_corpus("plain.txt", skip_rows=rows)


def test_a_folder_of_tables_named_txt():
    with pytest.warns(InputWarning, match="3 of 6 documents are copies"):
        corpus = read_corpus("wosdir", text_column="AB")
    assert (corpus.num_docs, corpus.metadata["PY"].tolist()) == (6, [2020, 2021, 2022] * 2)
    for source in "wosdir", "wosdir/savedrecs1.txt":
        with pytest.raises(InputError, match=r"looks? like (a table|tables)"):
            read_corpus(source)


def test_a_folders_tables_need_not_share_their_columns(tmp_path, write):
    write("tables/a.txt", "Autor\tInhalt\nA\tcat dog\n")
    write("tables/b.txt", "Autor\tJahr\tInhalt\nB\t2000\towl\n")
    with pytest.raises(InputError, match="look like tables"):
        read_corpus(tmp_path / "tables")


@pytest.mark.parametrize("answer", ["Message", "text", "comment"])
@pytest.mark.parametrize("name", ["comment", "Q1", "What would you change?"])
def test_an_answer_is_not_taken_for_the_header(write, name, answer):
    content = Path("comments.csv").read_text().replace("comment", name)
    path = write("a.csv", content.replace("Message", answer))
    assert read_corpus(path).ids == read_corpus(path, text_column=name).ids == list("234567")


def test_a_row_of_totals_is_noticed(write):
    with pytest.warns(InputWarning, match=r"totals.*skip_rows=\[3\]"):
        read_corpus(write("a.csv", "id,text,score\na,cat,2\nTotal,,2\n"))


def test_remarks_beside_counts_are_named():
    with pytest.raises(InputError, match="set 'Remarks' aside with metadata_columns="):
        read_corpus("counts-remarks.csv")


def test_labels_that_differ_only_in_case():
    with pytest.warns(InputWarning, match="'FARM' and 'farm' differ only in case"):
        assert len(set(read_corpus("texts-label-case.csv").labels)) == 4


@pytest.mark.parametrize("partitions", [None, ["year"]])
def test_a_parquet_folder_from_spark(tmp_path, write, bags, partitions):
    table = pd.DataFrame({"id": ["a", "b"], "text": ["cat dog", "owl"], "year": [1990, 2000]})
    for row in 0, 1:
        name = f"year={table['year'][row]}/" * bool(partitions) + f"part-0000{row}.snappy.parquet"
        table[row : row + 1].drop(columns=partitions or []).to_parquet(
            write(f"out.parquet/{name}", ""), index=False
        )
    write("out.parquet/_SUCCESS", "")
    write("out.parquet/._SUCCESS.crc", b"\xff")
    corpus = read_corpus(tmp_path / "out.parquet")
    assert (bags(corpus), corpus.ids) == (BAGS, ["a", "b"])
    pd.testing.assert_frame_equal(corpus.metadata, table[["year"]])


@pytest.mark.parametrize("name", ["a.ldac", "a.uci"])
def test_fractional_counts_are_written_with_a_warning(tmp_path, name):
    with pytest.warns(InputWarning, match="whole numbers"):
        Corpus.from_counts([[0.5]]).write(tmp_path / name)
    assert read_corpus(tmp_path / name).num_tokens == 0.5


def workbook(path, **sheets):
    book = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_is_read_as_its_sheet_shows(tmp_path, bags):
    day = datetime.datetime(2024, 1, 2)
    rows = [["Survey"], [], ["text", "day", "score"], ["cat_x000D_dog", day, 1.234], [], ["owl"]]
    corpus = read_corpus(workbook(tmp_path / "a.xlsx", Empty=[], README=[["x"]], Answers=rows))
    assert (bags(corpus), corpus.ids) == (BAGS, ["4", "6"])
    assert corpus.metadata.iloc[0].tolist() == [day, 1.234]
    counts = [["doc", "cat", "dog", "owl"], ["a", 1, 1], ["b", None, 0, 1]]
    path = workbook(tmp_path / "b.xlsx", Answers=rows, Counts=counts)
    assert bags(read_corpus(path, sheet="counts")) == bags(read_corpus(path, sheet=1)) == BAGS
    with pytest.raises(InputError, match="'Answers', 'Counts' with sheet="):
        read_corpus(path)
    with pytest.warns(InputWarning, match="no results of its formulas"):
        read_corpus(workbook(tmp_path / "c.xlsx", Sheet=[["text"], ["cat"], ["=A2"]]))


def zipped(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize(
    ("files", "labels"),
    [
        ({"a.txt": "cat dog\nowl", "__MACOSX/._a.txt": b"\0"}, None),
        ({"data/a.csv": "text\ncat dog\nowl", "data/README.md": "About"}, None),
        ({"all/a.txt": "cat dog", "all/b.txt": "owl"}, None),
        ({"all/x/a.txt": "cat dog", "all/y/b.txt": "owl"}, ["x", "y"]),
        ({"a.ldac": "2 0:1 1:1\n1 2:1", "vocab.txt": "cat\ndog\nowl"}, None),
    ],
)
def test_a_zip_file_is_read_as_what_it_holds(tmp_path, bags, files, labels):
    corpus = read_corpus(zipped(tmp_path / "a.zip", files))
    assert (bags(corpus), corpus.labels) == (BAGS, labels)


def test_messages_name_the_zip_file_and_its_member(tmp_path):
    with pytest.raises(InputError, match=r"a\.zip.b\.csv, row 2"):
        read_corpus(zipped(tmp_path / "a.zip", {"b.csv": 'id,text\n1,"cat'}))
    with pytest.warns(InputWarning, match=r"a\.zip.b\.csv"):
        read_corpus(zipped(tmp_path / "a.zip", {"b.csv": "label,text\nx,cat\nX,dog"}))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,text\n1,cat,x\n", "row 2: .*an extra column"),
        ("a.csv", "id;text\n1;cat;x\n2;dog\n", "row 2: .*an extra column"),
        ("a.tsv", "word\ta\ncat\t1\t2\ndog\t1\t3\n", "row 2: .*an extra column"),
        ("a.csv", "id,text\n1,cat\n2,d\0g\n", "line 3: a NUL byte"),
        ("a.uci", "1\n1\n1\n1 1 1\0\n", "line 4: a NUL byte"),
        ("a.csv", "Here it is:\n```csv\nid,text\n1,cat\n```\n", "line 2: .*Markdown"),
        ("a.txt", "```\nid,answer\n1,cat\n```\n", "line 1: .*Markdown"),
        ("a.json", '```json\n[{"text": "cat"}]\n```\n', "line 1: .*Markdown"),
        ("a.ldac", "```\n1 0:1\n```\n", "line 1: .*Markdown"),
    ],
)
def test_faults_are_named(write, name, content, message):
    with pytest.raises(InputError, match=f"{name}, {message}"):
        read_corpus(write(name, content))


def test_filters_apply_to_counts(write, totals):
    def read(**options):
        return read_corpus("g.lda-c", vocabulary="gensim-dict.txt", **options)

    assert totals(read(min_docs=2)) == {"rain": 2}
    assert totals(read(max_doc_share=0.5, max_words=1)) == {"wheat": 2}
    corpus = read(stop_words=["Rain"], extra_stop_words=["ship"])
    assert [(one.rule, one.words) for one in corpus.removed] == [
        ("stop_words", ["rain"]),
        ("extra_stop_words", ["ship"]),
    ]
    assert read_corpus(write("a.csv", "doc,le,chat\na,1,2\n"), language="fr").vocabulary == ["chat"]
    with pytest.raises(InputError, match="vocabulary="):
        read_corpus("g.lda-c", stop_words="english")


def test_filtered_columns_with_no_words_keep_their_numbers():
    whole, filtered = read_corpus("g.lda-c"), read_corpus("g.lda-c", max_doc_share=0.5)
    assert filtered.vocabulary == list("12345")
    assert (whole.align(filtered.vocabulary, 5).counts != filtered.counts).nnz == 0
