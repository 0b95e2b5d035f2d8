import json
import sys

import numpy as np
import pytest

from ppl_topics.corpus import Corpus, TextSettings
from ppl_topics.corpus.text.limits import automatic_min_docs
from ppl_topics.errors import InputError
from ppl_topics.readers.reading import read_corpus


def words(text, **options):
    return set(Corpus.from_texts([text], **options).vocabulary)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("น้ำ ดื่ม", "น้ำ ดื่ม"),
        ("Cafe\u0301 CAFÉ ｃａｆé", "café"),
        ("mp3 in 1990s 3.14 2,000", "mp3"),
        ("We don't, they’ll, I've; the nation's 'best' O'Brien", "nation best o'brien"),
        ("interest on the bill", "interest bill"),
        ("我的猫喜欢Python编程", "猫 喜欢 python 编程"),
    ],
)
def test_default_tokens(text, expected):
    assert words(text) == set(expected.split())


def test_stop_lists():
    assert words("a Cat 的", stop_words=None) == {"a", "cat", "的"}
    assert words("a Cat 的", stop_words="english") == {"cat", "的"}
    assert words("a Cat 的", stop_words="chinese") == {"a", "cat"}
    assert words("a Cat 的", stop_words=["CAT"]) == {"a", "的"}
    assert words("The Cat", lowercase=False) == {"Cat"}


def test_token_lists_are_taken_as_they_are():
    assert words(["The", "42", "New York"]) == {"The", "42", "New York"}
    assert words(["The", "Cat"], lowercase=True, stop_words="english") == {"cat"}


def test_spaced_chinese_is_left_as_it_is(monkeypatch):
    monkeypatch.setitem(sys.modules, "rjieba", None)
    corpus = Corpus.from_texts(["今天 是 个 阴天"], stop_words=None)
    assert (corpus.num_tokens, corpus.text_settings.segment_chinese) == (4, False)


def test_unspaced_chinese_is_segmented_and_new_text_likewise():
    trained = Corpus.from_texts(["今天是个阴天"], stop_words=None)
    assert set(trained.vocabulary) == {"今天", "是", "个", "阴天"}
    assert words("今天 是个", settings=trained.text_settings) == {"今天", "是", "个"}


def test_unspaced_chinese_without_the_extra_says_so(monkeypatch):
    monkeypatch.setitem(sys.modules, "rjieba", None)
    with pytest.raises(InputError, match="zh extra"):
        Corpus.from_texts(["今天是个阴天"])


def test_bigrams_span_no_punctuation_stop_word_or_document(bags):
    corpus = Corpus.from_texts(["New York, new york of note", "book"], bigrams=True)
    assert bags(corpus) == [{"new": 2, "york": 2, "new_york": 2, "note": 1}, {"book": 1}]


def test_frequency_limits():
    texts = ["cat dog dog dog", "cat dog owl", "cat"]
    assert Corpus.from_texts(texts, min_docs=2).vocabulary == ["cat", "dog"]
    assert Corpus.from_texts(texts, max_doc_share=2 / 3).vocabulary == ["dog", "owl"]
    assert Corpus.from_texts(texts, max_words=1).vocabulary == ["dog"]


def test_rare_words_go_by_default_and_common_ones_stay():
    texts = [f"rate w{index % 100} rare{index}" for index in range(1000)]
    corpus = Corpus.from_texts(texts)
    assert set(corpus.vocabulary) == {"rate", *(f"w{index}" for index in range(100))}
    assert (corpus.text_settings.min_docs, corpus.text_settings.max_doc_share) == (5, 1)
    assert Corpus.from_texts(texts, rules=1).num_words == 100
    assert Corpus.from_texts(texts[1:], rules=1).num_words == 1100
    assert Corpus.from_texts(map(str.split, texts)).num_words == 1101
    assert Corpus.from_texts(texts, settings=corpus.text_settings.for_new_text()).num_words == 1101


def test_automatic_limits_tighten_by_small_steps():
    limits = np.array([automatic_min_docs(num_docs, rules=2) for num_docs in range(1, 1200)])
    assert (limits[:299] == 1).all() and (limits[899:] == 5).all()
    assert set(np.diff(limits)) == {0, 1}


def test_what_was_removed_is_told_with_its_rule(tmp_path):
    texts = ["the cat cat dog owl <br>", "the cat dog dog bee", "cat ant ant", "ant fox"]
    options = {"min_docs": 2, "max_doc_share": 0.5, "max_words": 1, "extra_stop_words": ["fox"]}
    corpus = Corpus.from_texts(texts, **options)
    assert [(one.rule, sorted(one.words), one.num_tokens) for one in corpus.removed] == [
        ("markup", ["<br>"], 1),
        ("stop_words", ["the"], 2),
        ("extra_stop_words", ["fox"], 1),
        ("min_docs=2", ["bee", "owl"], 2),
        ("max_doc_share=0.5", ["cat"], 4),
        ("max_words=1", ["dog"], 3),
    ]
    assert "2 words by min_docs=2" in repr(corpus)
    corpus.save(tmp_path / "saved.npz")
    assert read_corpus(tmp_path / "saved.npz").removed == corpus.removed
    spared = Corpus.from_texts(texts, keep_words=["The", "owl"], **options | {"max_words": 3})
    assert spared.vocabulary == ["ant", "owl", "the"]


def test_automatic_limits_spare_a_made_up_vocabulary():
    assert Corpus.from_texts(["cat dog", "cat dog owl", "cat"] * 400).num_words == 3
    assert Corpus.from_texts([f"w{index}" for index in range(1000)]).num_words == 1000


@pytest.mark.parametrize(
    ("texts", "options", "cause"),
    [
        (["the of"], {}, "stop_words"),
        (["cat", "dog"], {"min_docs": 2}, "min_docs=2"),
        (["cat", "cat"], {"max_doc_share": 0.5}, "max_doc_share=0.5"),
        (["12 !", ""], {}, "no words"),
        ([], {}, "no documents"),
        ("cat", {}, "not one str"),
        (["cat", float("nan")], {}, "document 1 is nan"),
        (["cat", ["dog"]], {}, "mix"),
        ([["cat"], [(0, 2)]], {}, "document 1: tokens must be strings"),
        (["cat"], {"tokenizer": str.lower}, "must return a list"),
        (["cat"], {"min_df": 2}, "unknown option 'min_df'"),
        (["cat"], {"max_doc_share": 50}, "max_doc_share"),
        (["cat"], {"stop_words": "klingon"}, "stop_words"),
        (["cat"], {"language": "klingon"}, "unknown language"),
        (["cat"], {"extra_stop_words": "cat"}, "collection of words"),
        (["cat"], {"language": "thai", "stem": True}, "thai, which has no stemmer"),
        (["cat"], {"rules": 4}, "upgrade"),
    ],
)
def test_unusable_text_names_the_cause(texts, options, cause):
    with pytest.raises(InputError, match=cause):
        Corpus.from_texts(texts, **options)


def test_new_text_may_have_no_known_word():
    trained = Corpus.from_texts(["cat dog"])
    new = Corpus.from_texts(["the", ""], settings=trained.text_settings.for_new_text())
    assert new.align(trained.vocabulary, 2).counts.toarray().tolist() == [[0, 0], [0, 0]]


def test_settings_survive_json():
    options = {"stop_words": {"dog"}, "language": "EN-us", "phrases": True, "keep_words": ["a"]}
    original = Corpus.from_texts(["dog, big cat"] * 5, bigrams=True, **options).text_settings
    assert (original.language, original.found_phrases) == ("english", ("big cat",))
    assert TextSettings.from_json(json.loads(json.dumps(original.to_json()))) == original


def test_a_users_tokenizer_must_be_given_again():
    stored = Corpus.from_texts(["c++ f#"], tokenizer=str.split).text_settings.to_json()
    with pytest.raises(InputError, match="tokenizer"):
        words("c++", settings=TextSettings.from_json(stored))
    assert words(["c++"], settings=TextSettings.from_json(stored)) == {"c++"}
    assert words("C++", settings=TextSettings.from_json(stored, str.split)) == {"c++"}
