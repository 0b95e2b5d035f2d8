"""Counting by chunks and blocks gives what the plain definition of a word gives."""

import itertools
import random
from collections import Counter

import pytest
import regex
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from ppl_topics.corpus import Corpus
from ppl_topics.corpus.text import chunks, counting, tokens
from ppl_topics.corpus.text.spelling import Spelling, unbroken
from ppl_topics.corpus.text.stop_lists import stop_list

WORD = r"[\p{L}\p{N}](?:[\p{L}\p{N}\p{M}\u200c\u200d]|'(?=\p{L})|_(?=[\p{L}\p{N}]))*"
PUNCTUATION = r"[^\s\p{L}\p{N}\-]"
SPELLING = Spelling(None, rules=3)
PLAIN = {"segment_chinese": False, "segment": False, "keep_markup": True}
FRAGMENTS = [
    *map(chr, range(128)),
    *" '’" * 20,
    *"éİßΣςя猫のｃ²™😀\u0301\u200d\u00ad\u00a0\u0085\u2028\ud800",
    *["the", "The", "'s", "'LL", "n't", "1990s", "1990S", "cat", "a" * 7, "a" * 8] * 5,
    *(f" abcdefgh{middle}stuvwxyz " for middle in ("", "i", "j", "ij")),
]


def random_texts(seed):
    rng = random.Random(seed)
    anything = [chr(rng.randrange(0x20000)) for _ in range(40)]
    return ["".join(rng.choices(FRAGMENTS + anything, k=rng.randrange(60))) for _ in range(150)]


def plain_bag(words, lowercase, bigrams):
    stop = stop_list("english") | stop_list("chinese")
    words = [SPELLING.lower(word) if lowercase else word for word in words]
    words = [word if SPELLING.key(word) not in stop else "" for word in words]
    pairs = ["_".join(pair) for pair in itertools.pairwise(words) if bigrams and all(pair)]
    return Counter(filter(None, words + pairs))


@pytest.fixture(params=["usual", "cramped"])
def sizes(request, monkeypatch):
    if request.param == "cramped":  # many blocks, and chunks that share their slots
        monkeypatch.setattr(counting, "BLOCK_BYTES", 500)
        monkeypatch.setattr(counting, "BLOCK_TOKENS", 50)
        monkeypatch.setattr(chunks, "_SLOT_BITS", 1)


@pytest.mark.usefixtures("sizes")
@pytest.mark.parametrize("tokenizer", [None, str.split])
@pytest.mark.parametrize(("lowercase", "bigrams"), [(True, False), (False, False), (True, True)])
def test_random_text_is_counted_as_defined(bags, tokenizer, lowercase, bigrams):
    pattern = regex.compile(f"{WORD}|{PUNCTUATION}" if bigrams else WORD)
    split = tokenizer or (
        lambda text: map(tokens.word_of, pattern.findall(SPELLING.normalise(unbroken(text))))
    )
    texts = random_texts(seed=lowercase + bigrams)
    corpus = Corpus.from_texts(
        texts, tokenizer=tokenizer, lowercase=lowercase, bigrams=bigrams, **PLAIN
    )
    expected = [plain_bag(split(text), lowercase, bigrams) for text in texts]
    assert bags(corpus) == expected
    assert corpus.vocabulary == sorted(set().union(*expected))
    assert corpus.counts.has_canonical_format and corpus.counts.dtype == "int64"


def test_a_block_may_hold_no_words(monkeypatch, bags):
    monkeypatch.setattr(counting, "BLOCK_BYTES", 1)
    assert bags(Corpus.from_texts(["...", "cat", ""])) == [{}, {"cat": 1}, {}]


def test_the_english_list_is_scikit_learns_less_the_topical_words():
    topical = "amount bill bottom cry detail fill fire front interest mill system thick thin"
    assert ENGLISH_STOP_WORDS - stop_list("english") == set(topical.split())
