"""The fit's page, used in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

import ppl_topics as pt
from tests.report.fits import PETS_AND_SKY, fit_by_groups, pets_and_sky, random_fit, twins

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]
WATCH = """<script>
const faults = [];
addEventListener("error", (event) => faults.push(event.message));
addEventListener("securitypolicyviolation", (event) => faults.push(event.blockedURI));
</script>"""
DRIVE = """<script>addEventListener("load", () => {
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((node) => node.textContent);
const click = (selector) => all(selector)[0].dispatchEvent(new Event("click", { bubbles: true }));
const set = (id, value) => {
  byId(id).value = value;
  for (const kind of ["input", "change"]) byId(id).dispatchEvent(new Event(kind));
};
const seen = { faults };
try { STEPS } catch (error) { faults.push(String(error)); }
document.body.textContent = JSON.stringify(seen);
});</script>"""

pytestmark = pytest.mark.skipif(
    CHROMIUM is None and not os.environ.get("CI"), reason="chromium is not on PATH"
)


@pytest.fixture
def browse(tmp_path):
    """Open a page, run steps in it, and return what they put in ``seen``."""

    def run(fit, corpus, steps, address="", width=1300):
        assert CHROMIUM, "CI must install chromium"
        path = tmp_path / "page.html"
        pt.report.write_page(fit, path, corpus)
        page = path.read_text("utf-8").replace("</title>", "</title>" + WATCH, 1)
        path.write_text(page + DRIVE.replace("STEPS", steps), "utf-8")
        options = [f"--user-data-dir={tmp_path / 'profile'}", f"--window-size={width},900"]
        command = [CHROMIUM, *FLAGS, *options, "--dump-dom", path.as_uri() + address]
        dom = subprocess.run(command, capture_output=True, check=True, timeout=180).stdout.decode()
        seen = json.loads(html.unescape(re.search(r"<body[^>]*>(.*)</body>", dom, re.S)[1]))
        assert seen.pop("faults") == []
        return seen

    return run


def test_choosing_reranking_and_searching(browse):
    seen = browse(
        *pets_and_sky(),
        """
        seen.first = [texts("#words .clip")[0], texts("#documents p").slice(0, 2).sort()];
        click('#map [data-topic="1"]');
        seen.chosen = [texts("#topic-name")[0].slice(0, 7), location.hash];
        seen.marked = texts("#documents article:first-child mark").slice(0, 2);
        seen.probable = texts("#words .clip")[0];
        set("relevance", 1);
        seen.distinctive = texts("#words .clip")[0];
        set("order", "share");
        seen.byShare = texts("#topics b");
        set("search", "LIGHT");
        seen.light = [texts("#topics b"), texts("#topics .figure")];
        set("search", "cat");
        seen.cat = [texts("#found p b"), texts("#found button"), texts("#topics b")];
        seen.followed = texts("#topic-name")[0].slice(0, 7);
        set("search", "zebra");
        seen.absent = [texts("#found")[0], all("#topics button").length];
        """,
    )
    assert seen == {
        "first": ["cat", sorted(PETS_AND_SKY[:2])],
        "chosen": ["Topic 1", "#topic-1"],
        "marked": ["Light", "sun"],
        "probable": "light",
        "distinctive": "sun",
        "byShare": ["1", "0"],
        "light": [["1", "0"], ["83%", "17%"]],  # five of its six uses
        "cat": [["cat"], ["catalogue"], ["0"]],
        "followed": "Topic 0",
        "absent": ["None of the model's words contains “zebra”.", 2],
    }


def test_markup_and_chinese_stay_text(browse):
    odd = ["</script><script>faults.push(1)</script>", "<img src=x>", "=1+1", "<!--", "a(["]
    documents = [odd, ["今天", "是", "阴天", "阴天"]]
    corpus = pt.Corpus.from_texts(documents, ids=odd[:2], labels=[odd[0], "天气"])
    seen = browse(
        fit_by_groups(corpus, [0, 1]),
        corpus,
        """
        seen.words = texts("#words .clip").slice(0, 5).sort();
        seen.document = [texts("#documents .clip").slice(0, 2), texts("#documents p")[0]];
        seen.labels = texts("#labels th[scope=row]");
        seen.elements = [all("img").length, all("script").length];
        set("search", "阴");
        seen.found = [texts("#found p b"), texts("#topics b"), texts("#documents mark")[0]];
        """,
    )
    assert seen == {
        "words": sorted(odd),
        "document": [[odd[0], odd[0]], " ".join(odd)],
        "labels": [odd[0], "天气"],
        "elements": [1, 4],  # the convergence curve; the page's two scripts and the test's two
        "found": [["阴天"], ["1"], "今天"],
    }


def test_identical_topics_keep_their_numbers(browse):
    steps = """
    seen.index = texts("#topics .topic").map((row) => row.slice(0, 4));
    seen.map = texts("#map title").map((title) => title.slice(0, 6));
    seen.current = texts("#topic-name")[0].slice(0, 11);
    """
    assert browse(twins(), None, steps, address="#topic-2") == {
        "index": ["0cat", "1cat", "2sun"],
        "map": ["0: cat", "1: cat", "2: sun"],
        "current": "Topic 2 sun",
    }


@pytest.mark.parametrize(("num_topics", "width"), [(1, 1300), (200, 500)])
def test_few_and_many_topics_fit_the_window(browse, num_topics, width):
    steps = """
    set("order", "coherence");
    click("#topics button:last-child");
    seen.counts = ["#topics button", "#map circle", "#words button"].map((s) => all(s).length);
    seen.overflows = document.documentElement.scrollWidth > innerWidth;
    seen.pictureLoaded = all("img")[0].naturalWidth > 0;
    """
    assert browse(*random_fit(num_topics), steps, width=width) == {
        "counts": [num_topics, num_topics, 20],
        "overflows": False,
        "pictureLoaded": True,
    }
