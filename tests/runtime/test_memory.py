"""A fit that cannot fit in memory is refused before it starts, whatever sets the limit."""

import gc
import resource
import sys
from functools import cache

import jax
import numpy as np
import psutil
import pytest
import scipy.sparse as sp

import ppl_topics as pt
from ppl_topics import host_memory as limits
from ppl_topics.kernels.layouts import footprint, lay_out
from ppl_topics.runtime import memory
from ppl_topics.runtime.clock import Clock
from ppl_topics.training.plan import resolve
from tests.conftest import use_layout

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


# Documents, words, tokens in a document, and topics. Each makes another term the largest.
SHAPES = {
    "entries": (500, 500, 250, 12),
    "documents": (5000, 200, 6, 44),
    "words": (100, 5000, 150, 44),
    "small": (100, 200, 50, 5),  # for NUTS alone, which refuses the others
}
METHODS = {
    "EM": (pt.PLSA, pt.EM()),
    "accelerated EM": (pt.PLSA, pt.EM(accelerate=True)),
    "TemperedEM": (pt.LDA, pt.TemperedEM()),
    "validated TemperedEM": (pt.LDA, pt.TemperedEM(validation_share=0.1)),
    "VariationalEM": (pt.LDA, pt.VariationalEM()),
    "OnlineVB": (pt.LDA, pt.OnlineVB(batch_size=50)),
    "CVB0": (pt.LDA, pt.CVB0()),
    "Gibbs": (pt.LDA, pt.Gibbs()),
    "ParallelGibbs": (pt.LDA, pt.ParallelGibbs()),
    "SVI of PLSA": (pt.PLSA, pt.SVI()),
    "SVI of LDA": (pt.LDA, pt.SVI()),
    "NUTS": (pt.LDA, pt.NUTS(warmup=1, max_tree_depth=1)),
}
# The other pairs of a method and a shape are slow tests.
QUICK = {(name, "words") for name in ("EM", "VariationalEM", "OnlineVB", "CVB0", "ParallelGibbs")}
# Blocks shrink with the corpus, so that there are several, as in a corpus that fills a card.
BLOCKS = {
    "ppl_topics.kernels.layouts.blocked.BLOCK_FLOATS": 2**17,
    "ppl_topics.kernels.tokens.BLOCK_FLOATS": 2**12,
    "ppl_topics.ppl.distributions.GATHERED_FLOATS": 2**17,
    "ppl_topics.methods.svi.GATHERED_FLOATS": 2**17,
}


@cache
def corpus_of(num_docs, num_words, length):
    docs = np.repeat(np.arange(num_docs), length)
    words = np.random.default_rng(0).integers(num_words, size=len(docs))
    counts = sp.csr_matrix((np.ones(len(docs)), (docs, words)), (num_docs, num_words))
    return pt.Corpus.from_counts(counts)


def live_bytes():
    arrays = [
        x for x in jax.live_arrays() if not jax.dtypes.issubdtype(x.dtype, jax.dtypes.prng_key)
    ]
    shards = [shard.data for array in arrays for shard in array.addressable_shards]
    return sum({shard.unsafe_buffer_pointer(): shard.nbytes for shard in shards}.values())


def peak_of_fit(monkeypatch, *arguments):
    """The most that any of a fit's programs holds: live arrays, results and scratch."""
    gc.collect()
    before, peaks = live_bytes(), []

    def measure(clock, jitted, *given, timed=True):
        compiled = jitted.lower(*given).compile()
        needs = compiled.memory_analysis()
        results = needs.output_size_in_bytes - needs.alias_size_in_bytes
        peaks.append(live_bytes() - before + results + needs.temp_size_in_bytes)
        if jitted.function.__name__ == "_repeated":  # A start's steps would change no size.
            return lambda step, first, end, state, shared: state
        return compiled

    monkeypatch.setattr(Clock, "compile", measure)
    monkeypatch.setattr("ppl_topics.methods.parts.tau_search.MOST_ROUNDS", 0)
    pt.fit(*arguments, max_steps=2)
    return max(peaks)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        pytest.param(name, shape, marks=() if (name, shape) in QUICK else pytest.mark.slow)
        for shape in SHAPES
        for name in METHODS
        if (name == "NUTS") == (shape == "small")
    ],
)
def test_the_estimate_is_within_30_percent_of_an_accelerators_arrays(name, shape, monkeypatch):
    use_layout("blocked", monkeypatch)
    monkeypatch.setattr("ppl_topics.methods.nuts.platform", lambda: "gpu")
    for constant, value in BLOCKS.items():
        monkeypatch.setattr(constant, value)
    (*sizes, num_topics), (kind, method) = SHAPES[shape], METHODS[name]
    call = kind(num_topics), corpus_of(*sizes), method
    needed = resolve(*call).memory()
    assert 0.7 < (sum(needed) - needed.compiler) / peak_of_fit(monkeypatch, *call) < 1.3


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
