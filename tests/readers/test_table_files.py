import pandas as pd
import pytest

from ppl_topics.errors import InputError
from ppl_topics.readers.reading import read_corpus

BAGS = [{"cat": 1, "dog": 1}, {"owl": 1}]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'id,text,label\na,"cat,\ndog",x\nb,owl,y\n'),
        ("a.CSV", "\ufeffID;Text;Label\r\n;;\r\na;cat, dog;x\r\n\r\nb;owl;y\r\n;;\r\n"),
        ("a.csv", "sep=|\nid|text|label\na|cat dog|x\nb|owl|y"),
        ("a.csv", "Pets,,\nMade by,me,\n\nid,text,label\na,cat dog,x\nb,owl,y\n"),
        ("a.csv", 'label, id, text,\nx, a, "cat, dog",\ny, b, owl,\n'),
        ("a.csv.gz", "id,text,label\na,cat dog,x\nid,text,label\nb,owl,y\n"),
        ("a.tsv", 'id\ttext\tlabel\na\t"cat dog\tx\nb\towl"\ty\n'),
        ("a.tsv", '"id"\t"text"\t"label"\n"a"\t"cat\ndog"\t"x"\n"b"\t"owl"\t"y"\n'),
        (
            "a.jsonl",
            '{"id":"a","text":"cat dog","label":"x"}\n\n{"label":"y","id":"b","text":"owl"}',
        ),
        (
            "a.json",
            '[{"id":"a","text":["cat","dog"],"label":"x"},{"id":"b","text":["owl"],"label":"y"}]',
        ),
    ],
)
def test_tables_as_people_save_them(write, bags, name, content):
    corpus = read_corpus(write(name, content))
    assert (bags(corpus), corpus.ids, corpus.labels) == (BAGS, ["a", "b"], ["x", "y"])


def test_a_huge_cell_is_read_and_rows_trace_to_the_sheet(write):
    corpus = read_corpus(write("a.csv", 'text;n\n"' + "cat\n" * 50_000 + '";1\n;\n;2\nNULL;3\n'))
    assert (corpus.doc_lengths.tolist(), corpus.ids) == ([50_000, 0, 1], ["2", "4", "5"])


def test_one_column_may_hold_commas(write, bags):
    assert bags(read_corpus(write("a.csv", "text\ncat, dog\nowl,\n"))) == BAGS
    assert bags(read_corpus(write("b.csv", '"text"\ncat, dog\nowl,\n'))) == BAGS


def test_columns_by_name_or_number(write, bags):
    path = write("a.csv", "No,Q 1,Q 2\n7,cat dog,x\n8,owl,y\n")
    corpus = read_corpus(path, text_column="q_1", id_column=1, label_column="3")
    assert (bags(corpus), corpus.ids, corpus.labels) == (BAGS, ["7", "8"], ["x", "y"])


def test_a_table_with_no_header(write):
    path = write(
        "a.tsv",
        'review\t"外部性"是经济学理论探讨的一个重要问题,学者提出了定理\t经济\n'
        "review\t建立了飞行器姿态控制系统的数学模型,并且设计了控制器\t航空\n",
    )
    corpus = read_corpus(path, label_column=3)
    assert (corpus.ids, corpus.labels) == (["1", "2"], ["经济", "航空"])
    assert {"经济学", "飞行器"} <= set(corpus.vocabulary)


def test_a_doubtful_header_must_be_settled(write):
    path = write("a.csv", "cat dog\nowl\n")
    with pytest.raises(InputError, match="header="):
        read_corpus(path)
    assert (len(read_corpus(path, header=False)), len(read_corpus(path, header=True))) == (2, 1)


def test_parquet_texts_and_counts(tmp_path, bags):
    path = tmp_path / "a.parquet"
    pd.DataFrame({"id": [7, 8, 9], "text": ["cat dog", "owl", None]}).to_parquet(path)
    assert (bags(read_corpus(path)), read_corpus(path).ids) == ([*BAGS, {}], ["7", "8", "9"])
    counts = pd.DataFrame({"cat": [1, 0], "dog": [1, 0], "owl": [0, 1]})
    counts.set_axis(pd.Index(["a", "b"], name="document")).to_parquet(path)
    assert (bags(read_corpus(path)), read_corpus(path).ids) == (BAGS, ["a", "b"])


@pytest.mark.parametrize(
    ("content", "options", "ids"),
    [
        ("word,a,b\ncat,1,0\ndog,1,0\nowl,0,1\n", {}, "ab"),
        ("a,b,Word\n1,0,cat\n1,0,dog\n0,1,owl\n", {}, "ab"),
        ("Table 1\nTerm;a;b;Total\ncat;1;;1\ndog;1.0;;1\nowl;;1;1\nTotal;2;1;3\n", {}, "ab"),
        ("doc,cat,dog,owl\na,1,1,0\nb,0,0,1\n", {}, "ab"),
        (",cat,dog,owl\n0,1,1,0\n1,0,0,1\n", {}, "01"),
        (",0,1\ncat,1,0\ndog,1,0\nowl,0,1\n", {}, "01"),
        ("cat,dog,owl\n1,1,0\n0,0,1\n", {}, "23"),
        (",a,b\ncat,1,0\ndog,1,0\nowl,0,1\n", {"words_in": "rows"}, "ab"),
    ],
)
def test_count_tables(write, bags, content, options, ids):
    corpus = read_corpus(write("a.csv", content), **options)
    assert (bags(corpus), corpus.ids) == (BAGS, list(ids))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,text\n1,\n2,\n", "column 'text' is empty in every row"),
        ("a.csv", "id,Text,year\na,,1990\nb, ,2000\n", "column 'Text' is empty in every row"),
        ("a.csv", "id,Antwort\n1,\n2,\n", "column 'Antwort' is empty in every row"),
        ("a.jsonl", '{"id": 1, "text": null}', "column 'text' is empty in every row"),
        ("a.csv", "id,text\na,\nb,\n", "all are empty"),
    ],
)
def test_a_column_of_texts_that_is_wholly_empty_is_refused(write, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_corpus(write(name, content))


def test_a_count_table_may_have_a_word_that_never_occurs(write):
    assert read_corpus(write("a.csv", "id,cat,owl\na,1,\nb,2,\n")).vocabulary == ["cat", "owl"]
    path = write("b.csv", "id,cat,text\na,1,\nb,2,\n")
    assert read_corpus(path, words_in="columns").vocabulary == ["cat", "text"]


@pytest.mark.parametrize("kind", ["json", "parquet"])
@pytest.mark.parametrize("option", [{"header": True}, {"delimiter": ";"}])
def test_the_options_of_a_sheet_are_refused_for_records(tmp_path, kind, option):
    table, path = pd.DataFrame({"text": ["cat"]}), tmp_path / f"a.{kind}"
    table.to_json(path, orient="records") if kind == "json" else table.to_parquet(path)
    with pytest.raises(InputError, match=f"{next(iter(option))}=.* does not apply to the {kind}"):
        read_corpus(path, **option)


def test_counts_and_texts_cannot_both_be_asked_for(write):
    with pytest.raises(InputError, match=r"words_in=.*text_column="):
        read_corpus(write("a.csv", "text\ncat\n"), text_column="text", words_in="rows")


def test_a_quoted_text_may_hold_a_code_fence(write, bags):
    assert bags(read_corpus(write("a.csv", 'text\n"cat\n```\ndog\n```"\nowl\n'))) == BAGS


def test_a_count_table_may_have_labels_and_words_that_name_columns(write):
    corpus = read_corpus(write("a.csv", "id,label,text,class\na,x,1,0\nb,y,2,1\n"))
    assert (corpus.vocabulary, corpus.labels) == (["text", "class"], ["x", "y"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,text\n1,cat\n2,cat, dog\n3,owl\n", "row 3: 3 cells"),
        ("a.csv", 'id,text\n1,"cat\n2,dog\n', "row 2: a quotation mark"),
        ("a.csv", "id,text\n1,cat\ndog\n3,owl\n", "row 3: column 'text' is missing"),
        ("a.csv", "id,q1,q2\n1,cat,dog\n", "text_column.*'q1', 'q2'"),
        ("a.csv", "doc,cat,dog,notes\na,1,2,checked\nb,0,1,\n", "text_column"),
        ("a.csv", "id,text\n", "no rows"),
        ("a.csv", ",a,b\ncat,1,0\ndog,0,1\n", "words_in"),
        ("a.csv", "word;a\ncat;1\ndog;1,5\n", "row 3, column 'a': '1,5'"),
        ("a.csv", "word;a\ncat;1\ndog;1.200\n", "row 3: '1.200' is ambiguous"),
        ("a.csv", "word,a\ncat,1\ndog,-1\n", "row 3, column 'a': the count -1 is negative"),
        ("a.csv", "word,a\ncat,1\ncat,2\n", "'cat' 2 times"),
        ("a.csv", "word,a\ncat,1\ndog,2\nSource: a book\n", "row 4: .*no counts"),
        ("a.jsonl", '{"text": "cat"}\n{"text": \n', "line 2: not valid JSON"),
    ],
)
def test_doubtful_tables_name_the_cause(write, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_corpus(write(name, content))
