import os
from importlib.metadata import version

import pytest

# Most of the suite's time is compilation, and these flags more than halve it.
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


@pytest.fixture(params=["cpu", "gpu"])
def each_layout(request, monkeypatch):
    """Run a test on the CPU once with each platform's layout."""
    monkeypatch.setattr("ppl_topics.kernels.layouts.device_counts.platform", lambda: request.param)


@pytest.fixture
def run_command(capsys):
    """Run ``ppl-topics`` in this process; give its status, standard output and standard error."""
    from ppl_topics.cli import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run
