"""The pages, used in headless Chromium."""

from dataclasses import replace

import numpy as np
import pytest

import ppl_topics as pt
from tests.corpora import fitted, small
from tests.report.fits import (
    PETS_AND_SKY,
    fit_by_groups,
    made_up_fit,
    pets_and_sky,
    random_fit,
    twins,
)


def whole_view(page):
    controls = page.value("all('input, select').map((one) => [one.value, one.disabled])")
    return controls, page.texts(".explorer, #labels"), page.texts("[aria-current]")


def repeated(page):
    names = {}
    exec(page.texts("#python")[0], names)
    return names["result"]


def test_choosing_ordering_and_searching(browse):
    page = browse(*pets_and_sky())
    assert sorted(page.texts("#documents p")[:2]) == sorted(PETS_AND_SKY[:2])
    page.click('#map [data-topic="1"]')
    assert (page.topic, page.value("location.hash")) == (1, "#topic-1")
    assert page.texts("#documents article:first-child mark")[:2] == ["Light", "sun"]
    page.press("ArrowDown", on="#order")
    assert page.texts("#topics b") == ["1", "0"]
    page.search("LIGHT")
    assert page.texts("#topics .figure") == ["83%", "17%"]  # five of its six uses
    page.search("cat")
    assert (page.texts("#found p b"), page.texts("#found button")) == (["cat"], ["catalogue"])
    assert (page.texts("#topics b"), page.topic) == (["0"], 0)
    page.search("zebra")
    assert page.texts("#found") == ["Ignored as not among the model's words: “zebra”."]
    assert len(page.texts("#topics button")) == 2


def test_reloading_or_copying_the_address_gives_the_same_view(browse):
    page = browse(*pets_and_sky())
    page.press("ArrowDown", on="#order")
    page.press("Home", on="#relevance")
    page.click('#labels [data-column="1"]')
    page.search("light")
    page.click('#topics [data-topic="0"]')
    before, address = whole_view(page), page.value("location.hash")
    page.reload()
    assert whole_view(page) == before
    assert whole_view(browse(address=address)) == before
    first = whole_view(browse())
    assert whole_view(browse(address="#topic-9&order=x&relevance=7&labels=%")) == first != before


def test_back_gives_each_earlier_view_with_its_controls(browse):
    page = browse(*pets_and_sky())
    views = [whole_view(page)]
    for step in (
        lambda: page.click('#topics [data-topic="1"]'),
        lambda: page.press("ArrowLeft", "ArrowLeft", on="#relevance"),
        lambda: page.search("cat"),
        lambda: page.click('#map [data-topic="1"]'),
    ):
        step()
        assert whole_view(page) not in views
        views.append(whole_view(page))
    for view in views[-2::-1]:
        page.go(-1)
        assert whole_view(page) == view
    page.go(3)
    assert whole_view(page) == views[3]


def test_a_passage_bears_on_the_topic_and_marks_the_word_sought(browse):
    padding = "And so it was, as it were, and then it was not. " * 12
    texts = [
        f"{padding}The 🐈 Cats chased a cat and more cats.{padding}A rare Parrots' song.{padding}",
        "Sun and moon. The sun sets on a cat. "
        + " ".join(f"star{letter}" for letter in "abcdefghijklmnopqrtuvw"),
    ]
    corpus = pt.Corpus.from_texts(texts, language="english", stem=True)
    page = browse(fit_by_groups(corpus, [0, 1]), corpus)
    assert page.texts("#documents article:first-child mark") == ["Cats", "chased", "cat", "cats"]
    assert len(page.texts("#documents p")[0]) <= 302
    page.search("parrot")
    assert page.texts("#documents mark.sought") == ["Parrots"]
    page.click('#map [data-topic="1"]')
    assert page.texts("#documents .source b") == ["99% topic 0"]


def test_a_single_chinese_character_is_marked_but_not_inside_another_word(browse):
    corpus = pt.Corpus.from_texts(["熊猫喜欢竹子，猫喜欢鱼。", "今天天气晴朗，太阳很大。"])
    page = browse(fit_by_groups(corpus, [0, 1]), corpus)
    page.search("猫")
    assert page.texts("#documents mark.sought") == ["猫"]
    assert page.value("all('mark.sought')[0].previousSibling.textContent") == "，"
    page.search("竹子鱼")
    assert page.texts("#found p b") == ["竹子", "鱼"]


def test_two_words_find_the_topics_that_have_both(browse):
    texts = ["cat light", "sun light", "sun cat in New York"]
    corpus = pt.Corpus.from_texts(texts, phrases=["new york"], stop_words=None)
    page = browse(fit_by_groups(corpus, [0, 1, 2]), corpus)
    for typed, topics in ("light sun", ["1"]), ("Cat,  light", ["0"]), ("sun new york", ["2"]):
        page.search(typed)
        assert page.texts("#topics b") == topics == [str(page.topic)]
    assert page.texts("#documents mark.sought")[:2] == ["sun", "New York"]
    page.search("light new york")
    assert page.texts("#found p") == ["light and new_york share none of their main topics."]


def test_labels_are_ranked_by_their_use_of_a_topic(browse):
    fit, _ = random_fit(6)
    fit = replace(fit, doc_labels=[*"abcdefghijkl"] * 25)
    ranked = fit.doc_topic_frame()[4].groupby("label").mean().sort_values().index.tolist()
    page = browse(fit)
    for wanted in ranked[::-1], ranked:
        page.click('#labels [data-column="4"]')
        assert page.texts("#labels th[scope=row]") == wanted
    assert page.texts("#label-ranking .name") == ranked[:-6:-1] + ranked[:5]


def test_the_map_of_100_topics_is_readable_has_similar_topics_together_and_leads_to_rows(browse):
    fit, rng = random_fit(100)[0], np.random.default_rng(0)
    topics = fit.topic_word + fit.topic_word[rng.integers(100, size=100)] / 2
    fit = replace(fit, posterior=fit.posterior.replace(topic_word=topics))
    page = browse(fit, address="#topic-7")
    boxes = page.value("all('#map text').map((text) => text.getBoundingClientRect().toJSON())")
    low, high = (
        np.array([[box[x], box[y]] for box in boxes])
        for x, y in (("left", "top"), ("right", "bottom"))
    )
    assert ((low[:, None] + 1 < high) & (low + 1 < high[:, None])).all(2).sum() == len(boxes)
    assert (high - low)[:, 1].min() > 9

    centres = np.array(
        page.value("all('#map circle').map((c) => [c.cx, c.cy].map((one) => one.baseVal.value))")
    )
    drawn = np.linalg.norm(centres[:, None] - centres, axis=2).argsort(1)[:, 1:4]
    nearest = (-np.sqrt(fit.topic_word) @ np.sqrt(fit.topic_word).T).argsort(1)[:, 1:]
    assert (drawn == nearest[:, :1]).sum() >= 80
    assert page.texts("#neighbours b") == [str(topic) for topic in nearest[7, :5]]

    # The row of a topic that is chosen on the map comes into the window.
    is_seen = """{
        const row = all("#topics [aria-current]")[0];
        const { x, top, bottom } = row.getBoundingClientRect();
        [top + 2, bottom - 2].every((y) => row.contains(document.elementFromPoint(x + 20, y)));
    }"""
    for topic, scrolled in (99, 0), (0, 450), (60, 0), (98, 450):
        page.value(f"scrollTo(0, {scrolled})")
        page.click(f'#map [data-topic="{topic}"] circle', block="nearest")
        assert (page.topic, page.value(is_seen)) == (topic, True)


def test_relevance_ranks_the_words_anew_and_renames_nothing(browse):
    page = browse(*pets_and_sky(), address="#topic-1")
    names = "#topic-name, #topics .clip, #map g, #neighbours"
    before = page.texts(names)
    assert page.texts("#words .name")[0] == "light"
    page.press("Home", on="#relevance")
    assert (page.texts("#words .name")[0], page.texts("#weight")) == ("bright", ["λ = 0.0"])
    assert page.texts(names) == before


def test_the_keyboard_keeps_its_place(browse):
    page = browse(*pets_and_sky())

    def focused():
        return page.value("""{
            const node = document.activeElement;
            const name = node.querySelector("b") ?? node.querySelector(".name") ?? node;
            [node.closest("[id]")?.id, name.textContent];
        }""")

    page.press("Tab", "Tab", "Tab", "ArrowDown")
    assert (focused(), page.topic) == (["topics", "1"], 1)
    page.press("Enter", "Tab", "Tab", "Tab", "Enter")
    assert focused() == ["words", "sun"]
    assert page.value("byId('search').value") == "sun"
    page.press("Enter", on="#neighbours button")
    assert (focused(), page.topic) == (["neighbours", "1"], 0)
    page.press("Enter", on='#labels [data-column="1"]')
    assert focused() == ["labels", "1"]
    page.search("cat")
    page.press("Enter", on="#found button")
    assert (focused()[0], page.texts("#found p b")) == ("search", ["catalogue"])


def test_the_code_repeats_a_seeded_fit_and_the_page_names_no_folder(browse, run_command, tmp_path):
    (tmp_path / "texts.txt").write_text("\n".join(PETS_AND_SKY))
    (tmp_path / "known.csv").write_text("year\n1\n2\n3\n4\n")
    flags = "-k 2 --seed-words pet's=Cat,dog --seed 3 --start random --max-steps 3 -o model.npz"
    assert (
        run_command("fit", tmp_path / "texts.txt", "--metadata", "known.csv", *flags.split())[0]
        == 0
    )
    assert run_command("report", "model.npz", "-o", "page.html")[0] == 0
    assert tmp_path.name not in (tmp_path / "page.html").read_text()
    again, fit = repeated(browse()), pt.load("model.npz")
    assert (again.model, again.posterior) == (fit.model, fit.posterior)


@pytest.mark.parametrize(
    "command",
    [
        "compare --model plsa -k 3 -m em,em:doc_smoothing=0.5 --seed 2",
        "select -k 3 --alpha 0.3 --beta 0.1,9 --test-share 0.1 --start random",
    ],
)
def test_an_experiments_page_has_its_corpus_margin_and_code(command, browse, run_command):
    small().save("corpus.npz")
    flags = "corpus.npz --seeds 2 --max-steps 3 --store runs --html page.html"
    assert run_command(*command.split(), *flags.split())[0] == 0
    page, result = browse(), pt.Comparison.load("runs")
    (rival,) = (one for one in result.differences if one.name != result.reference)
    assert page.texts("h1")[0].endswith("in corpus.npz")
    assert rival.interval in page.texts("#answer")[0]
    assert page.texts("#differences tbody td") == [rival.estimate, rival.interval, rival.verdict]
    assert f"{min(run.perplexity for run in result.runs):,.1f}" in page.texts("#results td")
    assert repeated(page).differences == result.differences


def test_a_cross_checks_page_has_its_corpus_margin_and_code(browse, run_command, monkeypatch):
    small().save("corpus.npz")
    flags = "--model plsa -k 3 --seed 5 --no-fit-both-ways --html page.html"
    assert run_command("crosscheck", "corpus.npz", *flags.split())[0] == 0
    page = browse()
    assert page.texts("h1")[0].endswith("in corpus.npz")
    assert "% of its tolerance" in page.texts("#answer")[0]
    monkeypatch.setattr(pt, "crosscheck", lambda *given, **options: (given[::2], options))
    assert repeated(page) == ((pt.PLSA(3), pt.EM()), {"seed": 5, "fit_both_ways": False})


def test_markup_and_chinese_stay_text(browse):
    odd = ["</script><script>faults.push(1)</script>", "<img src=x>", "=1+1", "<!--", "a(["]
    documents = [odd, ["今天", "是", "阴天", "阴天"]]
    corpus = pt.Corpus.from_texts(documents, ids=odd[:2], labels=[odd[0], "天气"])
    page = browse(fit_by_groups(corpus, [0, 1]), corpus)
    assert sorted(page.texts("#words .name")[:5]) == sorted(odd)
    assert page.texts("#documents .source span")[:2] == [odd[0], odd[0]]
    assert page.texts("#documents p")[0] == " ".join(odd)
    assert page.texts("#labels th[scope=row]") == [odd[0], "天气"]
    assert (len(page.texts("img")), len(page.texts("script"))) == (1, 2)
    page.search("阴")
    assert (page.texts("#found p b"), page.texts("#topics b")) == (["阴天"], ["1"])
    assert page.texts("#documents mark")[0] == "今天"


def test_identical_topics_keep_their_numbers(browse):
    page = browse(twins(), address="#topic-2")
    assert [row[:4] for row in page.texts("#topics .topic")] == ["0cat", "1cat", "2sun"]
    assert [title[:6] for title in page.texts("#map title")] == ["0: cat", "1: cat", "2: sun"]
    assert page.texts("#topic-name")[0].startswith("Topic 2 sun")


@pytest.mark.parametrize(("num_topics", "width"), [(1, 1300), (200, 500)])
def test_few_and_many_topics_fit_the_window(browse, num_topics, width):
    page = browse(*random_fit(num_topics), address="#topic-0&order=coherence", width=width)
    page.click("#topics button:last-child")
    counts = [len(page.texts(part)) for part in ("#topics button", "#map circle", "#words button")]
    assert counts == [num_topics, num_topics, 20]
    assert page.value("document.documentElement.scrollWidth <= innerWidth")
    assert page.value("all('img')[0].naturalWidth > 0")


def test_a_named_topic_has_its_name_wherever_it_appears(browse):
    fit, corpus = pets_and_sky()
    page = browse(fit.named({0: "<b>pets", 1: "sky"}), corpus)
    assert page.texts("#topic-name") == ["Topic 0 <b>pets"]
    for part in "#topics button", "#map title", "#map text", "#neighbours button", "#labels button":
        assert "sky" in page.texts(part)[-1]
    assert page.texts("#python")[0].endswith("named({0: '<b>pets', 1: 'sky'})")


def test_changing_words_and_correlations_follow_the_chosen_topic(browse):
    fit = fitted("DYNAMIC")
    page = browse(fit)
    for topic in 0, 2:
        page.click(f"#topics [data-topic='{topic}']")
        rows = [row.split() for row in page.texts("#group-words td")]
        assert rows == [fit.top_words(8, at={"year": year})[topic] for year in range(2000, 2024, 6)]
        changed = page.texts("#changed-words li > :first-child")
        assert changed == fit.word_changes(topic, 8)["word"].tolist()
        others = fit.topic_correlations()[topic].drop(topic).sort_values(ascending=False)
        assert page.texts("#correlated .figure") == [f"{value:.2f}" for value in others]


def test_the_two_groups_that_are_compared_can_be_chosen(browse):
    fit = fitted("CONTENT")
    page = browse(fit, address="#topic-1&pair=2", width=390)
    assert page.texts("#changed-words h3") == ["More in c", "More in b"]
    expected = fit.word_changes(1, 8, between=("b", "c"))["word"].tolist()
    assert page.texts("#changed-words li > :first-child") == expected
    assert page.value("document.documentElement.scrollWidth") <= 390
    page.value("byId('pair').value = 0; byId('pair').dispatchEvent(new Event('change'))")
    assert page.texts("#changed-words h3") == ["More in b", "More in a"]


@pytest.mark.parametrize("most_cells", [10_000, 0])
def test_the_labels_at_both_ends_may_be_the_rarest(browse, monkeypatch, most_cells):
    monkeypatch.setattr("ppl_topics.report.fit_page.MOST_CELLS", most_cells)
    labels = [*range(10, 65)] * 2 + [*range(75)]
    shares = (np.array(labels) + 1) / 100
    corpus = pt.Corpus.from_counts([[1, 1]] * len(labels), labels=labels)
    page = browse(made_up_fit(corpus, [[1, 2], [2, 1]], np.c_[shares, 1 - shares]))
    ends = [74, 73, 72, 71, 70, 0, 1, 2, 3, 4]
    assert page.texts("#label-ranking .name") == [str(label) for label in ends]
    assert page.texts("#label-ranking .figure") == [f"{label + 1}.0%" for label in ends]
    page.click('#labels [data-column="0"]')
    rows, is_noted = (
        page.texts("#labels th[scope=row]"),
        "15 as the rarest" in page.texts("main")[0],
    )
    assert (rows[0], len(rows), is_noted) == (("74", 75, False) if most_cells else ("64", 60, True))


@pytest.mark.parametrize("width", [1280, 390])
def test_words_and_names_are_shown_whole(browse, width):
    words = ["administration", "telecommunications", "Donaudampfschifffahrtsgesellschaftskapitän"]
    names = ["Housing & consumption", "The administration of justice at home and abroad"]
    corpus = pt.Corpus.from_counts([[5, 3, 1], [1, 3, 5]], words, labels=names)
    page = browse(fit_by_groups(corpus, [0, 1]).named(dict(enumerate(names))), width=width)
    parts = "#words .name, #topics strong, #neighbours strong, #label-ranking .name, #labels span"
    whole = page.value(f"""all("{parts}").filter((node) => {{
        const range = new Range();
        range.selectNodeContents(node);
        const text = range.getBoundingClientRect();
        const box = (node.closest(".word .name, button, li") ?? node).getBoundingClientRect();
        return text.right <= box.right + 3 && text.bottom <= box.bottom + 3;
    }}).map((node) => node.textContent.trim())""")
    assert sorted(whole) == sorted([*words, *names * 3, names[1]])
    assert page.value("all('#words .name')[0].offsetHeight") < 24  # One line holds a usual word.
    assert page.value("document.documentElement.scrollWidth") <= width
