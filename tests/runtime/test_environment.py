import importlib.metadata

import ppl_topics as pt
from ppl_topics.runtime import environment
from ppl_topics.version import VERSION
from tests.corpora import small


def test_a_tree_that_was_not_installed_knows_its_version(monkeypatch, tmp_path, run_command):
    installed = importlib.metadata.Distribution.from_name

    def without_ours(name):
        if name.replace("_", "-") == "ppl-topics":
            raise importlib.metadata.PackageNotFoundError(name)
        return installed(name)

    monkeypatch.setattr(importlib.metadata.Distribution, "from_name", without_ours)
    environment._versions.cache_clear()
    pt.fit(pt.PLSA(3), small(), start="random", max_steps=1).save(tmp_path / "fit.npz")
    assert pt.load(tmp_path / "fit.npz").settings["versions"]["ppl-topics"] == VERSION
    assert run_command("--version")[1].startswith(f"ppl-topics {VERSION}, jax ")
