"""Builds the native kernels. If that fails the package still installs, and JAX's kernels run."""

import os
import platform
from importlib.util import find_spec
from pathlib import Path

from setuptools import Extension, setup

FOLDER = Path("ppl_topics/kernels/native")
FLAGS = ["-std=c++17", "-O2", "-g0", "-ffp-contract=fast", "-fvisibility=hidden"]
STRICT = os.environ.get("PPL_TOPICS_STRICT_BUILD") == "1"  # a warning or a failure stops it

library = Extension(
    "ppl_topics.kernels.native._library",
    sources=[str(FOLDER / "library.cc")],
    depends=sorted(map(str, FOLDER.glob("*.h"))),
    extra_compile_args=[
        *FLAGS,
        *["-isystem", str(Path(find_spec("jaxlib").origin).with_name("include"))],
        *(["-Wall", "-Wextra", "-Werror"] if STRICT else []),
    ],
    language="c++",
    optional=not STRICT,
    py_limited_api=True,  # it uses no part of Python, so one wheel serves every version
)
setup(
    ext_modules=[] if platform.system() == "Windows" else [library],
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
