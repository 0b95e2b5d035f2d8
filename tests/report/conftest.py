import os

import pytest

import ppl_topics as pt
from tests.report.chromium import EXECUTABLE, Chromium


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    if EXECUTABLE is None and not os.environ.get("CI"):
        pytest.skip("chromium is not on PATH")
    browser = Chromium(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def browse(chromium, tmp_path, monkeypatch):
    """Open the page of a result, or else the ``page.html`` that a command wrote."""
    monkeypatch.chdir(tmp_path)

    def open_page(result=None, corpus=None, address="", width=1280, **options):
        if result is not None:
            pt.report.write_page(result, "page.html", corpus, **options)
        chromium.open((tmp_path / "page.html").as_uri() + address, width)
        return chromium

    yield open_page
    assert chromium.value("faults") == []
