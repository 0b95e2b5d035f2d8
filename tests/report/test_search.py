"""The search of a fit's page, used in headless Chromium."""

import pytest

import ppl_topics as pt
from tests.report.fits import fit_by_groups

SPEECHES = [
    "The ones thereof heal, in the theatre of the governmental taxis.",
    "The navy's ships. The government has a navy.",
    "A tax on income. The government has a tax, and a tax has taxes.",
    "Health care, and the government.",
]


def page_of(browse, texts, **options):
    """Each text is a topic."""
    corpus = pt.Corpus.from_texts(texts, **options)
    return browse(fit_by_groups(corpus, range(len(texts))), corpus)


def read(page, typed):
    page.search([typed[:2], typed[2:]])
    return " ".join(page.texts("#found p b"))


def test_stop_words_and_unknown_words_are_ignored_with_a_note(browse):
    page = page_of(browse, SPEECHES, max_doc_share=0.7, extra_stop_words=["heal"])
    for typed, words, topic, ignored in [
        ("the navy", "navy", 1, "a stop word: “the”"),
        ("tax on income", "tax income", 2, "a stop word: “on”"),
        ("ships of the", "ships", 1, "stop words: “of” and “the”"),
        ("the", "", 1, "a stop word: “the”"),  # Its first letters led to another topic.
        ("care government", "care", 3, "a stop word: “government”"),
        ("navy heal", "navy", 1, "a stop word: “heal”"),
        ("come 1990 care", "care", 3, "not among the model's words: “come” and “1990”"),
    ]:
        assert (read(page, typed), page.topic) == (words, topic)
        assert page.texts("#found .note") == [f"Ignored as {ignored}."]


def test_signs_part_words_and_only_the_last_word_is_completed(browse):
    page = page_of(browse, SPEECHES)
    for typed, words in {
        "taxes?": "taxes",
        "health-care": "health care",
        '"Health care"': "health care",
        "“navy’s ships”": "navy ships",
        "tax inco": "tax income",
        "inco tax": "tax",
        "tax inco.": "tax",
        "?!?": "",
    }.items():
        assert read(page, typed) == words
    page.search(["the navy gov"])
    page.click("#found button")
    assert page.value("byId('search').value") == "the navy governmental"


@pytest.mark.parametrize("has_corpus", [True, False])
def test_a_stemmed_model_finds_any_form_of_a_word(browse, has_corpus):
    texts = [*SPEECHES[1:], "Armies were marching to a storm."]
    corpus = pt.Corpus.from_texts(texts, stem=True)
    page = browse(fit_by_groups(corpus, range(4)), corpus if has_corpus else None)
    assert (read(page, "taxes"), page.topic) == ("tax", 1)
    assert page.texts("#found .note") == ["“taxes” is read as “tax”."]
    for typed, words in {
        "Navies?": "navy",
        "taxing": "tax",
        "army": "armies",
        "stormy": "",
    }.items():
        assert read(page, typed) == words


@pytest.mark.parametrize(
    ("text", "options", "typed", "words"),
    [
        ("经济发展的目的是生活。", {}, "经济的发展", "经济 发展"),
        ("研究生喜欢研究生命。", {}, "研究生命？", "研究 生命"),
        (
            "経済の発展とコンピューター。",
            {"language": "ja"},
            "ｺﾝﾋﾟｭｰﾀｰの発展",
            "コンピューター 発展",
        ),
        (
            "Le maïs, le thé et l'économie",
            {"language": "fr"},
            "mais l’économie du THÉ",
            "économie thé",
        ),
        ("İstanbul'da ışık", {"language": "tr"}, "İSTANBUL'dan IŞIK", "istanbul ışık"),
        ("مدرسة مدرسة المدرسة", {"language": "ar", "stem": True}, "إلى المدرسةِ", "مدرسة"),
        ("Ёлка и налог", {"language": "ru"}, "о ёлке, ёлка", "елка"),
        ("Health care for all", {"phrases": ["health care"]}, "health-care", "health_care"),
        (["정부", "경제", "가격"], {}, "경제를 정부가", "경제 정부"),
        (["c++", "c", "x-ray", "ray", "lehrerin"], {}, "C++ x-ray Lehrer*in", "c++ x-ray lehrerin"),
    ],
)
def test_a_query_is_read_as_the_texts_were(browse, text, options, typed, words):
    assert read(page_of(browse, [text], **options), typed) == words


def test_passages_have_every_word_or_there_is_a_note(browse):
    # The short texts are not typical, and each of their words has a better example.
    texts = ["Climate change."] * 2 + ["An estate.", "A tax."]
    texts += [
        f"{word} {'rivers ' * count}" for word in ("climate", "change") for count in range(9, 24)
    ]
    corpus = pt.Corpus.from_texts(texts)
    page = browse(fit_by_groups(corpus, [0] * len(texts)), corpus)
    page.search(["climate change"])
    assert page.texts("#documents-heading") == ["Passages with “climate” and “change”"]
    assert page.texts("#documents p") == [texts[0]]
    page.search(["estate tax"])
    assert page.texts("#documents p") == []
    assert page.texts("#documents .notice")[0].endswith("has “estate” and “tax” together.")


def test_several_words_open_the_topic_that_has_them_together(browse):
    corpus = pt.Corpus.from_texts(["climate " * 5, "change " * 5, "Climate change and fuel."])
    page = browse(fit_by_groups(corpus, [0, 0, 1]), corpus, "#search=climate+change")
    assert (page.topic, page.texts("#topics b")) == (1, ["0", "1"])


def test_an_address_with_only_a_search_opens_its_topic(browse):
    page_of(browse, SPEECHES)
    assert browse(address="#search=taxes").topic == 2
    assert browse(address="#topic-1&search=taxes").topic == 1


def test_back_gives_each_search_that_was_finished(browse):
    page = page_of(browse, SPEECHES)
    page.search("navy")
    page.press("Enter", *["Backspace"] * 4)
    page.type("tax")
    page.search("care")
    for search, topic in ("tax", 2), ("navy", 1), ("", 0):
        page.go(-1)
        assert (page.value("byId('search').value"), page.topic) == (search, topic)
