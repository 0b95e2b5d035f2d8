from ppl_topics.corpus import Corpus
from ppl_topics.readers.reading import read_corpus


def test_excerpts_follow_their_documents(tmp_path):
    corpus = Corpus.from_texts(["Cats\n  sleep.", "topic " * 500, "猫 " + "猫" * 500])
    corpus.subset([2, 0, 1]).save(tmp_path / "saved.npz")
    unspaced, short, long = read_corpus(tmp_path / "saved.npz").excerpts
    assert short == "Cats sleep."
    assert long.endswith(" topic…") and unspaced.endswith("猫…")
    assert len(long) == len(unspaced) == 300


def test_token_lists_have_excerpts_and_counts_have_none():
    corpus = Corpus.from_texts([iter(["new", "york"])])
    assert (corpus.excerpts, corpus.num_tokens) == (["new york"], 2)
    assert Corpus.from_counts([[1]]).excerpts is None


def test_only_the_subject_of_a_mail_header_is_kept():
    post = "From: a@example.org\nSubject: Orbits\nLines: 1\n\nThe moon is far."
    play = "Anne: Who is there?\nBen: Nobody.\n\nThey leave."
    excerpts = Corpus.from_texts([post, play]).excerpts
    assert excerpts == ["Orbits — The moon is far.", " ".join(play.split())]
