"""The processes that share one fit. Each waits for the others, so all must decide alike."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh

from ppl_topics.corpus import Corpus
from ppl_topics.corpus.counts import Totals
from ppl_topics.errors import InputError


class Processes(NamedTuple):
    """All processes must call these methods in the same order. A lone process never waits."""

    are_several: bool = False

    @classmethod
    def of(cls, mesh: Mesh | None) -> "Processes":
        return cls(isinstance(mesh, Mesh) and mesh.is_multi_process)

    def each(self, value: Any) -> list[Any]:
        """Gather the value that each process gave. The values travel as JSON."""
        if not self.are_several:
            return [value]
        text = json.dumps(value).encode()
        longest = int(multihost_utils.process_allgather(np.int32(len(text))).max())
        texts = multihost_utils.process_allgather(np.frombuffer(text.ljust(longest), np.uint8))
        return [json.loads(np.asarray(text).tobytes()) for text in texts]

    def totals(self, corpus: Corpus) -> Totals:
        """Count the tokens, entries and documents of all the processes together."""
        own = corpus.num_tokens, corpus.counts.nnz, corpus.num_docs, corpus.has_whole_counts
        tokens, entries, docs, are_whole = zip(*self.each(own), strict=True)
        return Totals(sum(tokens), sum(entries), sum(docs), corpus.num_words, all(are_whole))

    def check_alike(self, settings: Mapping[str, Any]) -> None:
        first, *others = self.each(settings)
        for name in first:
            if any(other[name] != first[name] for other in others):
                raise InputError(
                    f"the processes were given different values of {name}: "
                    "each must make the same call, with only its documents its own"
                )

    @contextmanager
    def refusing_together(self) -> Iterator[None]:
        """If one process raises in this block, all do. The block must not wait for the others."""
        try:
            yield
        except Exception as error:
            self.each(str(error))
            raise
        for process, refusal in enumerate(self.each(None)):
            if refusal is not None:
                raise InputError(f"process {process} cannot take part in the fit: {refusal}")
