"""Refusing to compute in a forked process, where JAX would wait for threads that the fork lost."""

import os
import sys
import threading

from ppl_topics.errors import InputError

_owner: int | None = None  # the process that has JAX's threads, once there has been a fork


def check_not_forked() -> None:
    if _owner not in (None, os.getpid()):
        raise InputError(
            "this process was forked from one that had used JAX, and JAX would hang in it: start "
            'workers by spawn, as with multiprocessing.get_context("spawn").Pool()'
        )


def watch_for_forks() -> None:
    """Note later forks. A fork before this import shows as a JAX that has lost its threads."""
    global _owner
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_note_owner)
        if _jax_has_started():
            import psutil

            if psutil.Process().num_threads() <= threading.active_count():
                _owner = os.getppid()


def _note_owner() -> None:
    global _owner
    if _owner is None and _jax_has_started():
        _owner = os.getpid()


def _jax_has_started() -> bool:
    bridge = sys.modules.get("jax._src.xla_bridge")  # JAX has no public way to ask
    return bridge is not None and bridge.backends_are_initialized()
