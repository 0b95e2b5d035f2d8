import os
from importlib.metadata import version

import pytest

# Most of the suite's time is compilation, and these flags more than halve it.
# test_optimised.py runs the tests that are marked `optimised` again without them.
QUICK_COMPILER = "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true"
if version("jaxlib").startswith("0.10."):
    QUICK_COMPILER += " --xla_cpu_use_fusion_emitters=false"
os.environ.setdefault("XLA_FLAGS", QUICK_COMPILER)
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "4")  # for the tests of meshes


@pytest.fixture
def float64():
    """Run a test with JAX's float64 on."""
    import jax

    with jax.enable_x64(True):
        yield


@pytest.fixture(params=["listed", "blocked"])
def each_platform(request, monkeypatch):
    """Run a test once with a CPU's layout, and once with an accelerator's."""
    return use_layout(request.param, monkeypatch)


@pytest.fixture(params=["listed", "mixed", "blocked"])
def each_layout(request, monkeypatch):
    """Likewise, and with the dense blocks that a CPU gives the frequent words of a large corpus."""
    return use_layout(request.param, monkeypatch)


def use_layout(name, monkeypatch):
    changes = {"device_counts.platform": lambda: "gpu" if name == "blocked" else "cpu"}
    if name == "mixed":
        changes |= {"device_counts.SHARED_SIZES": 0, "mixed.WORTHWHILE": 0}
        changes |= {"mixed.FREQUENT": 0.5, "mixed.BLOCK_DOCS": 4}
    for target, value in changes.items():
        monkeypatch.setattr(f"ppl_topics.kernels.layouts.{target}", value)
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
