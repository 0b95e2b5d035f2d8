import gc
import os
from importlib.metadata import version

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
