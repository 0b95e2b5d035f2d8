"""A fit that cannot fit in memory is refused before it starts, whatever sets the limit."""

import resource
import sys

import jax
import numpy as np
import psutil
import pytest
import scipy.sparse as sp

import ppl_topics as pt
from ppl_topics import host_memory as limits
from ppl_topics.kernels.layouts import footprint, lay_out
from ppl_topics.runtime import memory

GIB = 2**30
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's limits")


@pytest.mark.parametrize(
    ("shape", "method", "remedy"),
    [
        ((100, 100), pt.CVB0(), "VariationalEM or TemperedEM"),
        ((100, 100), pt.SVI(), "VariationalEM or TemperedEM"),
        ((2000, 2), pt.TemperedEM(), "fit_stream"),
        ((2, 2000), pt.TemperedEM(), "fewer words"),
    ],
)
def test_the_refusal_names_what_would_help(monkeypatch, shape, method, remedy):
    room = memory.COMPILER_BYTES + 10**6
    monkeypatch.setattr(limits, "available_bytes", lambda: (room, "here"))
    with pytest.raises(pt.InputError, match=f"is available here: .*{remedy}"):
        pt.fit(pt.LDA(50), np.ones(shape), method)


@on_linux
def test_a_limit_on_the_process_is_obeyed():
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + GIB, before[1]))
    try:
        with pytest.raises(pt.InputError, match="under the limit of this process"):
            pt.fit(pt.LDA(500), np.ones((1000, 500)), pt.CVB0())
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


@on_linux
@pytest.mark.parametrize("controller", limits.GROUP_FILES)
def test_the_limit_of_a_parent_group_is_obeyed(monkeypatch, tmp_path, controller):
    (tmp_path / "own").write_text(f"1:cpu:/other\n0:{controller}:/job/step\n")
    monkeypatch.setattr(limits, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(limits, "GROUPS", tmp_path)
    limit, use, cache = limits.GROUP_FILES[controller]
    for group, most in ("job", 5000), ("job/step", "max"):
        (folder := tmp_path / controller / group).mkdir(parents=True)
        for name, text in (limit, most), (use, 3000), ("memory.stat", f"anon 7\n{cache} 500"):
            (folder / name).write_text(f"{text}\n")
    assert limits.available_bytes() == (2500, "under the limit of this container or job")


def test_the_estimate_covers_each_layouts_padding(each_platform):
    titles = sp.random(3000, 500, 0.01, "csr", rng=0)
    data, known = lay_out(titles, 4), footprint(titles, 4)
    assert known.slots == data.layout.entries()[2].size
    assert known.stored == pytest.approx(sum(x.size for x in jax.tree.leaves(data)), rel=0.05)


def test_minibatches_do_not_pad_every_word(each_platform):
    counts = sp.random(400, 5000, 0.02, "csr", rng=0)
    batches = pt.Placement(counts, 4).minibatches(20).batches
    assert sum(array.size for array in jax.tree.leaves(batches.layout)) < 20 * counts.nnz


@pytest.mark.parametrize(
    "call",
    [
        lambda wide: pt.LDA.seeded(10**7, wide, {"first": ["w0"]}),
        lambda wide: pt.fit(pt.LDA(10**9), wide),
        lambda wide: pt.fit(pt.PLSA(10**9), wide),
        lambda wide: pt.LDA(3).simulate(10**7, 100, 10**6),
        lambda wide: pt.MeanField(*map(np.ones, [(9, 3), (3, 9), 3, 9])).draw(10**11),
    ],
    ids=["seeded", "LDA", "PLSA", "simulate", "draw"],
)
def test_a_huge_size_is_refused_by_name(call):
    wide = pt.Corpus.from_counts(np.ones((2, 20_000)), [f"w{n}" for n in range(20_000)])
    with pytest.raises(pt.InputError, match="GiB of memory"):
        call(wide)
