"""One table in many spellings gives one corpus, or else a message that names the cause."""

import csv
import io
import random

import openpyxl
import pytest

from ppl_topics.errors import InputError
from ppl_topics.readers.reading import read_corpus

pytestmark = pytest.mark.filterwarnings("error::ppl_topics.errors.InputWarning")

TRIALS = 250
TEXTS = [
    ["id", "text", "label", "year"],
    ["d1", 'Wheat, barley; "oats" | rye harvest', "farm", 1990],
    ["d2", None, "port", 2000],
    ["d3", "cargo ships\nwait outside harbours", None, None],
    ["d4", "Message", "port", 2010],
    ["d5", "cranes unload cargo, slowly", "port", 2010],
]
WIDE = [["doc", "wheat", "rain", "cargo"], ["d1", 2, 1, 0], ["d2", 0, 1, 3], ["d3", 0, 0, 4]]
TURNED = [["term", 1, 2, 3], ["wheat", 2, 0, 0], ["rain", 1, 1, 0], ["cargo", 0, 3, 4]]
LONG = [["document", "term", "count"], ["d1", "wheat", 2], ["d1", "rain", 1], ["d2", "rain", 3]]


def spelled(rows, rng, path):
    """Write the rows in a random way. Give the file."""
    header, body = list(rows[0]), [list(row) for row in rows[1:]]
    respell = rng.choice([str, str.upper, str.title, " {} ".format])
    named = len(header) if rows in (TEXTS, LONG) else 1
    header[:named] = [name if name == "year" else respell(name) for name in header[:named]]
    index = rng.choice([None, None, "pandas", "r", "short"])
    if index:
        header = [""] * (index != "short") + header
        body = [
            [number if index == "pandas" else str(number + 1), *row]
            for number, row in enumerate(body)
        ]
    above = (
        []
        if index == "short"
        else rng.choice([[], [], [["Harvest survey"]], [["Made in 2024"], []]])
    )
    lines = [*above, header]
    for row in body:
        lines += [row, *rng.choice([[], [], [], [[]], [[""] * len(row)]])]
    if index != "short" and rng.random() < 0.1:
        book = openpyxl.Workbook()
        for line in lines:
            book.active.append(line)
        book.save(path.with_suffix(".xlsx"))
        return path.with_suffix(".xlsx")

    separator, missing = rng.choice(",;\t|"), rng.choice(["", "NA", "#N/A"])
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
    text = io.StringIO()
    writer = csv.writer(
        text, delimiter=separator, quoting=quoting, lineterminator=rng.choice(["\n", "\r\n"])
    )
    writer.writerows([["∅" if cell is None else cell for cell in line] for line in lines])
    content = text.getvalue().replace('"∅"', missing).replace("∅", missing)
    path = path.with_suffix(rng.choice([".csv", ".tsv"]))
    path.write_bytes(content.encode(rng.choice(["utf-8", "utf-8-sig"])))
    return path


def contents(corpus):
    metadata = (
        None if corpus.metadata is None else corpus.metadata.rename(columns=str.lower).to_json()
    )
    return corpus.counts.toarray().tolist(), corpus.vocabulary, corpus.ids, corpus.labels, metadata


@pytest.mark.parametrize(
    "rows", [TEXTS, WIDE, TURNED, LONG], ids=["texts", "wide", "turned", "long"]
)
def test_every_spelling_gives_the_same_corpus_or_names_the_cause(tmp_path, rows):
    with (tmp_path / "clean.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    expected, refused = contents(read_corpus(tmp_path / "clean.csv")), []
    for seed in range(TRIALS):
        path = spelled(rows, random.Random(seed), tmp_path / "table")
        try:
            assert contents(read_corpus(path)) == expected, path.read_bytes()
        except InputError as error:
            refused.append(str(error))
    # Unquoted, a header that is a cell short cannot be told from rows with a cell too many.
    assert [message for message in refused if "an extra column" not in message] == []
    assert len(refused) < TRIALS / 8


def test_a_table_with_no_header_keeps_its_first_row(tmp_path):
    rng = random.Random(0)
    for _ in range(40):
        body = rng.sample(TEXTS[1:], len(TEXTS) - 1)
        with (tmp_path / "table.csv").open("w", newline="") as file:
            csv.writer(file, delimiter=rng.choice(",;\t|")).writerows(body)
        try:
            ids = read_corpus(tmp_path / "table.csv", text_column=2, id_column=1).ids
        except InputError as error:
            assert "header=" in str(error)
        else:
            assert ids == [row[0] for row in body]
