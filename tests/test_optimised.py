"""The kernels under the compiler settings that users get, which conftest.py turns off."""

import os
import re
import subprocess
import sys
from pathlib import Path


def test_the_marked_tests_pass_with_the_compiler_as_users_have_it():
    environment = os.environ | {"XLA_FLAGS": "", "JAX_NUM_CPU_DEVICES": "1"}
    command = [sys.executable, "-m", "pytest", "-q", "-m", "optimised", "-p", "no:cacheprovider"]
    result = subprocess.run(
        [*command, Path(__file__).parent], env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert int(re.search(r"(\d+) passed", result.stdout)[1]) >= 20
