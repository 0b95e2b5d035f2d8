import pytest

import ppl_topics as pt
from ppl_topics.report.marking import mark_words
from tests.report.fits import fit_by_groups


@pytest.mark.parametrize(
    ("text", "options", "marked"),
    [
        (
            "L'ÉCONOMIE, <b>les économies</b>",
            {"language": "fr", "stem": True},
            "ÉCONOMIE économies",
        ),
        ("İSTANBUL'da IŞIK", {"language": "turkish"}, "İSTANBUL IŞIK"),
        ("ذهبَ إلى المدرسةِ", {"language": "arabic"}, "ذهبَ المدرسةِ"),
        ("ｺﾝﾋﾟｭｰﾀｰと猫。", {"language": "japanese"}, "ｺﾝﾋﾟｭｰﾀｰ 猫"),
        ("The ﬁne cat/catalogue", {}, "ﬁne cat catalogue"),
    ],
)
def test_each_counted_word_is_found_as_it_was_spelled(text, options, marked):
    corpus = pt.Corpus.from_texts([text], **options)
    (marks,) = mark_words(fit_by_groups(corpus, [0]), [text], corpus.text_settings)
    assert [text[start:end] for start, end, _ in marks] == marked.split()
    assert sorted(marks[:, 2]) == corpus.counts.indices.repeat(corpus.counts.data).tolist()
