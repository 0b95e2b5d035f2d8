"""PLSA, LDA, DMR, CTM, STM and DTM: declared in NumPyro, and fitted by hand-written JAX updates.

Names load on first use, so that ``ppl-topics --help`` and the readers do not import JAX.
They are listed in ``__init__.pyi``.
"""

import lazy_loader

from ppl_topics import forks as _forks

_forks.watch_for_forks()

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
