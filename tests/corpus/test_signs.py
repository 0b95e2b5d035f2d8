"""Signs inside words and in users' lists; and the earlier rules, which saved models keep."""

import sys

import pytest

import ppl_topics as pt
from ppl_topics.corpus import Corpus, TextSettings
from ppl_topics.corpus.sources import code_of_reading
from ppl_topics.corpus.text import segmenting
from ppl_topics.errors import InputError

pytestmark = [
    pytest.mark.usefixtures("inputs"),
    pytest.mark.filterwarnings("error::ppl_topics.errors.InputWarning"),
]

BANKS = {"bank", "banks", "banking", "bankers"}


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("underscores.txt", {}, {"học_sinh": 2, "sinh_viên": 2}),
        ("line-hyphens", {}, {"government": 2, "agriculture": 2, "ment": None}),
        ("gender-forms.txt", {"language": "german"}, {"lehrerinnen": 3, "innen": None}),
        ("vietnamese-tones.txt", {"language": "vi"}, {"hòa": 2, "hóa": 2, "khỏe": 2}),
        ("korean.txt", {"language": "korean"}, {"정부": 3, "경제": 3, "살리다": 1}),
        ("korean.txt", {}, {"정부": 3, "경제": 3}),
    ],
)
def test_words_are_counted_as_a_reader_would(totals, name, options, expected):
    found = totals(pt.read_corpus(name, **options))
    assert {word: found.get(word) for word in expected} == expected


@pytest.mark.parametrize(
    ("text", "options", "now", "before"),
    [
        ("_cat_ max_df", {}, "cat max_df", "cat max df"),
        ("govern\u00ad\nment in\u00advest", {}, "government invest", "govern ment invest"),
        ("GOVERN- \r\n  MENT", {}, "government", "govern ment"),
        ("long-\nterm, long-term Anglo-\nSaxon", {}, "long term anglo saxon", None),
        ("pre-\nand post-war, two-\nor three-day", {}, "pre post war day", None),
        ("well-\nknown high-\nlevel", {}, "known high level", None),
        ("col-\nor govern-\n\nment", {}, "color government", "col govern ment"),
        ("govern-\nment-owned government", {}, "government owned", "govern ment owned government"),
        (
            "Vor-\nund Nachteil, Lage:Innenstadt Haus(in Bonn)",
            {"language": "de"},
            "nachteil lage innenstadt haus bonn",
            None,
        ),
        ("state-of-\nthe-art cat -\ndog", {}, "state art cat dog", None),
        (
            "Autor/-innen Ziel:in Bonn",
            {"language": "de"},
            "autorinnen zielin bonn",
            "autor innen ziel bonn",
        ),
        ("étudiant·e·s", {"language": "fr"}, "étudiantes", "étudiant"),
        ("col·legi", {"language": "ca"}, "collegi", "col legi"),
        (
            "Thuỷ thủy quý hoàng",
            {"language": "vi", "stop_words": None},
            "thủy quý hoàng",
            "thuỷ thủy quý hoàng",
        ),
        ("정부는", {"language": "ko", "rules": 2}, "정부는", None),
        (
            "C++, R&D; #MeToo c",
            {"keep_words": ["c++", "r&d", "#metoo"]},
            "c++ r&d #metoo",
            "c metoo",
        ),
        ("bank banks cat", {"extra_stop_words": ["Bank*"]}, "cat", "banks cat"),
        ("there their cat", {"keep_words": ["the*"]}, "there their cat", "cat"),
    ],
)
def test_the_newest_rules_and_those_before(text, options, now, before):
    corpus = Corpus.from_texts([text], **options)
    assert set(corpus.vocabulary) == set(now.split())
    stored = TextSettings.from_json(corpus.text_settings.to_json() | {"rules": 2})
    assert set(Corpus.from_texts([text], settings=stored).vocabulary) == set(
        (before or now).split()
    )


def test_the_code_of_an_earlier_model_asks_for_its_rules():
    source = pt.read_corpus("underscores.txt").source
    code = code_of_reading(source, TextSettings(lowercase=True, rules=2))
    assert "sinh" in eval(code.text, {"read_corpus": pt.read_corpus}).vocabulary


def test_korean_without_its_extra_says_so(monkeypatch):
    monkeypatch.setitem(sys.modules, "kiwipiepy", None)
    monkeypatch.setattr(segmenting, "_kiwi", segmenting._kiwi.__wrapped__)
    with pytest.raises(InputError, match=r"particles.*ko extra.*tokenizer="):
        pt.read_corpus("korean.txt", language="korean")
    assert "정부는" in pt.read_corpus("korean.txt", language="korean", segment=False).vocabulary
    assert Corpus.from_texts(["정부 경제 정책"]).num_words == 3


def test_a_korean_particle_comes_off_a_foreign_word():
    assert Corpus.from_texts(["정부는 COVID를"], language="ko").vocabulary == ["covid", "정부"]


def test_a_wildcard_stops_keeps_and_seeds_all_its_words():
    whole = pt.read_corpus("wildcard-seeds.txt")
    assert set(pt.read_corpus("wildcard-seeds.txt", stop_words=["bank*"]).removed[0].words) == BANKS
    spared = pt.read_corpus("wildcard-seeds.txt", min_docs=2, keep_words=["bank*"])
    assert set(spared.vocabulary) == BANKS | {"tax", "budget"}
    beta = pt.LDA.seeded(1, whole, {"money": ["bank*"]}, beta=1).beta[0]
    assert {word for word, prior in zip(whole.vocabulary, beta, strict=True) if prior > 1} == BANKS
    with pytest.raises(InputError, match=r"fits the seed 'owl\*'"):
        pt.LDA.seeded(1, whole, {"birds": ["owl*"]})
    with pytest.raises(InputError, match=r"takes no \*"):
        pt.read_corpus("wildcard-seeds.txt", phrases=["bank loan*"])
