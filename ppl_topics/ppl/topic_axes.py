"""Which axes of a program's sites run over topics, so that draws can be renumbered."""

import jax
from jaxtyping import Array
from numpyro.distributions import constraints

from ppl_topics.ppl import sites
from ppl_topics.ppl.entries import Entries
from ppl_topics.ppl.sites import Declared, Site


@sites.unvalidated()
def topic_axes(model: Declared, entries: Entries) -> dict[str, tuple[int, ...] | None]:
    """For each site, the axes that run over topics; None if renumbering topics does not just
    reorder it, as with a Cholesky factor or the K − 1 pieces of a stick.

    They are the axes that grow when the model is given one more topic.
    """

    def shapes(model: Declared) -> dict[str, tuple[int, ...]]:
        def values(entries: Entries) -> dict[str, Array]:
            trace = sites.trace_program(model, entries)
            tangled.update(name for name, site in trace.items() if _has_ordered_support(site))
            return sites.reported_values(trace)

        return {name: value.shape for name, value in jax.eval_shape(values, entries).items()}

    size, tangled = model.num_topics, set[str]()
    now = shapes(model)
    try:
        grown = shapes(model.replace(num_topics=size + 1))
    except (TypeError, ValueError):  # a setting has K entries
        grown = now
    if grown == now:  # only the sizes are left to go by
        if size in (entries.num_docs, entries.num_words):
            tangled.update(now)
        grown = {name: tuple(n + (n == size) for n in shape) for name, shape in now.items()}
        tangled.update(name for name, shape in now.items() if size - 1 in shape)
    found: dict[str, tuple[int, ...] | None] = {}
    for name, shape in now.items():
        axes = tuple(i for i, length in enumerate(shape) if length != grown.get(name, shape)[i])
        by_topic = bool(axes) or (name in tangled and size - 1 in shape)
        unmatched = by_topic and (name in tangled or any(shape[axis] != size for axis in axes))
        found[name] = None if unmatched else axes
    return found


def _has_ordered_support(site: Site) -> bool:
    ordered = (
        constraints.corr_cholesky,
        constraints.lower_cholesky,
        constraints.ordered_vector,
        constraints.positive_ordered_vector,
    )
    return sites.is_latent(site) and isinstance(site["fn"].support, tuple(map(type, ordered)))
