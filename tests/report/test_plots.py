import io
import warnings
from itertools import combinations

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from scipy.spatial.distance import cdist

import ppl_topics as pt
from ppl_topics import report
from ppl_topics.report import figures
from ppl_topics.report.labels import label_shares
from ppl_topics.report.topic_map import topic_map
from tests.report.fits import fit_by_groups, made_up_fit, pets_and_sky, random_fit, twins

PLOTS = [
    report.plot_topic_words,
    report.plot_topic_shares,
    report.plot_topic_map,
    report.plot_label_shares,
    report.plot_convergence,
]


def texts(labels):
    return [label.get_text() for label in labels]


def test_plots_keep_the_numbers_of_identical_topics_with_the_largest_last():
    fit = twins()
    panels = report.plot_topic_words(fit, count=1).axes
    assert [ax.get_title("left")[:7] for ax in panels] == ["Topic 0", "Topic 1", "Topic 2"]
    assert [texts(ax.get_yticklabels()) for ax in panels] == [["cat"], ["cat"], ["sun"]]

    (ax,) = report.plot_topic_shares(fit).axes
    assert [name[:6] for name in texts(ax.get_yticklabels())] == ["0: cat", "1: cat", "2: sun"]
    assert [bar.get_width() for bar in ax.patches] == pytest.approx([0.1, 0.1, 0.8], abs=0.02)

    (ax,) = report.plot_topic_map(fit).axes
    assert [name.split()[0] for name in texts(ax.texts)] == ["0", "1", "2"]
    assert [text.get_position() for text in ax.texts] == [c.center for c in ax.patches]
    assert np.argmax([circle.radius for circle in ax.patches]) == 2

    ax = report.plot_label_shares(fit).axes[0]
    assert texts(ax.get_xticklabels()) == ["0: cat", "1: cat", "2: sun"]
    assert np.allclose(ax.images[0].get_array(), [[0.5, 0.5, 0], [0, 0, 1]], atol=0.02)


def test_chosen_topics_and_the_callers_axes():
    fit = twins()
    (panel,) = report.plot_topic_words(fit, 2).axes
    assert panel.get_title("left").startswith("Topic 2")
    with pytest.raises(pt.InputError, match="from 0 to 2"):
        report.plot_topic_words(fit, [3])
    ax = Figure().subplots()
    assert report.plot_convergence(fit, ax=ax) is ax.figure
    assert ax.lines[0].get_xydata().tolist() == [[1, -9], [2, -4.5], [3, -3]]


def test_label_shares_need_labels():
    with pytest.raises(pt.InputError, match="no labels"):
        report.plot_label_shares(made_up_fit(pt.Corpus.from_counts([[1]]), [[1]], [[1]]))


@pytest.mark.parametrize("plot", PLOTS)
@pytest.mark.parametrize("words", [["$\\frac$", "$a^$"], ["今天", "阴天"]])
def test_words_are_drawn_as_they_are(plot, words):
    if not words[0].isascii() and figures.chinese_font() is None:
        pytest.skip("no Chinese font is installed")
    fit = fit_by_groups(pt.Corpus.from_counts([[3, 0], [0, 3]], words, labels=words), [0, 1])
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        plot(fit).savefig(io.BytesIO(), format="png")


def test_a_missing_font_is_named(monkeypatch):
    monkeypatch.setattr(figures, "chinese_font", lambda: None)
    with pytest.warns(UserWarning, match="fonts-noto-cjk"):
        figures.literal_text(["今天"])


@pytest.mark.parametrize(
    "num_topics", [1, 2, 3, 20, 200, pytest.param(2000, marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("identical", [False, True])
def test_circles_stay_inside_the_map_and_apart(num_topics, identical):
    fit, _ = random_fit(num_topics)
    topic_word = fit.topic_word[[0] * num_topics] if identical else fit.topic_word
    centres, radii, _ = topic_map(topic_word, fit.topic_shares)
    assert (np.abs(centres - 0.5) + radii[:, None] < 0.5 + 1e-9).all()
    gaps = cdist(centres, centres) - radii - radii[:, None]
    assert (gaps[~np.eye(num_topics, dtype=bool)] > 0).all()


def test_similar_topics_are_neighbours_on_the_map():
    rng = np.random.default_rng(0)
    families = np.tile(rng.dirichlet(np.full(500, 0.05), 5), (2, 1))
    topic_word = (families + rng.dirichlet(np.full(500, 0.05), 10)) / 2
    centres = topic_map(topic_word, np.full(10, 0.1)).centres
    nearest = cdist(centres, centres).argsort(1)[:, 1]
    assert nearest.tolist() == [5, 6, 7, 8, 9, 0, 1, 2, 3, 4]


def test_label_shares_weigh_by_length_and_order_numbers_by_value():
    found = label_shares(["10", "9", "10", "8"], np.eye(2)[[0, 0, 1, 1]], np.array([3, 5, 1, 0]))
    assert (found.labels, found.sizes) == (["9", "10"], [1, 2])
    assert found.shares.tolist() == [[1, 0], [0.75, 0.25]]


def test_label_shares_say_how_they_weigh():
    corpus = pt.Corpus.from_counts([[3], [1], [0], [2]], metadata={"year": [7, 7, 7, None]})
    fit = made_up_fit(corpus, [[1], [1]], np.eye(2)[[0, 1, 1, 1]])
    for weight, share in ("tokens", 0.75), ("documents", 0.5):
        ax = report.plot_label_shares(fit, "year", weight=weight).axes[0]
        assert ax.images[0].get_array().tolist() == [[share, 1 - share], [0, 1]]
        assert f"label's {weight}" in ax.get_title("left")
        assert texts(ax.get_yticklabels()) == ["7", "(no label)"]
    with pytest.raises(pt.InputError, match=r"no metadata column 'party': name one of \['year"):
        report.plot_label_shares(fit, "party")


def test_label_shares_say_which_labels_are_left_out():
    corpus = pt.Corpus.from_counts([[1, 2]] * 70 + [[0, 0]], labels=range(71))
    fit = made_up_fit(corpus, [[1, 2]], np.ones((71, 1)))
    said = "Left out of 71 labels: 10 as the rarest and 1 for having no words."
    with pytest.warns(UserWarning, match=said):
        assert said in report.plot_label_shares(fit).axes[0].get_title("left")
    with pytest.warns(UserWarning, match="labels: 1 for having no words.$"):
        assert len(report.plot_label_shares(fit, count=None).axes[0].get_yticks()) == 70


NAMES = ["Housing & consumption", "The administration of justice in the territories and abroad"]


def assert_drawn_whole(figure, names):
    """Each name is one text, inside the figure and clear of the other names."""
    figure.draw_without_rendering()
    visible = filter(Text.get_visible, figure.findobj(Text))
    drawn = {" ".join(text.get_text().split()): text for text in visible}
    boxes = [
        next(text for said, text in drawn.items() if name in said).get_window_extent()
        for name in names
    ]
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


@pytest.mark.parametrize("plot", [*PLOTS[:-1], report.plot_topic_correlations])
def test_names_are_drawn_whole(plot):
    assert_drawn_whole(plot(pets_and_sky()[0].named(dict(enumerate(NAMES)))), NAMES)
