"""The pages of experiments and cross-checks, in a browser."""

from dataclasses import replace

import pytest

import ppl_topics as pt
from ppl_topics.verification.result import Check, CrossCheck, FitSummary
from tests.corpora import small

# These are the elements that reach past the window, or hide a part of their content.
CLIPPED = """all("main *").filter((node) => node.checkVisibility() && (
    node.getBoundingClientRect().right > document.documentElement.clientWidth + 1 ||
    (getComputedStyle(node).overflowX != "visible" && node.scrollWidth > node.clientWidth + 1)
)).map((node) => node.outerHTML.slice(0, 80))"""


def failed_check():
    checks = [
        Check("the bound is below the evidence", -10.5, -10.25, "at most", 0.0, "Jensen"),
        Check("the step is the update", 0.0, 0.0216, "equal", 1e-4, "rounding", where="step 3"),
    ]
    size = {"documents": 2, "words": 3, "tokens": 9}
    fits = [FitSummary("EM()", 5, "log-likelihood", -2.5, -1.5, 12.5)]
    return CrossCheck("PLSA()", "EM()", 0, checks, fits, 0.25, size, size, ["A note"], 1)


def comparison():
    methods = {"plain": pt.EM(), "a_name_with_no_space_" * 4: pt.EM(0.1, 0.1)}
    return pt.compare(pt.PLSA(3), {"one": small(), "two": small()}, methods, 2, max_steps=2)


def selection():
    return pt.select(pt.PLSA, small(), [2, 3], seeds=2, max_steps=2, test_share=0.1)


def calibration():
    result = pt.calibrate(pt.LDA(3), "gibbs", simulations=2)
    return replace(result, trials=[*result.trials, result.trials[0]._replace(failure="an error")])


@pytest.fixture
def media(chromium):
    yield lambda name: chromium.send("Emulation.setEmulatedMedia", media=name)
    chromium.send("Emulation.setEmulatedMedia", media="")


@pytest.mark.parametrize("make", [failed_check, comparison, selection, calibration])
def test_a_page_leads_with_its_answer_fits_a_phone_and_prints_whole(make, browse, media):
    chromium = browse(result := make(), width=390)
    top = "all('{}')[0].getBoundingClientRect().top".format
    assert chromium.value(top("#answer")) < min(chromium.value(top(".notice")), 500)
    assert chromium.texts("#answer") == [result.conclusion()]
    if make is not failed_check:
        assert chromium.texts("#conditions dt")[:4] == ["model", "K", "start", "budget"]
        assert chromium.texts("#conditions dd") == list(result.conditions().values())
    assert chromium.value(CLIPPED) == []
    # A figure's text keeps most of its size.
    assert all(x > 0.75 for x in chromium.value("all('img').map((x) => x.width / x.naturalWidth)"))

    media("print")
    browse(width=700)
    assert chromium.value(CLIPPED) == []
    assert chromium.value("all('pre').every((x) => x.scrollHeight <= x.clientHeight + 1)")
    assert chromium.value("all('details table').every((x) => x.checkVisibility())")


def test_a_failed_cross_check_leads_with_what_failed_and_by_how_much():
    result = failed_check()
    assert result.conclusion() == (
        "The update failed. In “the step is the update”, it is 0, and should be 0.0216: off by "
        "0.0216, which is 216 times the tolerance of 0.0001. This is at step 3."
    )
    assert repr(result).splitlines()[1] == result.conclusion()
    assert "0 = 0.0216" not in repr(result)
    close = replace(result.checks[1], value=1.000012, reference=1.0, tolerance=1e-6)
    assert "it is 1.000012, and should be 1:" in close.finding
