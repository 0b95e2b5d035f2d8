"""The command keeps compiled programs on disk, so that a second run starts sooner."""

import os
import warnings
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

SETTING = "PPL_TOPICS_CACHE"
MOST_FILES = 1000
LEAST_SECONDS = 0.05  # A program that compiles faster is not worth a file.


def use_compilation_cache() -> None:
    """JAX's options are process-wide, so only the command sets them, and never the library."""
    import jax

    chosen = os.environ.get(SETTING)
    if chosen in ("", "off") or jax.config.values["jax_compilation_cache_dir"]:
        return
    folder = Path(chosen) if chosen else user_cache_path("ppl-topics") / "compiled"
    with suppress(OSError):  # A cache that cannot be written only costs time.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        _tidy(folder)
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", LEAST_SECONDS)
        # JAX compiles a program again if its file is damaged, as a kill can leave it.
        warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")


def _tidy(folder: Path) -> None:
    files = sorted(folder.glob("jit_*-cache"), key=lambda file: file.stat().st_mtime)
    for file in files[:-MOST_FILES]:
        file.unlink(missing_ok=True)
