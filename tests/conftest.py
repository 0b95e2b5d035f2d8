import gc
import gzip
import os
from importlib.metadata import version
from pathlib import Path

import pytest

# Most of the suite's time is compilation, and these flags more than halve it.
# test_optimised.py runs the tests that are marked `optimised` again without them.
QUICK_COMPILER = (
    "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true"
    " --xla_cpu_parallel_codegen_split_count=1"
)
if version("jaxlib").startswith("0.10."):
    QUICK_COMPILER += " --xla_cpu_use_fusion_emitters=false"
os.environ.setdefault("XLA_FLAGS", QUICK_COMPILER)
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "4")  # for the tests of meshes
os.environ.setdefault("PPL_TOPICS_CACHE", "off")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin on the other's core
os.environ.setdefault("JAX_TRACEBACK_IN_LOCATIONS_LIMIT", "0")
gc.set_threshold(50_000)  # tracing makes many objects, and little garbage


@pytest.fixture
def float64():
    """Run a test with JAX's float64 on."""
    import jax

    with jax.enable_x64(True):
        yield


@pytest.fixture(params=["native", "blocked"])
def each_platform(request, monkeypatch):
    """Run a test once as a CPU would, and once with an accelerator's layout and JAX's kernels."""
    return use_layout(request.param, monkeypatch)


@pytest.fixture(params=["native", "jax", "blocked"])
def each_layout(request, monkeypatch):
    """Likewise, and as a CPU would if no native kernels had been built."""
    return use_layout(request.param, monkeypatch)


def use_layout(name, monkeypatch):
    platform = "gpu" if name == "blocked" else "cpu"
    monkeypatch.setattr("ppl_topics.kernels.layouts.device_counts.platform", lambda: platform)
    monkeypatch.setenv("PPL_TOPICS_KERNELS", "" if name == "native" else "jax")
    return name


@pytest.fixture
def run_command(capsys):
    """Run ``ppl-topics`` in this process; give its status, standard output and standard error."""
    from ppl_topics.cli import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def write(tmp_path):
    """Write text or bytes under a scratch folder, compressed if the name ends in .gz."""

    def write(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        raw = content if isinstance(content, bytes) else content.encode(encoding)
        path.write_bytes(gzip.compress(raw) if name.endswith(".gz") else raw)
        return path

    return write


@pytest.fixture
def bags():
    """A corpus as one {word: count} for each document."""

    def bags(corpus):
        return [
            {word: count for word, count in zip(corpus.vocabulary, row, strict=True) if count}
            for row in corpus.counts.toarray().tolist()
        ]

    return bags


@pytest.fixture
def inputs(monkeypatch):
    """Work in the folder of small files that other tools have misread."""
    monkeypatch.chdir(Path(__file__).parent / "readers" / "inputs")


@pytest.fixture
def totals():
    """A corpus as {word: count}, of the words that occur."""

    def totals(corpus):
        pairs = zip(corpus.vocabulary, corpus.word_totals.tolist(), strict=True)
        return {word: count for word, count in pairs if count}

    return totals
