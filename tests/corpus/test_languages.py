"""Languages, markup, stop lists, stems and phrases; and the rules that a saved file keeps."""

import sys

import pytest

import ppl_topics as pt
from ppl_topics.corpus import Corpus, TextSettings
from ppl_topics.corpus.text import counting
from ppl_topics.errors import InputError, InputWarning
from ppl_topics.readers.reading import read_corpus

pytestmark = [
    pytest.mark.usefixtures("inputs"),
    pytest.mark.filterwarnings("error::ppl_topics.errors.InputWarning"),
]

THAI = "รัฐบาลประกาศมาตรการเศรษฐกิจใหม่ และเศรษฐกิจของประเทศ"


def words(text, **options):
    return set(Corpus.from_texts([text], **options).vocabulary)


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("french.txt", {"language": "french"}, {"économie": 3, "europe": 2, "accord": 1}),
        ("french.txt", {"stop_words": "french-stop.txt"}, {"économie": 3, "europe": 2}),
        ("turkish.txt", {"language": "turkish"}, {"istanbul": 3, "ışık": 3, "iklim": 2}),
        ("turkish.txt", {}, {"istanbul": 2, "iklim": 2}),
        ("arabic.txt", {}, {"المدرسة": 3}),
        ("arabic.txt", {"language": "ar", "stem": True}, {"المدرسة": 3}),
        ("japanese.txt", {}, {"電車": 2, "ラーメン": 1, "は": None, "した": None}),
        ("japanese-headlines.txt", {}, {"経済": 1, "対策": 1, "半導体": 1}),
        (
            "plain.txt",
            {"stop_words": "stop-quoted.txt"},
            {"le": None, "la": None, "et": None, "les": 1},
        ),
    ],
)
def test_words_are_counted_as_a_reader_would(totals, name, options, expected):
    found = totals(read_corpus(name, **options))
    assert {word: found.get(word) for word in expected} == expected


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("tweets.txt", {}, "bike buses fares lanes late new parks rt trains transit"),
        (
            "letters.txt",
            {"stop_words": "stop-contractions.txt"},
            "drawing fine paint painting tired",
        ),
        ("latin1.txt", {"encoding": "latin-1", "stop_words": "stop-utf8.txt"}, "bon café chaud"),
    ],
)
def test_whole_vocabularies(name, options, expected):
    assert read_corpus(name, **options).vocabulary == expected.split()


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("dell'acqua l’Italia", {"language": "italian"}, "acqua italia"),
        ("D'Amato", {}, "d'amato"),
        ("שָׁלוֹם שלום", {}, "שלום"),
        ('צה"ל צה״ל ג׳ירפה', {}, "צהל ג'ירפה"),
        ("Ёлка елка за\u0301мок и война", {"language": "russian"}, "елка замок война"),
        ("كتاب کتاب\u200c", {"language": "persian"}, "کتاب"),
        ("lʼÉtat", {"language": "french"}, "état"),
        ("el trabajo y el poder", {"language": "spanish"}, "trabajo poder"),
        ("cat example.ca/page @josé", {}, "cat"),
        (THAI, {}, "รัฐบาล ประกาศ มาตรการ เศรษฐกิจ ใหม่ ประเทศ"),
        ("経済対策 を 閣議 決定 する", {}, "経済対策 閣議 決定"),
        ("経済対策", {"language": "japanese"}, "経済 対策"),
        ("不好吃", {}, "不 好吃"),
        ('<a href="x.html" target=_blank>cat</a><script>var y</script><!-- note -->', {}, "cat"),
        ("caf&eacute; &amp;amp; &#99;at&lt;br&gt; R&D; &notable;", {}, "café cat notable"),
        ("if price <tax and cost> zero <sigh><BR>", {}, "price tax cost zero sigh"),
        ("cat (HTTP://a.org/b?c=dog) bit.ly/Xyz @owl_1 bee@ant.org", {}, "cat bee ant org"),
        ("猫http://t.co/abc狗", {}, "猫 狗"),
        ("https://cat.org", {"keep_markup": True}, "https cat org"),
        ("the cat dog", {"extra_stop_words": ["Dog's"]}, "cat"),
        ("e-mail by mail, U.S. army", {"stop_words": ["E-mail", "u.s.", "by"]}, "mail army"),
        ("tax taxes cat", {"extra_stop_words": ["tax"], "stem": True}, "cat"),
        ("le chat", {"stop_words": "french"}, "chat"),
        (["le", "chat"], {"language": "french"}, "chat"),
    ],
)
def test_tokens(text, options, expected):
    assert words(text, **options) == set(expected.split())


@pytest.mark.parametrize(
    "text", ["電車が遅れて会社に遅刻しました", "東京株式市場、半導体関連株が続伸", THAI]
)
def test_a_missing_segmenter_is_named(monkeypatch, text):
    monkeypatch.setitem(sys.modules, "icu4py.breakers", None)
    with pytest.raises(InputError, match="ja or the th extra"):
        words(text)
    assert "cat" in words(r"¯\_(ツ)_/¯" + " cat" * 20)


@pytest.mark.parametrize(
    "content",
    [
        "dog\nowl",
        '["dog", "owl"]',
        "# pets\ndog | barks\nOWL",
        "c('dog','owl')",
        "dog # barks\nowl",
        "dog;owl",
    ],
)
def test_stop_files_as_people_write_them(write, content):
    path = write("a.txt", "dog owl pets barks")
    assert read_corpus(path, extra_stop_words=write("stop.txt", content)).vocabulary == [
        "barks",
        "pets",
    ]


def test_an_unusable_stop_file_is_named(write):
    with pytest.warns(InputWarning, match="stop.txt holds no words"):
        read_corpus("plain.txt", stop_words=write("stop.txt", ""))
    with pytest.raises(InputError, match=r"stop\.txt is not utf-8 text: save it as UTF-8"):
        read_corpus("plain.txt", stop_words=write("stop.txt", "été", "latin-1"))


def test_a_stop_table_gives_its_column_of_words(write):
    stop = write("stop.csv", "word,lexicon\ndog,smart\n")
    assert read_corpus(write("a.txt", "word dog smart"), stop_words=stop).vocabulary == [
        "smart",
        "word",
    ]


@pytest.mark.parametrize(
    "options", [{"stop_words": ["le"]}, {"extra_stop_words": ["le"]}, {"stop_words": "thai"}]
)
def test_a_stop_list_that_removes_nothing_warns(options):
    with pytest.warns(InputWarning, match=f"no word of the stop list {next(iter(options))}="):
        trained = Corpus.from_texts(["the cat"], **options)
    assert words("cat", settings=trained.text_settings.for_new_text()) == {"cat"}


def test_text_in_another_language_suggests_it():
    text = "Der Hund und die Katze sind nicht mit dem Vogel auf den Baum, denn es ist zu kalt. "
    with pytest.warns(InputWarning, match="language='german'"):
        words(text * 20)


def test_stems_are_shown_as_their_commonest_word_also_in_new_text(bags):
    trained = Corpus.from_texts(["economies economy economies", "running runs run"], stem=True)
    assert bags(trained) == [{"economies": 3}, {"run": 3}]
    new = Corpus.from_texts(["economy runs"], settings=trained.text_settings.for_new_text())
    assert bags(new.align(trained.vocabulary, 2)) == [{"economies": 1, "run": 1}]


@pytest.mark.parametrize("block_bytes", [1, 10**6])
def test_frequent_phrases_are_found_and_kept_for_new_text(monkeypatch, totals, bags, block_bytes):
    monkeypatch.setattr(counting, "BLOCK_BYTES", block_bytes)
    texts = [
        f"w{n} United States x{n} New York City y{n} z{n} a{n} b{n} c{n}, states. United"
        for n in range(8)
    ]
    texts.append(" ".join(f"v{n}" for n in range(100)))
    trained = Corpus.from_texts(texts, phrases=True)
    frequent = {word: count for word, count in totals(trained).items() if count > 1}
    assert frequent == dict.fromkeys(["united_states", "new_york_city", "states", "united"], 8)
    new = ["united states; united, states united", "states"]
    assert bags(Corpus.from_texts(new, settings=trained.text_settings.for_new_text())) == [
        {"united_states": 1, "united": 2, "states": 1},
        {"states": 1},
    ]


def test_given_phrases_may_hold_stop_words_and_the_longest_wins():
    phrases = ["Bank of England", "new york", "new york city"]
    found = words("The Bank of England, New York City, New York", phrases=phrases, lowercase=False)
    assert found == {"Bank_of_England", "New_York_City", "New_York"}


def test_settings_saved_without_rules_count_as_the_first_release_did():
    text = "İklim الْمَدْرَسَة 不 &amp; http://cat.org 電車が遅れた"
    stored = {"lowercase": True, "stop_words": "auto", "segment_chinese": False}
    first = {"i\u0307klim", "الْمَدْرَسَة", "amp", "http", "cat", "org", "電車が遅れた"}
    assert words(text, settings=TextSettings.from_json(stored)) == first
    assert words(text) & first == set()
    own_list = TextSettings.from_json(stored | {"stop_words": ["he's", "a"]})
    assert words("he's a cat", settings=own_list) == {"he", "cat"}


def test_seed_words_are_cut_as_the_text_is():
    corpus = Corpus.from_texts(
        ["United States taxes, the nation"], phrases=["united states"], stem=True
    )
    beta = pt.LDA.seeded(1, corpus, {"a": ["United States", "tax", "Taxes"]}, beta=1).beta
    assert dict(zip(corpus.vocabulary, beta[0].tolist(), strict=True)) == {
        "nation": 1,
        "taxes": 1.5,
        "united_states": 1.5,
    }


@pytest.mark.parametrize(
    ("seed", "reason"),
    [
        ("big cat", r"phrase.*phrases=\['big cat'\]"),
        ("The", "stop_words removed it"),
        ("owl", "min_docs=2 removed it.*keep_words"),
        ("yak", "does not occur"),
    ],
)
def test_a_seed_word_that_is_not_counted_says_why(seed, reason):
    corpus = Corpus.from_texts(["the big cat", "big cat owl"], min_docs=2)
    with pytest.raises(InputError, match=reason):
        pt.LDA.seeded(2, corpus, {"a": [seed]})
